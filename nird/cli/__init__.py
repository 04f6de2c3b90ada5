"""The command line: a module for each command, which parses, calls and prints."""

import gc
import io
import os
import sys
from importlib import import_module

import click

from nird import __version__
from nird.cli.progress import progress_bars
from nird.errors import NirdError, unknown

COMMANDS = [
    "demo",
    "inspect",
    "convert",
    "split",
    "calibrate",
    "import",
    "standards",
    "transfer",
    "predict",
    "validate",
    "plugins",
    "init",
    "check",
    "run",
    "results",
    "replay",
    "trace",
    "status",
    "web",
    "reference",
    "monitor",
    "correction",
    "event",
    "baseline",
    "recall",
    "export",
    "retry",
    "reload",
    "backup",
    "prune",
]


class _Commands(click.Group):
    """Loads only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(unknown("command", cmd_name, COMMANDS))
        command: click.Command = import_module(f"nird.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "terminal_width": 100})
@click.version_option(__version__, message="nird %(version)s")
def app() -> None:
    """Predict from the near-infrared spectra of many instruments with one stored model."""


def main() -> None:
    """Run the command line, and turn nird's and the system's errors into a line on stderr."""
    # nird's matrices are small, and on small matrices BLAS threads cost more than they give.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and result rows make many objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(50_000)
    # Tables and users' names are not ASCII, whatever the locale says.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with progress_bars():
            app(prog_name="nird")
    except NirdError as error:
        print(f"nird: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        print(f"nird: {where}{error.strerror or error}", file=sys.stderr)
        sys.exit(1)

"""The command line: a module for each command, which parses, calls and prints."""

import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from nird import __version__
from nird.errors import NirdError

COMMANDS = (
    "demo",
    "inspect",
    "calibrate",
    "transfer",
    "predict",
    "validate",
    "plugins",
    "check",
    "run",
    "results",
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"nird {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Predict from near-infrared spectra of many instruments with one stored model."""


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name in commands:
        command = import_module(f"nird.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main() -> None:
    # nird's matrices are small, and on small matrices BLAS threads cost more than they give.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    asked = tuple(name for name in sys.argv[1:2] if name in COMMANDS)
    try:
        build_app(asked or COMMANDS)(prog_name="nird")
    except NirdError as error:
        print(f"nird: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        print(
            f"nird: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}",
            file=sys.stderr,
        )
        sys.exit(1)

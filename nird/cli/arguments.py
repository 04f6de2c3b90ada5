"""Arguments and options that several commands share."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click

import nird
from nird.data.units import X_UNITS, Y_KINDS
from nird.errors import UsageError

Command = Callable[..., None]

PATH = click.Path(path_type=Path)
SIGNAL_KIND = click.Choice(Y_KINDS, case_sensitive=False)

model_file = click.argument("model_file", metavar="MODEL", type=PATH)
spectra = click.argument("spectra", nargs=-1, required=True)
reference = click.option(
    "--reference", required=True, metavar="FILE", help="Laboratory values: sample IDs and a column a property."
)
transfer_file = click.option(
    "--transfer", "transfer_file", type=PATH, metavar="FILE", help="The slave's transfer. Without it: the master."
)
config = click.option("--config", "-c", required=True, type=PATH, metavar="FILE", help="The daemon's configuration.")
plugin_dirs = click.option(
    "--plugin-dir", "plugin_dirs", multiple=True, type=PATH, metavar="DIR", help="A folder of plugins. Repeatable."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
report = click.option("--report", type=PATH, metavar="FILE.html", help="Write a report, as one HTML page.")
jsonl = click.option("--jsonl", is_flag=True, help="Print JSON Lines, not CSV.")

_READ_SETTINGS: dict[str, dict[str, Any]] = {
    "format": {"metavar": "NAME", "help": "Read spectra with this reader."},
    "x_unit": {"type": click.Choice(X_UNITS, case_sensitive=False), "help": "Where files do not state it."},
    "y_kind": {
        "type": SIGNAL_KIND,
        "metavar": "KIND",
        "help": "Such as absorbance or percent_reflectance, where files do not state it.",
    },
    "encoding": {"metavar": "NAME", "help": "The encoding of text files."},
    "block": {"metavar": "NAME", "help": "The block, sheet or column, where a file holds several."},
    "timezone": {"metavar": "ZONE", "help": "Such as Europe/Paris, for times without a zone. Default: local."},
    "id_pattern": {"metavar": "REGEX", "help": "Its first group is the sample ID, taken from the ID or file name."},
}


def read_options(command: Command) -> Command:
    """Add the options for reading files. The command gets `registry`, and `settings` for `read_spectra`."""

    @wraps(command)
    def with_settings(plugin_dirs: tuple[Path, ...], **given: Any) -> None:
        settings = {name: given.pop(name) for name in _READ_SETTINGS}
        command(registry=nird.Registry(plugin_dirs), settings=settings, **given)

    decorated: Command = plugin_dirs(with_settings)
    for name, details in reversed(_READ_SETTINGS.items()):
        decorated = click.option(f"--{name.replace('_', '-')}", **details)(decorated)
    return decorated


def refuse_overwriting(out: Path | None, *inputs: str | Path | None) -> None:
    """Refuse an output file that is one of the inputs, under whatever name."""
    if out is None or not out.exists():
        return
    for path in inputs:
        if path and Path(path).exists() and out.samefile(path):
            raise UsageError(f"{out} is one of the command's inputs; write to another file")


def check_report(report: Path | None, *inputs: str | Path | None, out: Path | None = None) -> None:
    """Refuse, before any work is done, a report that would replace another of the command's files."""
    if report is None:
        return
    refuse_overwriting(report, *inputs)
    # Letter case aside, since some file systems ignore it and neither file need exist yet.
    if out and os.path.realpath(report).casefold() == os.path.realpath(out).casefold():
        raise UsageError(f"--report and --out both name {out}; write the report to another file")
    if report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report takes a file name that ends in .html; got {report}")


def model_and_transfer(
    model_file: Path, transfer_file: Path | None, registry: "nird.Registry"
) -> "tuple[nird.Model, nird.Transfer | None]":
    """Load the model and its transfer. No file, or the word "none", means the master."""
    model = nird.load_model(model_file)
    if transfer_file is None or str(transfer_file) == "none":
        return model, None
    return model, nird.load_transfer(transfer_file, model, registry)


def moment(option: str, text: str) -> datetime:
    """Parse an option's ISO 8601 time. One without a zone is local."""
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise UsageError(f'{option} takes a time such as 2026-03-01 or 2026-03-01T14:00; got "{text}"') from None


def method_options(assignments: Iterable[str]) -> dict[str, Any]:
    """Parse the KEY=VALUE of each `--set`. The method converts the values."""
    options = {}
    for assignment in assignments:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise UsageError(f'--set takes KEY=VALUE; got "{assignment}"')
        options[key.strip().replace("-", "_")] = value.strip()
    return options


def unit_flags(table: "nird.Spectra") -> list[str]:
    """The words that give a command the units of these spectra, once they are in a file that states none."""
    words: list[str] = []
    if table.x_unit != "unknown":
        words += ["--x-unit", table.x_unit]
    if table.y_kind != "unknown":
        words += ["--y-kind", table.y_kind]
    return words

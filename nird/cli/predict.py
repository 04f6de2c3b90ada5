"""nird predict"""

import sys
from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, tell


@click.command()
@arg.model_file
@arg.spectra
@arg.transfer_file
@click.option("--instrument", default="", metavar="NAME", help="Fills the instrument column.")
@arg.jsonl
@arg.reading
def command(
    model_file: Path,
    spectra: tuple[str, ...],
    transfer_file: Path | None,
    instrument: str,
    jsonl: bool,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Print a result row for each spectrum and property."""
    from nird.files.spectra import read_files
    from nird.prediction.pipeline import Pipeline

    pipeline = Pipeline(*arg.model_and_transfer(model_file, transfer_file, registry))
    header, failed = [] if jsonl else [",".join(nird.COLUMNS)], False
    for outcome in pipeline.stream(read_files(spectra, registry, nird.ReadSettings(**settings)), instrument):
        if isinstance(outcome, nird.NirdError):
            tell(f"nird: {outcome}")
            failed = True
        else:
            print_lines(header + (nird.json_lines if jsonl else nird.csv_lines)(outcome))
            header = []
    sys.exit(int(failed))

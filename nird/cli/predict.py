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
@arg.read_options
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

    model, transfer = arg.model_and_transfer(model_file, transfer_file, registry)
    pipeline = Pipeline(model, transfer)
    files = read_files(spectra, registry, nird.ReadSettings(**settings))
    as_lines = nird.json_lines if jsonl else nird.csv_lines
    # The header waits for the first result, so that nothing is printed if every file fails.
    header = [] if jsonl else [",".join(nird.COLUMNS)]
    failed = False
    for outcome in pipeline.stream(files, instrument):
        if isinstance(outcome, nird.NirdError):
            tell(f"nird: {outcome}")
            failed = True
        else:
            print_lines(header + as_lines(outcome))
            header = []
    sys.exit(1 if failed else 0)

"""nird split"""

from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, tell
from nird.data.results import csv_cell


@click.command()
@arg.spectra
@click.option("--test-size", type=float, default=0.2, metavar="SHARE|N", help="Of the test set. Default: 0.2.")
@click.option("--calibration", type=arg.PATH, metavar="FILE", help="Write the calibration spectra as a wide CSV.")
@click.option("--test", type=arg.PATH, metavar="FILE", help="Write the test spectra as a wide CSV.")
@arg.read_options
def command(
    spectra: tuple[str, ...],
    test_size: float,
    calibration: Path | None,
    test: Path | None,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Split samples by Kennard-Stone, and print each one's set."""
    if calibration and test and calibration.resolve() == test.resolve():
        raise nird.UsageError("--calibration and --test name the same file")
    for path in (calibration, test):
        arg.refuse_overwriting(path, *spectra)
    scans = nird.read_spectra(*spectra, registry=registry, **settings)
    parts = nird.split(scans, test_size)
    lines = ["sample_id,set"]
    for name, part, path in zip(("calibration", "test"), parts, (calibration, test), strict=True):
        lines += [f"{csv_cell(sample_id)},{name}" for sample_id in dict.fromkeys(part.ids)]
        if path:
            nird.write_spectra(part, path)
            tell(f"Wrote {len(part)} spectra to {path}.")
    print_lines(lines)

"""nird validate"""

from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.figures import print_figures
from nird.cli.terminal import print_json, tell


@click.command()
@arg.model_file
@arg.spectra
@arg.reference
@arg.transfer_file
@arg.report
@arg.as_json
@arg.read_options
def command(
    model_file: Path,
    spectra: tuple[str, ...],
    reference: str,
    transfer_file: Path | None,
    report: Path | None,
    as_json: bool,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Compare predictions with laboratory values."""
    arg.check_report(report, model_file, *spectra, reference, transfer_file)
    model, transfer = arg.model_and_transfer(model_file, transfer_file, registry)
    scans = nird.read_spectra(*spectra, registry=registry, **settings)
    references = nird.read_references(reference, registry=registry, encoding=settings["encoding"])
    validation = nird.validate(model, scans, references, transfer=transfer)
    tell(*validation.notes)
    if as_json:
        print_json({"properties": validation.properties, "test_overlap": validation.overlap, "notes": validation.notes})
    else:
        print_figures(validation.properties)
    if report:
        nird.validation_report(model, scans, references, transfer=transfer).save(report)
        tell(f"Wrote {report}.")

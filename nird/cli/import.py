"""nird import"""

from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, tell


@click.command()
@click.argument("coefficients", type=arg.PATH)
@click.option("--out", required=True, type=arg.PATH, metavar="MODEL", help="Where to write the model.")
@click.option("--check", required=True, metavar="SPECTRA", help="Master spectra whose predictions are known.")
@click.option("--predictions", required=True, metavar="FILE", help="What the other software predicts for them.")
@click.option("--preprocess", multiple=True, metavar="STEP", help="As in calibrate. Repeatable; applied in order.")
@click.option("--intercept", "intercepts", multiple=True, type=float, metavar="N", help="One for each property.")
@click.option("--property", "properties", multiple=True, metavar="NAME", help="Pick a column, or name each.")
@click.option("--calibration", metavar="SPECTRA", help="The model's calibration spectra, for checks and intervals.")
@click.option("--reference", metavar="FILE", help="Their laboratory values.")
@click.option("--components", type=click.IntRange(min=1), metavar="N", help="The model's PLS factors, if known.")
@click.option("--rmsecv", multiple=True, type=float, metavar="N", help="The model's error. One for each property.")
@arg.as_json
@arg.read_options
def command(
    coefficients: Path,
    out: Path,
    check: str,
    predictions: str,
    calibration: str | None,
    reference: str | None,
    as_json: bool,
    registry: "nird.Registry",
    settings: dict[str, Any],
    **choices: Any,
) -> None:
    """Make a model of a table of coefficients from other software."""
    arg.refuse_overwriting(out, coefficients, check, predictions, calibration, reference)
    encoding = settings["encoding"]
    model = nird.import_coefficients(
        coefficients,
        check=nird.read_spectra(check, registry=registry, **settings),
        predictions=nird.read_references(predictions, registry=registry, encoding=encoding),
        calibration=nird.read_spectra(calibration, registry=registry, **settings) if calibration else None,
        references=nird.read_references(reference, registry=registry, encoding=encoding) if reference else None,
        encoding=encoding,
        **choices,
    )
    nird.save(model, out)
    if as_json:
        print_json(model.summary())
    tell(*model.notes, f"Wrote {out}, fingerprint {model.fingerprint}.")

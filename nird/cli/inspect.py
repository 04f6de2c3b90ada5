"""nird inspect"""

import json
from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.file_summaries import print_artifact, print_spectra, spectra_as_json
from nird.cli.terminal import print_json
from nird.errors import UsageError


@click.command()
@click.argument("file")
@click.option("--plot", type=arg.PATH, metavar="FILE", help="Draw the spectra as .png, .svg or .pdf.")
@arg.as_json
@arg.read_options
def command(file: str, plot: Path | None, as_json: bool, registry: "nird.Registry", settings: dict[str, Any]) -> None:
    """Show what nird reads from a file, or what a model or transfer holds. FILE.mat:NAME picks a variable."""
    from nird.files.descriptions import describe, is_artifact

    if not settings["format"] and is_artifact(Path(file)):
        if plot:
            raise UsageError("--plot draws files of spectra; for a model or a transfer, use --report when making it")
        description = describe(Path(file))
        if as_json:
            print_json(description)
        else:
            print_artifact(description)
        return
    spectra = nird.read_spectra(file, registry=registry, **settings)
    if plot:
        from nird.reports.spectra import save_plot

        arg.refuse_overwriting(plot, file)
        save_plot(spectra, plot)
    if as_json:
        print(json.dumps(spectra_as_json(spectra), allow_nan=False))
    else:
        print_spectra(spectra)

"""nird convert"""

from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, tell
from nird.data.units import XUnit, YKind


@click.command()
@arg.spectra
@click.option("--to-unit", type=click.Choice(["nm", "cm-1", "um"]), help="Convert the axis.")
@click.option("--to-kind", type=arg.SIGNAL_KIND, metavar="KIND", help="Convert the signal, such as to absorbance.")
@arg.read_options
def command(
    spectra: tuple[str, ...],
    to_unit: XUnit | None,
    to_kind: YKind | None,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Print files and folders of spectra as one wide CSV."""
    from nird.data.alignment import converted
    from nird.files.wide_csv import wide_csv

    table = nird.read_spectra(*spectra, registry=registry, **settings)
    table = converted(table, to_unit, to_kind)
    for line in wide_csv(table):
        print_lines([line.removesuffix("\n")])
    flags = " ".join(arg.unit_flags(table))
    if flags:
        tell(f"A wide CSV states no units. Read this one with {flags}.")

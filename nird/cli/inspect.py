"""nird inspect"""

import json
import math
from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.errors import listed


@click.command()
@click.argument("file")
@click.option("--plot", type=arg.PATH, metavar="FILE", help="Draw the spectra as .png, .svg or .pdf.")
@arg.as_json
@arg.reading
def command(file: str, plot: Path | None, as_json: bool, registry: "nird.Registry", settings: dict[str, Any]) -> None:
    """Show what nird reads from a file. FILE.mat:NAME picks a variable."""
    spectra = nird.read_spectra(file, registry=registry, **settings)
    if plot:
        from nird.reports.spectra import save_plot

        arg.refuse_overwriting(plot, file)
        save_plot(spectra, plot)
    print(json.dumps(_as_json(spectra), allow_nan=False) if as_json else _summary(spectra))


def _as_json(spectra: "nird.Spectra") -> dict[str, Any]:
    scan = spectra.scans[0]
    return {
        "format": spectra.format,
        "n_spectra": len(spectra),
        "n_points": len(spectra.x),
        "x_unit": spectra.x_unit,
        "y_kind": spectra.y_kind,
        "numbered": spectra.numbered,
        "sample_ids": list(spectra.ids),
        "sample_id": spectra.ids[0],
        "measured_at": scan.measured_at and scan.measured_at.isoformat(),
        "serial": scan.serial,
        "product": scan.product,
        "metadata": dict(scan.metadata),
        "x": spectra.x.tolist(),
        "y": [value if math.isfinite(value) else None for value in spectra.y[0].tolist()],
    }


def _summary(spectra: "nird.Spectra") -> str:
    import numpy as np

    scan, finite = spectra.scans[0], spectra.y[np.isfinite(spectra.y)]
    span = f", {finite.min():.6g} to {finite.max():.6g}" if finite.size else ""
    lines = {
        "Format": spectra.format,
        "Spectra": len(spectra),
        "Samples": "no IDs; rows are numbered" if spectra.numbered else listed(spectra.ids, 5),
        "Axis": f"{len(spectra.x)} points, {spectra.x[0]:.6g} to {spectra.x[-1]:.6g}, unit {spectra.x_unit}",
        "Signal": spectra.y_kind + span,
        "Missing": spectra.y.size - finite.size,
        "Measured": scan.measured_at,
        "Serial": scan.serial,
        "Product": scan.product,
        "Metadata": listed(list(scan.metadata)),
    }
    text = [f"{label:<9} {value}" for label, value in lines.items() if value]
    # A file's text must not steer the terminal.
    return "\n".join("".join(each if each.isprintable() else " " for each in line) for line in text)

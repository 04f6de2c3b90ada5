"""nird inspect"""

import json
import math
from datetime import datetime
from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_labelled, print_model_figures, print_table, printable
from nird.errors import UsageError, listed


@click.command()
@click.argument("file")
@click.option("--plot", type=arg.PATH, metavar="FILE", help="Draw the spectra as .png, .svg or .pdf.")
@arg.as_json
@arg.reading
def command(file: str, plot: Path | None, as_json: bool, registry: "nird.Registry", settings: dict[str, Any]) -> None:
    """Show what nird reads from a file, or what a model or transfer holds. FILE.mat:NAME picks a variable."""
    from nird.files.descriptions import describe, is_artifact

    if not settings["format"] and is_artifact(Path(file)):
        if plot:
            raise UsageError("--plot draws files of spectra; for a model or a transfer, use --report when making it")
        found = describe(Path(file))
        (print_json if as_json else _print_artifact)(found)
        return
    spectra = nird.read_spectra(file, registry=registry, **settings)
    if plot:
        from nird.reports.spectra import save_plot

        arg.refuse_overwriting(plot, file)
        save_plot(spectra, plot)
    if as_json:
        print(json.dumps(_as_json(spectra), allow_nan=False))
    else:
        print_labelled(_summary(spectra))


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


def _summary(spectra: "nird.Spectra") -> dict[str, object]:
    import numpy as np

    scan, finite = spectra.scans[0], spectra.y[np.isfinite(spectra.y)]
    span = f", {finite.min():.6g} to {finite.max():.6g}" if finite.size else ""
    return {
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


def _print_artifact(found: dict[str, Any]) -> None:
    made = {
        "Kind": found["kind"],
        "Fingerprint": found["fingerprint"],
        "Made": f"{datetime.fromisoformat(found['created_at']):%Y-%m-%d %H:%M %z}, by nird {found['nird_version']}",
        "Signal": found["y_kind"],
    }
    (_print_model if found["kind"] == "model" else _print_transfer)(found, made)
    for note in found["notes"]:
        print(printable(f"Note: {note}"))


def _print_model(found: dict[str, Any], made: dict[str, object]) -> None:
    from nird.files.descriptions import recipe

    (low, high), ids = found["x_range"], found["sample_ids"]
    axis = f"{found['n_points']} points, {low:.6g} to {high:.6g}, unit {found['x_unit']}"
    samples = f"{len(ids)}, in {found['n_spectra']} spectra: {listed(ids, 5)}" if ids else "none stored"
    print_labelled(made | {"Axis": axis, "Samples": samples, "Seed": found["seed"], "Grouped by": found["group"]})
    for name, figures in found["properties"].items():
        print("\n" + printable(f"{name} ({figures['unit']})" if figures["unit"] else name))
        print_labelled(recipe(figures), indent="  ")
    print()
    print_model_figures(found["properties"])


def _print_transfer(found: dict[str, Any], made: dict[str, object]) -> None:
    from nird.plugin_api.options import describe_options

    lines = {
        "For model": found["model"],
        "Method": found["method"],
        "Options": describe_options(found["options"]),
        "Standards": f"{len(found['standards'])}: {listed(found['standards'], 20)}",
        "Left out": listed(found["excluded"]),
        "Forced": found["forced"] and "it failed its checks, and was kept on request",
    }
    print_labelled(made | lines)
    print("\nRoot mean square error on held-out standards:")
    rows = (
        [each["method"], *each["held_out_error"].values(), describe_options(each["options"])]
        for each in found["comparison"]
    )
    print_table(["method", *found["properties"], "options"], rows)

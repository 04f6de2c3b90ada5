"""What `nird inspect` shows of a file of spectra, a model or a transfer."""

import math
from datetime import datetime
from typing import Any

import nird
from nird.cli.figures import print_model_figures
from nird.cli.terminal import print_labelled, print_table, printable
from nird.errors import listed


def spectra_as_json(spectra: "nird.Spectra") -> dict[str, Any]:
    """The axis and every sample ID, with the values and details of the first scan."""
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


def print_spectra(spectra: "nird.Spectra") -> None:
    """Print the size, axis and signal of the spectra, and the details of the first scan."""
    import numpy as np

    scan = spectra.scans[0]
    finite = spectra.y[np.isfinite(spectra.y)]
    signal_range = f", {finite.min():.6g} to {finite.max():.6g}" if finite.size else ""
    lines = {
        "Format": spectra.format,
        "Spectra": len(spectra),
        "Samples": "no IDs; rows are numbered" if spectra.numbered else listed(spectra.ids, 5),
        "Axis": f"{len(spectra.x)} points, {spectra.x[0]:.6g} to {spectra.x[-1]:.6g}, unit {spectra.x_unit}",
        "Signal": spectra.y_kind + signal_range,
        "Missing": spectra.y.size - finite.size,
        "Measured": scan.measured_at,
        "Serial": scan.serial,
        "Product": scan.product,
        "Metadata": listed(list(scan.metadata)),
    }
    print_labelled(lines)


def print_artifact(description: dict[str, Any]) -> None:
    """Print a model's or a transfer's description, as `nird.files.descriptions.describe` gives it."""
    created_at = datetime.fromisoformat(description["created_at"])
    heading = {
        "Kind": description["kind"],
        "Fingerprint": description["fingerprint"],
        "Made": f"{created_at:%Y-%m-%d %H:%M %z}, by nird {description['nird_version']}",
        "Signal": description["y_kind"],
    }
    if description["kind"] == "model":
        _print_model(description, heading)
    else:
        _print_transfer(description, heading)
    for note in description["notes"]:
        print(printable(f"Note: {note}"))


def _print_model(description: dict[str, Any], heading: dict[str, object]) -> None:
    from nird.files.descriptions import recipe

    low, high = description["x_range"]
    ids = description["sample_ids"]
    axis = f"{description['n_points']} points, {low:.6g} to {high:.6g}, unit {description['x_unit']}"
    samples = f"{len(ids)}, in {description['n_spectra']} spectra: {listed(ids, 5)}" if ids else "none stored"
    lines = {"Axis": axis, "Samples": samples, "Seed": description["seed"], "Grouped by": description["group"]}
    print_labelled(heading | lines)
    for name, figures in description["properties"].items():
        print("\n" + printable(f"{name} ({figures['unit']})" if figures["unit"] else name))
        print_labelled(recipe(figures), indent="  ")
    print()
    print_model_figures(description["properties"])


def _print_transfer(description: dict[str, Any], heading: dict[str, object]) -> None:
    from nird.plugin_api.options import describe_options

    lines = {
        "For model": description["model"],
        "Method": description["method"],
        "Options": describe_options(description["options"]),
        "Standards": f"{len(description['standards'])}: {listed(description['standards'], 20)}",
        "Left out": listed(description["excluded"]),
        "Forced": description["forced"] and "it failed its checks, and was kept on request",
    }
    print_labelled(heading | lines)
    print("\nRoot mean square error on held-out standards:")
    rows = (
        [trial["method"], *trial["held_out_error"].values(), describe_options(trial["options"])]
        for trial in description["comparison"]
    )
    print_table(["method", *description["properties"], "options"], rows)

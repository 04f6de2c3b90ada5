"""What a model or transfer file holds, as data and as lines of text. No plugin is needed."""

import json
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from nird.errors import about
from nird.files.artifacts import MANIFEST, load
from nird.model.artifact import Artifact
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.plugin_api.options import describe_options

_ZIP_SIGNATURE = b"PK\3\4"
_ZIP_HEADER_BYTES = 30
_MANIFEST_KEYS = ("fingerprint", "created_at", "nird_version", "format_version")


def is_artifact(path: Path) -> bool:
    """By the name of the zip's first member, so that a file cut short is still known for what it was."""
    if not path.is_file():
        return False
    with about(path), path.open("rb") as file:
        header = file.read(_ZIP_HEADER_BYTES)
        first_name = file.read(len(MANIFEST))
    return header.startswith(_ZIP_SIGNATURE) and first_name == MANIFEST.encode()


def describe(path: Path) -> dict[str, Any]:
    """What a model or transfer file holds and when it was made, ready for JSON."""
    with about(path):
        artifact = load(path, Artifact)
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
    origin = {"kind": artifact.kind} | {key: manifest.get(key) for key in _MANIFEST_KEYS}
    if isinstance(artifact, Transfer):
        return origin | artifact.summary() | {"y_kind": artifact.y_kind, "properties": list(artifact.properties)}
    assert isinstance(artifact, Model)
    return origin | describe_model(artifact)


def describe_model(model: Model) -> dict[str, Any]:
    """A model's axis, calibration set and figures, ready for JSON."""
    return {
        "n_points": len(model.x),
        "x_range": [float(model.x[0]), float(model.x[-1])],
        "x_unit": model.x_unit,
        "y_kind": model.y_kind,
        "n_spectra": len(model.calibration_ids),
        "sample_ids": list(dict.fromkeys(model.calibration_ids)),
        **model.summary(),
    }


def is_optimistic(figures: Mapping[str, Any]) -> bool:
    """Whether the model was chosen for its RMSECV, or lost the samples that raised it."""
    return any(figures.get(key) for key in ("search", "selection", "removed"))


def describe_ranges(ranges: Iterable[Sequence[float]]) -> str:
    """Ranges of the axis as the command line takes them, such as "1100:1400 1600:2400"."""
    return " ".join(f"{low:.6g}:{high:.6g}" for low, high in ranges)


def ranking_rows(search: Mapping[str, Any]) -> list[list[object]]:
    """A row for each candidate of a search: preprocessing, ranges, factors and RMSECV."""
    rows: list[list[object]] = []
    for candidate in search["ranking"]:
        steps = _describe_steps(candidate["preprocess"])
        ranges = describe_ranges(candidate["ranges"])
        rows.append([steps, ranges, candidate["components"], candidate["rmsecv"]])
    return rows


def recipe(figures: Mapping[str, Any]) -> dict[str, object]:
    """How one property's model was made, by label."""
    lines = {
        "Range": describe_ranges(figures["ranges"]),
        "Preprocessing": _describe_steps(figures["preprocess"]),
        "Factors": figures.get("components"),
        "Validation": "leave-one-out" if figures.get("cv") == "loo" else figures.get("cv"),
    }
    if "classes" in figures:
        lines["Classes"] = ", ".join(figures["classes"])
        options = describe_options(figures["options"])
        lines["Method"] = f"{figures['method']} {options}, {figures['scaling']} intensities"
        lines["Cross terms"] = len(figures["cross_terms"])
    search = figures.get("search")
    if search:
        lines["Search"] = f"the best of {search['tried']} candidates; nested error {search['nested_rmsecv']:.4g}"
    if figures.get("selection"):
        lines["Selection"] = _describe_selection(figures["selection"])
    lines["Outliers kept"] = ", ".join(figures.get("outliers", ()))
    lines["Removed"] = ", ".join(figures.get("removed", ()))
    return {label: value for label, value in lines.items() if value}


def _describe_steps(steps: Sequence[str]) -> str:
    return " ".join(steps) or "none"


def _describe_selection(selection: Mapping[str, Any]) -> str:
    method = f"{selection['method']} {describe_options(selection['options'])}".strip()
    runs = f", the best of {selection['runs']} runs" if selection["runs"] > 1 else ""
    return f"{len(selection['selected'])} variables by {method}{runs}"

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

_ZIP_HEADER_BYTES = 30


def is_artifact(path: Path) -> bool:
    """By the name of the zip's first member, so that a file cut short is still known for what it was."""
    if not path.is_file():
        return False
    with about(path), path.open("rb") as file:
        return file.read(_ZIP_HEADER_BYTES).startswith(b"PK\3\4") and file.read(len(MANIFEST)) == MANIFEST.encode()


def describe(path: Path) -> dict[str, Any]:
    with about(path):
        artifact = load(path, Artifact)
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
    made = {
        "kind": artifact.kind,
        **{key: manifest.get(key) for key in ("fingerprint", "created_at", "nird_version", "format_version")},
    }
    if isinstance(artifact, Transfer):
        names = list(artifact.properties)
        return made | artifact.summary() | {"y_kind": artifact.y_kind, "properties": names}
    assert isinstance(artifact, Model)
    return made | describe_model(artifact)


def describe_model(model: Model) -> dict[str, Any]:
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
    return " ".join(f"{low:.6g}:{high:.6g}" for low, high in ranges)


def ranking_rows(search: Mapping[str, Any]) -> list[list[object]]:
    return [
        [" ".join(each["preprocess"]) or "none", describe_ranges(each["ranges"]), each["components"], each["rmsecv"]]
        for each in search["ranking"]
    ]


def recipe(figures: Mapping[str, Any]) -> dict[str, object]:
    """How one property's model was made, by label."""
    lines = {
        "Range": describe_ranges(figures["ranges"]),
        "Preprocessing": " ".join(figures["preprocess"]) or "none",
        "Factors": figures.get("components"),
        "Validation": "leave-one-out" if figures.get("cv") == "loo" else figures.get("cv"),
    }
    if "classes" in figures:
        lines["Classes"] = ", ".join(figures["classes"])
        lines["Method"] = (
            f"{figures['method']} {describe_options(figures['options'])}, {figures['scaling']} intensities"
        )
        lines["Cross terms"] = len(figures["cross_terms"])
    if search := figures.get("search"):
        lines["Search"] = f"the best of {search['tried']} candidates; nested error {search['nested_rmsecv']:.4g}"
    if selection := figures.get("selection"):
        method = f"{selection['method']} {describe_options(selection['options'])}".strip()
        runs = f", the best of {selection['runs']} runs" if selection["runs"] > 1 else ""
        lines["Selection"] = f"{len(selection['selected'])} variables by {method}{runs}"
    lines |= {"Outliers kept": ", ".join(figures.get("outliers", ())), "Removed": ", ".join(figures.get("removed", ()))}
    return {label: value for label, value in lines.items() if value}

"""Bringing the manifest of an earlier format up to date. The fingerprint stays, since results and transfers name it."""

from typing import Any

import numpy as np

from nird.model.format_types import Arrays

# Format 1 named each record by its class, and left out the fields that had these values.
_OMITTED_IN_FORMAT_1: dict[str, dict[str, Any]] = {
    "Model": {"notes": [], "classifiers": [], "seed": 0, "group": ""},
    "PropertyModel": {"search": None, "selection": None, "imported_error": 0.0},
    "Preprocessing": {"breaks": [], "steps": []},
    "Step": {"parameters": [], "learned": None, "origin": "", "arrays": []},
    "Envelope": {"typical_total": 1.0, "typical_peak": 1.0},
    "Transfer": {"forced": False, "notes": [], "properties": []},
    "SlaveLimits": {"class_allowances": []},
}
# It gave each classifier a model of membership for at most so many classes, and one for a pair.
_MOST_MEMBERSHIPS_IN_FORMAT_1 = 6


def upgrade_format_1(manifest: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """The manifest in format 2. `arrays` is changed to match."""
    kind = {"Model": "model", "Transfer": "transfer"}[manifest["content"]["record"]]
    fields = _plain(manifest["content"])
    content = _model(fields, arrays) if kind == "model" else _transfer(fields)
    return manifest | {"kind": kind, "notes": fields["notes"], "content": content}


def _plain(node: Any) -> Any:
    """The tree without class names, and with every field."""
    if isinstance(node, list):
        return [_plain(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return node["array"]
    plain = {key: _plain(item) for key, item in node["items"].items()}
    if "record" not in node:
        return plain
    if "options" in plain:  # their values are written as they were
        plain["options"] = node["items"]["options"]["items"]
    return _OMITTED_IN_FORMAT_1.get(node["record"], {}) | plain


def _model(fields: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    regressions = fields["properties"]
    envelope = None  # format 1 stored one for every kind, but checked spectra against it only for PLS
    if fields["classifiers"]:
        predictors = _classifiers(fields["classifiers"], regressions)
        probed = fields["probes"]["predictions"]
        arrays[probed] = _with_unknown_scores(arrays[probed], predictors)
    elif fields["calibration_ids"]:
        predictors = [{"kind": "pls", **regression} for regression in regressions]
        envelope = fields["envelope"]
    else:
        predictors = [_equation(regression, arrays) for regression in regressions]
    return fields | {"predictors": predictors, "envelope": envelope, "tolerated_variation": fields["harmless"]}


def _classifiers(classifiers: list[dict[str, Any]], memberships: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Format 1 kept the models of membership of all classifiers in one list."""
    predictors = []
    start = 0
    for classifier in classifiers:
        classes = len(classifier["classes"])
        count = 1 if classes == 2 else min(classes, _MOST_MEMBERSHIPS_IN_FORMAT_1)
        predictors.append({"kind": "classifier", **classifier, "memberships": memberships[start : start + count]})
        start += count
    return predictors


def _with_unknown_scores(memberships: Any, classifiers: list[dict[str, Any]]) -> Any:
    """Format 1 probed only the memberships. NaN stands for each classifier's scores and distance."""
    columns = []
    start = 0
    for classifier in classifiers:
        end = start + len(classifier["memberships"])
        columns.append(memberships[:, start:end])
        columns.append(np.full((len(memberships), len(classifier["classes"]) + 1), np.nan))
        start = end
    return np.hstack(columns)


def _equation(regression: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
    """Format 1 wrote it as a PLS model with a centre of zeros and empty arrays."""
    stated_errors = arrays[regression["rmsecv_by_components"]]
    return regression | {
        "kind": "equation",
        "components": regression["components"] or None,
        "rmsecv": stated_errors[0] if len(stated_errors) else None,
        "error": regression["imported_error"],
    }


def _transfer(fields: dict[str, Any]) -> dict[str, Any]:
    limits = fields["limits"]
    if limits["class_allowances"]:
        predictors = [{"typical_distance": allowance} for allowance in limits["class_allowances"]]
    elif limits["properties"]:
        pairs = zip(limits["properties"], limits["half_widths"], strict=True)
        predictors = [distances | {"half_width": half_width} for distances, half_width in pairs]
    else:
        predictors = [{} for _ in fields["properties"]]
    return fields | {"limits": limits | {"predictors": predictors}}

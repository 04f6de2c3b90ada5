"""A model's figures of merit, joined with those of a test set."""

from typing import Any, NamedTuple

import numpy as np

from nird.alignment import align
from nird.calibration.validating import Validation, validate
from nird.errors import UsageError, about, listed
from nird.model import Model
from nird.spectra import References, Spectra


class Figures(NamedTuple):
    summary: dict[str, Any]
    test: Validation | None


def model_figures(model: Model, test: Spectra | None, references: References | None) -> Figures:
    summary = model.summary()
    if test is None:
        return Figures(summary, None)
    if references is None:
        raise UsageError("a test set needs its reference values; pass references")
    with about("the test set"):
        validation = validate(model, test, references, transfer=None)
    summary["notes"] += [f"test set: {note}" for note in validation.notes]
    summary["test_overlap"] = overlap = _overlap(model, test)
    if overlap:
        summary["notes"].append(
            f"the test set overlaps the calibration set in {len(overlap)} of its {len(set(test.ids))} samples"
            f" ({listed(overlap, 5)}), so it is no independent test and RMSEP is optimistic."
            " Take them out of the calibration; `nird split` makes two separate sets"
        )
    for name, figures in validation.properties.items():
        summary["properties"][name] |= {**figures, "n": summary["properties"][name].get("n"), "n_test": figures["n"]}
    return Figures(summary, validation)


def _overlap(model: Model, test: Spectra) -> list[str]:
    """Test samples with a calibration sample's ID, or with its spectrum under another."""
    if not model.calibration_ids:
        return []
    # Row numbers name no sample.
    ids = set() if test.numbered else {each.casefold() for each in model.calibration_ids}
    spectra = {row.tobytes() for row in model.calibration.astype(np.float32)}
    rows = align(test, model.x, model.x_unit, model.y_kind).astype(np.float32)
    shared = (id_ for id_, row in zip(test.ids, rows, strict=True) if id_.casefold() in ids or row.tobytes() in spectra)
    return list(dict.fromkeys(shared))

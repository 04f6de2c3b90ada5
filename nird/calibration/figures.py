"""A model's figures of merit, joined with those of a test set."""

from typing import Any, NamedTuple

from nird.calibration.validation import Validation, validate
from nird.data.spectra import References, Spectra
from nird.errors import UsageError, about
from nird.model.model import Model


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
    summary["notes"] += [note if note.startswith("the test set") else f"test set: {note}" for note in validation.notes]
    summary["test_overlap"] = validation.overlap
    for name, figures in validation.properties.items():
        summary["properties"][name] |= {**figures, "n": summary["properties"][name].get("n"), "n_test": figures["n"]}
    return Figures(summary, validation)

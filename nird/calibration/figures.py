"""A model's figures of merit, joined with those of a test set."""

from typing import Any, NamedTuple

from nird.calibration.validation import validate
from nird.calibration.validation_result import Validation
from nird.data.spectra import References, Spectra
from nird.errors import UsageError, about
from nird.model.model import Model


class Figures(NamedTuple):
    """The model's summary with the test set's figures in it, and the validation that gave those."""

    summary: dict[str, Any]
    test: Validation | None


def model_figures(model: Model, test: Spectra | None, references: References | None) -> Figures:
    """The figures from cross-validation, and from `test` where it is given."""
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
        merit = summary["properties"][name]
        merit |= {**figures, "n": merit.get("n"), "n_test": figures["n"]}
    return Figures(summary, validation)

"""Comparing a class model's answers with known labels."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from nird.calibration.classes.labels import class_numbers, labels_of
from nird.data.pairing import text_column
from nird.data.results import Result
from nird.data.spectra import References, Spectra
from nird.errors import DataError, listed
from nird.model.classifier import class_figures
from nird.model.model import Model
from nird.tables.labels import label_key


def class_validation(
    model: Model, spectra: Spectra, references: References, results: Sequence[Result]
) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """Figures by property, and notes."""
    columns = {each.casefold() for each in (*references.texts, *references.values)}
    properties, notes = {}, []
    for index, each in enumerate(model.predictors):
        if each.name.casefold() not in columns:
            continue
        texts, own_notes = labels_of(spectra, references, text_column(each.name, references))
        truth, own = class_numbers(texts, each.classes), results[index :: len(model.predictors)]
        guessed = class_numbers([str(result.estimate or "") for result in own], each.classes)
        declined, known = np.array([result.value is None for result in own]), truth >= 0
        notes += own_notes
        if (strangers := ~known & np.array([bool(label_key(text)) for text in texts])).any():
            notes.append(
                f"{each.name}: {strangers.sum()} spectra are of classes that the model lacks, and it declined"
                f" {declined[strangers].sum()}; they are not in the figures"
            )
        if known.any():
            statuses = Counter(result.status for result, counted in zip(own, known, strict=True) if counted)
            properties[each.name] = {
                "n": int(known.sum()),
                **class_figures(each.classes, truth[known], guessed[known], declined[known]),
                "statuses": {status: statuses[status] for status in ("ok", "warning", "invalid")},
            }
    if not properties:
        raise DataError(
            f"no spectrum has a label that the model knows, in a column named {listed(list(model.classes))}"
        )
    return properties, notes

"""Comparing a class model's answers with known labels."""

import numpy as np

from nird.calibration.classes.labels import class_numbers, labels_of
from nird.calibration.validation_result import Validation, count_statuses
from nird.data.pairing import text_column
from nird.data.spectra import References, Spectra
from nird.errors import DataError, listed
from nird.model.classifier import class_figures
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.prediction.pipeline import predict
from nird.tables.labels import label_key


def validate_classes(model: Model, spectra: Spectra, references: References, transfer: Transfer | None) -> Validation:
    """The accuracy of each property that has labels."""
    every_result = predict(model, spectra, transfer=transfer)
    columns = {name.casefold() for name in (*references.texts, *references.values)}
    properties = {}
    notes = []
    for index, predictor in enumerate(model.predictors):
        if predictor.name.casefold() not in columns:
            continue
        texts, label_notes = labels_of(spectra, references, text_column(predictor.name, references))
        notes += label_notes
        results = every_result[index :: len(model.predictors)]
        truth = class_numbers(texts, predictor.classes)
        guessed = class_numbers([str(result.estimate or "") for result in results], predictor.classes)
        declined = np.array([result.value is None for result in results])
        known = truth >= 0
        of_other_classes = ~known & np.array([bool(label_key(text)) for text in texts])
        if of_other_classes.any():
            notes.append(
                f"{predictor.name}: {of_other_classes.sum()} spectra are of classes that the model lacks, and it"
                f" declined {declined[of_other_classes].sum()}; they are not in the figures"
            )
        if known.any():
            properties[predictor.name] = {
                "n": int(known.sum()),
                **class_figures(predictor.classes, truth[known], guessed[known], declined[known]),
                "statuses": count_statuses(results, known),
            }
    if not properties:
        raise DataError(
            f"no spectrum has a label that the model knows, in a column named {listed(list(model.classes))}"
        )
    no_numbers = np.empty((len(spectra), 0))
    return Validation(
        properties=properties, notes=notes, ids=tuple(spectra.ids), reference=no_numbers, estimates=no_numbers
    )

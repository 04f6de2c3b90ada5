"""The report on a validation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nird.calibration.validation import validate
from nird.calibration.validation_result import Validation
from nird.data.results import Result
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.errors import DataError
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.prediction.pipeline import predict
from nird.reports import plots
from nird.reports.classes import class_report
from nird.reports.page import Report, render

LARGEST_ERRORS = 5


@type_checked
def validation_report(model: Model, spectra: Spectra, references: References, *, transfer: Transfer | None) -> Report:
    """The page for what `validate` finds. With a transfer, it shows the same spectra without it too."""
    validation = validate(model, spectra, references, transfer=transfer)
    if model.classes:
        return class_report(model, validation.properties, validation.notes, transfer)
    results = predict(model, spectra, transfer=transfer)
    stages, notes = [("After" if transfer else "", validation, results)], list(validation.notes)
    if transfer:
        try:
            before = validate(model, spectra, references, transfer=None)
            stages.insert(0, ("Before", before, predict(model, spectra, transfer=None)))
        except DataError as error:
            notes.append(f"there are no figures before the transfer: {error}")
    properties = [
        {
            "name": each.name,
            "unit": each.unit,
            "stages": [
                {"label": label, **_stage(found, each.name, index, rows[index :: len(model.names)])}
                for label, found, rows in stages
                if each.name in found.properties
            ],
        }
        for index, each in enumerate(model.properties)
        if each.name in validation.properties
    ]
    return render(
        "validation.html", model=model, transfer=transfer, count=len(spectra), notes=notes, properties=properties
    )


def _stage(validation: Validation, name: str, index: int, results: Sequence[Result]) -> dict[str, Any]:
    reference, estimates = validation.reference[:, index], validation.estimates[:, index]
    errors, statuses = reference - estimates, np.array([each.status for each in results])
    known = np.isfinite(errors)
    groups = [
        plots.Points(status, colour, marker, reference[rows], estimates[rows])
        for status, (colour, marker) in plots.STATUS_MARKS.items()
        if (rows := known & (statuses == status)).any()
    ]
    largest = np.argsort(-np.abs(errors))[: min(LARGEST_ERRORS, known.sum())]
    return {
        **validation.properties[name],
        "agreement": plots.agreement(groups),
        "residuals": plots.residuals(groups),
        "largest": [(results[row], reference[row], errors[row]) for row in largest],
    }

"""The pages on a model of numbers and on its validation. They need no more of a regression than its protocol."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nird.calibration.figures import Figures
from nird.calibration.validation import validate
from nird.calibration.validation_result import Validation
from nird.chemometrics.validation import figures_of_merit
from nird.data.results import Result
from nird.data.spectra import References, Spectra, Vector
from nird.errors import DataError
from nird.files.descriptions import is_optimistic, ranking_rows, recipe
from nird.model.model import Model
from nird.model.predictors import Regression, describe_preprocessing
from nird.model.transfer import Transfer
from nird.prediction.pipeline import predict
from nird.reports import plots
from nird.reports.page import Report, render
from nird.reports.plots import AFTER, BEFORE, Points

LARGEST_ERRORS = 5


class Details(NamedTuple):
    """What one kind of regression adds to its model's page."""

    images: Mapping[str, str]  # by caption
    cross_validation: tuple[Vector, Vector] | None = None  # reference values, and their held-out predictions


class _Stage(NamedTuple):
    """The test set before or after a transfer."""

    label: str
    validation: Validation
    results: Sequence[Result]  # for each spectrum, one for each property


def model_page(model: Model, figures: Figures, details: Sequence[Details]) -> Report:
    """The figures and plots of each property, with `details` in the same order."""
    return render(
        "model.html",
        model=model,
        properties=[
            _model_section(regression, index, figures, details[index])
            for index, regression in enumerate(model.properties)
        ],
        notes=figures.summary["notes"],
        overlap=figures.summary.get("test_overlap"),
    )


def _model_section(regression: Regression, index: int, figures: Figures, details: Details) -> dict[str, Any]:
    # The protocol fills in what a kind's summary leaves out.
    merit = describe_preprocessing(regression.preprocessing) | figures.summary["properties"][regression.name]
    if regression.degrees_of_freedom:
        merit.setdefault("expected_error", regression.error)

    stages: list[dict[str, Any]] = []
    groups = []
    if details.cross_validation:
        reference, predicted = details.cross_validation
        stages.append(
            {
                **figures_of_merit(reference, predicted),
                "label": "Cross-validation",
                "n": len(reference),
                "optimistic": is_optimistic(merit),
            }
        )
        groups.append(Points("Cross-validated", AFTER, "o", reference, predicted))
    test = figures.test
    if test and regression.name in test.properties:
        stages.append({**test.properties[regression.name], "label": "Test set", "optimistic": bool(test.overlap)})
        rows = np.isfinite(test.reference[:, index] - test.estimates[:, index])
        groups.append(Points("Test", BEFORE, "s", test.reference[rows, index], test.estimates[rows, index]))

    images = {}
    if groups:
        images["Predicted against reference"] = plots.agreement(groups)
        images["Residuals"] = plots.residuals(groups)
    return {
        "name": regression.name,
        "unit": regression.unit,
        "merit": merit,
        "stages": stages,
        "recipe": recipe(merit),
        "ranking": ranking_rows(merit["search"]) if merit.get("search") else [],
        "images": {**images, **details.images},
    }


def validation_page(
    model: Model, validation: Validation, spectra: Spectra, references: References, transfer: Transfer | None
) -> Report:
    """The figures, plots and largest errors of each property. With a transfer, also those without it."""
    notes = list(validation.notes)
    stages = []
    if transfer:
        try:
            before = validate(model, spectra, references, transfer=None)
            stages.append(_Stage("Before", before, predict(model, spectra, transfer=None)))
        except DataError as error:
            notes.append(f"there are no figures before the transfer: {error}")
    stages.append(_Stage("After" if transfer else "", validation, predict(model, spectra, transfer=transfer)))

    properties = []
    for index, regression in enumerate(model.properties):
        name = regression.name
        if name in validation.properties:
            sections = [_stage_section(stage, model, index) for stage in stages if name in stage.validation.properties]
            properties.append({"name": name, "unit": regression.unit, "stages": sections})
    return render(
        "validation.html", model=model, transfer=transfer, count=len(spectra), notes=notes, properties=properties
    )


def _stage_section(stage: _Stage, model: Model, index: int) -> dict[str, Any]:
    results = stage.results[index :: len(model.names)]
    statuses = np.array([result.status for result in results])
    reference = stage.validation.reference[:, index]
    estimates = stage.validation.estimates[:, index]
    errors = reference - estimates
    known = np.isfinite(errors)
    groups = []
    for status, (colour, marker) in plots.STATUS_MARKS.items():
        rows = known & (statuses == status)
        if rows.any():
            groups.append(Points(status, colour, marker, reference[rows], estimates[rows]))
    largest = np.argsort(-np.abs(errors))[: min(LARGEST_ERRORS, known.sum())]
    return {
        **stage.validation.properties[model.names[index]],
        "label": stage.label,
        "agreement": plots.agreement(groups),
        "residuals": plots.residuals(groups),
        "largest": [(results[row], reference[row], errors[row]) for row in largest],
    }

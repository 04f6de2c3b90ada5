"""The report on a model."""

from typing import Any

import numpy as np

from nird.calibration.figures import Figures, model_figures
from nird.calibration.validation_result import Validation
from nird.chemometrics.validation import figures_of_merit
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra, ids_where
from nird.files.descriptions import is_optimistic, ranking_rows, recipe
from nird.model.equation import LinearEquation
from nird.model.model import Model
from nird.model.pls import PlsRegression
from nird.reports import model_plots, plots
from nird.reports.classes import class_report
from nird.reports.page import Report, render
from nird.reports.plots import AFTER, BEFORE, Points


@type_checked
def model_report(model: Model, *, test: Spectra | None = None, references: References | None = None) -> Report:
    """The page for a model. `test` holds master spectra kept out of the calibration, and `references` their values."""
    return figures_report(model, model_figures(model, test, references))


def figures_report(model: Model, figures: Figures) -> Report:
    if model.classes:
        return class_report(model, figures.summary["properties"], figures.summary["notes"])
    properties = []
    for index, each in enumerate(model.properties):
        merit = figures.summary["properties"][each.name]
        stages: list[dict[str, Any]] = []
        if isinstance(each, PlsRegression):
            known = np.isfinite(each.reference)
            crossed = figures_of_merit(each.reference[known], each.cross_validated[known])
            stages.append({**crossed, "label": "Cross-validation", "n": merit["n"], "optimistic": is_optimistic(merit)})
        if figures.test and (tested := figures.test.properties.get(each.name)):
            stages.append({**tested, "label": "Test set", "optimistic": bool(figures.summary["test_overlap"])})
        properties.append(
            {
                "name": each.name,
                "unit": each.unit,
                "merit": merit,
                "stages": stages,
                "recipe": recipe(merit),
                "ranking": ranking_rows(merit["search"]) if merit.get("search") else [],
                "images": _images(model, index, figures.test),
            }
        )
    return render(
        "model.html",
        model=model,
        properties=properties,
        notes=figures.summary["notes"],
        overlap=figures.summary.get("test_overlap"),
    )


def _images(model: Model, index: int, test: Validation | None) -> dict[str, str]:
    """By caption."""
    each, images, groups = model.properties[index], dict[str, str](), []
    if isinstance(each, PlsRegression):
        known = np.isfinite(each.reference)
        groups.append(Points("Cross-validated", AFTER, "o", each.reference[known], each.cross_validated[known]))
    if test and each.name in test.properties:
        rows = np.isfinite(test.reference[:, index] - test.estimates[:, index])
        groups.append(Points("Test", BEFORE, "s", test.reference[rows, index], test.estimates[rows, index]))
    if groups:
        images |= {"Predicted against reference": plots.agreement(groups), "Residuals": plots.residuals(groups)}
    if isinstance(each, PlsRegression):
        images["Error against factors"] = model_plots.factors(each)
    if isinstance(each, PlsRegression | LinearEquation):
        images["Coefficients, on the preprocessed spectrum"] = model_plots.coefficients(each, model.x_unit)
    if not isinstance(each, PlsRegression):
        return images
    spectra, ids = model.calibration[known], ids_where(model.calibration_ids, known)
    distances = each.space.distances(each.preprocessing.apply(spectra) - each.centre)
    leverage = 1 / len(ids) + distances.t2 / (len(ids) - 1)
    for caption, label, residuals in (
        ("cross-validated residual", "Reference − predicted", groups[0].reference - groups[0].predicted),
        ("spectral residual", "Q / median Q", distances.q / (np.median(distances.q) or 1)),
    ):
        images[f"Influence: {caption}"] = model_plots.influence(leverage, residuals, label, ids, each.outliers)
    if each.selection:
        mean = spectra.mean(axis=0)[each.preprocessing.columns]
        images["Selected variables"] = model_plots.selected(each.preprocessing, each.selection, mean, model.x_unit)
    return images

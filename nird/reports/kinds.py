"""The one place where reports ask what kind of predictor they show.

A regression needs no entry here: its figures, residuals and validation come from the `Regression` protocol.
Register a function with `regression_details` to add its cross-validated points and plots of its own.
"""

from functools import singledispatch

import numpy as np

from nird.calibration.figures import Figures
from nird.calibration.validation_result import Validation
from nird.data.spectra import References, Spectra, ids_where
from nird.model.equation import LinearEquation
from nird.model.model import Model
from nird.model.pls import PlsRegression
from nird.model.predictors import Regression
from nird.model.transfer import Transfer
from nird.reports import model_plots, regressions
from nird.reports.classes import class_report
from nird.reports.page import Report
from nird.reports.regressions import Details

_COEFFICIENTS = "Coefficients, on the preprocessed spectrum"


def model_page(model: Model, figures: Figures) -> Report:
    """The page on how a model was built."""
    if model.classes:
        return class_report(model, figures.summary["properties"], figures.summary["notes"])
    details = [regression_details(regression, model) for regression in model.properties]
    return regressions.model_page(model, figures, details)


def validation_page(
    model: Model, validation: Validation, spectra: Spectra, references: References, transfer: Transfer | None
) -> Report:
    """The page on how a model did on a test set."""
    if model.classes:
        return class_report(model, validation.properties, validation.notes, transfer)
    return regressions.validation_page(model, validation, spectra, references, transfer)


@singledispatch
def regression_details(regression: Regression, model: Model) -> Details:
    """What only this kind of regression can add to its model's page. By default, nothing."""
    return Details(images={})


@regression_details.register
def _equation_details(equation: LinearEquation, model: Model) -> Details:
    coefficients = model_plots.coefficients(equation.preprocessing, equation.coefficients, None, model.x_unit)
    return Details(images={_COEFFICIENTS: coefficients})


@regression_details.register
def _pls_details(pls: PlsRegression, model: Model) -> Details:
    known = np.isfinite(pls.reference)
    reference = pls.reference[known]
    cross_validated = pls.cross_validated[known]
    spectra = model.calibration[known]
    ids = ids_where(model.calibration_ids, known)
    distances = pls.space.distances(pls.preprocessing.apply(spectra) - pls.centre)
    leverage = 1 / len(ids) + distances.t2 / (len(ids) - 1)
    relative_q = distances.q / (np.median(distances.q) or 1)
    images = {
        "Error against factors": model_plots.factors(pls),
        _COEFFICIENTS: model_plots.coefficients(pls.preprocessing, pls.coefficients, pls.selection, model.x_unit),
        "Influence: cross-validated residual": model_plots.influence(
            leverage, reference - cross_validated, "Reference − predicted", ids, pls.outliers
        ),
        "Influence: spectral residual": model_plots.influence(leverage, relative_q, "Q / median Q", ids, pls.outliers),
    }
    if pls.selection:
        mean = spectra.mean(axis=0)[pls.preprocessing.columns]
        images["Selected variables"] = model_plots.selected(pls.preprocessing, pls.selection, mean, model.x_unit)
    return Details(images, cross_validation=(reference, cross_validated))

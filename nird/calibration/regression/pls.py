"""Fitting the PLS1 model of one property."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nird.calibration.regression.outliers import find_outliers
from nird.calibration.regression.search import FOLDS, optimize
from nird.calibration.regression.selection import FACTORS_PER_SAMPLE, select_variables
from nird.chemometrics.diagnostics import factor_space, half_width, held_out_q, limits_of
from nird.chemometrics.pls import fit_one
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import Folding, assign_folds, choose_factors, cross_predict_spectra, rms
from nird.data.spectra import Matrix, Vector, ids_where
from nird.errors import DataError, UsageError
from nird.model.pls import PlsRegression
from nird.plugin_api.contracts import Selector

MIN_SAMPLES = 4
MIN_SAMPLES_TO_SEARCH = 10
MOST_FACTORS_SEARCHED = 20


class Samples(NamedTuple):
    """The calibration spectra on the model's axis. Rows of one group stay in one fold."""

    spectra: Matrix
    ids: list[str]
    groups: list[str]


@dataclass(frozen=True)
class Choices:
    """What the user asked for."""

    preprocessing: Preprocessing
    components: int | None
    cv: Folding
    seed: int
    optimize: bool
    selector: Selector | None
    repeats: int


def fit_property(name: str, unit: str, samples: Samples, reference: Vector, choices: Choices) -> PlsRegression:
    known = np.isfinite(reference)
    spectra, y = samples.spectra[known], reference[known]
    ids, groups = ids_where(samples.ids, known), ids_where(samples.groups, known)
    _require_enough(len(set(ids)), len(set(groups)), y, choices)
    folds = assign_folds(groups, choices.cv, choices.seed)
    most = min(len(y) - np.bincount(folds).max() - 1, len(set(ids)) - 2, len(choices.preprocessing.x))
    preprocessing, components, search = choices.preprocessing, choices.components, None
    if components is not None and not 1 <= components <= most:
        error = UsageError if components < 1 else DataError
        raise error(
            f"components must be from 1 to {most} with these samples, points and folds; got {components}."
            " Leave it out, and cross-validation chooses"
        )
    searched = components or max(1, min(most, MOST_FACTORS_SEARCHED))
    if choices.optimize:
        search_folds = assign_folds(groups, min(FOLDS, len(set(groups))), choices.seed)
        preprocessing, components, search = optimize(
            spectra, y, preprocessing, search_folds, searched, components, name
        )
    preprocessing = preprocessing.fit(spectra)
    X, selection, variables = preprocessing.apply(spectra), None, None
    if choices.selector:
        searched = choices.components or min(searched, int(FACTORS_PER_SAMPLE * len(set(ids))))
        selection = select_variables(choices.selector, X, y, groups, searched, choices.seed, choices.repeats)
        variables, searched = selection.variables, min(searched, int(selection.variables.sum()))
        components = choices.components and searched
    columns = slice(None) if variables is None else variables
    cross_validated = cross_predict_spectra(spectra, y, preprocessing, searched, folds, columns)
    rmsecv = rms(cross_validated - y, axis=1)
    components = components or choose_factors(rmsecv**2, len(y))

    # Scores come from the selected variables, but loadings, and so Q, cover them all.
    fit = fit_one(X, y, components, variables)
    if (rank := np.count_nonzero(fit.scores[0].any(axis=1))) < components:
        raise DataError(f"the spectra support only {rank} factors, not {components}; are they copies of each other?")

    def by_spectrum(values: Vector) -> Vector:
        spread = np.full(len(known), np.nan)
        spread[known] = values
        return spread

    sample_of_row = assign_folds(ids, "loo")
    space, q = (
        factor_space(X - X.mean(axis=0), fit),
        held_out_q(X, y, components, assign_folds(groups, "loo"), variables),
    )
    model = PlsRegression(
        name=name,
        unit=unit,
        preprocessing=preprocessing,
        centre=X.mean(axis=0),
        coefficients=fit.coefficients()[0],
        intercept=float(y.mean()),
        components=components,
        cv="loo" if folds.max() + 1 == len(set(ids)) else f"{folds.max() + 1}-fold",
        rmsecv_by_components=rmsecv,
        reference=reference,
        fitted=by_spectrum(fit.predictions()[0, -1]),
        cross_validated=by_spectrum(cross_validated[components - 1]),
        space=space,
        limits=limits_of(space, q, sample_of_row),
        half_width=0,
        outliers=find_outliers(ids, y - cross_validated[components - 1], space, q),
        search=search,
        selection=selection,
    )
    return replace(model, half_width=half_width(model.error**2, model.degrees_of_freedom))


def _require_enough(samples: int, groups: int, y: Vector, choices: Choices) -> None:
    if samples < MIN_SAMPLES:
        raise DataError(
            f"a model needs at least {MIN_SAMPLES} samples with a reference value; got {samples}. Add samples"
        )
    if (choices.optimize or choices.selector) and samples < MIN_SAMPLES_TO_SEARCH:
        raise DataError(
            f"a search needs at least {MIN_SAMPLES_TO_SEARCH} samples; got {samples}. Leave out --optimize and --select"
        )
    if groups < (fewest := 3 if choices.optimize else 2):
        raise DataError(f"this cross-validation needs at least {fewest} groups; got {groups}")
    if np.ptp(y) == 0:
        raise DataError(
            f"every reference value is {y[0]:g}, so there is nothing to model; leave it out with --property"
        )

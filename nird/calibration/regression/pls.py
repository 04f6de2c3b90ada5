"""Fitting the PLS1 model of one property."""

from dataclasses import dataclass, replace

import numpy as np

from nird.calibration.assembly import Samples
from nird.calibration.regression.outliers import find_outliers
from nird.calibration.regression.search import FOLDS, optimize
from nird.calibration.regression.selection import FACTORS_PER_SAMPLE, select_variables
from nird.chemometrics.diagnostics import factor_space, half_width, held_out_q, limits_of
from nird.chemometrics.pls import fit_one
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import Folding, assign_folds, choose_factors, cross_predict_spectra, rms
from nird.data.spectra import Indices, Mask, Vector
from nird.errors import DataError, UsageError
from nird.model.pls import PlsRegression
from nird.plugin_api.contracts import Selector

MIN_SAMPLES = 4
MIN_SAMPLES_TO_SEARCH = 10
MOST_FACTORS_SEARCHED = 20


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user asked for. `calibrate` explains each."""

    preprocessing: Preprocessing
    components: int | None = None
    cv: Folding = None
    seed: int = 0
    optimize: bool = False
    selector: Selector | None = None
    repeats: int = 1


def fit_property(name: str, unit: str, samples: Samples, reference: Vector, choices: Choices) -> PlsRegression:
    """The regression of `reference`, which has a value or NaN for each row of `samples`."""
    known = np.isfinite(reference)
    spectra, ids, sample_names, groups = samples.where(known)
    y = reference[known]
    sample_count = len(set(sample_names))
    group_count = len(set(groups))
    _require_enough(sample_count, group_count, y, choices)

    # Step 1: the folds, and how many factors they allow.
    folds = assign_folds(groups, choices.cv, choices.seed)
    fold_count = folds.max() + 1
    most_factors = _factors_to_try(folds, sample_count, choices)

    # Step 2: the preprocessing, as given or as a search finds best.
    preprocessing = choices.preprocessing
    components = choices.components
    search = None
    if choices.optimize:
        search_folds = assign_folds(groups, min(FOLDS, group_count), choices.seed)
        optimum = optimize(spectra, y, preprocessing, search_folds, most_factors, components, name)
        preprocessing, components, search = optimum
    preprocessing = preprocessing.fit(spectra)
    X = preprocessing.apply(spectra)

    # Step 3: the variables. Factors that a search chose for all of them are chosen again for those selected.
    selection = None
    variables = None
    if choices.selector:
        if choices.components is None:
            most_factors = min(most_factors, int(FACTORS_PER_SAMPLE * sample_count))
        selection = select_variables(choices.selector, X, y, groups, most_factors, choices.seed, choices.repeats)
        variables = selection.variables
        most_factors = min(most_factors, int(variables.sum()))
        components = None if choices.components is None else most_factors

    # Step 4: cross-validate each number of factors, and choose one after Haaland and Thomas.
    columns = slice(None) if variables is None else variables
    predicted_by_factors = cross_predict_spectra(spectra, y, preprocessing, most_factors, folds, columns)
    rmsecv = rms(predicted_by_factors - y, axis=1)
    if components is None:
        components = choose_factors(rmsecv**2, len(y))
    cross_validated = predicted_by_factors[components - 1]

    # Step 5: fit all the samples.
    fit = fit_one(X, y, components, variables)
    rank = np.count_nonzero(fit.scores[0].any(axis=1))
    if rank < components:
        raise DataError(f"the spectra support only {rank} factors, not {components}; are they copies of each other?")

    # Step 6: distances and their limits. Scores come from the selected variables; loadings, and so Q, cover them all.
    centre = X.mean(axis=0)
    space = factor_space(X - centre, fit)
    q = held_out_q(X, y, components, assign_folds(groups, "loo"), variables)
    regression = PlsRegression(
        name=name,
        unit=unit,
        preprocessing=preprocessing,
        centre=centre,
        coefficients=fit.coefficients()[0],
        intercept=float(y.mean()),
        components=components,
        cv="loo" if fold_count == sample_count else f"{fold_count}-fold",
        rmsecv_by_components=rmsecv,
        reference=reference,
        fitted=_with_gaps(fit.predictions()[0, -1], known),
        cross_validated=_with_gaps(cross_validated, known),
        space=space,
        limits=limits_of(space, q, assign_folds(sample_names, "loo")),
        half_width=0,
        outliers=find_outliers(ids, y - cross_validated, space, q),
        search=search,
        selection=selection,
    )
    return with_interval(regression)


def with_interval(regression: PlsRegression) -> PlsRegression:
    """The regression with the half-width that follows from its error."""
    return replace(regression, half_width=half_width(regression.error**2, regression.degrees_of_freedom))


def _factors_to_try(folds: Indices, sample_count: int, choices: Choices) -> int:
    smallest_training_set = len(folds) - np.bincount(folds).max()
    most = int(min(smallest_training_set - 1, sample_count - 2, len(choices.preprocessing.x)))
    if choices.components is None:
        return max(1, min(most, MOST_FACTORS_SEARCHED))
    if not 1 <= choices.components <= most:
        error = UsageError if choices.components < 1 else DataError
        raise error(
            f"components must be from 1 to {most} with these samples, points and folds; got {choices.components}."
            " Leave it out, and cross-validation chooses"
        )
    return choices.components


def _with_gaps(values: Vector, known: Mask) -> Vector:
    """The values in the known rows, and NaN in the rest."""
    column = np.full(len(known), np.nan)
    column[known] = values
    return column


def _require_enough(samples: int, groups: int, y: Vector, choices: Choices) -> None:
    if samples < MIN_SAMPLES:
        hint = "; replicates and copies of each other count as one" if len(y) > samples else ""
        raise DataError(
            f"a model needs at least {MIN_SAMPLES} samples with a reference value; got {samples}. Add samples{hint}"
        )
    if (choices.optimize or choices.selector) and samples < MIN_SAMPLES_TO_SEARCH:
        raise DataError(
            f"a search needs at least {MIN_SAMPLES_TO_SEARCH} samples; got {samples}. Leave out --optimize and --select"
        )
    fewest_groups = 3 if choices.optimize else 2
    if groups < fewest_groups:
        raise DataError(f"this cross-validation needs at least {fewest_groups} groups; got {groups}")
    if np.ptp(y) == 0:
        raise DataError(
            f"every reference value is {y[0]:g}, so there is nothing to model; leave it out with --property"
        )

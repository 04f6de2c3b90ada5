"""Running a variable selector."""

from copy import deepcopy

import numpy as np

from nird.chemometrics.selection import FOLDS, SelectionProblem
from nird.chemometrics.validation import assign_folds, choose_factors, cross_predict, rms
from nird.data.spectra import Indices, Mask, Matrix, Vector, read_only
from nird.errors import PluginError, UsageError, blaming
from nird.model.pls import Selection
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import options_of
from nird.progress import tracked

# A search among thousands of subsets fits noise with any more factors than this share of the samples.
FACTORS_PER_SAMPLE = 1 / 4


def factors_within(folds: Indices, most: int) -> int:
    """`most`, or as many factors as the smallest training set supports."""
    smallest_training_set = len(folds) - int(np.bincount(folds).max())
    return max(1, min(most, smallest_training_set - 1))


def select_variables(
    selector: Selector, X: Matrix, y: Vector, groups: list[str], most_factors: int, seed: int, repeats: int
) -> Selection:
    """Of `repeats` runs, the one with the least RMSECV, and how often each variable was picked."""
    if repeats < 1:
        raise UsageError(f"repeats must be 1 or more; got {repeats}")

    # Step 1: the factors and the error of a model with every variable.
    folds = assign_folds(groups, min(FOLDS, len(set(groups))), seed)
    most_factors = factors_within(folds, most_factors)
    rmsecv = rms(cross_predict(X, y, most_factors, folds) - y, axis=1)
    factors = choose_factors(rmsecv**2, len(y))

    # Step 2: the runs, each with random numbers of its own.
    group_numbers = assign_folds(groups, "loo")
    subsets = []
    for run in tracked(range(repeats), "Selection runs"):
        random = np.random.default_rng([seed, run])
        problem = SelectionProblem(read_only(X), read_only(y), group_numbers, most_factors, factors, random)
        subsets.append(_run(selector, problem))

    # Step 3: compare the subsets on the same folds.
    errors, _ = problem.cross_validate(np.array(subsets))
    return Selection(
        method=selector.name,
        options=options_of(selector),
        variables=subsets[errors.argmin()],
        frequency=np.mean(subsets, axis=0),
        runs=repeats,
        rmsecv_of_all=float(rmsecv[factors - 1]),
    )


def _run(selector: Selector, problem: SelectionProblem) -> Mask:
    variables = problem.X.shape[1]
    with blaming(selector.name):
        selected = np.asarray(deepcopy(selector).select(problem))
    if selected.dtype != bool or selected.shape != (variables,) or not selected.any():
        raise PluginError(f'plugin "{selector.name}": select must return {variables} booleans, some of them true')
    return selected

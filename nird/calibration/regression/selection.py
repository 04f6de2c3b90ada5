"""Running a variable selector."""

from copy import deepcopy

import numpy as np

from nird.chemometrics.selection import FOLDS, SelectionProblem
from nird.chemometrics.validation import assign_folds, choose_factors, cross_predict, rms
from nird.data.spectra import Indices, Matrix, Vector, read_only
from nird.errors import PluginError, UsageError, blaming
from nird.model.pls import Selection
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import options_of
from nird.progress import tracked

# A search among thousands of subsets fits noise with any more factors than this share of the samples.
FACTORS_PER_SAMPLE = 1 / 4


def factors_within(folds: Indices, most: int) -> int:
    """`most`, or as many factors as the smallest training set supports."""
    return max(1, min(most, len(folds) - int(np.bincount(folds).max()) - 1))


def select_variables(
    selector: Selector, X: Matrix, y: Vector, groups: list[str], most: int, seed: int, repeats: int
) -> Selection:
    """Of `repeats` runs, the one with the least RMSECV, and how often each variable was picked."""
    if repeats < 1:
        raise UsageError(f"repeats must be 1 or more; got {repeats}")
    folds = assign_folds(groups, min(FOLDS, len(set(groups))), seed)
    most = factors_within(folds, most)
    rmsecv = rms(cross_predict(X, y, most, folds) - y, axis=1)
    factors = choose_factors(rmsecv**2, len(y))
    runs, numbers = [], assign_folds(groups, "loo")
    for run in tracked(range(repeats), "Selection runs"):
        problem = SelectionProblem(
            read_only(X), read_only(y), numbers, most, factors, np.random.default_rng([seed, run])
        )
        with blaming(selector.name):
            selected = np.asarray(deepcopy(selector).select(problem))
        if selected.dtype != bool or selected.shape != X.shape[1:] or not selected.any():
            raise PluginError(f'plugin "{selector.name}": select must return {X.shape[1]} booleans, some of them true')
        runs.append(selected)
    best = runs[problem.cross_validate(np.array(runs))[0].argmin()]
    return Selection(
        selector.name, options_of(selector), best, np.mean(runs, axis=0), repeats, float(rmsecv[factors - 1])
    )

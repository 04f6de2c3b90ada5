"""A loop for selectors: draw subsets by weight, and reweight from the best of them."""

from collections.abc import Callable

import numpy as np

from nird.chemometrics.selection import SelectionProblem
from nird.data.spectra import Mask, Matrix, Vector
from nird.progress import report_progress

BEST_SHARE = 0.1


def shrink_variables(
    problem: SelectionProblem, weights: Vector, reweight: Callable[[Matrix], Vector], subsets: int, rounds: int
) -> Mask:
    """Search for the best variables by drawing ever smaller subsets, weighted by the best of the round before.

    Parameters
    ----------
    problem : SelectionProblem
        The data, and the source of chance.
    weights : shape (variables,)
        Proportional to each variable's chance in the first round: none below 0, and not all 0.
    reweight : function
        Takes the PLS coefficients of the best tenth of a round's subsets, of shape (best, variables) and 0 outside
        a subset, and gives the next round's weights. It gets at least two rows.
    subsets : int
        How many subsets a round draws; 2 or more.
    rounds : int
        The most rounds. The search ends sooner once the subsets are down to one variable.

    Returns
    -------
    booleans of shape (variables,)
        The subset with the least RMSECV of all rounds.
    """
    best_count = max(2, round(BEST_SHARE * subsets))
    best_subset = weights > 0
    least_rmsecv = np.inf
    draws = len(weights)
    for _ in range(rounds):
        # Step 1: draw subsets by weighted bootstrap.
        drawn = problem.draw_variables(subsets, draws, weights)

        # Step 2: cross-validate them, and remember the best so far.
        rmsecv, factors = problem.cross_validate(drawn)
        best = np.argsort(rmsecv, kind="stable")[:best_count]
        winner = best[0]
        if rmsecv[winner] < least_rmsecv:
            least_rmsecv = rmsecv[winner]
            best_subset = drawn[winner]
        if draws == 1:
            break

        # Step 3: new weights from the best subsets' coefficients.
        weights = reweight(problem.subset_coefficients(drawn[best], factors[best]))

        # Step 4: next draw as many variables as these subsets held on average, and always fewer than before.
        mean_size = int(drawn.sum(axis=1).mean())
        draws = min(draws - 1, mean_size)
        report_progress("Selecting variables", 1 - np.log(draws) / np.log(len(weights)))
    report_progress("Selecting variables", 1)
    return best_subset

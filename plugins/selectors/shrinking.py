"""The loop that VPSAI and BOSS share: draw subsets by weight, and reweight from the best of them."""

from collections.abc import Callable

import numpy as np

from nird import Mask, Matrix, SelectionProblem, Vector, report_progress

BEST_SHARE = 0.1


def shrink(
    problem: SelectionProblem, weights: Vector, reweight: Callable[[Matrix], Vector], subsets: int, rounds: int
) -> Mask:
    """The subset with the least RMSECV of all rounds. Each round draws as many as the last one's held."""
    draws, best_error, best = len(weights), np.inf, weights > 0
    for _ in range(rounds):
        drawn = problem.draw_variables(subsets, draws, weights)
        errors, factors = problem.cross_validate(drawn)
        order = np.argsort(errors, kind="stable")[: max(2, round(BEST_SHARE * subsets))]
        if errors[order[0]] < best_error:
            best_error, best = errors[order[0]], drawn[order[0]]
        if draws == 1:
            break
        weights = reweight(problem.subset_coefficients(drawn[order], factors[order]))
        draws = min(draws - 1, int(drawn.sum(axis=1).mean()))
        report_progress("Selecting variables", 1 - np.log(draws) / np.log(len(weights)))
    report_progress("Selecting variables", 1)
    return best

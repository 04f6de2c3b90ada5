"""Competitive adaptive reweighted sampling (Li et al. 2009)."""

from dataclasses import dataclass

import numpy as np

from nird import Mask, SelectionProblem, Selector, hookimpl


@dataclass(frozen=True)
class Cars(Selector):
    """Keep an exponentially falling number of the largest coefficients, and let those compete in a weighted draw.

    Parameters
    ----------
    rounds : int
        The rounds in which the number kept falls from all the variables to two; 2 or more.
    share : float
        The share of the samples that a round's model is fitted to; above 0 and at most 1.
    """

    name = "cars"
    rounds: int = 50
    share: float = 0.8

    def __post_init__(self) -> None:
        if self.rounds < 2 or not 0 < self.share <= 1:
            raise ValueError("rounds must be 2 or more, and share above 0 and at most 1")

    def select(self, problem: SelectionProblem) -> Mask:
        """Of all the variables and each round's survivors, the subset with the least RMSECV."""
        points = problem.X.shape[1]
        kept_counts = np.geomspace(points, 2, self.rounds).round().astype(int)
        survivors = np.ones((1, points), dtype=bool)
        history = [survivors]
        for kept_count in kept_counts:
            # Step 1, Monte Carlo sampling: fit the survivors to a random part of the samples, and weight them by |b|.
            samples = problem.draw_samples(1, self.share)
            factors = np.array([min(problem.factors, samples.sum() - 1)])
            b = problem.subset_coefficients(survivors, factors, samples)[0]
            weights = np.abs(b)

            # Step 2, the exponentially decreasing function: only the largest weights stay.
            weights[np.argsort(weights)[:-kept_count]] = 0

            # Step 3, adaptive reweighted sampling: those compete in a draw with replacement.
            survivors = problem.draw_variables(count=1, draws=points, weights=weights)
            history.append(survivors)

        # Step 4: cross-validate every round's subset.
        subsets = np.vstack(history)
        rmsecv, _ = problem.cross_validate(subsets)
        return np.asarray(subsets[rmsecv.argmin()])


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    """Register the selector `cars`."""
    return [Cars]

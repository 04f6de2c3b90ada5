"""Competitive adaptive reweighted sampling (Li et al. 2009)."""

from dataclasses import dataclass

import numpy as np

from nird import Mask, SelectionProblem, Selector, hookimpl


@dataclass(frozen=True)
class Cars(Selector):
    """Keep an exponentially falling number of the largest coefficients, and let those compete in a weighted draw."""

    name = "cars"
    rounds: int = 50
    share: float = 0.8  # of the samples in a round

    def __post_init__(self) -> None:
        if self.rounds < 2 or not 0 < self.share <= 1:
            raise ValueError("rounds must be 2 or more, and share above 0 and at most 1")

    def select(self, problem: SelectionProblem) -> Mask:
        points = problem.X.shape[1]
        subsets = [np.ones(points, dtype=bool)]
        for kept in np.geomspace(points, 2, self.rounds).round().astype(int):
            samples = problem.draw_samples(1, self.share)
            factors = np.array([min(problem.factors, samples.sum() - 1)])
            weights = np.abs(problem.subset_coefficients(subsets[-1][None], factors, samples)[0])
            weights[np.argsort(weights)[:-kept]] = 0
            subsets.append(problem.draw_variables(1, points, weights)[0])
        return subsets[int(problem.cross_validate(np.array(subsets))[0].argmin())]


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    return [Cars]

"""Uninformative variable elimination (Centner et al. 1996) and its Monte Carlo form (Cai et al. 2008)."""

from dataclasses import dataclass

import numpy as np

from nird import DataError, Mask, SelectionProblem, Selector, hookimpl


@dataclass(frozen=True)
class Uve(Selector):
    """Keep the variables whose leave-one-out coefficients are steadier than those of added noise."""

    name = "uve"
    quantile: float = 0.99  # of the noise variables' stability

    def __post_init__(self) -> None:
        if not 0 < self.quantile <= 1:
            raise ValueError(f"quantile must be above 0 and at most 1; got {self.quantile}")

    def select(self, problem: SelectionProblem) -> Mask:
        X = problem.X
        # Too small to change the model, and large enough to be computed.
        noise = problem.random.normal(0, 1e-5 * X.std(axis=0).mean(), X.shape)
        real, false = np.split(problem.stability(~np.eye(len(X), dtype=bool), np.hstack([X, noise])), 2)
        if not (selected := real > np.quantile(false, self.quantile)).any():
            raise DataError("uve finds no variable steadier than noise; the spectra may not hold this property")
        return np.asarray(selected)


@dataclass(frozen=True)
class MonteCarloUve(Selector):
    """Rank the variables by stability over random draws of samples, and cross-validate how many to keep."""

    name = "mcuve"
    draws: int = 1000
    share: float = 0.8  # of the samples in a draw

    def __post_init__(self) -> None:
        if self.draws < 2 or not 0 < self.share < 1:
            raise ValueError("draws must be 2 or more, and share between 0 and 1")

    def select(self, problem: SelectionProblem) -> Mask:
        rank = np.argsort(np.argsort(-problem.stability(problem.draw_samples(self.draws, self.share))))
        subsets = rank < np.unique(np.geomspace(1, len(rank), 50).round())[:, None]
        return np.asarray(subsets[problem.cross_validate(subsets)[0].argmin()])


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    return [Uve, MonteCarloUve]

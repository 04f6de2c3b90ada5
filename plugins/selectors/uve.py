"""Uninformative variable elimination (Centner et al. 1996) and its Monte Carlo form (Cai et al. 2008)."""

from dataclasses import dataclass

import numpy as np

from nird import DataError, Mask, SelectionProblem, Selector, hookimpl

# The added noise, as a share of the spectra's spread: too small to change the model, large enough to be computed.
NOISE_SHARE = 1e-5
# How many sizes of subset the Monte Carlo form tries at most.
SUBSET_SIZES = 50


@dataclass(frozen=True)
class Uve(Selector):
    """Keep the variables whose leave-one-out coefficients are steadier than those of added noise.

    Parameters
    ----------
    quantile : float
        A variable must be steadier than this quantile of the noise variables; above 0 and at most 1.
    """

    name = "uve"
    quantile: float = 0.99

    def __post_init__(self) -> None:
        if not 0 < self.quantile <= 1:
            raise ValueError(f"quantile must be above 0 and at most 1; got {self.quantile}")

    def select(self, problem: SelectionProblem) -> Mask:
        """The variables above the cutoff. Raises `DataError` if there are none."""
        X = problem.X

        # Step 1: add as many variables of pure noise.
        noise = problem.random.normal(0, NOISE_SHARE * X.std(axis=0).mean(), X.shape)
        extended = np.hstack([X, noise])

        # Step 2: c = |mean(b)| / sd(b), over the leave-one-out models.
        leave_one_out = ~np.eye(len(X), dtype=bool)
        c_spectra, c_noise = np.split(problem.stability(leave_one_out, extended), 2)

        # Step 3: eliminate the variables whose c is no higher than noise reaches.
        cutoff = np.quantile(c_noise, self.quantile)
        selected = c_spectra > cutoff
        if not selected.any():
            raise DataError("uve finds no variable steadier than noise; the spectra may not hold this property")
        return np.asarray(selected)


@dataclass(frozen=True)
class MonteCarloUve(Selector):
    """Rank the variables by stability over random draws of samples, and cross-validate how many to keep.

    Parameters
    ----------
    draws : int
        How many random draws of samples, for a PLS model each; 2 or more.
    share : float
        The share of the samples in a draw; between 0 and 1.
    """

    name = "mcuve"
    draws: int = 1000
    share: float = 0.8

    def __post_init__(self) -> None:
        if self.draws < 2 or not 0 < self.share < 1:
            raise ValueError("draws must be 2 or more, and share between 0 and 1")

    def select(self, problem: SelectionProblem) -> Mask:
        """The steadiest variables, as many as give the least RMSECV."""
        # Step 1: c = |mean(b)| / sd(b), over models on random parts of the samples.
        c = problem.stability(problem.draw_samples(self.draws, self.share))

        # Step 2: rank the variables, the steadiest at 0.
        steadiest_first = np.argsort(-c)
        rank = np.argsort(steadiest_first)

        # Step 3: cross-validate ever more of the steadiest.
        sizes = np.unique(np.geomspace(1, len(rank), SUBSET_SIZES).round())
        subsets = rank < sizes[:, None]
        rmsecv, _ = problem.cross_validate(subsets)
        return np.asarray(subsets[rmsecv.argmin()])


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    """Register the selectors `uve` and `mcuve`."""
    return [Uve, MonteCarloUve]

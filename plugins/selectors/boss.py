"""Bootstrapping soft shrinkage (Deng et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from nird import Mask, Matrix, SelectionProblem, Selector, Vector, hookimpl, shrink_variables


@dataclass(frozen=True)
class Boss(Selector):
    """Equal weights at first, then the summed sizes of the best subsets' normalised coefficients.

    Parameters
    ----------
    subsets : int
        How many subsets of the variables a round draws; 2 or more.
    rounds : int
        The most rounds; 1 or more. The search ends sooner once one variable is left.
    """

    name = "boss"
    subsets: int = 1000
    rounds: int = 100

    def __post_init__(self) -> None:
        if self.subsets < 2 or self.rounds < 1:
            raise ValueError("subsets must be 2 or more, and rounds 1 or more")

    def select(self, problem: SelectionProblem) -> Mask:
        """The subset with the least RMSECV of all rounds."""
        equal_weights = np.ones(problem.X.shape[1])
        return shrink_variables(problem, equal_weights, _summed_sizes, subsets=self.subsets, rounds=self.rounds)


def _summed_sizes(coefficients: Matrix) -> Vector:
    """w_i = the sum over the models of |b_i|, with each model's b scaled to unit length."""
    lengths = np.linalg.norm(coefficients, axis=1, keepdims=True)
    sizes = np.abs(coefficients) / np.maximum(lengths, np.finfo(float).tiny)
    return np.asarray(sizes.sum(axis=0))


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    """Register the selector `boss`."""
    return [Boss]

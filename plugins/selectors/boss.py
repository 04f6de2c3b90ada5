"""Bootstrapping soft shrinkage (Deng et al. 2016)."""

from dataclasses import dataclass

import numpy as np

from nird import Mask, Matrix, SelectionProblem, Selector, Vector, hookimpl

from .shrinking import shrink


@dataclass(frozen=True)
class Boss(Selector):
    """Equal weights at first, then the summed sizes of the best subsets' normalised coefficients."""

    name = "boss"
    subsets: int = 1000
    rounds: int = 100

    def __post_init__(self) -> None:
        if self.subsets < 2 or self.rounds < 1:
            raise ValueError("subsets must be 2 or more, and rounds 1 or more")

    def select(self, problem: SelectionProblem) -> Mask:
        return shrink(problem, np.ones(problem.X.shape[1]), _summed_sizes, self.subsets, self.rounds)


def _summed_sizes(coefficients: Matrix) -> Vector:
    lengths = np.linalg.norm(coefficients, axis=1, keepdims=True)
    return np.asarray((np.abs(coefficients) / np.maximum(lengths, np.finfo(float).tiny)).sum(axis=0))


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    return [Boss]

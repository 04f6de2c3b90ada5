"""Variable proportional selection adaptive iteration (Wen, Huan, Zhao and Wang).

The text at hand has lost its formula for the weights. It is read here as |mean| / sd of a coefficient.
"""

from dataclasses import dataclass

from nird import Mask, Matrix, SelectionProblem, Selector, Vector, hookimpl, signal_to_noise

from .shrinking import shrink


@dataclass(frozen=True)
class Vpsai(Selector):
    """Weights from the stability of coefficients, first over draws of samples, then over the best subsets."""

    name = "vpsai"
    is_preferred = True
    draws: int = 10_000
    share: float = 0.6  # of the samples in a draw
    subsets: int = 1000
    rounds: int = 100

    def __post_init__(self) -> None:
        if not (min(self.draws, self.subsets) >= 2 and self.rounds >= 1 and 0 < self.share < 1):
            raise ValueError("draws and subsets must be 2 or more, rounds 1 or more, and share between 0 and 1")

    def select(self, problem: SelectionProblem) -> Mask:
        weights = problem.stability(problem.draw_samples(self.draws, self.share))
        return shrink(problem, weights, _stability, self.subsets, self.rounds)


def _stability(coefficients: Matrix) -> Vector:
    return signal_to_noise(coefficients.mean(axis=0), coefficients.std(axis=0, ddof=1))


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    return [Vpsai]

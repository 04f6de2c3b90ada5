"""Variable proportional selection adaptive iteration (Wen, Huan, Zhao and Wang).

The text at hand has lost its formula for the weights. It is read here as |mean| / sd of a coefficient.
"""

from dataclasses import dataclass

from nird import Mask, Matrix, SelectionProblem, Selector, Vector, hookimpl, shrink_variables, signal_to_noise


@dataclass(frozen=True)
class Vpsai(Selector):
    """Weights from the stability of coefficients, first over draws of samples, then over the best subsets.

    Parameters
    ----------
    draws : int
        How many random draws of samples give the first weights; 2 or more.
    share : float
        The share of the samples in a draw; between 0 and 1.
    subsets : int
        How many subsets of the variables a round draws; 2 or more.
    rounds : int
        The most rounds; 1 or more. The search ends sooner once one variable is left.
    """

    name = "vpsai"
    is_preferred = True
    draws: int = 10_000
    share: float = 0.6
    subsets: int = 1000
    rounds: int = 100

    def __post_init__(self) -> None:
        if not (min(self.draws, self.subsets) >= 2 and self.rounds >= 1 and 0 < self.share < 1):
            raise ValueError("draws and subsets must be 2 or more, rounds 1 or more, and share between 0 and 1")

    def select(self, problem: SelectionProblem) -> Mask:
        """The subset with the least RMSECV of all rounds."""
        # Step 1: draw part of the samples many times, for a PLS model each.
        samples = problem.draw_samples(self.draws, self.share)
        # Step 2: weight each variable by the mean and the standard deviation of its coefficients.
        weights = problem.stability(samples)
        # Step 3: draw subsets by weight, and weight again in the same way from the best, until one variable is left.
        return shrink_variables(problem, weights, _stability, subsets=self.subsets, rounds=self.rounds)


def _stability(coefficients: Matrix) -> Vector:
    return signal_to_noise(coefficients.mean(axis=0), coefficients.std(axis=0, ddof=1))


@hookimpl
def nird_selectors() -> list[type[Selector]]:
    """Register the selector `vpsai`."""
    return [Vpsai]

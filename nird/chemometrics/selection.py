"""What a variable selector works with: one calibration problem, and many PLS models on it at once."""

from dataclasses import dataclass

import numpy as np

from nird.chemometrics.components import principal_axes
from nird.chemometrics.pls import BATCH_NUMBERS, fit_many, fit_subsets
from nird.data.spectra import Indices, Mask, Matrix, Vector

FOLDS = 5


@dataclass(frozen=True, eq=False)
class SelectionProblem:
    """Preprocessed spectra `X` (samples, variables) and reference values `y`."""

    X: Matrix
    y: Vector
    groups: Indices  # rows with one number stay in one fold
    most_factors: int  # that cross-validation may choose
    factors: int  # chosen for all the variables
    random: np.random.Generator  # the only source of chance, so that a seed repeats a selection

    def draw_samples(self, count: int, share: float) -> Mask:
        """Random subsets of the samples, a row each."""
        taken = np.arange(len(self.y)) < max(3, round(share * len(self.y)))
        return self.random.permuted(np.tile(taken, (count, 1)), axis=1)

    def draw_variables(self, count: int, draws: int, weights: Vector) -> Mask:
        """Weighted bootstrap: each row marks the variables met in `draws` draws with replacement."""
        drawn = self.random.choice(len(weights), (count, draws), p=weights / weights.sum())
        subsets = np.zeros((count, len(weights)), dtype=bool)
        np.put_along_axis(subsets, drawn, True, axis=1)
        return subsets

    def cross_validate(self, subsets: Mask) -> tuple[Vector, Indices]:
        """Each subset's least RMSECV, and the number of factors that gives it.

        Every call draws new folds, or round after round of selection would fit the luck of one division.
        """
        folds = self.random.permutation(self.groups.max() + 1)[self.groups] % FOLDS
        training = folds != np.arange(folds.max() + 1)[:, None]
        factors = min(self.most_factors, int(subsets.sum(axis=1).max()))
        press = []
        for fits in fit_subsets(self.X, self.y, factors, training, subsets):
            models = np.arange(0, len(fits.scores), len(training))[:, None] + folds
            predicted = fits.predictions_of(models.ravel(), np.tile(np.arange(len(self.y)), len(models)))
            press.append(np.square(predicted.reshape(*models.shape, factors) - self.y[:, None]).sum(axis=1))
        rmsecv = np.sqrt(np.concatenate(press) / len(self.y))
        return rmsecv.min(axis=1), rmsecv.argmin(axis=1) + 1

    def subset_coefficients(self, subsets: Mask, factors: Indices, samples: Mask | None = None) -> Matrix:
        """Of a model on each subset with its number of factors; 0 outside the subset."""
        used = subsets.any(axis=0)
        samples = np.ones((len(subsets), len(self.y)), dtype=bool) if samples is None else samples
        fits = fit_many(self.X[:, used], self.y, int(factors.max()), samples, subsets[:, used], rotations=True)
        fits.y_loadings[np.arange(factors.max()) >= factors[:, None]] = 0
        coefficients = np.zeros(subsets.shape)
        coefficients[:, used] = fits.coefficients()
        return coefficients

    def stability(self, samples: Mask, X: Matrix | None = None) -> Vector:
        """|mean| / sd of each variable's coefficient, over a model for each row of `samples`."""
        X = self.X if X is None else X
        # Every coefficient vector lies in the span of the spectra, which for wide data is far smaller.
        basis = principal_axes(X - X.mean(axis=0))[1]
        factors = min(self.factors, int(samples.sum(axis=1).min()) - 1)
        batches = -(-samples.size * factors // BATCH_NUMBERS)
        reduced = np.vstack(
            [
                fit_many(scores, self.y, factors, part, rotations=True).coefficients()
                for scores in [X @ basis.T]
                for part in np.array_split(samples, min(batches, len(samples)))
            ]
        )
        variances = np.vecdot(basis.T @ np.atleast_2d(np.cov(reduced.T)), basis.T)
        return signal_to_noise(reduced.mean(axis=0) @ basis, np.sqrt(np.maximum(variances, 0)))


def signal_to_noise(mean: Vector, sd: Vector) -> Vector:
    return np.asarray(np.abs(mean) / np.maximum(sd, 1e-6 * np.abs(mean) + np.finfo(float).tiny))

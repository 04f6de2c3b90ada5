"""What a variable selector works with: one calibration problem, and many PLS models on it at once."""

import math
from dataclasses import dataclass

import numpy as np

from nird.chemometrics.components import principal_axes
from nird.chemometrics.pls import BATCH_NUMBERS, Fits, fit_many, fit_subsets
from nird.data.spectra import Indices, Mask, Matrix, Vector

FOLDS = 5
_FEWEST_DRAWN_SAMPLES = 3


@dataclass(frozen=True, eq=False)
class SelectionProblem:
    """One property's calibration data, as `Selector.select` gets it, with PLS models on parts of it.

    A set of samples or of variables is a row of booleans. Pass many rows in one call: they are fitted together.

    Attributes
    ----------
    X : shape (samples, variables)
        The preprocessed spectra; read-only.
    y : shape (samples,)
        The reference values; read-only.
    groups : shape (samples,)
        A number from 0 for each row. Rows that share one, such as replicates, stay in one fold.
    most_factors : int
        The most PLS factors that cross-validation may choose.
    factors : int
        The number of factors that was chosen with all the variables.
    random : numpy.random.Generator
        Use no other source of chance, so that a seed repeats a selection.
    """

    X: Matrix
    y: Vector
    groups: Indices
    most_factors: int
    factors: int
    random: np.random.Generator

    def draw_samples(self, count: int, share: float) -> Mask:
        """Random subsets of the samples, drawn without replacement.

        Parameters
        ----------
        count : int
            How many subsets.
        share : float
            The share of the samples in each, from 0 to 1. At least three are taken.

        Returns
        -------
        booleans of shape (count, samples)
        """
        size = max(_FEWEST_DRAWN_SAMPLES, round(share * len(self.y)))
        first_samples = np.arange(len(self.y)) < size
        return self.random.permuted(np.tile(first_samples, (count, 1)), axis=1)

    def draw_variables(self, count: int, draws: int, weights: Vector) -> Mask:
        """Random subsets of the variables, by weighted bootstrap.

        Parameters
        ----------
        count : int
            How many subsets.
        draws : int
            The draws, with replacement, for each subset. It holds the variables met, so at most this many.
        weights : shape (variables,)
            Proportional to each variable's chance in a draw: none below 0, and not all 0.

        Returns
        -------
        booleans of shape (count, variables)
        """
        drawn = self.random.choice(len(weights), (count, draws), p=weights / weights.sum())
        subsets = np.zeros((count, len(weights)), dtype=bool)
        np.put_along_axis(subsets, drawn, True, axis=1)
        return subsets

    def cross_validate(self, subsets: Mask) -> tuple[Vector, Indices]:
        """Judge subsets of the variables by five-fold cross-validation.

        Every call draws new folds, or round after round of selection would fit the luck of one division.
        So compare errors only within a call.

        Parameters
        ----------
        subsets : booleans of shape (subsets, variables)
            The variables of each model.

        Returns
        -------
        rmsecv : shape (subsets,)
            Each subset's least RMSECV with up to `most_factors` factors.
        factors : shape (subsets,)
            The number of factors that gives it.
        """
        shuffled_groups = self.random.permutation(self.groups.max() + 1)
        folds = shuffled_groups[self.groups] % FOLDS
        training_sets = folds != np.arange(folds.max() + 1)[:, None]
        factors = min(self.most_factors, int(subsets.sum(axis=1).max()))
        batches = fit_subsets(self.X, self.y, factors, samples=training_sets, subsets=subsets)
        press = np.concatenate([self._press(fits, folds) for fits in batches])
        rmsecv = np.sqrt(press / len(self.y))
        return rmsecv.min(axis=1), rmsecv.argmin(axis=1) + 1

    def _press(self, fits: Fits, folds: Indices) -> Matrix:
        """Summed squared held-out errors, from a model for each subset and fold. Shape (subsets, factors)."""
        model_count, factors, sample_count = fits.scores.shape
        first_models = np.arange(0, model_count, folds.max() + 1)
        # For each subset and sample, the model that was fitted without that sample.
        models = first_models[:, None] + folds
        samples = np.tile(np.arange(sample_count), len(first_models))
        predicted = fits.predictions_of(models.ravel(), samples).reshape(*models.shape, factors)
        return np.asarray(np.square(predicted - self.y[:, None]).sum(axis=1))

    def subset_coefficients(self, subsets: Mask, factors: Indices, samples: Mask | None = None) -> Matrix:
        """The regression coefficients of a PLS model on each subset of the variables.

        Parameters
        ----------
        subsets : booleans of shape (subsets, variables)
            The variables of each model.
        factors : integers of shape (subsets,)
            The number of factors of each model, as `cross_validate` gives them.
        samples : booleans of shape (subsets, samples), optional
            The samples that each model is fitted to. By default, all.

        Returns
        -------
        shape (subsets, variables)
            For centred spectra, and 0 outside a subset.
        """
        if samples is None:
            samples = np.ones((len(subsets), len(self.y)), dtype=bool)
        used = subsets.any(axis=0)
        most = int(factors.max())
        fits = fit_many(self.X[:, used], self.y, most, samples=samples, variables=subsets[:, used], rotations=True)
        surplus_factors = np.arange(most) >= factors[:, None]
        fits.y_loadings[surplus_factors] = 0
        coefficients = np.zeros(subsets.shape)
        coefficients[:, used] = fits.coefficients()
        return coefficients

    def stability(self, samples: Mask, X: Matrix | None = None) -> Vector:
        """How steady each variable's coefficient is over PLS models fitted to different samples.

        The models have `factors` factors, or as many as the smallest set of samples supports.

        Parameters
        ----------
        samples : booleans of shape (models, samples)
            The samples of each model, as `draw_samples` gives them. It needs two rows or more.
        X : shape (samples, columns), optional
            Data to use in place of the spectra, such as the spectra with columns of noise added.

        Returns
        -------
        shape (variables,), or (columns,)
            |mean| / sd of each coefficient, as `signal_to_noise` gives it.
        """
        if X is None:
            X = self.X
        # Every coefficient vector lies in the span of the spectra, which for wide data is far smaller.
        _, basis = principal_axes(X - X.mean(axis=0))
        scores = X @ basis.T
        factors = min(self.factors, int(samples.sum(axis=1).min()) - 1)
        batch_count = min(math.ceil(samples.size * factors / BATCH_NUMBERS), len(samples))
        batches = np.array_split(samples, batch_count)
        coefficients = np.vstack(
            [fit_many(scores, self.y, factors, batch, rotations=True).coefficients() for batch in batches]
        )
        # Only their mean and variance are taken back from that span to the variables.
        means = coefficients.mean(axis=0) @ basis
        covariance = np.atleast_2d(np.cov(coefficients.T))
        variances = np.vecdot(basis.T @ covariance, basis.T)
        return signal_to_noise(means, np.sqrt(np.maximum(variances, 0)))


def signal_to_noise(mean: Vector, sd: Vector) -> Vector:
    """|mean| / sd, kept finite where the standard deviation is 0.

    Parameters
    ----------
    mean : shape (variables,)
        The mean of each variable's coefficient, or of any other quantity.
    sd : shape (variables,)
        Its standard deviation.

    Returns
    -------
    shape (variables,)
        From 0, where the mean is 0, to a million.
    """
    least_sd = 1e-6 * np.abs(mean) + np.finfo(float).tiny
    return np.asarray(np.abs(mean) / np.maximum(sd, least_sd))

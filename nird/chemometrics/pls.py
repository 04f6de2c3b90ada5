"""One PLS1 kernel for everything: a single model, folds, random draws and subsets of variables."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.data.spectra import Indices, Mask, Matrix, Vector

# A factor this small beside the data is rounding error: the data's rank is used up.
EXHAUSTED = 1e-15
# Models run together in batches whose scores take about this many numbers, to stay in the cache.
BATCH_NUMBERS = 400_000


class Fits(NamedTuple):
    """Many PLS1 models. Scores cover every sample, and have unit length over those a model was fitted to."""

    scores: NDArray[np.float64]  # (models, factors, samples)
    y_loadings: Matrix  # (models, factors)
    y_means: Vector  # (models,)
    rotations: NDArray[np.float64]  # (models, factors, variables); empty unless asked for

    def predictions(self) -> NDArray[np.float64]:
        """With 1, 2, ... factors. Shape (models, factors, samples)."""
        return np.cumsum(self.scores * self.y_loadings[:, :, None], axis=1) + self.y_means[:, None, None]

    def predictions_of(self, models: Indices, samples: Indices) -> Matrix:
        """Of each sample by the model beside it, with 1, 2, ... factors. Shape (pairs, factors)."""
        steps = self.scores[models, :, samples] * self.y_loadings[models]
        return np.asarray(steps.cumsum(axis=1) + self.y_means[models, None])

    def coefficients(self) -> Matrix:
        """With all factors, for centred spectra. Shape (models, variables)."""
        return np.asarray((self.y_loadings[:, None, :] @ self.rotations)[:, 0])


def fit_many(
    X: Matrix, y: Vector, factors: int, samples: Mask, variables: Mask | None = None, rotations: bool = False
) -> Fits:
    """Fit a mean-centred model to each row of `samples` (models, n) and of `variables` (models, p)."""
    (n, p), X = X.shape, X - X.mean(axis=0)

    def through_weights(residuals: Matrix) -> tuple[Matrix, Matrix | None]:
        w = residuals @ X if variables is None else (residuals @ X) * variables
        return w @ X.T, w if rotations else None

    if variables is None and not rotations and n < min(2 * p, 8 * len(samples) * factors):
        gram = X @ X.T
        return _fit(lambda residuals: (residuals @ gram, None), np.trace(gram), y, factors, samples)
    return _fit(through_weights, float(np.vdot(X, X)), y, factors, samples, p if rotations else 0)


def fit_subsets(X: Matrix, y: Vector, factors: int, samples: Mask, subsets: Mask) -> Iterator[Fits]:
    """A model for every subset of variables with every row of `samples`, subset by subset, in batches."""
    used = subsets.any(axis=0)
    X, subsets, (rows, n) = X[:, used] - X[:, used].mean(axis=0), subsets[:, used], samples.shape
    batch = max(1, BATCH_NUMBERS // (rows * factors * n))
    # With few samples, each subset's X X' is one matrix product over all subsets, and the factors cost little.
    upper = np.triu_indices(n)
    small = len(upper[0]) < 2 * rows * factors * n and len(upper[0]) * X.shape[1] < 50 * BATCH_NUMBERS
    if by_gram := small and n < 2 * X.shape[1]:
        products, position = X[upper[0]] * X[upper[1]], np.empty((n, n), dtype=np.intp)
        position[upper] = position.T[upper] = np.arange(len(products))
    for first in range(0, len(subsets), batch):
        some = subsets[first : first + batch]
        masks = np.tile(samples, (len(some), 1))
        if by_gram:
            grams = (some.astype(np.float64) @ products.T).take(position, axis=1)
            yield _fit(partial(_through_grams, grams), float(np.vdot(X, X)), y, factors, masks)
        else:
            yield fit_many(X, y, factors, masks, some.repeat(rows, axis=0))


def _through_grams(grams: NDArray[np.float64], residuals: Matrix) -> tuple[Matrix, None]:
    return (residuals.reshape(len(grams), -1, grams.shape[1]) @ grams).reshape(residuals.shape), None


def _fit(
    project: Callable[[Matrix], tuple[Matrix, Matrix | None]],
    sum_of_squares: float,
    y: Vector,
    factors: int,
    samples: Mask,
    points: int = 0,
) -> Fits:
    """`project` takes the models' residuals r to the scores X X' r and, if they are wanted, the weights X' r.

    X is never deflated. Each new score is made orthogonal to the earlier ones instead, so that all the
    models advance together by matrix products.
    """
    models, n = samples.shape
    mask = samples.astype(np.float64)
    share = mask / mask.sum(axis=1, keepdims=True)
    y_means = share @ y
    residuals = (y - y_means[:, None]) * mask
    T = np.empty((models, factors, n))
    R = np.empty((models, factors, points))
    q = np.empty((models, factors))
    for a in range(factors):
        t, w = project(residuals)
        t -= np.vecdot(t, share)[:, None]
        overlap = (T[:, :a] @ (t * mask)[:, :, None]).mT
        t -= (overlap @ T[:, :a])[:, 0]
        fitted_t = t * mask
        length = np.sqrt(np.vecdot(fitted_t, t))
        alive = length > EXHAUSTED * sum_of_squares * np.sqrt(np.vecdot(residuals, residuals))
        scale = np.divide(1, length, out=np.zeros(models), where=alive)[:, None]
        np.multiply(t, scale, out=T[:, a])
        if w is not None:
            R[:, a] = (w - (overlap @ R[:, :a])[:, 0]) * scale
        q[:, a] = np.vecdot(fitted_t, residuals) * scale[:, 0]
        fitted_t *= q[:, a, None] * scale
        residuals -= fitted_t
        residuals -= np.vecdot(residuals, share)[:, None] * mask
    return Fits(T, q, y_means, R)


def fit_one(X: Matrix, y: Vector, factors: int, variables: Mask | None = None) -> Fits:
    return fit_many(X, y, factors, np.ones((1, len(X)), dtype=bool), variables, rotations=True)

"""One PLS1 kernel for everything: a single model, folds, random draws and subsets of variables.

The symbols are the usual ones of PLS: n samples, p variables, and for factor a the weights w, the scores t, the
y loading q and the rotation r, for which t = X r. Capitals hold all factors. e is what is left of y.
"""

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

# Takes each model's e to its scores X X' e and, if rotations are wanted, its weights X' e.
_Projection = Callable[[Matrix], tuple[Matrix, Matrix | None]]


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
        contributions = self.scores[models, :, samples] * self.y_loadings[models]
        return np.asarray(contributions.cumsum(axis=1) + self.y_means[models, None])

    def coefficients(self) -> Matrix:
        """With all factors, for centred spectra. Shape (models, variables)."""
        return np.asarray((self.y_loadings[:, None, :] @ self.rotations)[:, 0])


def fit_one(X: Matrix, y: Vector, factors: int, variables: Mask | None = None) -> Fits:
    """One model on all the samples, with its rotations."""
    all_samples = np.ones((1, len(X)), dtype=bool)
    return fit_many(X, y, factors, samples=all_samples, variables=variables, rotations=True)


def fit_many(
    X: Matrix, y: Vector, factors: int, samples: Mask, variables: Mask | None = None, rotations: bool = False
) -> Fits:
    """Fit a mean-centred model to each row of `samples` (models, n) and of `variables` (models, p)."""
    n, p = X.shape
    X = X - X.mean(axis=0)

    # X X' pays where it is small beside X, and is used often enough.
    if variables is None and not rotations and n < min(2 * p, 8 * len(samples) * factors):
        gram = X @ X.T
        return _fit(lambda e: (e @ gram, None), y, factors, samples, sum_of_squares=np.trace(gram))

    def through_weights(e: Matrix) -> tuple[Matrix, Matrix | None]:
        w = e @ X
        if variables is not None:
            w *= variables
        t = w @ X.T
        return t, (w if rotations else None)

    sum_of_squares = float(np.vdot(X, X))
    rotation_length = p if rotations else 0
    return _fit(through_weights, y, factors, samples, sum_of_squares=sum_of_squares, rotation_length=rotation_length)


def fit_subsets(X: Matrix, y: Vector, factors: int, samples: Mask, subsets: Mask) -> Iterator[Fits]:
    """A model for every subset of variables with every row of `samples`, subset by subset, in batches."""
    used = subsets.any(axis=0)
    subsets = subsets[:, used]
    X = X[:, used]
    X = X - X.mean(axis=0)
    n, p = X.shape
    scores_per_subset = len(samples) * factors * n
    batch_size = max(1, BATCH_NUMBERS // scores_per_subset)
    batches = [subsets[first : first + batch_size] for first in range(0, len(subsets), batch_size)]

    # With few samples, each subset's X X' is one matrix product over all subsets, and the factors cost little.
    sample_pairs = n * (n + 1) // 2
    if n < 2 * p and sample_pairs < 2 * scores_per_subset and sample_pairs * p < 50 * BATCH_NUMBERS:
        yield from _fit_by_grams(X, y, factors, samples=samples, batches=batches)
        return
    for batch in batches:
        sample_masks = np.tile(samples, (len(batch), 1))
        yield fit_many(X, y, factors, samples=sample_masks, variables=batch.repeat(len(samples), axis=0))


def _fit_by_grams(X: Matrix, y: Vector, factors: int, *, samples: Mask, batches: list[Mask]) -> Iterator[Fits]:
    """A subset's X X' is the sum, over its variables, of the products of each pair of samples."""
    n = len(X)
    first, second = np.triu_indices(n)
    products = X[first] * X[second]
    pair_number = np.empty((n, n), dtype=np.intp)
    pair_number[first, second] = np.arange(len(products))
    pair_number[second, first] = np.arange(len(products))
    sum_of_squares = float(np.vdot(X, X))
    for batch in batches:
        grams = (batch.astype(np.float64) @ products.T).take(pair_number, axis=1)
        sample_masks = np.tile(samples, (len(batch), 1))
        yield _fit(partial(_through_grams, grams), y, factors, sample_masks, sum_of_squares=sum_of_squares)


def _through_grams(grams: NDArray[np.float64], e: Matrix) -> tuple[Matrix, None]:
    subsets, n, _ = grams.shape
    t = e.reshape(subsets, -1, n) @ grams
    return t.reshape(e.shape), None


def _fit(
    project: _Projection, y: Vector, factors: int, samples: Mask, *, sum_of_squares: float, rotation_length: int = 0
) -> Fits:
    """PLS1 with a row for each model in every array. `sum_of_squares` is that of the centred X.

    X is never deflated. Each new score is made orthogonal to the earlier ones instead, so that all the
    models advance together by matrix products.
    """
    models, n = samples.shape
    training = samples.astype(np.float64)
    mean_weights = training / training.sum(axis=1, keepdims=True)
    y_means = mean_weights @ y
    # e is 0 outside a model's training samples, which keeps the others out of its weights.
    e = (y - y_means[:, None]) * training
    T = np.empty((models, factors, n))
    R = np.empty((models, factors, rotation_length))
    q = np.empty((models, factors))
    for a in range(factors):
        # Step 1: w = X' e and t = X w, centred on the training samples.
        t, w = project(e)
        t -= np.vecdot(t, mean_weights)[:, None]

        # Step 2: t = t - T T' t, in place of deflating X.
        overlap = (T[:, :a] @ (t * training)[:, :, None]).mT
        t -= (overlap @ T[:, :a])[:, 0]

        # Step 3: t = t / |t|, or 0 once the rank is used up.
        training_t = t * training
        length = np.sqrt(np.vecdot(training_t, t))
        has_rank = length > EXHAUSTED * sum_of_squares * np.sqrt(np.vecdot(e, e))
        scale = np.divide(1, length, out=np.zeros(models), where=has_rank)[:, None]
        np.multiply(t, scale, out=T[:, a])

        # Step 4: r is w after the same two steps, so that t = X r.
        if w is not None:
            R[:, a] = (w - (overlap @ R[:, :a])[:, 0]) * scale

        # Step 5: q = t' e.
        q[:, a] = np.vecdot(training_t, e) * scale[:, 0]

        # Step 6: e = e - t q, centred again since step 1 relies on its sum being 0.
        training_t *= q[:, a, None] * scale
        e -= training_t
        e -= np.vecdot(e, mean_weights)[:, None] * training
    return Fits(scores=T, y_loadings=q, y_means=y_means, rotations=R)

"""Cross-validation of many samples in few folds, by taking each fold out of X'X."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.chemometrics.pls import EXHAUSTED
from nird.data.spectra import Indices, Matrix, Vector


class _TrainingSets(NamedTuple):
    """What PLS needs to know of the samples outside each fold. X and y are centred over all samples."""

    all_XX: Matrix  # (points, points)
    held_out_XX: NDArray[np.float64]  # (folds, points, points)
    Xy: Matrix  # (folds, points), about the training set's own means
    n: Indices  # (folds, 1)
    x_means: Matrix  # (folds, points)
    y_means: Matrix  # (folds, 1)

    def times_XX(self, r: Matrix) -> Matrix:
        """X'X r for each training set, about its own mean, without forming that X'X."""
        held_out = (self.held_out_XX @ r[:, :, None])[:, :, 0]
        centring = self.n * self.x_means * np.vecdot(self.x_means, r)[:, None]
        return np.asarray(r @ self.all_XX - held_out - centring)


def cross_predict_tall(X: Matrix, y: Vector, factors: int, folds: Indices) -> Matrix:
    """As `cross_predict`. It is Dayal and MacGregor's second kernel algorithm, on all folds at once."""
    fold_rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    x_mean = X.mean(axis=0)
    y_mean = y.mean()
    fold_spectra = [X[rows] for rows in fold_rows]
    for spectra in fold_spectra:
        spectra -= x_mean
    training = _training_sets(fold_spectra, y - y_mean, folds)

    predicted = np.empty((factors, len(y)))
    for fold, coefficients in enumerate(_coefficients(training, factors)):
        intercepts = y_mean + training.y_means[fold] - coefficients @ training.x_means[fold]
        predicted[:, fold_rows[fold]] = coefficients @ fold_spectra[fold].T + intercepts[:, None]
    return predicted


def _training_sets(fold_spectra: list[Matrix], y: Vector, folds: Indices) -> _TrainingSets:
    count = len(fold_spectra)
    points = fold_spectra[0].shape[1]
    XX = np.empty((count, points, points))
    Xy = np.empty((count, points))
    x_sums = np.empty((count, points))
    for fold, spectra in enumerate(fold_spectra):
        np.matmul(spectra.T, spectra, out=XX[fold])
        Xy[fold] = y[folds == fold] @ spectra
        x_sums[fold] = spectra.sum(axis=0)

    # All the samples sum to 0, so a training set sums to minus its fold.
    n = len(y) - np.bincount(folds)[:, None]
    x_means = -x_sums / n
    y_means = -np.bincount(folds, y)[:, None] / n
    training_Xy = Xy.sum(axis=0) - Xy - n * x_means * y_means
    return _TrainingSets(all_XX=XX.sum(axis=0), held_out_XX=XX, Xy=training_Xy, n=n, x_means=x_means, y_means=y_means)


def _coefficients(training: _TrainingSets, factors: int) -> NDArray[np.float64]:
    """With 1, 2, ... factors. Shape (folds, factors, points). The scores t = X r are never formed."""
    count, points = training.Xy.shape
    sum_of_squares = np.trace(training.all_XX)
    Xy = training.Xy.copy()
    R = np.empty((count, factors, points))
    P = np.empty((count, factors, points))
    q = np.empty((count, factors))
    for a in range(factors):
        # Step 1: with one property, the weights w are X'y.
        w = Xy

        # Step 2: the rotation r = w - R P' w.
        r = w - ((P[:, :a] @ w[:, :, None]).mT @ R[:, :a])[:, 0]

        # Step 3: the loading p = X'X r, and t't = r' X'X r.
        p = training.times_XX(r)
        tt = np.vecdot(r, p)

        # Step 4: scale both so that t't = 1, or to 0 once the rank is used up. Then q = r' X'y.
        has_rank = tt > 10 * EXHAUSTED * sum_of_squares * np.vecdot(w, w)
        scale = np.sqrt(np.divide(1, tt, out=np.zeros(count), where=has_rank))[:, None]
        R[:, a] = r * scale
        P[:, a] = p * scale
        q[:, a] = np.vecdot(R[:, a], Xy)

        # Step 5: deflate X'y alone, by p q.
        Xy -= q[:, a, None] * P[:, a]

    # The coefficients b = R q.
    return np.cumsum(R * q[:, :, None], axis=1)

"""Cross-validation of many samples in few folds, by taking each fold out of X'X."""

import numpy as np

from nird.chemometrics.pls import EXHAUSTED
from nird.data.spectra import Indices, Matrix, Vector


def cross_predict_tall(X: Matrix, y: Vector, factors: int, folds: Indices) -> Matrix:
    """As `cross_predict`. It is Dayal and MacGregor's second kernel algorithm, on all folds at once."""
    count, points, centre = folds.max() + 1, X.shape[1], X.mean(axis=0)
    rows = [np.flatnonzero(folds == fold) for fold in range(count)]
    parts = [X[each] for each in rows]
    XX, Xy, sums = np.empty((count, points, points)), np.empty((count, points)), np.empty((count, points))
    for fold, part in enumerate(parts):
        part -= centre
        np.matmul(part.T, part, out=XX[fold])
        Xy[fold], sums[fold] = (y[rows[fold]] - y.mean()) @ part, part.sum(axis=0)
    all_XX, n = XX.sum(axis=0), len(y) - np.bincount(folds)[:, None]
    x_means, y_means = -sums / n, -np.bincount(folds, y - y.mean())[:, None] / n
    Xy = Xy.sum(axis=0) - Xy - n * x_means * y_means

    R, P = np.empty((2, count, factors, points))
    q = np.empty((count, factors))
    for a in range(factors):
        r = Xy - ((P[:, :a] @ Xy[:, :, None]).mT @ R[:, :a])[:, 0]
        p = r @ all_XX - (XX @ r[:, :, None])[:, :, 0] - n * x_means * np.vecdot(x_means, r)[:, None]
        tt = np.vecdot(r, p)
        alive = tt > 10 * EXHAUSTED * np.trace(all_XX) * np.vecdot(Xy, Xy)
        scale = np.sqrt(np.divide(1, tt, out=np.zeros(count), where=alive))[:, None]
        R[:, a], P[:, a] = r * scale, p * scale
        q[:, a] = np.vecdot(R[:, a], Xy)
        Xy -= q[:, a, None] * P[:, a]

    predicted = np.empty((factors, len(y)))
    for fold, coefficients in enumerate(np.cumsum(R * q[:, :, None], axis=1)):
        intercepts = y.mean() + y_means[fold] - coefficients @ x_means[fold]
        predicted[:, rows[fold]] = coefficients @ parts[fold].T + intercepts[:, None]
    return predicted

"""One PLS1 kernel for everything: a single model, folds, random draws and subsets of variables."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.spectra import Mask, Matrix, Vector

# A factor this small beside the data is rounding error: the data's rank is used up.
EXHAUSTED = 1e-15


class Fits(NamedTuple):
    """Many PLS1 models. Scores cover every sample, and have unit length over those a model was fitted to."""

    scores: NDArray[np.float64]  # (models, factors, samples)
    y_loadings: Matrix  # (models, factors)
    y_means: Vector  # (models,)
    rotations: NDArray[np.float64]  # (models, factors, variables); empty unless asked for

    def predictions(self) -> NDArray[np.float64]:
        """With 1, 2, ... factors. Shape (models, factors, samples)."""
        return np.cumsum(self.scores * self.y_loadings[:, :, None], axis=1) + self.y_means[:, None, None]

    def coefficients(self) -> Matrix:
        """With all factors, for centred spectra. Shape (models, variables)."""
        return np.asarray((self.y_loadings[:, None, :] @ self.rotations)[:, 0])


def fit_many(
    X: Matrix, y: Vector, factors: int, samples: Mask, variables: Mask | None = None, rotations: bool = False
) -> Fits:
    """Fit a mean-centred model to each row of `samples` (models, n) and of `variables` (models, p).

    X is never deflated. Each new score is made orthogonal to the earlier ones instead, so that all the
    models advance together by two matrix products a factor.
    """
    (n, p), models = X.shape, len(samples)
    X = X - X.mean(axis=0)
    mask = samples.astype(np.float64)
    share = mask / mask.sum(axis=1, keepdims=True)
    y_means = share @ y
    residuals = (y - y_means[:, None]) * mask
    gram = X @ X.T if variables is None and not rotations and n < min(2 * p, 4 * models * factors) else None
    size = np.linalg.norm(X)

    T = np.zeros((models, factors, n))
    R = np.zeros((models, factors, p if rotations else 0))
    q = np.zeros((models, factors))
    for a in range(factors):
        if gram is None:
            w = residuals @ X if variables is None else (residuals @ X) * variables
            t = w @ X.T
        else:
            t = residuals @ gram
        t -= np.vecdot(t, share)[:, None]
        overlap = (T[:, :a] @ (t * mask)[:, :, None]).mT
        t -= (overlap @ T[:, :a])[:, 0]
        fitted_t = t * mask
        length = np.sqrt(np.vecdot(fitted_t, t))
        alive = length > EXHAUSTED * size**2 * np.sqrt(np.vecdot(residuals, residuals))
        scale = np.divide(1, length, out=np.zeros(models), where=alive)[:, None]
        T[:, a] = t * scale
        if rotations:
            R[:, a] = (w - (overlap @ R[:, :a])[:, 0]) * scale
        fitted_t *= scale
        q[:, a] = np.vecdot(fitted_t, residuals)
        residuals -= q[:, a, None] * fitted_t
        residuals -= np.vecdot(residuals, share)[:, None] * mask
    return Fits(T, q, y_means, R)


def fit_one(X: Matrix, y: Vector, factors: int) -> Fits:
    return fit_many(X, y, factors, np.ones((1, len(X)), dtype=bool), rotations=True)

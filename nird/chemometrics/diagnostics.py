"""Where a spectrum lies in a PLS model's space: T², Q, GH and NH, and their limits."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nird.chemometrics.pls import Fits, fit_many
from nird.data.spectra import Indices, Mask, Matrix, Vector

ALPHA = 0.01
HABITUAL_GH, HABITUAL_NH = 3.0, 1.2
Q_FOLDS = 10


class Distances(NamedTuple):
    t2: Vector
    q: Vector
    gh: Vector
    nh: Vector


@dataclass(frozen=True, eq=False)
class Limits:
    """Above these a result carries a warning."""

    q: float
    gh: float
    nh: float


@dataclass(frozen=True, eq=False)
class FactorSpace:
    """Scores have unit variance over the calibration set."""

    rotations: Matrix  # (factors, points)
    loadings: Matrix  # (factors, points)
    scores: Matrix  # (calibration spectra, factors)

    def project(self, centred: Matrix) -> tuple[Matrix, Vector]:
        """Scores, and the squared length of what they leave unexplained."""
        scores = centred @ self.rotations.T
        residuals = scores @ self.loadings
        residuals -= centred
        return scores, np.vecdot(residuals, residuals)

    def distances(self, centred: Matrix) -> Distances:
        scores, q = self.project(centred)
        t2, factors = np.vecdot(scores, scores), len(self.rotations)
        nearest = np.maximum(t2 + self.offsets(scores).min(axis=1), 0)
        return Distances(t2, q, t2 / factors, nearest / factors)

    def offsets(self, scores: Matrix) -> Matrix:
        """Squared distances to the calibration spectra, less the rows' own squared lengths."""
        offsets = (-2 * scores) @ self.scores.T
        offsets += np.vecdot(self.scores, self.scores)
        return offsets


def factor_space(centred: Matrix, fit: Fits) -> FactorSpace:
    spread = np.sqrt(len(centred) - 1)
    return FactorSpace(fit.rotations[0] * spread, fit.scores[0] @ centred / spread, fit.scores[0].T * spread)


def limits_of(space: FactorSpace, q: Vector, groups: Indices) -> Limits:
    samples, factors = space.scores.shape
    some = np.arange(0, samples, -(-samples // 500))
    others = np.where(groups[some, None] == groups, np.inf, space.offsets(space.scores[some]))
    nearest = (np.vecdot(space.scores, space.scores)[some] + others.min(axis=1)) / factors
    return Limits(
        q=q_limit(q, ALPHA),
        gh=max(HABITUAL_GH, t2_limit(samples, factors, ALPHA) / factors),
        nh=max(HABITUAL_NH, float(np.quantile(nearest, 0.97, method="lower"))),
    )


def t2_limit(samples: int, factors: int, alpha: float) -> float:
    from scipy.special import fdtri

    return float(factors * (samples - 1) / (samples - factors) * fdtri(factors, samples - factors, 1 - alpha))


def q_limit(q: Vector, alpha: float) -> float:
    """From the scaled chi-square with the mean and variance of `q` (Box)."""
    from scipy.special import chdtri

    mean, variance = q.mean(), q.var(ddof=1)
    return float(variance / (2 * mean) * chdtri(2 * mean**2 / variance, alpha)) if variance > 0 else float(mean)


def half_width(variance: float, degrees_of_freedom: float) -> float:
    """Of a 95 % interval."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance))


def held_out_q(X: Matrix, y: Vector, factors: int, groups: Indices, variables: Mask | None) -> Vector:
    folds = groups % Q_FOLDS
    training = folds != np.arange(folds.max() + 1)[:, None]
    q = np.empty(len(X))
    for kept, scores in zip(training, fit_many(X, y, factors, training, variables).scores, strict=True):
        residuals = X[~kept] - kept @ X / kept.sum() - scores[:, ~kept].T @ ((scores * kept) @ X)
        q[~kept] = np.vecdot(residuals, residuals)
    return q

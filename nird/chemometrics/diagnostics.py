"""Where a spectrum lies in a PLS model's space: T², Q, GH and NH, and their limits."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nird.chemometrics.pls import Fits, fit_many
from nird.data.spectra import Indices, Mask, Matrix, Vector

# The share of good spectra that may lie above the limit of Q or of T².
ALPHA = 0.01
HABITUAL_GH = 3.0
HABITUAL_NH = 1.2
Q_FOLDS = 10
# The limit of NH is this quantile over at most so many calibration spectra.
_NH_QUANTILE = 0.97
_NH_SPECTRA = 500


class Distances(NamedTuple):
    """How far each spectrum is from the calibration set."""

    t2: Vector  # Hotelling's T²: the squared length of the scores
    q: Vector  # the squared length of what the factors leave unexplained
    gh: Vector  # T² per factor
    nh: Vector  # the squared distance to the nearest calibration spectrum, per factor


@dataclass(frozen=True, eq=False)
class Limits:
    """Above these a result carries a warning."""

    q: float
    gh: float
    nh: float


@dataclass(frozen=True, eq=False)
class FactorSpace:
    """A model's factors, scaled so that scores have unit variance over the calibration set."""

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
        """Of preprocessed spectra from which the calibration's mean was subtracted."""
        factors = len(self.rotations)
        scores, q = self.project(centred)
        t2 = np.vecdot(scores, scores)
        nearest = np.maximum(t2 + self.offsets(scores).min(axis=1), 0)
        return Distances(t2=t2, q=q, gh=t2 / factors, nh=nearest / factors)

    def offsets(self, scores: Matrix) -> Matrix:
        """Squared distances to the calibration spectra, less the rows' own squared lengths."""
        offsets = (-2 * scores) @ self.scores.T
        offsets += np.vecdot(self.scores, self.scores)
        return offsets


def factor_space(centred: Matrix, fit: Fits) -> FactorSpace:
    """The space of the one model in `fit`, which was fitted to all of `centred`."""
    # The fit's scores have unit length; this gives them unit variance.
    scale = np.sqrt(len(centred) - 1)
    scores = fit.scores[0]
    return FactorSpace(rotations=fit.rotations[0] * scale, loadings=scores @ centred / scale, scores=scores.T * scale)


def limits_of(space: FactorSpace, q: Vector, groups: Indices) -> Limits:
    """From the calibration set and its held-out `q`. Those of GH and NH are never below the habitual ones."""
    samples, factors = space.scores.shape
    gh_limit = t2_limit(samples, factors, ALPHA) / factors
    nh_limit = float(np.quantile(_calibration_nh(space, groups), _NH_QUANTILE, method="lower"))
    return Limits(q=q_limit(q, ALPHA), gh=max(HABITUAL_GH, gh_limit), nh=max(HABITUAL_NH, nh_limit))


def _calibration_nh(space: FactorSpace, groups: Indices) -> Vector:
    """The NH of evenly spaced calibration spectra. A replicate does not count as a neighbour."""
    samples, factors = space.scores.shape
    rows = np.arange(0, samples, math.ceil(samples / _NH_SPECTRA))
    same_group = groups[rows, None] == groups
    offsets = np.where(same_group, np.inf, space.offsets(space.scores[rows]))
    t2 = np.vecdot(space.scores, space.scores)[rows]
    return np.asarray((t2 + offsets.min(axis=1)) / factors)


def t2_limit(samples: int, factors: int, alpha: float) -> float:
    """A (N - 1) / (N - A) F(1 - alpha; A, N - A), for N samples and A factors."""
    from scipy.special import fdtri

    f_quantile = fdtri(factors, samples - factors, 1 - alpha)
    return float(factors * (samples - 1) / (samples - factors) * f_quantile)


def q_limit(q: Vector, alpha: float) -> float:
    """From the scaled chi-square with the mean and variance of `q` (Box)."""
    from scipy.special import chdtri

    mean = q.mean()
    variance = q.var(ddof=1)
    if variance > 0:
        scale = variance / (2 * mean)
        degrees_of_freedom = 2 * mean**2 / variance
        return float(scale * chdtri(degrees_of_freedom, alpha))
    return float(mean)


def half_width(variance: float, degrees_of_freedom: float) -> float:
    """Of a 95 % interval, by Student's t."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance))


def held_out_q(X: Matrix, y: Vector, factors: int, groups: Indices, variables: Mask | None) -> Vector:
    """Each spectrum's Q under a model fitted without its fold."""
    folds = groups % Q_FOLDS
    training_sets = folds != np.arange(folds.max() + 1)[:, None]
    fits = fit_many(X, y, factors, samples=training_sets, variables=variables)
    q = np.empty(len(X))
    for training, scores in zip(training_sets, fits.scores, strict=True):
        centre = training @ X / training.sum()
        loadings = (scores * training) @ X
        residuals = X[~training] - centre - scores[:, ~training].T @ loadings
        q[~training] = np.vecdot(residuals, residuals)
    return q

"""A covariance for the differences between two instruments, estimated from a few standards."""

from dataclasses import dataclass

import numpy as np

from nird.chemometrics.components import principal_axes
from nird.data.spectra import Matrix, Vector

MOST_DIRECTIONS = 100
# The weights below are for this many standards. With more, the observed differences need less help.
_WEIGHTED_FOR_STANDARDS = 10
_NOISE_WEIGHT = 8
_RESHAPED_WEIGHT = 0.3
_BASELINE_WEIGHT = 0.005
# So many of the observed directions are each multiplied by so many cosines.
_RESHAPED_DIRECTIONS = 10
_RESHAPING_COSINES = 6
_BASELINE_COSINES = 30


@dataclass(frozen=True, eq=False)
class Covariance:
    """The covariance `rows.T @ rows + diag(floor)`, kept in parts that are far smaller than the matrix.

    Attributes
    ----------
    rows : shape (directions, points)
        Patterns of variation, each as long as its standard deviation. They need not be orthogonal.
    floor : shape (points,)
        The variance of independent noise at each point.
    """

    rows: Matrix
    floor: Vector

    def whitened(self) -> tuple[Vector, Matrix]:
        """Its principal axes once every point is divided by the root of `floor`, which must be above 0.

        Returns
        -------
        variances : shape (rank,)
            The variance along each axis beyond the noise's, which is now 1. Descending.
        axes : shape (rank, points)
            Orthonormal rows.
        """
        return principal_axes(self.rows / np.sqrt(self.floor))


def difference_covariance(differences: Matrix) -> Covariance:
    """How master minus slave varies from sample to sample, estimated from few standards.

    A few standards span only a few directions, so three kinds of likely difference are added: the observed
    ones with their size varying slowly along the axis, smooth baselines, and noise as large as is seen locally.
    The more standards there are, the less is added.

    Parameters
    ----------
    differences : shape (standards, points)
        Each standard's master spectrum minus its slave spectrum. Their mean is removed here.

    Returns
    -------
    Covariance
        The matrix is `rows.T @ rows + diag(floor)`. The floor is 0 where the differences show no noise, so add
        to it before dividing by it.
    """
    standards, points = differences.shape
    residuals = (differences - differences.mean(axis=0)) / np.sqrt(max(standards - 1, 1))
    scarcity = np.sqrt(_WEIGHTED_FOR_STANDARDS / standards)
    variances, directions = principal_axes(residuals)
    observed = np.sqrt(variances)[:, None] * directions
    orders = np.arange(min(_BASELINE_COSINES, points))
    cosines = np.cos(np.pi * np.outer(orders, np.arange(points) + 0.5) / points)

    reshaped = _reshaped(variances, directions, cosines, _RESHAPED_WEIGHT * scarcity)
    baselines = _baselines(observed, cosines, _BASELINE_WEIGHT * scarcity)
    rows = np.vstack([observed[:MOST_DIRECTIONS], *reshaped, baselines])
    return Covariance(rows, floor=scarcity * noise_floor(residuals))


def _reshaped(variances: Vector, directions: Matrix, cosines: Matrix, weight: float) -> list[Matrix]:
    """The leading directions times slow cosines, the quicker ones counting less."""
    # The two largest are capped: they are packing and path length, which keep their shape.
    capped = np.minimum(variances, variances[:3].min(initial=np.inf))
    shapes = (np.sqrt(weight * capped)[:, None] * directions)[:_RESHAPED_DIRECTIONS]
    slow_cosines = cosines[1 : _RESHAPING_COSINES + 1]
    return [shapes * cosine / order for order, cosine in enumerate(slow_cosines, start=1)]


def _baselines(observed: Matrix, cosines: Matrix, weight: float) -> Matrix:
    """Each cosine by itself, with a share of the variance that was observed along it."""
    unit_cosines = cosines / np.linalg.norm(cosines, axis=1, keepdims=True)
    power = np.square(observed @ unit_cosines.T).sum(axis=0)
    return np.asarray(np.sqrt(weight * power)[:, None] * unit_cosines)


def noise_floor(residuals: Matrix) -> Vector:
    """A generous variance for each point, since real noise is not white."""
    return _NOISE_WEIGHT * roughness(residuals)


def roughness(residuals: Matrix) -> Vector:
    """The residuals' summed squared second differences, averaged around each point."""
    points = residuals.shape[1]
    if points < 3:
        return np.asarray(np.square(residuals).sum(axis=0))
    inner_squares = np.square(np.diff(residuals, 2)).sum(axis=0)
    squares = np.pad(inner_squares, 1, mode="edge")
    half_window = max(1, points // 50)
    window = np.bartlett(2 * half_window + 1)
    padded = np.pad(squares, half_window, mode="symmetric")
    return np.asarray(np.convolve(padded, window / window.sum(), "valid"))

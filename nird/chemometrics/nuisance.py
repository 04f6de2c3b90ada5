"""A covariance for the differences between two instruments, estimated from a few standards."""

from dataclasses import dataclass

import numpy as np

from nird.chemometrics.components import principal_axes
from nird.data.spectra import Matrix, Vector

MOST_DIRECTIONS = 100
# The weights below are for ten standards. With more, the observed differences need less help.
_NOISE_WEIGHT = 8
_RESHAPED_WEIGHT, _RESHAPED_DIRECTIONS, _RESHAPINGS = 0.3, 10, 6
_BASELINE_WEIGHT, _BASELINES = 0.005, 30


@dataclass(frozen=True, eq=False)
class Covariance:
    """The matrix `rows.T @ rows + diag(floor)`."""

    rows: Matrix
    floor: Vector

    def whitened(self) -> tuple[Vector, Matrix]:
        """Its directions, once every point is divided by the root of the floor, and their variances above 1."""
        return principal_axes(self.rows / np.sqrt(self.floor))


def difference_covariance(differences: Matrix) -> Covariance:
    """How master minus slave varies from sample to sample. `differences` has shape (standards, points).

    A few standards span only a few directions, so three kinds of likely difference are added: the observed
    ones with their size varying slowly along the axis, smooth baselines, and noise as large as is seen locally.
    """
    count, points = differences.shape
    residuals = (differences - differences.mean(axis=0)) / np.sqrt(max(count - 1, 1))
    help_needed = np.sqrt(10 / count)
    variances, directions = principal_axes(residuals)
    observed = np.sqrt(variances)[:, None] * directions
    cosines = np.cos(np.pi * np.outer(np.arange(min(_BASELINES, points)), np.arange(points) + 0.5) / points)

    # The two largest are capped: they are packing and path length, which keep their shape.
    capped = np.minimum(variances, variances[:3].min(initial=np.inf))
    shapes = (np.sqrt(_RESHAPED_WEIGHT * help_needed * capped)[:, None] * directions)[:_RESHAPED_DIRECTIONS]
    reshaped = [shapes * cosine / order for order, cosine in enumerate(cosines[1 : _RESHAPINGS + 1], 1)]

    cosines /= np.linalg.norm(cosines, axis=1, keepdims=True)
    power = np.square(observed @ cosines.T).sum(axis=0)
    baselines = np.sqrt(_BASELINE_WEIGHT * help_needed * power)[:, None] * cosines
    rows = np.vstack([observed[:MOST_DIRECTIONS], *reshaped, baselines])
    return Covariance(rows, help_needed * noise_floor(residuals))


def noise_floor(residuals: Matrix) -> Vector:
    """A generous variance for each point, since real noise is not white."""
    return _NOISE_WEIGHT * roughness(residuals)


def roughness(residuals: Matrix) -> Vector:
    """The residuals' summed squared second differences, averaged around each point."""
    points = residuals.shape[1]
    if points < 3:
        return np.asarray(np.square(residuals).sum(axis=0))
    squares = np.pad(np.square(np.diff(residuals, 2)).sum(axis=0), 1, mode="edge")
    half = max(1, points // 50)
    window = np.bartlett(2 * half + 1)
    return np.asarray(np.convolve(np.pad(squares, half, mode="symmetric"), window / window.sum(), "valid"))

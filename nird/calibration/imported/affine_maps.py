"""Finding out from its outputs whether a function is affine, and storing it in few numbers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nird.chemometrics.preprocessing import Step
from nird.data.spectra import Indices, Matrix, Vector

TOLERANCE = 1e-7
_NEGLIGIBLE = 1e-12
_MOST_RANK = 32


class Affine(NamedTuple):
    """The function `rows @ matrix + offset`."""

    matrix: Matrix  # (points in, points out)
    offset: Vector

    @property
    def picked(self) -> Indices | None:
        """The columns that it picks, if it does nothing else."""
        columns = np.asarray(self.matrix.argmax(axis=0))
        only_ones = (self.matrix.max(axis=0) == 1).all() and np.count_nonzero(self.matrix) == len(columns)
        return columns if only_ones and not self.offset.any() else None

    def step(self, origin: str) -> Step:
        """As a band, as a change of low rank such as a baseline, or else whole."""
        whole = Step("dense", origin=origin, arrays=(self.matrix, self.offset))
        return self._as_band(origin) or self._as_low_rank(origin) or whole

    def _as_band(self, origin: str) -> Step | None:
        sizes = np.abs(self.matrix)
        matters = sizes > _NEGLIGIBLE * sizes.max(axis=0)
        width = max(1, matters.sum(axis=0).max())
        if width > max(1, len(self.matrix) // 4):
            return None
        sources = np.argsort(~matters, axis=0, kind="stable")[:width].copy()
        weights = np.take_along_axis(self.matrix, sources, 0)
        return Step("sparse", origin=origin, arrays=(sources, weights, self.offset))

    def _as_low_rank(self, origin: str) -> Step | None:
        points, points_out = self.matrix.shape
        if points != points_out:
            return None
        change = self.matrix - np.eye(points)
        # A few random combinations of its columns span a matrix of low rank.
        sketch = change @ np.random.default_rng(0).normal(size=(points, _MOST_RANK))
        basis, sizes, _ = np.linalg.svd(sketch, full_matrices=False)
        left = basis[:, sizes > _NEGLIGIBLE * sizes[0]]
        if left.shape[1] >= _MOST_RANK:
            return None
        return Step("low_rank", origin=origin, arrays=(left, left.T @ change, self.offset))


def probe(function: Callable[[Matrix], Matrix], spectra: Matrix) -> Affine | None:
    """None unless the function is affine on these spectra and far from them, where a clipping step shows."""
    points = spectra.shape[1]
    size = np.abs(spectra).max()
    far_rows = np.random.default_rng(0).normal(size=(4, points)) * size * [[1], [10], [1e3], [1e6]]
    try:
        # Step 1: the offset is f(0).
        offset = function(np.zeros((1, points)))[0]

        # Step 2: f(a) + f(-a) = 2 f(0), with f(b) added for scale. It is cheap, and a step that fails may be slow.
        a = far_rows[:1]
        f_of_b = function(far_rows[1:2])
        if not agree(function(a) + function(-a) + f_of_b, f_of_b + 2 * offset):
            return None

        # Step 3: the matrix is the response to a spike at each point. A power of two divides exactly, and a large
        # one keeps the offset's rounding out of the matrix.
        height = 2.0 ** np.ceil(np.log2(size) + 10)
        matrix = (function(np.eye(points) * height) - offset) / height

        # Step 4: verify it.
        verified = all(agree(rows @ matrix + offset, function(rows)) for rows in (spectra, far_rows))
    except Exception:  # An affine function takes any input.
        return None
    return Affine(matrix, offset) if verified else None


def agree(ours: Matrix, theirs: Matrix) -> bool:
    """Whether the rows are equal, to `TOLERANCE` times the largest value in each."""
    if ours.shape != theirs.shape or not np.isfinite(theirs).all():
        return False
    return bool((np.abs(ours - theirs) <= TOLERANCE * np.abs(theirs).max(axis=1, keepdims=True)).all())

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
    matrix: Matrix  # (points in, points out)
    offset: Vector

    @property
    def picked(self) -> Indices | None:
        """The columns that it picks, if it does nothing else."""
        columns = np.asarray(self.matrix.argmax(axis=0))
        ones = (self.matrix.max(axis=0) == 1).all() and np.count_nonzero(self.matrix) == len(columns)
        return columns if ones and not self.offset.any() else None

    def step(self, origin: str) -> Step:
        """As a band, as a change of low rank such as a baseline, or else whole."""
        matrix, points = self.matrix, len(self.matrix)
        matters = np.abs(matrix) > _NEGLIGIBLE * np.abs(matrix).max(axis=0)
        if (width := max(1, matters.sum(axis=0).max())) <= max(1, points // 4):
            sources = np.argsort(~matters, axis=0, kind="stable")[:width].copy()
            return Step("sparse", origin=origin, arrays=(sources, np.take_along_axis(matrix, sources, 0), self.offset))
        if points == matrix.shape[1]:
            change = matrix - np.eye(points)
            sketch = change @ np.random.default_rng(0).normal(size=(points, _MOST_RANK))
            basis, sizes, _ = np.linalg.svd(sketch, full_matrices=False)
            left = basis[:, sizes > _NEGLIGIBLE * sizes[0]]
            if left.shape[1] < _MOST_RANK:
                return Step("low_rank", origin=origin, arrays=(left, left.T @ change, self.offset))
        return Step("dense", origin=origin, arrays=(matrix, self.offset))


def probe(function: Callable[[Matrix], Matrix], spectra: Matrix) -> Affine | None:
    """None unless the function is affine on these spectra and far from them, where a clipping step shows."""
    points, size = spectra.shape[1], np.abs(spectra).max()
    wild = np.random.default_rng(0).normal(size=(4, points)) * size * [[1], [10], [1e3], [1e6]]
    try:
        offset = function(np.zeros((1, points)))[0]
        # A cheap first test, since a step that is not affine may be slow as well.
        if not agree(function(wild[:1]) + function(-wild[:1]) + function(wild[1:2]), function(wild[1:2]) + 2 * offset):
            return None
        # A power of two divides exactly, and a large one keeps the offset's rounding out of the matrix.
        height = 2.0 ** np.ceil(np.log2(size) + 10)
        matrix = (function(np.eye(points) * height) - offset) / height
        verified = all(agree(rows @ matrix + offset, function(rows)) for rows in (spectra, wild))
    except Exception:
        return None
    return Affine(matrix, offset) if verified else None


def agree(ours: Matrix, theirs: Matrix) -> bool:
    if ours.shape != theirs.shape or not np.isfinite(theirs).all():
        return False
    return bool((np.abs(ours - theirs) <= TOLERANCE * np.abs(theirs).max(axis=1, keepdims=True)).all())

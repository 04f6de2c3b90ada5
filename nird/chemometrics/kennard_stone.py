"""Choosing samples that span a set."""

import numpy as np

from nird.data.spectra import Matrix

_BLOCK = 1024
# Up to this many samples, all their products are kept: 200 MB at most.
_MOST_TABULATED = 5000


def kennard_stone(X: Matrix, count: int) -> list[int]:
    """The two rows furthest apart, then each time the row furthest from those already chosen."""
    X = X - X.mean(axis=0)
    lengths = np.vecdot(X, X)
    products = X @ X.T if len(X) <= _MOST_TABULATED else None

    def distances(rows: slice) -> Matrix:
        return np.asarray(lengths[rows, None] + lengths - 2 * (X[rows] @ X.T if products is None else products[rows]))

    furthest = np.concatenate([distances(slice(at, at + _BLOCK)).max(axis=1) for at in range(0, len(X), _BLOCK)])
    # Both ends of the longest pair have the same distance but for rounding: take the earlier.
    chosen = [int(np.argmax(furthest >= furthest.max() * (1 - 1e-12)))]
    nearest = np.full(len(X), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, distances(slice(chosen[-1], chosen[-1] + 1))[0])
        nearest[chosen[-1]] = -np.inf
        chosen.append(int(nearest.argmax()))
    return chosen

"""Choosing samples that span a set."""

import numpy as np

from nird.data.spectra import Matrix

_BLOCK_ROWS = 1024
# Up to this many samples, all their products are kept: 200 MB at most.
_MOST_TABULATED = 5000


def kennard_stone(X: Matrix, count: int) -> list[int]:
    """The two rows furthest apart, then each time the row furthest from those already chosen (Kennard-Stone)."""
    X = X - X.mean(axis=0)
    squared_lengths = np.vecdot(X, X)
    all_products = X @ X.T if len(X) <= _MOST_TABULATED else None

    def squared_distances(first_row: int, row_count: int) -> Matrix:
        rows = slice(first_row, first_row + row_count)
        products = X[rows] @ X.T if all_products is None else all_products[rows]
        return np.asarray(squared_lengths[rows, None] + squared_lengths - 2 * products)

    # Step 1: one end of the longest pair. Step 2 then finds the other.
    block_starts = range(0, len(X), _BLOCK_ROWS)
    furthest = np.concatenate([squared_distances(start, _BLOCK_ROWS).max(axis=1) for start in block_starts])
    # Both ends have the same distance but for rounding: take the earlier.
    chosen = [int(np.argmax(furthest >= furthest.max() * (1 - 1e-12)))]

    # Step 2: add the row whose nearest chosen row is furthest away.
    nearest = np.full(len(X), np.inf)
    while len(chosen) < count:
        latest = chosen[-1]
        nearest = np.minimum(nearest, squared_distances(latest, 1)[0])
        nearest[latest] = -np.inf
        chosen.append(int(nearest.argmax()))
    return chosen

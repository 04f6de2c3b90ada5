"""Pairs of peaks that occur together, after Jurs and Isenhour."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nird.data.spectra import Indices, Mask, Matrix

# A pair must be seen in this share of a group's spectra, and in three: two peaks seen once are "always together".
SUPPORT = 0.05
# Between-group terms come from this many times as many of each class's most similar pairs.
POOL = 10
# In a continuous spectrum, a peak's curvature is at least this share of the spectrum's strongest.
PROMINENCE = 0.05


def peaks(spectra: Matrix, peak_table: bool) -> Mask:
    """In a peak table, any intensity above 0. Else the sharpest point of a band, within a hundredth of the axis."""
    reach = max(1, spectra.shape[1] // 100)
    if peak_table or spectra.shape[1] <= 2 * reach:
        return spectra > 0
    curvature = np.zeros(spectra.shape)
    curvature[:, reach:-reach] = 2 * spectra[:, reach:-reach] - spectra[:, : -2 * reach] - spectra[:, 2 * reach :]
    nearby = sliding_window_view(np.pad(curvature, [(0, 0), (reach, reach)]), 2 * reach + 1, axis=1).max(axis=2)
    return np.asarray((curvature == nearby) & (curvature > PROMINENCE * curvature.max(axis=1, keepdims=True)))


def similarity(present: Mask, fewest: float = 1) -> Matrix:
    """c_ij = b_ij / (b_ii + b_jj - b_ij) above the diagonal, where b counts the spectra with peaks at i and j.

    The text at hand has lost its formula; this reading runs from 0 to 1, as it says that c does.
    """
    counts = present.astype(np.float32)
    b = (counts.T @ counts).astype(np.float64)
    return np.triu(np.where(b >= fewest, b, 0) / np.maximum(np.diag(b)[:, None] + np.diag(b) - b, 1), 1)


def within_group(present: Mask, threshold: float) -> Indices:
    """The edges of the graph of pairs at least this similar. Shape (pairs, 2)."""
    return np.argwhere(_supported(present) >= threshold)


def between_groups(present: Mask, labels: Indices, count: int) -> Indices:
    """Of each class's most similar pairs, those whose similarity differs most in the other classes."""
    used = np.flatnonzero(present.any(axis=0))
    present, best = present[:, used], np.zeros(len(used) ** 2)
    for label in np.unique(labels):
        own, others = _supported(present[labels == label]).ravel(), similarity(present[labels != label]).ravel()
        top = np.argsort(-own, kind="stable")[: min(POOL * count, np.count_nonzero(own))]
        best[top] = np.maximum(best[top], np.abs(own - others)[top])
    chosen = np.argsort(-best, kind="stable")[: min(count, np.count_nonzero(best))]
    return used.take(np.column_stack(np.divmod(chosen, max(len(used), 1))))


def clusters(edges: Indices) -> list[Indices]:
    """The graph's connected groups of variables, largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(edges):
        return []
    nodes, ends = np.unique(edges, return_inverse=True)
    count, label = connected_components(coo_array((np.ones(len(edges)), ends.T), (len(nodes),) * 2), directed=False)
    return sorted((nodes[label == each] for each in range(count)), key=len, reverse=True)


def with_terms(features: Matrix, pairs: Indices) -> Matrix:
    """The features, followed by each pair's geometric mean."""
    products = features[:, pairs[:, 0]] * features[:, pairs[:, 1]]
    return np.hstack([features, np.sign(products) * np.sqrt(np.abs(products))]) if len(pairs) else features


def _supported(present: Mask) -> Matrix:
    return similarity(present, max(3, SUPPORT * len(present)))

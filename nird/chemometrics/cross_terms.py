"""Pairs of peaks that occur together, after Jurs and Isenhour.

`present` marks each spectrum's peaks, and has shape (spectra, points). Pairs of points have shape (pairs, 2).
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nird.data.spectra import Indices, Mask, Matrix

# A pair must be seen in this share of a group's spectra, and in this many: two peaks seen once are "always together".
SUPPORT_SHARE = 0.05
SUPPORT_SPECTRA = 3
# Between-group terms come from this many times as many of each class's most similar pairs.
CANDIDATES_PER_TERM = 10
# In a continuous spectrum, a peak's curvature is at least this share of the spectrum's strongest.
PROMINENCE = 0.05


def peaks(spectra: Matrix, peak_table: bool) -> Mask:
    """In a peak table, any intensity above 0. Else the sharpest point of a band, within a hundredth of the axis."""
    points = spectra.shape[1]
    reach = max(1, points // 100)
    if peak_table or points <= 2 * reach:
        return spectra > 0
    curvature = np.zeros(spectra.shape)
    curvature[:, reach:-reach] = 2 * spectra[:, reach:-reach] - spectra[:, : -2 * reach] - spectra[:, 2 * reach :]
    padded = np.pad(curvature, [(0, 0), (reach, reach)])
    sharpest_nearby = sliding_window_view(padded, 2 * reach + 1, axis=1).max(axis=2)
    prominent = curvature > PROMINENCE * curvature.max(axis=1, keepdims=True)
    return np.asarray((curvature == sharpest_nearby) & prominent)


def similarity(present: Mask, fewest: float = 1) -> Matrix:
    """c_ij = b_ij / (b_ii + b_jj - b_ij) above the diagonal, or 0 for a pair seen in under `fewest` spectra.

    The text at hand has lost its formula; this reading runs from 0 to 1, as it says that c does.
    """
    # b_ij counts the spectra with peaks at both i and j, so b_ii counts those with a peak at i.
    indicators = present.astype(np.float32)
    b = (indicators.T @ indicators).astype(np.float64)
    with_both = np.where(b >= fewest, b, 0)
    with_either = np.diag(b)[:, None] + np.diag(b) - b
    return np.triu(with_both / np.maximum(with_either, 1), 1)


def within_group(present: Mask, threshold: float) -> Indices:
    """The edges of the graph of pairs whose similarity c is at least `threshold`."""
    return np.argwhere(_supported_similarity(present) >= threshold)


def between_groups(present: Mask, labels: Indices, count: int) -> Indices:
    """Of each class's most similar pairs, up to `count` whose similarity differs most in the other classes."""
    used = np.flatnonzero(present.any(axis=0))
    present = present[:, used]
    contrast = np.zeros(len(used) ** 2)
    for label in np.unique(labels):
        # Step 1: c within the class, and among all the other spectra.
        c_own = _supported_similarity(present[labels == label]).ravel()
        c_others = similarity(present[labels != label]).ravel()
        # Step 2: the class's highest c are its candidates.
        candidates = _largest_nonzero(c_own, CANDIDATES_PER_TERM * count)
        contrast[candidates] = np.maximum(contrast[candidates], np.abs(c_own - c_others)[candidates])
    # Step 3: the candidates with the largest difference of c.
    chosen = _largest_nonzero(contrast, count)
    i, j = np.divmod(chosen, max(len(used), 1))
    return used.take(np.column_stack([i, j]))


def clusters(edges: Indices) -> list[Indices]:
    """The graph's connected groups of variables, largest first."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if not len(edges):
        return []
    nodes, ends = np.unique(edges, return_inverse=True)
    graph = coo_array((np.ones(len(edges)), ends.T), shape=(len(nodes), len(nodes)))
    count, cluster_of_node = connected_components(graph, directed=False)
    members = [nodes[cluster_of_node == cluster] for cluster in range(count)]
    return sorted(members, key=len, reverse=True)


def with_terms(features: Matrix, pairs: Indices) -> Matrix:
    """The features, followed by each pair's geometric mean."""
    if not len(pairs):
        return features
    products = features[:, pairs[:, 0]] * features[:, pairs[:, 1]]
    return np.hstack([features, np.sign(products) * np.sqrt(np.abs(products))])


def _supported_similarity(present: Mask) -> Matrix:
    return similarity(present, fewest=max(SUPPORT_SPECTRA, SUPPORT_SHARE * len(present)))


def _largest_nonzero(values: Matrix, most: int) -> Indices:
    """Where the largest values are, the earlier of equals first."""
    return np.argsort(-values, kind="stable")[: min(most, np.count_nonzero(values))]

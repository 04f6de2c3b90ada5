"""Orthogonal least squares (Chen, Billings and Luo 1989): the few of many patterns that explain a vector."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Indices, Mask, Matrix, Vector

MOST_PATTERNS = 3
# A pattern with less of its squared length outside those already chosen adds only noise.
LEAST_NEW_SHARE = 1e-3


class Pursuit(NamedTuple):
    """For each vector, its patterns in the order chosen. The arrays have shape (vectors, MOST_PATTERNS, ...)."""

    patterns: Indices
    is_kept: Mask  # up to the last that was significant
    inverse_gram: Matrix  # of the kept patterns, else 0. Times their projections, it gives their amounts
    strengths: Vector  # (vectors,): the highest t of a pattern, as a multiple of its limit


def pursue(projections: Matrix, gram: Matrix, squared_lengths: Vector, least_noise: Vector, limits: Vector) -> Pursuit:
    """Choose patterns for many vectors at once.

    A pattern is significant if the square that it explains exceeds its limit times what is then left unexplained.
    So a vector that is odd in many ways, as a new harvest is, needs far more evidence for any one of them.

    Parameters
    ----------
    projections : shape (vectors, patterns)
        Each vector times each pattern. The patterns have length 1.
    gram : shape (patterns, patterns)
        The patterns times each other.
    squared_lengths : shape (vectors,)
        Of the vectors.
    least_noise : shape (vectors,)
        What is left unexplained is taken to be at least this.
    limits : shape (patterns,)
        A pattern with a lower limit is also chosen sooner.
    """
    rows = np.arange(len(projections))
    remaining = projections
    new_shares = np.ones_like(remaining)
    unexplained = squared_lengths.astype(np.float64)
    basis: list[Matrix] = []  # each chosen pattern, made orthonormal to the earlier ones, times every pattern
    chosen = np.empty((len(rows), MOST_PATTERNS), np.intp)
    kept_count = np.zeros(len(rows), np.intp)
    strengths = np.zeros(len(rows))
    for step in range(MOST_PATTERNS):
        # Step 1: the pattern that would explain most, for its limit.
        explained = np.where(new_shares > LEAST_NEW_SHARE, remaining**2 / np.maximum(new_shares, LEAST_NEW_SHARE), 0)
        best = (explained / limits).argmax(axis=1)
        chosen[:, step] = best

        # Step 2: is it significant?
        unexplained = unexplained - explained[rows, best]
        strength = np.sqrt(explained[rows, best] / (limits[best] * np.maximum(unexplained, least_noise)))
        kept_count[strength > 1] = step + 1
        strengths = np.maximum(strengths, strength)

        # Step 3: take it out of the vector and of the other patterns.
        length = np.sqrt(np.maximum(new_shares[rows, best], LEAST_NEW_SHARE))[:, None]
        overlaps = gram[best] - sum(earlier * earlier[rows, best, None] for earlier in basis)
        basis.append(overlaps / length)
        remaining = remaining - basis[-1] * remaining[rows, best, None] / length
        new_shares = new_shares - basis[-1] ** 2

    is_kept = np.arange(MOST_PATTERNS) < kept_count[:, None]
    both_kept = is_kept[:, :, None] & is_kept[:, None, :]
    kept_gram = np.where(both_kept, gram[chosen[:, :, None], chosen[:, None, :]], np.eye(MOST_PATTERNS))
    return Pursuit(chosen, is_kept, np.linalg.inv(kept_gram) * both_kept, strengths)

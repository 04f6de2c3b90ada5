"""Threshold logic units, trained by error correction."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Mask, Matrix, Vector

MOST_CORRECTIONS = 80_000
# With more samples, their table of products would be too large to keep.
_MOST_TABULATED = 3000


class Unit(NamedTuple):
    """Answers yes where `x @ weights + intercept` is above 1, and no where it is below -1."""

    weights: Vector
    intercept: float
    corrections: int
    converged: bool


def train(X: Matrix, positive: Mask, start: float = 0) -> Unit:
    """Visit the samples in turn, and reflect the weights whenever one is wrong or in the dead zone.

    Classes that cannot be separated end at MOST_CORRECTIONS, with the weights that made the fewest errors.
    """
    Z = np.column_stack([X, np.ones(len(X))]) * np.where(positive, 1.0, -1.0)[:, None]
    lengths, products = np.vecdot(Z, Z), Z @ Z.T if len(Z) <= _MOST_TABULATED else None
    # The weights are `start` plus a multiple of each sample, and the margins are kept up to date with them.
    multiples, margins = np.zeros(len(Z)), start * Z.sum(axis=1)
    best, fewest, at = multiples, len(Z) + 1, 0
    corrections, converged = 0, False
    while corrections < MOST_CORRECTIONS:
        short = margins < 1
        later = int(short[at:].argmax()) + at
        if not short[later]:
            if (errors := int(np.count_nonzero(margins <= 0))) < fewest:
                best, fewest = multiples.copy(), errors
            later = int(short.argmax())
            if converged := not short[later]:
                best = multiples
                break
        step = (2 * (1 - margins[later]) + 0.01) / lengths[later]
        multiples[later] += step
        margins += step * (Z @ Z[later] if products is None else products[later])
        at, corrections = min(later + 1, len(Z) - 1), corrections + 1
    weights = start + best @ Z
    return Unit(weights[:-1], float(weights[-1]), corrections, converged)


def train_and_prune(X: Matrix, positive: Mask) -> tuple[Unit, Mask]:
    """Drop the features whose weight keeps whichever sign it started with, unless training then fails to converge.

    Gives the unit, with the corrections that it took before pruning, and the features kept.
    """
    unit, varying = train(X, positive), np.ptp(X, axis=0) > 0
    if not unit.converged:
        return unit, varying
    size = float(np.median(np.abs(unit.weights[varying])))
    up, down = (train(X, positive, start).weights for start in (size, -size))
    kept = varying & (up * down > 0)
    pruned = train(X * kept, positive)
    return (pruned._replace(corrections=unit.corrections), kept) if pruned.converged else (unit, varying)

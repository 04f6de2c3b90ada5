"""Threshold logic units, trained by error correction, after Jurs and Isenhour."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Mask, Matrix, Vector

MOST_CORRECTIONS = 80_000
# With more samples, their table of products would be too large to keep.
_MOST_TABULATED = 3000
# A correction goes this much further than a reflection, so that even the slightest miss moves the weights.
_OVERSHOOT = 0.01


class Unit(NamedTuple):
    """Answers yes where `x @ weights + intercept` is above 1, and no where it is below -1."""

    weights: Vector
    intercept: float
    corrections: int
    converged: bool


def train(X: Matrix, positive: Mask, start: float = 0) -> Unit:
    """Visit the samples in turn, and reflect the weights whenever one is wrong or in the dead zone.

    Every weight begins at `start`. Classes that cannot be separated end at MOST_CORRECTIONS, with the weights
    that made the fewest errors.
    """
    # A pattern z gains a 1 for the intercept, and its class's sign. It is then right where its margin w z >= 1.
    signs = np.where(positive, 1.0, -1.0)
    Z = np.column_stack([X, np.ones(len(X))]) * signs[:, None]
    squared_lengths = np.vecdot(Z, Z)
    all_products = Z @ Z.T if len(Z) <= _MOST_TABULATED else None

    # w is `start` plus a multiple of each pattern, and the margins are kept up to date with it.
    multiples = np.zeros(len(Z))
    margins = start * Z.sum(axis=1)
    best_multiples = multiples
    fewest_errors = len(Z) + 1
    next_row = 0
    corrections = 0
    converged = False
    while corrections < MOST_CORRECTIONS:
        # Step 1: find the next pattern that is wrong or in the dead zone.
        failing = margins < 1
        row = int(failing[next_row:].argmax()) + next_row

        # Step 2: at the end of a pass, remember the best weights, and begin again unless all are right.
        if not failing[row]:
            errors = int(np.count_nonzero(margins <= 0))
            if errors < fewest_errors:
                best_multiples = multiples.copy()
                fewest_errors = errors
            row = int(failing.argmax())
            if not failing[row]:
                best_multiples = multiples
                converged = True
                break

        # Step 3: w = w + c z, with c = 2 (1 - w z) / z z, which puts the margin as far above 1 as it was below.
        c = (2 * (1 - margins[row]) + _OVERSHOOT) / squared_lengths[row]
        products = Z @ Z[row] if all_products is None else all_products[row]
        multiples[row] += c
        margins += c * products
        corrections += 1
        next_row = min(row + 1, len(Z) - 1)

    w = start + best_multiples @ Z
    return Unit(weights=w[:-1], intercept=float(w[-1]), corrections=corrections, converged=converged)


def train_and_prune(X: Matrix, positive: Mask) -> tuple[Unit, Mask]:
    """Drop the features whose weight keeps whichever sign it started with, unless training then fails to converge.

    Gives the unit, with the corrections that it took before pruning, and the features kept.
    """
    unit = train(X, positive)
    varying = np.ptp(X, axis=0) > 0
    if not unit.converged:
        return unit, varying

    # Step 1: train from positive weights, and again from negative ones.
    typical_weight = float(np.median(np.abs(unit.weights[varying])))
    from_above = train(X, positive, start=typical_weight)
    from_below = train(X, positive, start=-typical_weight)

    # Step 2: keep the features on whose sign the two agree, and train on those.
    kept = varying & (from_above.weights * from_below.weights > 0)
    pruned = train(X * kept, positive)
    if not pruned.converged:
        return unit, varying
    return pruned._replace(corrections=unit.corrections), kept

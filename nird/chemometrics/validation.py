"""Cross-validation, the choice of factors, and figures of merit."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from nird.chemometrics.pls import fit_many
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.tall import cross_predict_tall
from nird.data.spectra import Indices, Mask, Matrix, Vector
from nird.errors import UsageError

Folding = Literal["loo"] | int | None

LEAVE_ONE_OUT_UP_TO = 50
DEFAULT_FOLDS = 10
# Folds run together in batches whose scores take about this many numbers.
_BATCH_NUMBERS = 4_000_000


def assign_folds(groups: Sequence[str], cv: Folding = None, seed: int = 0, strata: Indices | None = None) -> Indices:
    """A fold for each row. Rows of one group share a fold, and the order of rows does not matter.

    Each of the `strata`, such as classes, is spread evenly over the folds.
    """
    names, group_of_row = np.unique(np.asarray(groups), return_inverse=True)
    if cv == "loo" or (cv is None and len(names) <= LEAVE_ONE_OUT_UP_TO):
        return group_of_row
    count = DEFAULT_FOLDS if cv is None else int(cv)
    if not 2 <= count <= len(names):
        raise UsageError(f"cv must be loo or from 2 to the number of samples, {len(names)}; got {count}")
    places = np.random.default_rng(seed).permutation(len(names))
    if strata is not None:
        stratum = np.empty(len(names), dtype=np.intp)
        stratum[group_of_row] = strata
        places = np.argsort(np.lexsort((places, stratum)))
    return np.asarray(places[group_of_row] % count)


def cross_predict(X: Matrix, y: Vector, factors: int, folds: Indices) -> Matrix:
    """Each sample predicted without its fold, with 1, 2, ... factors. Shape (factors, samples)."""
    count, batch = folds.max() + 1, max(1, _BATCH_NUMBERS // (factors * len(y)))
    if count * X.shape[1] <= 2 * len(y) and count <= 20:
        return cross_predict_tall(X, y, factors, folds)
    predicted = np.empty((factors, len(y)))
    for first in range(0, count, batch):
        held_out = folds == np.arange(first, min(first + batch, count))[:, None]
        models, samples = np.nonzero(held_out)
        predicted[:, samples] = fit_many(X, y, factors, ~held_out).predictions_of(models, samples).T
    return predicted


def cross_predict_spectra(
    spectra: Matrix,
    y: Vector,
    preprocessing: Preprocessing,
    factors: int,
    folds: Indices,
    variables: Mask | slice = slice(None),
) -> Matrix:
    """As `cross_predict`, with whatever the preprocessing learns fitted inside each fold."""
    if not preprocessing.learns:
        return cross_predict(preprocessing.apply(spectra)[:, variables], y, factors, folds)
    predicted = np.empty((factors, len(y)))
    for fold in range(folds.max() + 1):
        training = folds != fold
        X = preprocessing.fit(spectra[training]).apply(spectra)[:, variables]
        predicted[:, ~training] = fit_many(X, y, factors, training[None]).predictions()[0][:, ~training]
    return predicted


def choose_factors(press: Vector, samples: int) -> int:
    """The fewest factors whose PRESS is not significantly above the least (Haaland and Thomas)."""
    from scipy.special import fdtri

    return int(np.argmax(press <= press.min() * fdtri(samples, samples, 0.75))) + 1


def rms(values: Matrix, axis: int | None = None) -> Vector:
    return np.asarray(np.sqrt(np.mean(np.square(values), axis=axis)))


def arms(master: Matrix, slave: Matrix) -> float:
    """ARMS as Li et al. (2024) report it: the mean over samples of the root of the mean absolute difference."""
    return float(np.sqrt(np.abs(master - slave).mean(axis=-1)).mean())


def prcorrected(before: float, after: float) -> float:
    """The share of the spectral difference that a transfer removed, from ARMS. NaN if there was none."""
    return 1 - (after / before) ** 2 if before else float("nan")


def figures_of_merit(reference: Vector, predicted: Vector) -> dict[str, float | None]:
    """RMSEP, R², bias, SEP, slope and RPD; None where there are too few samples.

    An error is reference minus predicted, and the slope is that of reference on predicted.
    """
    n, errors = len(reference), reference - predicted
    spread, deviations = reference - reference.mean(), predicted - predicted.mean()
    sep = float(errors.std(ddof=1)) if n > 1 else None
    return {
        "rmsep": float(rms(errors)),
        "r2": float(1 - errors @ errors / (spread @ spread)) if spread.any() else None,
        "bias": float(errors.mean()),
        "sep": sep,
        "slope": float(spread @ deviations / (deviations @ deviations)) if deviations.any() else None,
        "rpd": float(reference.std(ddof=1) / sep) if sep else None,
    }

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
# Each fold of tall data takes an X'X of its own.
_MOST_TALL_FOLDS = 20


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
        stratum_of_group = np.empty(len(names), dtype=np.intp)
        stratum_of_group[group_of_row] = strata
        # Stratum after stratum, shuffled within each, so that dealing them out spreads every stratum.
        order = np.lexsort((places, stratum_of_group))
        places = np.argsort(order)
    return np.asarray(places[group_of_row] % count)


def cross_predict(X: Matrix, y: Vector, factors: int, folds: Indices) -> Matrix:
    """Each sample predicted without its fold, with 1, 2, ... factors. Shape (factors, samples)."""
    count = folds.max() + 1
    if count * X.shape[1] <= 2 * len(y) and count <= _MOST_TALL_FOLDS:
        return cross_predict_tall(X, y, factors, folds)
    batch_size = max(1, _BATCH_NUMBERS // (factors * len(y)))
    predicted = np.empty((factors, len(y)))
    for first in range(0, count, batch_size):
        batch = np.arange(first, min(first + batch_size, count))
        held_out = folds == batch[:, None]
        fits = fit_many(X, y, factors, samples=~held_out)
        models, samples = np.nonzero(held_out)
        predicted[:, samples] = fits.predictions_of(models, samples).T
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
        fit = fit_many(X, y, factors, samples=training[None])
        predicted[:, ~training] = fit.predictions()[0][:, ~training]
    return predicted


def choose_factors(press: Vector, samples: int) -> int:
    """The fewest factors whose PRESS is not significantly above the least (Haaland and Thomas)."""
    from scipy.special import fdtri

    # PRESS(A) / PRESS(min) may be up to F(0.75; N, N).
    limit = press.min() * fdtri(samples, samples, 0.75)
    return int(np.argmax(press <= limit)) + 1


def rms(values: Matrix, axis: int | None = None) -> Vector:
    """The root mean square, of all the values or along one axis."""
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
    errors = reference - predicted
    centred_reference = reference - reference.mean()
    centred_predicted = predicted - predicted.mean()
    sep = float(errors.std(ddof=1)) if len(reference) > 1 else None
    r2 = None
    if centred_reference.any():
        r2 = float(1 - errors @ errors / (centred_reference @ centred_reference))
    slope = None
    if centred_predicted.any():
        slope = float(centred_reference @ centred_predicted / (centred_predicted @ centred_predicted))
    return {
        "rmsep": float(rms(errors)),
        "r2": r2,
        "bias": float(errors.mean()),
        "sep": sep,
        "slope": slope,
        "rpd": float(reference.std(ddof=1) / sep) if sep else None,
    }

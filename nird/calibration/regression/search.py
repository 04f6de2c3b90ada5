"""Searching preprocessing, ranges and factors, with an error estimate that the search does not see."""

from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.chemometrics.pls import fit_many
from nird.chemometrics.preprocessing import Preprocessing, Step, parse_step
from nird.chemometrics.validation import choose_factors, rms
from nird.data.spectra import Indices, Mask, Matrix, Vector
from nird.errors import UsageError
from nird.model.pls import Ranked, Search
from nird.progress import tracked

# MSC is left out: it does nearly what SNV does, and must be fitted again in every fold.
CHAINS = (
    "",
    "snv",
    "detrend",
    "snv detrend",
    "d1:{narrow}",
    "d1:{wide}",
    "d2:{wide}",
    "snv d1:{narrow}",
    "d1:{narrow} snv",
    "snv d2:{wide}",
)
SEGMENTS = 5
FOLDS = 10
RANKS_KEPT = 20


class Optimum(NamedTuple):
    """The winner of a search, and the record of that search."""

    preprocessing: Preprocessing
    components: int
    search: Search


class _Score(NamedTuple):
    rmsecv: float
    components: int
    preprocessing: Preprocessing


def candidates(base: Preprocessing) -> list[Preprocessing]:
    """Each chain of steps, or the base's own if it has any, on each run of neighbouring segments."""
    points = len(base.x)
    narrow_window = max(5, points // 100 * 2 + 1)
    chains = [base.steps] if base.steps else [_chain(text, narrow_window) for text in CHAINS]
    segments = min(SEGMENTS, max(1, points // 10))
    edges = np.linspace(0, points, segments + 1).astype(int)
    # Widest first, so that a tie goes to the simpler candidate.
    runs = sorted(combinations(edges.tolist(), 2), key=lambda run: run[0] - run[1])
    found = []
    for steps in chains:
        for first, end in runs:
            breaks = tuple(column - first for column in base.breaks if first < column < end)
            try:
                found.append(Preprocessing(base.x[first:end], base.columns[first:end], breaks, steps))
            except UsageError:  # the window is wider than the range
                continue
    return found


def optimize(
    spectra: Matrix,
    y: Vector,
    base: Preprocessing,
    folds: Indices,
    most_factors: int,
    components: int | None,
    name: str,
) -> Optimum:
    """Nested cross-validation: each fold is predicted by the winner of a search among the other folds."""
    training, model_without = _training_sets(folds)
    factors = components or max(1, min(most_factors, int(training.sum(axis=1).min()) - 1))
    rows = np.arange(len(y))
    fold_numbers = np.arange(len(model_without))
    outside_fold = folds != fold_numbers[:, None]  # (folds, samples)
    inner_sizes = outside_fold.sum(axis=1)

    def best_factors(press: Vector, sample_count: int) -> int:
        return components or choose_factors(press, sample_count)

    scores = []
    inner_errors = []
    outer_predictions = []
    for candidate in tracked(candidates(base), f"Optimising {name}"):
        predictions = _predictions(spectra, y, candidate, factors, training)
        if predictions is None:
            continue

        # Step 1: plain cross-validation, which ranks the candidates.
        held_out = predictions[model_without[folds, folds], :, rows]  # (samples, factors)
        press = np.square(held_out - y[:, None]).sum(axis=0)
        chosen = best_factors(press, len(y))
        scores.append(_Score(float(np.sqrt(press[chosen - 1] / len(y))), chosen, candidate))

        # Step 2: the inner loop. With each fold set aside, cross-validate among the others.
        squared_errors = np.square(predictions[model_without[:, folds], :, rows] - y[:, None])
        inner_press = (squared_errors * outside_fold[:, :, None]).sum(axis=1)  # (folds, factors)
        inner_choice = np.array([best_factors(inner_press[fold], inner_sizes[fold]) - 1 for fold in fold_numbers])
        inner_errors.append(inner_press[fold_numbers, inner_choice])
        outer_predictions.append(held_out[rows, inner_choice[folds]])

    # Step 3: the outer loop. Each fold is predicted by the candidate that won without it.
    winner_by_fold = np.argmin(inner_errors, axis=0)
    nested = np.array(outer_predictions)[winner_by_fold[folds], rows]

    scores.sort(key=lambda score: score.rmsecv)
    search = Search(
        ranking=tuple(_ranked(score) for score in scores[:RANKS_KEPT]),
        tried=len(scores),
        nested_rmsecv=float(rms(nested - y)),
    )
    return Optimum(scores[0].preprocessing, scores[0].components, search)


def _training_sets(folds: Indices) -> tuple[Mask, Indices]:
    """The rows outside each fold and each pair of folds, and by two folds, the number of the set that lacks them.

    One model for each set serves every inner and outer loop at once.
    """
    fold_count = folds.max() + 1
    pairs = list(combinations_with_replacement(range(fold_count), 2))
    training = np.array([(folds != one) & (folds != other) for one, other in pairs])
    number_without = np.empty((fold_count, fold_count), dtype=np.intp)
    for number, (one, other) in enumerate(pairs):
        number_without[one, other] = number
        number_without[other, one] = number
    return training, number_without


def _ranked(score: _Score) -> Ranked:
    return Ranked(
        preprocess=tuple(str(step) for step in score.preprocessing.steps),
        ranges=tuple(score.preprocessing.ranges),
        components=score.components,
        rmsecv=score.rmsecv,
    )


def _chain(text: str, narrow_window: int) -> tuple[Step, ...]:
    filled_in = text.format(narrow=narrow_window, wide=2 * narrow_window + 1)
    return tuple(parse_step(step) for step in filled_in.split())


def _predictions(
    spectra: Matrix, y: Vector, preprocessing: Preprocessing, factors: int, training: Mask
) -> NDArray[np.float64] | None:
    """Shape (models, factors, samples). None if some spectrum cannot be preprocessed so."""
    # A step that learns is fitted again for each training set. Otherwise all the models share one matrix.
    batches = np.split(training, len(training)) if preprocessing.learns else [training]
    predictions = []
    for batch in batches:
        fitted = preprocessing.fit(spectra[batch[0]]) if preprocessing.learns else preprocessing
        X = fitted.apply(spectra)
        if not np.isfinite(X).all():
            return None
        predictions.append(fit_many(X, y, factors, batch).predictions())
    return np.concatenate(predictions)

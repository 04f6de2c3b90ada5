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
    preprocessing: Preprocessing
    components: int
    search: Search


def candidates(base: Preprocessing) -> list[Preprocessing]:
    """Each chain of steps, or the base's own if it has any, on each run of neighbouring segments."""
    points = len(base.x)
    narrow = max(5, points // 100 * 2 + 1)
    chains = [base.steps] if base.steps else [_chain(text, narrow) for text in CHAINS]
    edges = np.linspace(0, points, min(SEGMENTS, max(1, points // 10)) + 1).astype(int)
    # Widest first, so that a tie goes to the simpler candidate.
    runs = sorted(combinations(edges.tolist(), 2), key=lambda run: run[0] - run[1])
    found = []
    for steps in chains:
        for first, end in runs:
            breaks = tuple(at - first for at in base.breaks if first < at < end)
            try:
                found.append(Preprocessing(base.x[first:end], base.columns[first:end], breaks, steps))
            except UsageError:  # the window is wider than the range
                continue
    return found


def optimize(
    spectra: Matrix, y: Vector, base: Preprocessing, folds: Indices, most: int, components: int | None, name: str
) -> Optimum:
    """Nested cross-validation: each fold is predicted by the winner of a search among the other folds."""
    count = folds.max() + 1
    # A model for each fold and each pair of folds left out serves every inner and outer loop at once.
    pairs = list(combinations_with_replacement(range(count), 2))
    training = np.array([(folds != one) & (folds != other) for one, other in pairs])
    model_of = np.empty((count, count), dtype=np.intp)
    for index, (one, other) in enumerate(pairs):
        model_of[one, other] = model_of[other, one] = index
    factors = components or max(1, min(most, int(training.sum(axis=1).min()) - 1))
    samples, outside = np.arange(len(y)), folds != np.arange(count)[:, None]

    def best_factors(press: Vector, size: int) -> int:
        return components or choose_factors(press, size)

    tried, inner_errors, outer_predictions = [], [], []
    for candidate in tracked(candidates(base), f"Optimising {name}"):
        if (predictions := _predictions(spectra, y, candidate, factors, training)) is None:
            continue
        plain = predictions[model_of[folds, folds], :, samples]
        press = np.square(plain - y[:, None]).sum(axis=0)
        chosen = best_factors(press, len(y))
        tried.append((float(np.sqrt(press[chosen - 1] / len(y))), chosen, candidate))
        inner = np.square(predictions[model_of[:, folds], :, samples] - y[:, None])
        inner_press = (inner * outside[:, :, None]).sum(axis=1)
        inner_factors = np.array(
            [best_factors(*each) - 1 for each in zip(inner_press, outside.sum(axis=1), strict=True)]
        )
        inner_errors.append(inner_press[np.arange(count), inner_factors])
        outer_predictions.append(plain[samples, inner_factors[folds]])
    nested = np.array(outer_predictions)[np.argmin(inner_errors, axis=0)[folds], samples]
    tried.sort(key=lambda each: each[0])
    ranking = tuple(
        Ranked(tuple(map(str, each.steps)), tuple(each.ranges), chosen, error)
        for error, chosen, each in tried[:RANKS_KEPT]
    )
    return Optimum(tried[0][2], tried[0][1], Search(ranking, len(tried), float(rms(nested - y))))


def _chain(text: str, narrow: int) -> tuple[Step, ...]:
    return tuple(map(parse_step, text.format(narrow=narrow, wide=2 * narrow + 1).split()))


def _predictions(
    spectra: Matrix, y: Vector, preprocessing: Preprocessing, factors: int, training: Mask
) -> NDArray[np.float64] | None:
    """Shape (models, factors, samples). None if some spectrum cannot be preprocessed so."""
    parts = []
    for masks in np.split(training, len(training)) if preprocessing.learns else [training]:
        X = (
            preprocessing.fit(spectra[masks[0]]).apply(spectra)
            if preprocessing.learns
            else preprocessing.apply(spectra)
        )
        if not np.isfinite(X).all():
            return None
        parts.append(fit_many(X, y, factors, masks).predictions())
    return np.concatenate(parts)

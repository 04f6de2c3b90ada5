"""Cross-validation and variable subsets beside ikpls, and how long the searches take."""

import io
import time
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from importlib.metadata import version

import numpy as np
from ikpls.fast_cross_validation.numpy import PLS as FastCrossValidation
from ikpls.numpy import PLS

import nird
from benchmarks import data
from benchmarks.printing import number, table
from benchmarks.timing import processor_seconds
from nird.chemometrics.selection import FOLDS
from nird.chemometrics.validation import cross_predict, rms

FACTORS, SUBSET_FACTORS = 20, 10
UNSCALED = {"scale_X": False, "scale_Y": False}


def run() -> None:
    corn = data.spectra("corn", "m5")
    protein = data.reference_values("corn", corn.ids, ["protein"])[:, 0]
    tablets = data.spectra("tablets", "instrument1")
    assay = data.reference_values("tablets", tablets.ids, ["assay"])[:, 0]
    random = np.random.default_rng(0)
    mixtures = random.dirichlet(np.full(len(corn), 0.1), 10_000)
    tall = mixtures @ corn.y + random.normal(0, 1e-4, (len(mixtures), len(corn.x)))
    rows = [
        _cross_validation("Leave-one-out", corn.y, protein, len(corn)),
        _cross_validation("Leave-one-out", np.ascontiguousarray(tablets.y[:, :530]), assay, len(tablets)),
        _cross_validation("10-fold", tall, mixtures @ protein, 10),
        _subsets(corn.y[:64], protein[:64], random.random((1000, len(corn.x))) < 0.2),
    ]
    table(f"Beside ikpls {version('ikpls')}", ["Work", "nird, ms", "ikpls, ms", "Its algorithm", "Ratio"], rows)
    milk = nird.split(data.spectra("milk", "spectra"), 24)[0]
    searches = {
        "`--select vpsai`, milk, 43 x 1557": partial(nird.calibrate, milk, data.references("milk"), select="vpsai"),
        "`--optimize`, corn, four properties": partial(nird.calibrate, corn, data.references("corn"), optimize=True),
    }
    table("Searches", ["Work", "Seconds"], [(work, processor_seconds(call)) for work, call in searches.items()])


def _cross_validation(work: str, X: nird.Matrix, y: nird.Vector, count: int) -> Sequence[str]:
    folds = np.arange(len(y)) % count

    def theirs(algorithm: int) -> nird.Vector:
        with redirect_stdout(io.StringIO()):
            press = FastCrossValidation(algorithm, **UNSCALED).cross_validate(
                X, y, FACTORS, folds, lambda true, found: np.square(found - true).sum(axis=(1, 2)), n_jobs=1, verbose=0
            )
        return np.sqrt(sum(press.values()) / len(y))

    work = f"{work}, {len(X)} x {X.shape[1]}"
    return _row(work, lambda: rms(cross_predict(X, y, FACTORS, folds) - y, axis=1), theirs)


def _subsets(X: nird.Matrix, y: nird.Vector, subsets: nird.Mask) -> Sequence[str]:
    def ours() -> nird.Vector:
        problem = nird.SelectionProblem(X, y, np.arange(len(y)), SUBSET_FACTORS, 1, np.random.default_rng(0))
        return problem.cross_validate(subsets)[0]

    def theirs(algorithm: int) -> nird.Vector:
        folds, pls = np.random.default_rng(0).permutation(len(y)) % FOLDS, PLS(algorithm, **UNSCALED)
        press = np.zeros((len(subsets), SUBSET_FACTORS))
        for held in folds == np.arange(FOLDS)[:, None]:
            training, test = X[~held], X[held]
            for sums, subset in zip(press, subsets, strict=True):
                pls.fit(training[:, subset], y[~held], SUBSET_FACTORS)
                sums += np.square(pls.predict(test[:, subset])[:, :, 0] - y[held]).sum(axis=1)
        return np.sqrt(press.min(axis=1) / len(y))

    return _row(f"{len(subsets)} subsets, {FOLDS}-fold, {len(X)} x {X.shape[1]}", ours, theirs)


def _row(work: str, ours: Callable[[], nird.Vector], theirs: Callable[[int], nird.Vector]) -> Sequence[str]:
    """The peer runs its quicker algorithm, and both must give the same errors."""
    first = {}
    for algorithm in (1, 2):
        start, errors = time.process_time(), theirs(algorithm)
        first[algorithm] = time.process_time() - start
        np.testing.assert_allclose(ours(), errors, rtol=1e-4)
    best = min(first, key=first.__getitem__)
    mine, peer = processor_seconds(ours), processor_seconds(partial(theirs, best))
    return [work, number(1e3 * mine), number(1e3 * peer), str(best), f"{number(peer / mine)}x"]

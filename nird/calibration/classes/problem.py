"""Training one classifier, with every choice made inside the folds that judge it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from nird.chemometrics.cross_terms import between_groups, peaks, with_terms, within_group
from nird.chemometrics.linear_classifiers import METHODS, Linear
from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Indices, Mask, Matrix
from nird.errors import DataError
from nird.model.classifier import Scaling, Training, best_and_lead, scaled
from nird.progress import tracked

MOST_CROSS_TERMS = 5000


class Setting(NamedTuple):
    method: str
    scaling: Scaling
    value: float  # of the method's parameter


class Terms(NamedTuple):
    between: int = 0  # how many between-group terms
    threshold: float | None = None  # of within-group terms


class Tried(NamedTuple):
    setting: Setting
    guesses: Indices
    undecided: Mask
    loss: float


@dataclass(frozen=True, eq=False)
class ClassProblem:
    spectra: Matrix
    labels: Indices
    folds: Indices
    preprocessing: Preprocessing
    peak_table: bool

    def pairs(self, rows: Mask, terms: Terms) -> Indices:
        found = [np.empty((0, 2), dtype=np.intp)]
        if terms != Terms():
            present = peaks(self.spectra[rows], self.peak_table)
            found.append(between_groups(present, self.labels[rows], terms.between))
            if terms.threshold is not None:
                found.append(within_group(present, terms.threshold))
        pairs = np.unique(np.vstack(found), axis=0)
        if len(pairs) > MOST_CROSS_TERMS:
            raise DataError(
                f"that makes {len(pairs)} cross terms, and the limit is {MOST_CROSS_TERMS}; raise the threshold"
            )
        return pairs

    def train(self, rows: Mask, pairs: Indices, setting: Setting) -> tuple[Linear, Matrix]:
        """Fitted to these rows. Also gives every row's features."""
        preprocessed = self.preprocessing.fit(self.spectra[rows]).apply(self.spectra)
        features = with_terms(scaled(preprocessed, setting.scaling, self.peak_table), pairs)
        # Centred and of unit mean length, so that a method's parameter means the same on any data.
        centre = features[rows].mean(axis=0)
        length = np.sqrt(features[rows].var(axis=0).sum()) or 1
        linear = METHODS[setting.method].train((features[rows] - centre) / length, self.labels[rows], setting.value)
        weights = linear.weights / length
        return linear._replace(weights=weights, intercepts=linear.intercepts - weights @ centre), features

    def cross_validate(self, settings: list[Setting], terms: Terms) -> list[Tried]:
        guesses = np.empty((len(settings), len(self.labels)), dtype=np.intp)
        undecided = np.empty(guesses.shape, dtype=bool)
        losses = np.zeros(len(settings))
        for fold in tracked(range(self.folds.max() + 1), "Cross-validating"):
            rows = self.folds != fold
            pairs = self.pairs(rows, terms)
            for index, setting in enumerate(settings):
                linear, features = self.train(rows, pairs, setting)
                scores = linear.scores(features[~rows])
                losses[index] += METHODS[setting.method].loss(scores, self.labels[~rows])
                guesses[index, ~rows], lead = best_and_lead(scores)
                undecided[index, ~rows] = lead < linear.dead_zone
        return list(map(Tried, settings, guesses, undecided, losses.tolist()))

    def choose(self, method: str, options: Mapping[str, float], terms: Terms) -> Tried:
        scalings: list[Scaling] = ["log", "root", "raw"] if self.peak_table else ["raw"]
        if method == "tlu" and len(scalings) > 1:
            # Error correction is too slow to try on each scaling, and a logistic model ranks them alike.
            scalings = [self.choose("logistic", {"C": 30}, terms).setting.scaling]
        most_factors = len(self.labels) - np.bincount(self.folds).max() - 1
        settings = [
            Setting(name, scaling, value)
            for name, scaling in product(["logistic", "plsda"] if method == "auto" else [method], scalings)
            for value in ([options[METHODS[name].parameter]] if options else METHODS[name].values)
            if name != "plsda" or value <= max(1, most_factors) or options
        ]
        return self._best(self.cross_validate(settings, terms))

    def finish(self, tried: Tried, terms: Terms) -> tuple[Linear, Indices, Training]:
        """The setting fitted to every sample."""
        everything = np.ones(len(self.labels), dtype=bool)
        pairs = self.pairs(everything, terms)
        linear, features = self.train(everything, pairs, tried.setting)
        pruned, points = ~linear.kept & (np.ptp(features, axis=0) > 0), self.spectra.shape[1]
        training = Training(
            cross_terms=len(pairs),
            accuracy=float(np.mean(tried.guesses == self.labels)),
            undecided=float(tried.undecided.mean()),
            corrections=linear.corrections,
            converged=linear.converged,
            pruned_linear=int(pruned[:points].sum()),
            pruned_cross=int(pruned[points:].sum()),
        )
        return linear, pairs, training

    def _best(self, tried: list[Tried]) -> Tried:
        """Each method and scaling at its least loss, which is steadier than a count of errors.

        A later one must then make clearly fewer errors, by McNemar's test.
        """
        groups = groupby(tried, key=lambda each: each.setting[:2])
        best, *others = (min(group, key=lambda each: each.loss) for _, group in groups)
        for other in others:
            gains = (other.guesses == self.labels).astype(int) - (best.guesses == self.labels)
            if gains.sum() > 1.5 * np.sqrt(np.abs(gains).sum()):
                best = other
        return best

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
# A later method or scaling must make fewer errors by this many standard deviations of McNemar's statistic.
CLEAR_GAIN = 1.5


class Setting(NamedTuple):
    """One way to train."""

    method: str
    scaling: Scaling
    value: float  # of the method's parameter


class Terms(NamedTuple):
    """Which cross terms to add."""

    between: int = 0  # how many between-group terms
    threshold: float | None = None  # of within-group terms


NO_TERMS = Terms()


class Tried(NamedTuple):
    """How a setting did in cross-validation, with an entry for each spectrum."""

    setting: Setting
    guesses: Indices
    undecided: Mask
    loss: float


class Trained(NamedTuple):
    """A setting fitted to every spectrum."""

    linear: Linear
    pairs: Indices  # (cross terms, 2)
    training: Training


@dataclass(frozen=True, eq=False)
class ClassProblem:
    """The labelled spectra of one property, each with its class's number and its fold."""

    spectra: Matrix
    labels: Indices
    folds: Indices
    preprocessing: Preprocessing
    peak_table: bool

    def pairs(self, rows: Mask, terms: Terms) -> Indices:
        """The pairs of columns that these rows suggest as cross terms, after Jurs and Isenhour."""
        found = [np.empty((0, 2), dtype=np.intp)]
        if terms != NO_TERMS:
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
        # Step 1: the features are the scaled intensities and the cross terms.
        preprocessed = self.preprocessing.fit(self.spectra[rows]).apply(self.spectra)
        features = with_terms(scaled(preprocessed, setting.scaling, self.peak_table), pairs)

        # Step 2: train on them centred and of unit mean length, so that a parameter means the same on any data.
        centre = features[rows].mean(axis=0)
        length = np.sqrt(features[rows].var(axis=0).sum()) or 1
        linear = METHODS[setting.method].train((features[rows] - centre) / length, self.labels[rows], setting.value)

        # Step 3: move the centring and the length into the weights.
        weights = linear.weights / length
        intercepts = linear.intercepts - weights @ centre
        return linear._replace(weights=weights, intercepts=intercepts), features

    def cross_validate(self, settings: list[Setting], terms: Terms) -> list[Tried]:
        """Each setting on held-out spectra. The cross terms are chosen again in each fold."""
        guesses = np.empty((len(settings), len(self.labels)), dtype=np.intp)
        undecided = np.empty(guesses.shape, dtype=bool)
        losses = np.zeros(len(settings))
        for fold in tracked(range(self.folds.max() + 1), "Cross-validating"):
            held_out = self.folds == fold
            pairs = self.pairs(~held_out, terms)
            for index, setting in enumerate(settings):
                linear, features = self.train(~held_out, pairs, setting)
                scores = linear.scores(features[held_out])
                best, lead = best_and_lead(scores)
                losses[index] += METHODS[setting.method].loss(scores, self.labels[held_out])
                guesses[index, held_out] = best
                undecided[index, held_out] = lead < linear.dead_zone
        return [
            Tried(setting, guesses[index], undecided[index], float(losses[index]))
            for index, setting in enumerate(settings)
        ]

    def choose(self, method: str, options: Mapping[str, float], terms: Terms) -> Tried:
        """The best scaling, and the best method and parameter where they were left open."""
        methods = ["logistic", "plsda"] if method == "auto" else [method]
        scalings: list[Scaling] = ["log", "root", "raw"] if self.peak_table else ["raw"]
        if method == "tlu" and len(scalings) > 1:
            # Error correction is too slow to try on each scaling, and a logistic model ranks them alike.
            scalings = [self.choose("logistic", {"C": 30}, terms).setting.scaling]
        settings = [
            Setting(name, scaling, value)
            for name, scaling in product(methods, scalings)
            for value in self._values_to_try(name, options)
        ]
        return self._best(self.cross_validate(settings, terms))

    def finish(self, tried: Tried, terms: Terms) -> Trained:
        """The setting fitted to every sample."""
        every_row = np.ones(len(self.labels), dtype=bool)
        pairs = self.pairs(every_row, terms)
        linear, features = self.train(every_row, pairs, tried.setting)
        pruned = ~linear.kept & (np.ptp(features, axis=0) > 0)
        points = self.spectra.shape[1]
        training = Training(
            cross_terms=len(pairs),
            accuracy=float(np.mean(tried.guesses == self.labels)),
            undecided=float(tried.undecided.mean()),
            corrections=linear.corrections,
            converged=linear.converged,
            pruned_linear=int(pruned[:points].sum()),
            pruned_cross=int(pruned[points:].sum()),
        )
        return Trained(linear, pairs, training)

    def _values_to_try(self, method: str, options: Mapping[str, float]) -> list[float]:
        if options:
            return [options[METHODS[method].parameter]]
        if method != "plsda":
            return list(METHODS[method].values)
        smallest_training_set = len(self.labels) - np.bincount(self.folds).max()
        most_factors = max(1, smallest_training_set - 1)
        return [factors for factors in METHODS[method].values if factors <= most_factors]

    def _best(self, trials: list[Tried]) -> Tried:
        # Step 1: each method and scaling at its least loss, which is steadier than a count of errors.
        families = groupby(trials, key=lambda tried: (tried.setting.method, tried.setting.scaling))
        best, *challengers = (min(family, key=lambda tried: tried.loss) for _, family in families)

        # Step 2: a later one must make clearly fewer errors, by McNemar's test.
        for challenger in challengers:
            gains = (challenger.guesses == self.labels).astype(int) - (best.guesses == self.labels)
            if gains.sum() > CLEAR_GAIN * np.sqrt(np.abs(gains).sum()):
                best = challenger
        return best

"""A stored class model: a linear score for each class, and what each class's spectra look like."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nird.chemometrics.cross_terms import with_terms
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.preprocessing import Preprocessing
from nird.records import Record
from nird.spectra import Indices, Mask, Matrix, Vector

Scaling = Literal["raw", "root", "log"]

# A spectrum is unlike a class at this many times the distance of a typical member.
UNLIKE = 5


def scaled(preprocessed: Matrix, scaling: Scaling, peak_table: bool) -> Matrix:
    """A peak table is first put in percent of its base peak."""
    if peak_table:
        preprocessed = 100 * np.maximum(preprocessed, 0) / np.maximum(preprocessed.max(axis=1, keepdims=True), 1e-300)
    return preprocessed if scaling == "raw" else np.sqrt(preprocessed) if scaling == "root" else np.log1p(preprocessed)


def best_and_lead(scores: Matrix) -> tuple[Indices, Vector]:
    ordered = np.sort(scores, axis=1)
    return scores.argmax(axis=1), ordered[:, -1] - ordered[:, -2]


@dataclass(frozen=True, eq=False)
class Training(Record):
    """How a classifier trained, and did in cross-validation, with a given number of cross terms."""

    cross_terms: int
    accuracy: float
    undecided: float  # the share in the dead zone
    corrections: int
    converged: bool
    pruned_linear: int
    pruned_cross: int


@dataclass(frozen=True, eq=False)
class Classifier(Record):
    name: str
    classes: tuple[str, ...]
    method: str
    options: Mapping[str, Any]
    preprocessing: Preprocessing
    scaling: Scaling
    peak_table: bool
    pairs: Indices  # (cross terms, 2), as columns after preprocessing
    weights: Matrix  # (classes, points + cross terms)
    intercepts: Vector
    dead_zone: float
    envelopes: tuple[Envelope, ...]
    trainings: tuple[Training, ...]  # without cross terms, then with them if there are any
    # For each calibration spectrum; -1 where it has no label.
    labels: Indices
    cross_validated: Indices
    declined: Mask

    def scores(self, spectra: Matrix) -> Matrix:
        features = scaled(self.preprocessing.apply(spectra), self.scaling, self.peak_table)
        return with_terms(features, self.pairs) @ self.weights.T + self.intercepts

    def distances(self, spectra: Matrix) -> Vector:
        seen = appearance(spectra, self.peak_table)
        return np.asarray(np.min([each.distance(seen) for each in self.envelopes], axis=0))

    def summary(self) -> dict[str, Any]:
        known = self.labels >= 0
        return {
            "unit": "",
            "n": int(known.sum()),
            "method": self.method,
            "options": dict(self.options),
            "scaling": self.scaling,
            "ranges": self.preprocessing.ranges,
            "preprocess": [str(step) for step in self.preprocessing.steps],
            "n_variables": int(self.weights.any(axis=0).sum()),
            "cross_terms": self.preprocessing.x[self.pairs].tolist(),
            **class_figures(self.classes, self.labels[known], self.cross_validated[known], self.declined[known]),
            "trainings": [vars(each) for each in self.trainings],
        }


def appearance(spectra: Matrix, peak_table: bool) -> Matrix:
    """Spectra as they are compared with a class."""
    return scaled(spectra, "log", peak_table) if peak_table else spectra


def class_figures(classes: tuple[str, ...], truth: Indices, guessed: Indices, declined: Mask) -> dict[str, Any]:
    """`accuracy` is over all samples, by the best guess. The confusion matrix has a row for each true class."""
    right, confusion = truth == guessed, np.zeros((len(classes),) * 2, dtype=int)
    np.add.at(confusion, (truth[guessed >= 0], guessed[guessed >= 0]), 1)
    return {
        "classes": list(classes),
        "accuracy": float(right.mean()),
        "declined": float(declined.mean()),
        "accuracy_answered": None if declined.all() else float(right[~declined].mean()),
        "majority_rate": float(np.bincount(truth).max() / len(truth)),
        "confusion": confusion.tolist(),
    }

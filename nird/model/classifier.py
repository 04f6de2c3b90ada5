"""A stored class model: a linear score for each class, and what each class's spectra look like."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from nird.chemometrics.cross_terms import with_terms
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Indices, Mask, Matrix, Vector
from nird.model.pls import PlsRegression
from nird.model.predictors import (
    SELF_TEST_SHARE,
    ClassFit,
    Evidence,
    HeldOutStandards,
    PredictorLimits,
    ProbeValues,
    describe_preprocessing,
)

Scaling = Literal["raw", "root", "log"]

# On a slave, distances from the classes count in multiples of this quantile of the transferred standards'.
STANDARDS_QUANTILE = 0.8


def scaled(preprocessed: Matrix, scaling: Scaling, peak_table: bool) -> Matrix:
    """Intensities as a classifier weighs them. A peak table is first put in percent of its base peak."""
    if peak_table:
        base_peaks = np.maximum(preprocessed.max(axis=1, keepdims=True), 1e-300)
        preprocessed = 100 * np.maximum(preprocessed, 0) / base_peaks
    if scaling == "root":
        return np.sqrt(preprocessed)
    if scaling == "log":
        return np.log1p(preprocessed)
    return preprocessed


def appearance(spectra: Matrix, peak_table: bool) -> Matrix:
    """Spectra as they are compared with a class."""
    return scaled(spectra, "log", peak_table) if peak_table else spectra


def best_and_lead(scores: Matrix) -> tuple[Indices, Vector]:
    """For each row, the class with the highest score, and its lead over the second."""
    ordered = np.sort(scores, axis=1)
    return scores.argmax(axis=1), ordered[:, -1] - ordered[:, -2]


@dataclass(frozen=True, eq=False)
class Training:
    """How a classifier trained, and did in cross-validation, with a given number of cross terms."""

    cross_terms: int
    accuracy: float
    undecided: float  # the share in the dead zone
    corrections: int
    converged: bool
    pruned_linear: int
    pruned_cross: int


@dataclass(frozen=True, eq=False)
class Classifier:
    """Answers with the class whose score is highest."""

    kind: ClassVar[str] = "classifier"
    unit: ClassVar[str] = ""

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
    memberships: tuple[PlsRegression, ...]  # 1 for a class's members and 0 for the rest

    @property
    def regressions(self) -> tuple[PlsRegression, ...]:
        """A class is no number, so transfers are judged on models of membership."""
        return self.memberships

    def scores(self, preprocessed: Matrix) -> Matrix:
        """Shape (spectra, classes)."""
        features = scaled(preprocessed, self.scaling, self.peak_table)
        return with_terms(features, self.pairs) @ self.weights.T + self.intercepts

    def distances(self, spectra: Matrix) -> Vector:
        """From the nearest class, as a multiple of a typical member's."""
        seen = appearance(spectra, self.peak_table)
        return np.asarray(np.min([envelope.distance(seen) for envelope in self.envelopes], axis=0))

    def assess(self, spectra: Matrix, preprocessed: Matrix, slave_limits: PredictorLimits | None) -> Evidence:
        """The best class of each spectrum, and how well it fits."""
        best, lead = best_and_lead(self.scores(preprocessed))
        typical_distance = slave_limits["typical_distance"] if slave_limits else 1.0
        class_fit = ClassFit(self.distances(spectra) / typical_distance, lead < self.dead_zone)
        return Evidence(np.where(np.isfinite(lead), best, np.nan), class_fit=class_fit)

    def slave_limits(self, standards: HeldOutStandards) -> PredictorLimits:
        """How much further from their classes transferred spectra lie."""
        typical_distance = np.quantile(self.distances(standards.transferred), STANDARDS_QUANTILE)
        return {"typical_distance": max(1.0, float(typical_distance))}

    def probe(self, spectra: Matrix) -> ProbeValues:
        """The memberships, then the score of each class, then the distance."""
        memberships = [membership.probe(spectra) for membership in self.memberships]
        own = np.column_stack([self.scores(self.preprocessing.apply(spectra)), self.distances(spectra)])
        own_tolerances = SELF_TEST_SHARE * np.maximum(np.abs(own).max(axis=0), 0.01)
        return ProbeValues(
            values=np.hstack([*(probe.values for probe in memberships), own]),
            tolerances=np.concatenate([*(probe.tolerances for probe in memberships), own_tolerances]),
        )

    def summary(self) -> dict[str, Any]:
        """The recipe, and the accuracy in cross-validation."""
        known = self.labels >= 0
        return {
            "unit": self.unit,
            "n": int(known.sum()),
            "method": self.method,
            "options": dict(self.options),
            "scaling": self.scaling,
            **describe_preprocessing(self.preprocessing),
            "n_variables": int(self.weights.any(axis=0).sum()),
            "cross_terms": self.preprocessing.x[self.pairs].tolist(),
            **class_figures(self.classes, self.labels[known], self.cross_validated[known], self.declined[known]),
            "trainings": [asdict(training) for training in self.trainings],
        }


def class_figures(classes: tuple[str, ...], truth: Indices, guessed: Indices, declined: Mask) -> dict[str, Any]:
    """`accuracy` is over all samples, by the best guess. The confusion matrix has a row for each true class."""
    right = truth == guessed
    has_guess = guessed >= 0
    confusion = np.zeros((len(classes), len(classes)), dtype=int)
    np.add.at(confusion, (truth[has_guess], guessed[has_guess]), 1)
    return {
        "classes": list(classes),
        "accuracy": float(right.mean()),
        "declined": float(declined.mean()),
        "accuracy_answered": None if declined.all() else float(right[~declined].mean()),
        "majority_rate": float(np.bincount(truth).max() / len(truth)),
        "confusion": confusion.tolist(),
    }

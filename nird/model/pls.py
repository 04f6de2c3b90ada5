"""The stored PLS1 regression of one property, and how it was chosen."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from nird.chemometrics.diagnostics import FactorSpace, Limits, half_width
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import figures_of_merit, rms
from nird.data.spectra import Mask, Matrix, Vector
from nird.model.predictors import (
    CalibratedRange,
    Evidence,
    HeldOutStandards,
    PredictorLimits,
    ProbeValues,
    describe_preprocessing,
    probe_regression,
)

# A slave's limits are the master's plus this many times what the transfer adds on average.
TRANSFER_ALLOWANCE = 3


@dataclass(frozen=True, eq=False)
class Ranked:
    """One candidate of a search, at its best number of factors."""

    preprocess: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    components: int
    rmsecv: float


@dataclass(frozen=True, eq=False)
class Search:
    """What `--optimize` tried, best first."""

    ranking: tuple[Ranked, ...]
    tried: int
    nested_rmsecv: float  # of the whole search, on samples that it did not see


@dataclass(frozen=True, eq=False)
class Selection:
    """What `--select` chose among the preprocessed variables."""

    method: str
    options: Mapping[str, Any]
    variables: Mask
    frequency: Vector  # the share of the runs that picked each variable
    runs: int
    rmsecv_of_all: float  # with every variable

    def summary(self, x: Vector) -> dict[str, Any]:
        """As JSON, with each variable named by its position on the preprocessed axis `x`."""
        picked = self.frequency > 0
        return {
            "method": self.method,
            "options": dict(self.options),
            "selected": x[self.variables].tolist(),
            "runs": self.runs,
            "frequency": np.column_stack([x[picked], self.frequency[picked]]).tolist(),
        }


@dataclass(frozen=True, eq=False)
class PlsRegression:
    """Predicts `(preprocessed - centre) @ coefficients + intercept`."""

    kind: ClassVar[str] = "pls"
    classes: ClassVar[tuple[str, ...]] = ()

    name: str
    unit: str
    preprocessing: Preprocessing
    centre: Vector
    coefficients: Vector
    intercept: float
    components: int
    cv: str
    rmsecv_by_components: Vector
    # For each calibration spectrum; NaN where it has no reference value.
    reference: Vector
    fitted: Vector
    cross_validated: Vector
    space: FactorSpace
    limits: Limits
    half_width: float  # of the master's 95 % interval, before a spectrum's leverage widens it
    outliers: Mapping[str, str] = field(default_factory=dict)  # by sample ID, with the reason
    removed: Mapping[str, str] = field(default_factory=dict)
    search: Search | None = None
    selection: Selection | None = None
    imported_error: float = 0.0  # of imported coefficients: stated, or measured on the calibration set

    @property
    def regressions(self) -> "tuple[PlsRegression]":
        """Itself."""
        return (self,)

    @property
    def rmsecv(self) -> float:
        """At the chosen number of factors."""
        return float(self.rmsecv_by_components[self.components - 1])

    @property
    def error(self) -> float:
        """The error to expect of a new sample. RMSECV flatters a model that was chosen for it."""
        errors = [self.rmsecv, self.imported_error]
        if self.search:
            errors.append(self.search.nested_rmsecv)
        if self.selection:
            errors.append(self.selection.rmsecv_of_all)
        return max(errors)

    @property
    def degrees_of_freedom(self) -> int:
        """The calibration spectra, less the factors and the mean."""
        return len(self.space.scores) - self.components - 1

    @cached_property
    def calibrated_range(self) -> CalibratedRange:
        """What the reference values span."""
        return CalibratedRange(float(np.nanmin(self.reference)), float(np.nanmax(self.reference)), self.error)

    def of_rows(self, rows: Mask) -> Self:
        """For a calibration set cut down to these rows."""
        return replace(
            self, reference=self.reference[rows], fitted=self.fitted[rows], cross_validated=self.cross_validated[rows]
        )

    def predict(self, preprocessed: Matrix) -> Vector:
        """An unchecked number for each spectrum."""
        return preprocessed @ self.coefficients + (self.intercept - self.centre @ self.coefficients)

    def assess(self, spectra: Matrix, preprocessed: Matrix, slave_limits: PredictorLimits | None) -> Evidence:
        """The estimates with their intervals, and where the spectra lie among the factors."""
        limits = self.limits
        typical_half_width = self.half_width
        if slave_limits:
            limits = Limits(q=slave_limits["q"], gh=slave_limits["gh"], nh=slave_limits["nh"])
            typical_half_width = slave_limits["half_width"]
        distances = self.space.distances(preprocessed - self.centre)
        samples = len(self.space.scores)
        widening = np.sqrt(1 + 1 / samples + distances.t2 / (samples - 1))  # the root of 1 plus the leverage
        return Evidence(
            estimates=self.predict(preprocessed),
            half_widths=widening * typical_half_width,
            distances=distances,
            limits=limits,
            calibrated_range=self.calibrated_range,
        )

    def slave_limits(self, standards: HeldOutStandards) -> PredictorLimits:
        """The limits of Q, GH and NH, and the half-width of the interval."""
        differences = self.preprocessing.apply(standards.transferred) - self.preprocessing.apply(standards.master)
        scores, q = self.space.project(differences)
        added_distance = TRANSFER_ALLOWANCE * float(np.mean(scores**2))
        return {
            "q": self.limits.q + TRANSFER_ALLOWANCE * float(q.mean()),
            "gh": self.limits.gh + added_distance,
            "nh": self.limits.nh + added_distance,
            "half_width": self._slave_half_width(standards.disagreement[self.name], len(standards.master)),
        }

    def _slave_half_width(self, disagreement: float, standards: int) -> float:
        # The master's own noise is in both errors, though a slave's result has none of it.
        added = disagreement**2 - min(disagreement, self.error) ** 2 / 2
        variance = self.error**2 + added
        # Welch-Satterthwaite
        degrees_of_freedom = variance**2 / (self.error**4 / self.degrees_of_freedom + added**2 / standards)
        return half_width(variance, degrees_of_freedom)

    def probe(self, spectra: Matrix) -> ProbeValues:
        """Its predictions."""
        return probe_regression(self, spectra)

    def summary(self) -> dict[str, Any]:
        """The recipe, and the figures of merit from cross-validation."""
        known = np.isfinite(self.reference)
        reference = self.reference[known]
        figures = figures_of_merit(reference, self.cross_validated[known])
        del figures["rmsep"]
        return {
            "unit": self.unit,
            "components": self.components,
            "n_variables": int(np.count_nonzero(self.coefficients)),
            **describe_preprocessing(self.preprocessing),
            "cv": self.cv,
            "rmsecv": self.rmsecv,
            "n": len(reference),
            "rmsec": float(rms(reference - self.fitted[known])),
            "rmsecv_by_components": self.rmsecv_by_components.tolist(),
            "expected_error": self.error,
            **figures,
            "outliers": dict(self.outliers),
            "removed": dict(self.removed),
            "search": asdict(self.search) if self.search else None,
            "selection": self.selection.summary(self.preprocessing.x) if self.selection else None,
        }

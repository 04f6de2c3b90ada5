"""The stored PLS1 regression of one property, and how it was chosen."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nird.chemometrics.diagnostics import FactorSpace, Limits
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import figures_of_merit, rms
from nird.records import Record
from nird.spectra import Mask, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Ranked(Record):
    preprocess: tuple[str, ...]
    ranges: tuple[tuple[float, float], ...]
    components: int
    rmsecv: float


@dataclass(frozen=True, eq=False)
class Search(Record):
    """What `--optimize` tried, best first."""

    ranking: tuple[Ranked, ...]
    tried: int
    nested_rmsecv: float  # of the whole search, on samples that it did not see


@dataclass(frozen=True, eq=False)
class Selection(Record):
    """What `--select` chose among the preprocessed variables."""

    method: str
    options: Mapping[str, Any]
    variables: Mask
    frequency: Vector  # the share of the runs that picked each variable
    runs: int
    rmsecv_of_all: float  # with every variable


@dataclass(frozen=True, eq=False)
class PropertyModel(Record):
    """Predicts `(preprocessed - centre) @ coefficients + intercept`."""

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
    half_width: float  # of the master's 95 % interval, before `widening`
    outliers: Mapping[str, str] = field(default_factory=dict)  # by sample ID, with the reason
    removed: Mapping[str, str] = field(default_factory=dict)
    search: Search | None = None
    selection: Selection | None = None
    imported_error: float = 0.0  # stated, or measured; without either, only a yardstick for transfers

    @property
    def calibrated(self) -> bool:
        """False if it was imported without calibration spectra. It then has no distances, range or interval."""
        return len(self.reference) > 0

    @property
    def error(self) -> float:
        """The error to expect of a new sample. RMSECV flatters a model that was chosen for it."""
        unflattered = [self.search and self.search.nested_rmsecv, self.selection and self.selection.rmsecv_of_all]
        return max(self.rmsecv or 0, self.imported_error, *(each or 0 for each in unflattered))

    def of_rows(self, rows: Mask) -> Self:
        """For a calibration set cut down to these rows."""
        return replace(self, **{name: getattr(self, name)[rows] for name in ("reference", "fitted", "cross_validated")})

    @cached_property
    def calibrated_range(self) -> tuple[float, float]:
        return float(np.nanmin(self.reference)), float(np.nanmax(self.reference))

    @property
    def degrees_of_freedom(self) -> int:
        return len(self.space.scores) - self.components - 1

    def widening(self, t2: Vector) -> Vector:
        """How much wider the interval is for a spectrum's leverage."""
        samples = len(self.space.scores)
        return np.sqrt(1 + 1 / samples + t2 / (samples - 1))

    @property
    def rmsecv(self) -> float | None:
        return float(self.rmsecv_by_components[self.components - 1]) if len(self.rmsecv_by_components) else None

    def predict(self, preprocessed: Matrix) -> Vector:
        return preprocessed @ self.coefficients + (self.intercept - self.centre @ self.coefficients)

    def summary(self) -> dict[str, Any]:
        described = {
            "unit": self.unit,
            "components": self.components or None,
            "n_variables": int(np.count_nonzero(self.coefficients)),
            "ranges": self.preprocessing.ranges,
            "preprocess": [str(step) for step in self.preprocessing.steps],
            "cv": self.cv,
            "rmsecv": self.rmsecv,
        }
        if not self.calibrated:
            return {**described, "n": 0}
        known = np.isfinite(self.reference)
        reference = self.reference[known]
        figures = figures_of_merit(reference, self.cross_validated[known])
        del figures["rmsep"]
        return {
            **described,
            "n": len(reference),
            "rmsec": float(rms(reference - self.fitted[known])),
            "rmsecv_by_components": self.rmsecv_by_components.tolist(),
            "expected_error": self.error,
            **figures,
            "outliers": dict(self.outliers),
            "removed": dict(self.removed),
            "search": self.search and asdict(self.search),
            "selection": self.selection
            and {
                "method": self.selection.method,
                "options": dict(self.selection.options),
                "selected": self.preprocessing.x[self.selection.variables].tolist(),
                "runs": self.selection.runs,
                "frequency": [
                    [x, share]
                    for x, share in zip(self.preprocessing.x.tolist(), self.selection.frequency.tolist(), strict=True)
                    if share
                ],
            },
        }

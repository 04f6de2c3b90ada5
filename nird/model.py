"""The stored model: a PLS1 regression for each property, and the calibration set."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nird.chemometrics.components import Components, principal_components
from nird.chemometrics.diagnostics import FactorSpace, Limits
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import figures_of_merit, rms
from nird.classifier import Classifier
from nird.errors import DataError
from nird.records import Artifact, Probes, Record
from nird.spectra import Mask, Matrix, Vector, read_only
from nird.units import XUnit, YKind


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


@dataclass(frozen=True, eq=False, repr=False)
class Model(Artifact):
    """What `nird calibrate` builds on the master instrument."""

    x: Vector  # the axis that spectra are brought onto
    x_unit: XUnit
    y_kind: YKind
    properties: tuple[PropertyModel, ...]
    calibration: Matrix  # (samples, points), before preprocessing
    calibration_ids: tuple[str, ...]
    harmless: Covariance  # variation that cannot move a prediction much
    envelope: Envelope  # of the master
    probes: Probes
    notes: tuple[str, ...] = ()
    # A class model reports these. Its `properties` are PLS models of membership, on which transfers are judged.
    classifiers: tuple[Classifier, ...] = ()
    seed: int = 0  # of the folds and any selection
    group: str = ""  # the reference column whose samples stayed in one fold

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint} of {', '.join(self.reported)}>"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.properties)

    @property
    def reported(self) -> dict[str, str]:
        """The name and unit of each result that a spectrum gives."""
        return {each.name: "" for each in self.classifiers} or {each.name: each.unit for each in self.properties}

    @property
    def errors(self) -> Vector:
        return np.array([each.error for each in self.properties])

    @property
    def calibrated(self) -> bool:
        """False if it was imported without calibration spectra."""
        return len(self.calibration) > 0

    def require_calibration(self, purpose: str) -> None:
        if not self.calibrated:
            raise DataError(f"{purpose} needs the calibration spectra, and the model was imported without them")

    @cached_property
    def principal_components(self) -> Components:
        """Of the calibration spectra, before preprocessing."""
        self.require_calibration("this method")
        return Components(*map(read_only, principal_components(self.calibration)))

    def predict(self, spectra: Matrix) -> Matrix:
        """Unchecked predictions for master spectra on the axis `x`. Shape (spectra, properties)."""
        return np.column_stack([each.predict(preprocessed) for each, preprocessed in self.preprocess(spectra)])

    def preprocess(self, spectra: Matrix) -> Iterator[tuple[PropertyModel, Matrix]]:
        """Each property with the spectra as it sees them."""
        for each, same_as_last in zip(self.properties, self._shares_preprocessing, strict=True):
            if not same_as_last:
                preprocessed = each.preprocessing.apply(spectra)
            yield each, preprocessed

    def summary(self) -> dict[str, Any]:
        return {
            "fingerprint": self.fingerprint,
            "seed": self.seed,
            "group": self.group or None,
            "properties": {each.name: each.summary() for each in self.classifiers}
            or {each.name: each.summary() for each in self.properties},
            "notes": list(self.notes),
        }

    @cached_property
    def _shares_preprocessing(self) -> list[bool]:
        keys = [each.preprocessing.key for each in self.properties]
        return [index > 0 and key == keys[index - 1] for index, key in enumerate(keys)]

"""A regression that was imported without its calibration spectra."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Matrix, Vector
from nird.model.predictors import (
    Evidence,
    HeldOutStandards,
    PredictorLimits,
    ProbeValues,
    describe_preprocessing,
    probe_regression,
)


@dataclass(frozen=True, eq=False)
class LinearEquation:
    """Predicts `preprocessed @ coefficients + intercept`, and knows no distances, range or interval."""

    kind: ClassVar[str] = "equation"
    classes: ClassVar[tuple[str, ...]] = ()
    degrees_of_freedom: ClassVar[int] = 0

    name: str
    unit: str
    preprocessing: Preprocessing
    coefficients: Vector
    intercept: float
    components: int | None
    rmsecv: float | None  # as stated on import
    error: float  # that, or else only a yardstick for transfers

    @property
    def regressions(self) -> "tuple[LinearEquation]":
        """Itself."""
        return (self,)

    def predict(self, preprocessed: Matrix) -> Vector:
        """An unchecked number for each spectrum."""
        return preprocessed @ self.coefficients + self.intercept

    def assess(self, spectra: Matrix, preprocessed: Matrix, slave_limits: PredictorLimits | None) -> Evidence:
        """The estimates, and no evidence."""
        return Evidence(self.predict(preprocessed))

    def slave_limits(self, standards: HeldOutStandards) -> PredictorLimits:
        """It has no limits to widen."""
        return {}

    def probe(self, spectra: Matrix) -> ProbeValues:
        """Its predictions."""
        return probe_regression(self, spectra)

    def summary(self) -> dict[str, Any]:
        """What was stated on import."""
        return {
            "unit": self.unit,
            "components": self.components,
            "n_variables": int(np.count_nonzero(self.coefficients)),
            **describe_preprocessing(self.preprocessing),
            "cv": "stated" if self.rmsecv else "none",
            "rmsecv": self.rmsecv,
            "n": 0,
        }

"""What every kind of model offers. A predictor measures; the verdicts judge what it measured."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from nird.chemometrics.diagnostics import Distances, Limits
from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Mask, Matrix, Vector

# A predictor's limits on one slave. The transfer stores them, and only the predictor knows their keys.
PredictorLimits = Mapping[str, float]

# In the self-test, a number may move by this share of its own error: room for rounding alone.
SELF_TEST_SHARE = 1e-4


class CalibratedRange(NamedTuple):
    """The lowest and highest reference value, and the error by which an estimate may pass them."""

    low: float
    high: float
    error: float


class ClassFit(NamedTuple):
    """How well each spectrum fits its best class."""

    distances: Vector  # from the nearest class, as a multiple of a typical member's
    undecided: Mask  # no class leads clearly


class Evidence(NamedTuple):
    """A predictor's answers for some spectra, and all that it can tell about them. None is what it cannot tell."""

    estimates: Vector  # numbers, or places among the classes; NaN where a spectrum cannot be preprocessed
    half_widths: Vector | None = None  # of the 95 % intervals
    distances: Distances | None = None
    limits: Limits | None = None  # of those distances
    calibrated_range: CalibratedRange | None = None
    class_fit: ClassFit | None = None


class HeldOutStandards(NamedTuple):
    """A slave's standards, each through a transfer that was fitted without it."""

    master: Matrix  # (standards, points)
    transferred: Matrix  # (standards, points)
    disagreement: Mapping[str, float]  # root mean square against the master's predictions, by regression


class ProbeValues(NamedTuple):
    """The numbers behind a predictor's answers, and how far each may move before the self-test fails."""

    values: Matrix  # (spectra, numbers)
    tolerances: Vector  # (numbers,)


class Predictor(Protocol):
    """Gives one result for each spectrum. Spectra are the master's, or transferred, on the model's axis."""

    kind: ClassVar[str]  # its name in a model file

    @property
    def name(self) -> str:
        """The property that it predicts."""

    @property
    def unit(self) -> str:
        """The unit of its numbers, or empty."""

    @property
    def classes(self) -> tuple[str, ...]:
        """The answers that it chooses among, or none if it gives numbers."""

    @property
    def preprocessing(self) -> Preprocessing:
        """What is done to a spectrum before `assess` gets it."""

    @property
    def regressions(self) -> "tuple[Regression, ...]":
        """The numbers on which transfers are fitted and compared. A regression gives itself."""

    def assess(self, spectra: Matrix, preprocessed: Matrix, slave_limits: PredictorLimits | None) -> Evidence:
        """The answers and the evidence for a verdict, with the limits of a slave or else of the master."""

    def slave_limits(self, standards: HeldOutStandards) -> PredictorLimits:
        """Its limits and intervals, widened by what a transfer adds."""

    def probe(self, spectra: Matrix) -> ProbeValues:
        """What a model file records for a few spectra, and computes again on loading."""

    def summary(self) -> dict[str, Any]:
        """How it was made and how well it does, as JSON."""


class Regression(Predictor, Protocol):
    """A predictor of numbers."""

    @property
    def error(self) -> float:
        """The error to expect on the master, which is the yardstick for transfers."""

    @property
    def rmsecv(self) -> float | None:
        """The cross-validated or stated error, if there is one."""

    @property
    def degrees_of_freedom(self) -> int:
        """Those of `error`. With 0 the error was not measured, and there are no intervals."""

    def predict(self, preprocessed: Matrix) -> Vector:
        """An unchecked number for each spectrum."""


def probe_regression(regression: Regression, spectra: Matrix) -> ProbeValues:
    """The probe of a regression, which is its predictions."""
    predictions = regression.predict(regression.preprocessing.apply(spectra))[:, None]
    return ProbeValues(predictions, self_test_tolerances(predictions, np.array([regression.error])))


def self_test_tolerances(predictions: Matrix, errors: Vector) -> Vector:
    """How far each column of predictions may move, given its error."""
    return np.asarray(SELF_TEST_SHARE * errors + 1e-9 * np.abs(predictions).max(axis=0))


def describe_preprocessing(preprocessing: Preprocessing) -> dict[str, Any]:
    """The part of a summary that every kind shares."""
    return {"ranges": preprocessing.ranges, "preprocess": [str(step) for step in preprocessing.steps]}

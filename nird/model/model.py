"""The stored model: a predictor for each property, and the calibration set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from nird.chemometrics.components import Components, principal_components
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.nuisance import Covariance
from nird.data.spectra import Matrix, Vector, read_only
from nird.data.units import XUnit, YKind
from nird.errors import DataError
from nird.model import file_format
from nird.model.artifact import Artifact, Probes
from nird.model.format_types import Document
from nird.model.predictors import Predictor, ProbeValues, Regression

P = TypeVar("P", bound=Predictor)

PROBE_COUNT = 3


@dataclass(frozen=True, eq=False, repr=False)
class Model(Artifact):
    """What `nird.calibrate` builds on the master instrument. Get one from there or from `nird.load_model`.

    Attributes
    ----------
    x : (points,)
        The axis that spectra are brought onto. It may have gaps.
    x_unit, y_kind
        The axis unit and the signal kind.
    predictors
        One for each result that a spectrum gives.
    calibration : (samples, points)
        The master's calibration spectra, before preprocessing. Empty if the model was imported without them.
    calibration_ids
        Their sample IDs.
    tolerated_variation
        Noise and baselines that cannot move a prediction much, as the covariance `rows.T @ rows + diag(floor)`.
    envelope
        What the master's good scans look like, if its spectra are checked as they come.
    probes
        What the self-test computes again on loading.
    seed
        That of the folds and of any selection.
    group
        The reference column whose samples stayed in one fold, or empty.
    created_at, notes, fingerprint
        When it was made, what its making had to tell, and the hash that results name it by.
    stored_fingerprint
        That of the file that it was read from, which it keeps.
    """

    kind: ClassVar[str] = "model"

    x: Vector
    x_unit: XUnit
    y_kind: YKind
    predictors: tuple[Predictor, ...]
    calibration: Matrix
    calibration_ids: tuple[str, ...]
    tolerated_variation: Covariance
    envelope: Envelope | None
    probes: Probes
    seed: int = 0
    group: str = ""

    def __repr__(self) -> str:
        return f"<Model {self.fingerprint} of {', '.join(predictor.name for predictor in self.predictors)}>"

    @cached_property
    def properties(self) -> tuple[Regression, ...]:
        """The regressions behind `predict`. Of a class model, these are its models of membership."""
        return tuple(regression for predictor in self.predictors for regression in predictor.regressions)

    @property
    def names(self) -> tuple[str, ...]:
        """The name of each column of `predict`."""
        return tuple(regression.name for regression in self.properties)

    @property
    def errors(self) -> Vector:
        """The error of each column of `predict` on the master."""
        return np.array([regression.error for regression in self.properties])

    @property
    def classes(self) -> dict[str, tuple[str, ...]]:
        """The possible answers for each property that is a class."""
        return {predictor.name: predictor.classes for predictor in self.predictors if predictor.classes}

    @cached_property
    def principal_components(self) -> Components:
        """Those of the calibration spectra, before preprocessing."""
        self.require_calibration("this method")
        return Components(*map(read_only, principal_components(self.calibration)))

    def require_calibration(self, purpose: str) -> None:
        """Raise `DataError`, naming the `purpose`, if the model was imported without its calibration spectra."""
        if not len(self.calibration):
            raise DataError(f"{purpose} needs the calibration spectra, and the model was imported without them")

    def predict(self, spectra: Matrix) -> Matrix:
        """Unchecked predictions. For results with verdicts, call `nird.predict`.

        Parameters
        ----------
        spectra : (spectra, points)
            The master's, or transferred, on the axis `x`.

        Returns
        -------
        (spectra, properties)
            A column for each of `names`.
        """
        self.require_on_axis(spectra)
        pairs = _preprocessed(self.properties, self._regression_keys, spectra)
        return np.column_stack([regression.predict(preprocessed) for regression, preprocessed in pairs])

    def require_on_axis(self, spectra: Matrix) -> None:
        """Raise `DataError` unless `spectra` is an array with a row for each spectrum and a column for each of `x`."""
        shape = np.shape(spectra)
        if len(shape) != 2 or shape[1] != len(self.x):
            raise DataError(
                f"the model takes an array of shape (spectra, {len(self.x)}) on its own axis; got shape {shape}."
                " nird.predict takes Spectra on any axis"
            )

    def preprocess(self, spectra: Matrix) -> Iterator[tuple[Predictor, Matrix]]:
        """Each predictor, with the `spectra` as it sees them."""
        return _preprocessed(self.predictors, self._predictor_keys, spectra)

    def summary(self) -> dict[str, Any]:
        """The recipe and the figures of merit of each property, as JSON."""
        return {
            "fingerprint": self.fingerprint,
            "seed": self.seed,
            "group": self.group or None,
            "properties": {predictor.name: predictor.summary() for predictor in self.predictors},
            "notes": list(self.notes),
        }

    def document(self) -> Document:
        """The content, as a file holds it."""
        return file_format.MODEL.document(self)

    def frozen(self) -> Self:
        """A copy in which every array is read-only, so that no plugin can change it."""
        return replace(self, **file_format.MODEL.decode(*self.document()))

    @cached_property
    def _predictor_keys(self) -> list[object]:
        return [predictor.preprocessing.key for predictor in self.predictors]

    @cached_property
    def _regression_keys(self) -> list[object]:
        return [regression.preprocessing.key for regression in self.properties]


def probe(predictors: Sequence[Predictor], spectra: Matrix) -> ProbeValues:
    """The probes of all the predictors, side by side."""
    probes = [predictor.probe(spectra) for predictor in predictors]
    return ProbeValues(
        values=np.hstack([one.values for one in probes]),
        tolerances=np.concatenate([one.tolerances for one in probes]),
    )


def record_probes(predictors: Sequence[Predictor], spectra: Matrix) -> Probes:
    """What a new model's self-test will expect, on the first few of these spectra."""
    chosen = spectra[:PROBE_COUNT]
    return Probes(chosen, probe(predictors, chosen).values)


def _preprocessed(predictors: Sequence[P], keys: Sequence[object], spectra: Matrix) -> Iterator[tuple[P, Matrix]]:
    """Neighbours that preprocess alike share the work."""
    last_key = None
    for predictor, key in zip(predictors, keys, strict=True):
        if key != last_key:
            preprocessed = predictor.preprocessing.apply(spectra)
            last_key = key
        yield predictor, preprocessed

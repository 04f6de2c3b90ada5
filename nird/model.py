"""The stored model: a PLS1 regression for each property, and the calibration set."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nird.chemometrics.components import Components, principal_components
from nird.chemometrics.envelope import Envelope
from nird.chemometrics.nuisance import Covariance
from nird.classifier import Classifier
from nird.errors import DataError
from nird.property_model import PropertyModel
from nird.records import Artifact, Probes
from nird.spectra import Matrix, Vector, read_only
from nird.units import XUnit, YKind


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

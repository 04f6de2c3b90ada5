"""A fitted transfer, and the one place where a transfer plugin's code is called."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.diagnostics import Limits
from nird.chemometrics.envelope import Envelope
from nird.errors import DataError, PluginError, blaming
from nird.model import Model
from nird.plugin import Arrays, Standards, TransferMethod
from nird.records import UNSTORED, Artifact, Probes, Record
from nird.spectra import Matrix, Vector, read_only
from nird.units import YKind

AUTO = "auto"  # not a method, but the choice among all of them


class Transferred(NamedTuple):
    spectra: Matrix  # in the master's space
    predictions: Matrix


@dataclass(frozen=True, eq=False)
class Trial(Record):
    """How a method did on standards that it was not fitted to."""

    method: str
    options: Mapping[str, Any]
    errors: Vector  # root mean square, for each property
    noise: Vector  # what the slave's noise does to each property through the method


@dataclass(frozen=True, eq=False)
class SlaveLimits(Record):
    """What a good scan of the slave looks like, and how far its results can be trusted."""

    envelope: Envelope
    offset: Vector  # what is left of the mean difference after the method
    properties: tuple[Limits, ...]
    half_widths: tuple[float, ...]
    class_allowances: tuple[float, ...] = ()  # how much further from their classes transferred spectra lie


@dataclass(frozen=True, eq=False, repr=False)
class Transfer(Artifact):
    """What `nird transfer` fits for one slave and one model."""

    method: str
    options: Mapping[str, Any]
    fitted: Arrays
    model: str  # the model's fingerprint
    y_kind: YKind  # the signal kind of the spectra that it takes
    standards: tuple[str, ...]
    trials: tuple[Trial, ...]
    limits: SlaveLimits
    probes: Probes
    forced: bool = False  # it failed its checks, and was kept on request
    excluded: Mapping[str, str] = field(default_factory=dict)  # standards left out, and why
    notes: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()  # the model's names, so that the file can be read without it
    plugin: TransferMethod = field(default_factory=TransferMethod, metadata=UNSTORED)

    def __repr__(self) -> str:
        return f"<Transfer {self.fingerprint} by {self.method}>"

    def summary(self, properties: Sequence[str]) -> dict[str, Any]:
        return {
            "method": self.method,
            "options": dict(self.options),
            "fingerprint": self.fingerprint,
            "model": self.model,
            "standards": list(self.standards),
            "excluded": list(self.excluded),
            "forced": self.forced,
            "comparison": [
                {
                    "method": each.method,
                    "options": dict(each.options),
                    "held_out_error": dict(zip(properties, each.errors.tolist(), strict=True)),
                    "noise": dict(zip(properties, each.noise.tolist(), strict=True)),
                }
                for each in self.trials
            ],
            "notes": list(self.notes),
        }

    def require_model(self, model: Model) -> None:
        if self.model != model.fingerprint:
            raise DataError(
                f"the transfer was fitted for another model ({self.model}, not {model.fingerprint});"
                " fit it again with `nird transfer`"
            )

    def apply(self, model: Model, spectra: Matrix) -> Transferred:
        return apply_method(self.plugin, self.fitted, model, spectra)


def fit_method(method: TransferMethod, standards: Standards, model: Model) -> Arrays:
    with blaming(method.name):
        fitted = deepcopy(method).fit(standards, model)  # a copy, so that nothing kept on it outlives the fit
        if not isinstance(fitted, Mapping):
            raise PluginError(f'plugin "{method.name}": fit must return a dict of arrays, not {type(fitted).__name__}')
        arrays = {str(name): read_only(np.asarray(value)) for name, value in fitted.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise PluginError(f'plugin "{method.name}": fit returned "{name}", which is not an array of numbers')
    return arrays


def apply_method(method: TransferMethod, fitted: Arrays, model: Model, spectra: Matrix) -> Transferred:
    """Slave spectra through a method and the model."""
    spectra = read_only(spectra)
    with blaming(method.name), np.errstate(all="ignore"):
        transformed = _checked(method, "transform", method.transform(fitted, spectra), spectra)
        predictions = model.predict(transformed)
        corrected = _checked(method, "correct", method.correct(fitted, spectra, predictions.copy()), predictions)
    return Transferred(transformed, corrected)


def _checked(method: TransferMethod, step: str, returned: object, given: Matrix) -> Matrix:
    array = np.asarray(returned, dtype=np.float64)
    if array.shape != given.shape:
        raise PluginError(f'plugin "{method.name}": {step} returned shape {array.shape}, not {given.shape}')
    if not np.isfinite(array).all() and (np.isfinite(given).all(axis=1) & ~np.isfinite(array).all(axis=1)).any():
        raise PluginError(f'plugin "{method.name}": {step} returned NaN or infinity')
    return array

"""A fitted transfer, and the one place where a method's `transform` and `correct` are called."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nird.data.spectra import Matrix, read_only
from nird.data.units import YKind
from nird.errors import DataError, PluginError, blaming
from nird.model import file_format
from nird.model.artifact import Artifact, Probes
from nird.model.format_types import Document
from nird.model.model import Model
from nird.model.slave import SlaveLimits, Trial

AUTO = "auto"  # not a method, but the choice among all of them

Arrays = Mapping[str, NDArray[Any]]


class AppliedMethod(Protocol):
    """As much of a `TransferMethod` as a fitted transfer calls."""

    name: ClassVar[str]

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """The spectra as the master would have measured them."""

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        """Better predictions."""


class Transferred(NamedTuple):
    """What a transfer makes of a slave's spectra."""

    spectra: Matrix  # in the master's space
    predictions: Matrix


@dataclass(frozen=True, eq=False, repr=False)
class Transfer(Artifact):
    """What `nird.fit_transfer` fits for one slave and one model. Get one from there or from `nird.load_transfer`.

    Attributes
    ----------
    method, options
        The plugin's name, and the options that were set or chosen.
    fitted
        The arrays that the plugin's `fit` returned.
    model
        The fingerprint of the model that it belongs to.
    y_kind
        The signal kind of the spectra that it takes.
    standards
        The IDs of the standards that it was fitted to.
    trials
        How each method that was tried did on held-out standards.
    limits
        The slave's checks and intervals.
    probes
        What the self-test computes again on loading.
    forced
        Whether it failed its checks, and was kept on request.
    excluded
        The standards that were left out, each with the reason.
    properties
        The model's `names`, so that the file can be read without it.
    plugin
        The method with its options. None only where a file is read to be described.
    created_at, notes, fingerprint
        When it was fitted, what the fit had to tell, and the hash that results name it by.
    stored_fingerprint
        That of the file that it was read from, which it keeps.
    """

    kind: ClassVar[str] = "transfer"

    method: str
    options: Mapping[str, Any]
    fitted: Arrays
    model: str
    y_kind: YKind
    standards: tuple[str, ...]
    trials: tuple[Trial, ...]
    limits: SlaveLimits
    probes: Probes
    forced: bool = False
    excluded: Mapping[str, str] = field(default_factory=dict)
    properties: tuple[str, ...] = ()
    plugin: AppliedMethod | None = None

    def __repr__(self) -> str:
        return f"<Transfer {self.fingerprint} by {self.method}>"

    def summary(self, properties: Sequence[str] = ()) -> dict[str, Any]:
        """The method, the standards and the comparison of methods as JSON, under the model's or these `properties`."""
        names = properties or self.properties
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
                    "method": trial.method,
                    "options": dict(trial.options),
                    "held_out_error": dict(zip(names, trial.errors.tolist(), strict=True)),
                    "noise": dict(zip(names, trial.noise.tolist(), strict=True)),
                }
                for trial in self.trials
            ],
            "notes": list(self.notes),
        }

    def require_model(self, model: Model) -> None:
        """Raise `DataError` unless it was fitted for this `model`."""
        if self.model != model.fingerprint:
            raise DataError(
                f"the transfer was fitted for another model ({self.model}, not {model.fingerprint});"
                " fit it again with `nird transfer`"
            )

    def apply(self, model: Model, spectra: Matrix) -> Transferred:
        """The slave's `spectra`, shape (spectra, points) on the axis of `model`, through the method. Unchecked."""
        if self.plugin is None:
            raise DataError("the transfer was read without its plugin; use nird.load_transfer")
        model.require_on_axis(spectra)
        return apply_method(self.plugin, self.fitted, model, spectra)

    def document(self) -> Document:
        """The content, as a file holds it."""
        return file_format.TRANSFER.document(self)


def apply_method(method: AppliedMethod, fitted: Arrays, model: Model, spectra: Matrix) -> Transferred:
    """Slave spectra through a method and the model."""
    spectra = read_only(spectra)
    with blaming(method.name), np.errstate(all="ignore"):
        transformed = _checked(method, "transform", method.transform(fitted, spectra), spectra)
        predictions = model.predict(transformed)
        corrected = _checked(method, "correct", method.correct(fitted, spectra, predictions.copy()), predictions)
    return Transferred(transformed, corrected)


def _checked(method: AppliedMethod, step: str, returned: object, given: Matrix) -> Matrix:
    array = np.asarray(returned, dtype=np.float64)
    if array.shape != given.shape:
        raise PluginError(f'plugin "{method.name}": {step} returned shape {array.shape}, not {given.shape}')
    if not np.isfinite(array).all():
        spoilt = np.isfinite(given).all(axis=1) & ~np.isfinite(array).all(axis=1)
        if spoilt.any():
            raise PluginError(f'plugin "{method.name}": {step} returned NaN or infinity')
    return array

"""How a fitted transfer does on standards that it has not seen, beside no transfer."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nird.calibration.transfer.cross_validation import hold_out
from nird.calibration.transfer.standards import pair_standards, without
from nird.chemometrics.validation import arms, figures_of_merit, prcorrected, rms
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, References, Spectra
from nird.errors import DataError
from nird.model.model import Model
from nird.model.transfer import Transfer, Transferred
from nird.plugin_api.contracts import Standards, TransferMethod


@dataclass(frozen=True, eq=False)
class Performance:
    """In `after`, each standard went through a transfer fitted without it."""

    names: tuple[str, ...]
    standards: Standards
    targets: Matrix  # (standards, properties): the reference value, or else the master's prediction
    before: Transferred
    after: Transferred

    @property
    def changes_spectra(self) -> bool:
        """False for a method that corrects only predictions."""
        return not np.array_equal(self.before.spectra, self.after.spectra)

    def summary(self) -> dict[str, Any]:
        """The figures, with None for those that do not apply."""
        return {
            "spectra": self._spectral_figures(),
            "properties": {name: self._property_figures(index) for index, name in enumerate(self.names)},
        }

    def _spectral_figures(self) -> dict[str, float | None]:
        """ARMS and Prcorrected follow Li et al. (2024)."""
        master = self.standards.master
        arms_before = arms(master, self.before.spectra)
        arms_after = arms(master, self.after.spectra)
        changed = self.changes_spectra
        return {
            "arms_before": arms_before,
            "arms_after": arms_after if changed else None,
            "prcorrected": prcorrected(arms_before, arms_after) if changed and arms_before else None,
            "rms_difference_before": float(rms(master - self.before.spectra)),
            "rms_difference_after": float(rms(master - self.after.spectra)) if changed else None,
        }

    def _property_figures(self, index: int) -> dict[str, Any]:
        given = np.isfinite(self.standards.reference[:, index])
        if given.all():
            against = "reference"
        elif given.any():
            against = "reference or master"
        else:
            against = "master"
        figures: dict[str, Any] = {"against": against}
        for stage, output in (("before", self.before), ("after", self.after)):
            merit = figures_of_merit(self.targets[:, index], output.predictions[:, index])
            figures |= {f"{key}_{stage}": merit[key] for key in ("rmsep", "r2", "bias")}
        return figures


@type_checked
def transfer_performance(
    model: Model, transfer: Transfer, *, master: Spectra, slave: Spectra, reference: References | None = None
) -> Performance:
    """Cross-validate the transfer's method and options on the standards that it was fitted to.

    Parameters
    ----------
    model : Model
        The master's model.
    transfer : Transfer
        A transfer for that model.
    master, slave : Spectra
        Each instrument's scans of the standards, as `fit_transfer` got them.
    reference : References, optional
        The standards' laboratory values. Errors are measured against these, or else the master's predictions.

    Returns
    -------
    Performance
        `summary()` gives RMSEP, R², bias, ARMS and Prcorrected. `before` and `after` hold `spectra` of shape
        (standards, points) and `predictions` of shape (standards, properties).

    Raises
    ------
    DataError
        If the transfer was fitted for another model or to other standards.
    """
    transfer.require_model(model)
    paired, _ = pair_standards(model, master, slave, reference)
    standards = without(paired, transfer.excluded)
    if set(standards.ids) != set(transfer.standards):
        raise DataError("these are not the standards that the transfer was fitted to")
    before = Transferred(standards.slave, model.predict(standards.slave))
    if not isinstance(transfer.plugin, TransferMethod):
        raise DataError("the transfer was read without its plugin; use nird.load_transfer")
    after = hold_out(transfer.plugin, standards, model).transferred
    return Performance(
        names=model.names, standards=standards, targets=standards.targets(model), before=before, after=after
    )

"""Estimates, and whether each may be reported."""

from typing import Any, NamedTuple

import numpy as np

from nird.model import Model
from nird.spectra import Matrix, Vector, usable_rows
from nird.transfer import Transfer


class Assessment(NamedTuple):
    estimates: Vector

    def verdict_columns(self) -> list[list[Any]]:
        good = np.isfinite(self.estimates).tolist()
        values = [value if ok else None for value, ok in zip(self.estimates.tolist(), good, strict=True)]
        none = [None] * len(good)
        statuses = ["ok" if ok else "invalid" for ok in good]
        reasons = ["" if ok else "the spectrum has missing or impossible values" for ok in good]
        return [values, values, none, none, statuses, reasons]

    def diagnostic_columns(self) -> list[list[Any]]:
        return [[None] * len(self.estimates)] * 5


def assess(model: Model, transfer: Transfer | None, spectra: Matrix) -> list[Assessment]:
    usable = usable_rows(spectra)
    estimates = np.full((len(spectra), len(model.properties)), np.nan)
    if usable.any():
        good = spectra[usable]
        estimates[usable] = transfer.apply(model, good).predictions if transfer else model.predict(good)
    return [Assessment(column) for column in estimates.T]

"""Piecewise direct standardisation (Wang, Veltkamp and Kowalski 1991)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl


@dataclass(frozen=True)
class PiecewiseDirectStandardisation(TransferMethod):
    """Each master channel from a window of slave channels.

    Neighbouring channels are nearly collinear, so each window is a ridge regression of the difference between
    the instruments: a large ridge leaves the mean difference alone.
    """

    name = "pds"
    window: int = 11  # channels; odd
    ridge: float = 1e-2  # as a share of the window's variance

    def __post_init__(self) -> None:
        if self.window % 2 == 0 or not 1 <= self.window <= 201:
            raise ValueError(f"window must be odd, from 1 to 201; got {self.window}")
        if not 0 <= self.ridge < np.inf:
            raise ValueError(f"ridge must be 0 or more; got {self.ridge}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"ridge": [100, 1, 1e-1, 1e-2, 1e-3, 1e-4], "window": [5, 15]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        centre = standards.slave.mean(axis=0)
        difference = standards.master - standards.slave
        # (points, window, standards): every window is solved in one batch.
        windows = self._windows((standards.slave - centre).T, axis=0).mT
        gram = windows @ windows.mT
        variance = np.trace(gram, axis1=1, axis2=2)
        # The floors keep ridge 0 and constant channels solvable.
        penalty = (self.ridge + 1e-13) * variance + np.finfo(float).tiny
        np.einsum("pii->pi", gram)[:] += penalty[:, None]
        band = np.linalg.solve(gram, windows @ np.ascontiguousarray(difference.T)[:, :, None])[:, :, 0]
        return {"centre": centre, "offset": difference.mean(axis=0), "band": band}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        correction: Matrix = np.einsum("npw,pw->np", self._windows(spectra - fitted["centre"], axis=1), fitted["band"])
        return spectra + fitted["offset"] + correction

    def _windows(self, values: Matrix, axis: int) -> Matrix:
        padding = [(self.window // 2,) * 2 if each == axis else (0, 0) for each in range(2)]
        return sliding_window_view(np.pad(np.ascontiguousarray(values), padding), self.window, axis=axis)


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [PiecewiseDirectStandardisation]

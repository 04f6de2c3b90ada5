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

    Parameters
    ----------
    window : int
        The window's width in channels; odd, from 1 to 201. Cross-validated unless set.
    ridge : float
        The penalty, as a share of the window's variance; 0 or more. Cross-validated unless set.
    """

    name = "pds"
    window: int = 11
    ridge: float = 1e-2

    def __post_init__(self) -> None:
        if self.window % 2 == 0 or not 1 <= self.window <= 201:
            raise ValueError(f"window must be odd, from 1 to 201; got {self.window}")
        if not 0 <= self.ridge < np.inf:
            raise ValueError(f"ridge must be 0 or more; got {self.ridge}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """Ridges from the strongest, and windows from the narrowest."""
        return {"ridge": [100, 1, 1e-1, 1e-2, 1e-3, 1e-4], "window": [5, 15]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """The band of the transfer matrix F, of shape (points, window). Every window is solved in one batch."""
        centre = standards.slave.mean(axis=0)
        differences = standards.master - standards.slave

        # Step 1: for each channel i, the centred slave channels W_i around it. Shape (points, window, standards).
        W = self._windows((standards.slave - centre).T, axis=0).mT

        # Step 2: W_i W_i' + penalty_i I. The floors keep ridge 0 and constant channels solvable.
        gram = W @ W.mT
        variance = np.trace(gram, axis1=1, axis2=2)
        penalty = (self.ridge + 1e-13) * variance + np.finfo(float).tiny
        diagonals = np.einsum("pii->pi", gram)  # a view
        diagonals += penalty[:, None]

        # Step 3: regress the differences d_i on the window, b_i = (W_i W_i' + penalty_i I)^-1 W_i d_i.
        d = np.ascontiguousarray(differences.T)[:, :, None]
        band = np.linalg.solve(gram, W @ d)[:, :, 0]
        return {"centre": centre, "offset": differences.mean(axis=0), "band": band}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """Add the mean difference, and the difference that each window predicts."""
        windows = self._windows(spectra - fitted["centre"], axis=1)
        correction: Matrix = np.einsum("npw,pw->np", windows, fitted["band"])
        return spectra + fitted["offset"] + correction

    def _windows(self, values: Matrix, axis: int) -> Matrix:
        """The window around each channel along `axis`, as a new last axis. It holds 0 beyond the ends."""
        half = self.window // 2
        padding = [(0, 0), (0, 0)]
        padding[axis] = (half, half)
        padded = np.pad(np.ascontiguousarray(values), padding)
        return sliding_window_view(padded, self.window, axis=axis)


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `pds`."""
    return [PiecewiseDirectStandardisation]

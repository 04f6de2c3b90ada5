"""Spectral space transformation (Du et al. 2011)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl, principal_axes


@dataclass(frozen=True)
class SpectralSpaceTransformation(TransferMethod):
    """Components of both instruments' centred standards side by side: swap the slave's half for the master's."""

    name = "sst"
    components: int = 2

    def __post_init__(self) -> None:
        if self.components < 1:
            raise ValueError(f"components must be 1 or more; got {self.components}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"components": [count for count in (1, 2, 3, 4, 6, 8, 12, 16) if count <= max(1, len(standards) - 2)]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        both = np.hstack([standards.master, standards.slave])
        master_centre, slave_centre = np.split(both.mean(axis=0), 2)
        Pm, Ps = np.split(principal_axes(both - both.mean(axis=0))[1][: self.components], 2, axis=1)
        offset = master_centre - slave_centre
        return {"centre": slave_centre, "offset": offset, "left": np.linalg.pinv(Ps), "right": Pm - Ps}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return spectra + fitted["offset"] + (spectra - fitted["centre"]) @ fitted["left"] @ fitted["right"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [SpectralSpaceTransformation]

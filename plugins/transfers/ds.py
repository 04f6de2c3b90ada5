"""Direct standardisation (Wang, Veltkamp and Kowalski 1991)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl


@dataclass(frozen=True)
class DirectStandardisation(TransferMethod):
    """Each master channel from the whole slave spectrum.

    The difference between the instruments is regressed on the centred slave spectrum, so a large ridge leaves
    the mean difference alone. `textbook` is F = pinv(slave) master, which amplifies noise.
    """

    name = "ds"
    ridge: float = 1e-2  # as a share of the standards' variance
    textbook: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.ridge < np.inf:
            raise ValueError(f"ridge must be 0 or more; got {self.ridge}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"ridge": [10, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        if self.textbook:
            return {"left": np.linalg.pinv(standards.slave), "right": standards.master}
        centre = standards.slave.mean(axis=0)
        centred, difference = standards.slave - centre, standards.master - standards.slave
        gram = centred @ centred.T
        # The floor keeps ridge 0 solvable: centring makes the Gram matrix singular.
        gram += (self.ridge + 1e-13) * np.trace(gram) * np.eye(len(gram))
        right = np.linalg.solve(gram, difference - difference.mean(axis=0))
        return {"centre": centre, "offset": difference.mean(axis=0), "left": centred.T, "right": right}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        if self.textbook:
            return spectra @ fitted["left"] @ fitted["right"]
        return spectra + fitted["offset"] + (spectra - fitted["centre"]) @ fitted["left"] @ fitted["right"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [DirectStandardisation]

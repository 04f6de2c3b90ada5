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
    the mean difference alone.

    Parameters
    ----------
    ridge : float
        The penalty, as a share of the standards' variance; 0 or more. Cross-validated unless set.
    textbook : bool
        Use F = pinv(slave) master instead, with no centring and no ridge. It amplifies noise.
    """

    name = "ds"
    ridge: float = 1e-2
    textbook: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.ridge < np.inf:
            raise ValueError(f"ridge must be 0 or more; got {self.ridge}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """Ridges, from the strongest."""
        return {"ridge": [10, 1, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5, 1e-6]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """F, of shape (points, points), as the two thin factors `left` and `right`."""
        Xm = standards.master
        Xs = standards.slave
        if self.textbook:
            return {"left": np.linalg.pinv(Xs), "right": Xm}

        # Step 1: centre the slave's spectra and the differences.
        centre = Xs.mean(axis=0)
        Xc = Xs - centre
        differences = Xm - Xs
        offset = differences.mean(axis=0)
        Dc = differences - offset

        # Step 2: F = Xc' (Xc Xc' + penalty I)^-1 Dc, solved in the space of the standards.
        gram = Xc @ Xc.T
        # The floor keeps ridge 0 solvable: centring makes the Gram matrix singular.
        penalty = (self.ridge + 1e-13) * np.trace(gram)
        right = np.linalg.solve(gram + penalty * np.eye(len(gram)), Dc)
        return {"centre": centre, "offset": offset, "left": Xc.T, "right": right}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """x + offset + (x - centre) F, or x F in the textbook form."""
        if self.textbook:
            return spectra @ fitted["left"] @ fitted["right"]
        return spectra + fitted["offset"] + (spectra - fitted["centre"]) @ fitted["left"] @ fitted["right"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `ds`."""
    return [DirectStandardisation]

"""Spectral space transformation (Du et al. 2011)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl, principal_axes


@dataclass(frozen=True)
class SpectralSpaceTransformation(TransferMethod):
    """Components of both instruments' centred standards side by side: swap the slave's half for the master's.

    Parameters
    ----------
    components : int
        How many principal components; 1 or more. Cross-validated unless set.
    """

    name = "sst"
    components: int = 2

    def __post_init__(self) -> None:
        if self.components < 1:
            raise ValueError(f"components must be 1 or more; got {self.components}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """From one component, up to two fewer than there are standards."""
        most = max(1, len(standards) - 2)
        return {"components": [count for count in (1, 2, 3, 4, 6, 8, 12, 16) if count <= most]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """`left` takes a slave spectrum to its scores, and `right` takes those to the instruments' difference."""
        # Step 1: join each standard's two spectra, [Xm, Xs].
        joined = np.hstack([standards.master, standards.slave])
        centre = joined.mean(axis=0)
        master_centre, slave_centre = np.split(centre, 2)

        # Step 2: the leading loadings [Pm, Ps]. Both halves share their scores.
        _, loadings = principal_axes(joined - centre)
        Pm, Ps = np.split(loadings[: self.components], 2, axis=1)

        # Step 3: a centred slave spectrum x has the scores x pinv(Ps), and lacks those times Pm - Ps.
        offset = master_centre - slave_centre
        return {"centre": slave_centre, "offset": offset, "left": np.linalg.pinv(Ps), "right": Pm - Ps}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """x + offset + (x - centre) pinv(Ps) (Pm - Ps)."""
        return spectra + fitted["offset"] + (spectra - fitted["centre"]) @ fitted["left"] @ fitted["right"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `sst`."""
    return [SpectralSpaceTransformation]

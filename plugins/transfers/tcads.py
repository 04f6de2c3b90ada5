"""Transfer component analysis with direct standardisation (Li et al. 2024).

doi:10.3964/j.issn.1000-0593(2024)12-3399-07. The paper does not say how its output meets the master's model.
Here it is mapped back to a master spectrum by least squares over the calibration set, so the stored model serves.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl, principal_axes


@dataclass(frozen=True)
class TransferComponents(TransferMethod):
    """Project both instruments onto components in which their means agree, then standardise there.

    Parameters
    ----------
    components : int
        How many transfer components; 1 or more, and well below the number of standards. Cross-validated unless set.
    mu : float
        The regularisation, as a share of the squared distance between the instruments' means; above 0.
        Smaller suppresses that distance harder.
    remainder : "keep" or "drop"
        What becomes of the part of a spectrum that the components do not describe. The paper drops it. Few
        standards give too few components for that, so "keep" carries it over with the mean difference added.
        Cross-validated unless set.
    kernel : "linear" or "rbf"
        Find the components among the spectra themselves, or among their Gaussian similarities to the standards.
    gamma : float
        For "rbf" only: how fast similarity falls, per mean squared distance between the standards; above 0.
    """

    name = "tcads"
    needs_calibration = True
    components: int = 8
    mu: float = 1e-5
    remainder: Literal["keep", "drop"] = "keep"
    kernel: Literal["linear", "rbf"] = "linear"
    gamma: float = 0.01

    def __post_init__(self) -> None:
        if not (self.components >= 1 and self.mu > 0 and self.gamma > 0):
            raise ValueError(
                f"components, mu and gamma must be above 0; got {self.components}, {self.mu}, {self.gamma}"
            )

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """From the fewest components, with the remainder kept and dropped."""
        # The method explodes as the components near the number of standards, and with one, whose sign can flip.
        most = max(2, int(0.7 * len(standards)))
        counts = [count for count in (2, 4, 6, 8, 10, 12, 14, 17, 20, 25, 30) if count <= most]
        return {"components": counts, "remainder": ["keep", "drop"]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """The components A, the standardisation F among them, and the way `back` to a master spectrum."""
        fitted: dict[str, Any] = {}

        # Step 1: X stacks both instruments' standards, at unit length.
        stacked = _unit_length(np.vstack([standards.master, standards.slave]))
        if self.kernel == "rbf":
            mean_squared_distance = 2 * stacked.var(axis=0).sum()
            fitted["anchors"] = stacked
            fitted["gamma"] = self.gamma / mean_squared_distance
        X = self._features(fitted, stacked)

        # Step 2: the transfer components A.
        fitted["A"] = self._transfer_components(X)

        # Step 3: direct standardisation of the projections, F = pinv(Zs) Zm.
        Zm = self._project(fitted, standards.master)
        Zs = self._project(fitted, standards.slave)
        fitted["F"] = np.linalg.pinv(Zs) @ Zm

        # Step 4, not in the paper: back to master spectra, leaving no mean difference on the standards.
        Zc = self._project(fitted, model.calibration)
        fitted["back"] = np.linalg.pinv(Zc) @ model.calibration
        fitted["offset"] = (standards.master - standards.slave).mean(axis=0)
        fitted["bias"] = (standards.master - self._standardise(fitted, standards.slave)).mean(axis=0)
        return fitted

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """Project, standardise, and map back."""
        return self._standardise(fitted, spectra) + fitted["bias"]

    def _transfer_components(self, X: Matrix) -> Matrix:
        """The leading eigenvectors of (e e' + mu I)^-1 Xc' Xc, as columns. X has the master's rows first."""
        master, slave = np.split(X, 2)
        e = master.mean(axis=0) - slave.mean(axis=0)
        Xc = X - X.mean(axis=0)
        # But for a factor, (e e' + mu I)^-1/2 is I - e shrinkage'. Whitened by it, this is a problem of PCA.
        shrinkage = (1 - np.sqrt(self.mu / (1 + self.mu))) * e / max(e @ e, np.finfo(float).tiny)
        _, axes = principal_axes(Xc - np.outer(Xc @ e, shrinkage))
        V = axes[: self.components]
        return _unit_length(V - np.outer(V @ e, shrinkage)).T

    def _standardise(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        z = self._project(fitted, spectra) @ fitted["F"]
        if self.remainder == "drop":
            return z @ fitted["back"]
        shifted: Matrix = spectra + fitted["offset"]
        return shifted + (z - self._project(fitted, shifted)) @ fitted["back"]

    def _project(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """z = unit(unit(x) A)."""
        features = self._features(fitted, _unit_length(spectra))
        return _unit_length(features @ fitted["A"])

    def _features(self, fitted: Arrays, unit_spectra: Matrix) -> Matrix:
        if self.kernel == "linear":
            return unit_spectra
        squared_distances = 2 - 2 * unit_spectra @ fitted["anchors"].T
        return np.asarray(np.exp(-fitted["gamma"] * squared_distances))


def _unit_length(rows: Matrix) -> Matrix:
    lengths = np.sqrt(np.vecdot(rows, rows))
    return np.asarray(rows / np.maximum(lengths, np.finfo(float).tiny)[:, None])


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `tcads`."""
    return [TransferComponents]

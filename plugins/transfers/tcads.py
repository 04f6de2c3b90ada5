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

    The paper drops what the components do not describe. Few standards give too few components for that, so
    `remainder=keep` carries it over with the mean difference added.
    """

    name = "tcads"
    needs_calibration = True
    components: int = 8
    mu: float = 1e-5  # as a share of the squared distance between the means; smaller suppresses it harder
    remainder: Literal["keep", "drop"] = "keep"
    kernel: Literal["linear", "rbf"] = "linear"
    gamma: float = 0.01  # rbf only: per mean squared distance between the standards

    def __post_init__(self) -> None:
        if not (self.components >= 1 and self.mu > 0 and self.gamma > 0):
            raise ValueError(
                f"components, mu and gamma must be above 0; got {self.components}, {self.mu}, {self.gamma}"
            )

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        # The method explodes as the components near the number of standards, and with one, whose sign can flip.
        most = max(2, int(0.7 * len(standards)))
        counts = [count for count in (2, 4, 6, 8, 10, 12, 14, 17, 20, 25, 30) if count <= most]
        return {"components": counts, "remainder": ["keep", "drop"]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        stacked = _unit(np.vstack([standards.master, standards.slave]))
        fitted: dict[str, Any] = {}
        if self.kernel == "rbf":
            fitted = {"anchors": stacked, "gamma": self.gamma / (2 * stacked.var(axis=0).sum())}
        X = self._features(fitted, stacked)
        # A: the leading eigenvectors of (e e' + mu I)^-1 Xc' Xc, found by whitening along e.
        e = X[: len(standards)].mean(axis=0) - X[len(standards) :].mean(axis=0)
        shrink = (1 - np.sqrt(self.mu / (1 + self.mu))) * e / max(e @ e, np.finfo(float).tiny)
        Xc = X - X.mean(axis=0)
        V = principal_axes(Xc - np.outer(Xc @ e, shrink))[1][: self.components]
        fitted["A"] = _unit(V - np.outer(V @ e, shrink)).T
        Zm, Zs, Zc = (self._project(fitted, each) for each in (standards.master, standards.slave, model.calibration))
        fitted["F"] = np.linalg.pinv(Zs) @ Zm
        fitted["back"] = np.linalg.pinv(Zc) @ model.calibration
        fitted["offset"] = (standards.master - standards.slave).mean(axis=0)
        fitted["bias"] = (standards.master - self._standardise(fitted, standards.slave)).mean(axis=0)
        return fitted

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return self._standardise(fitted, spectra) + fitted["bias"]

    def _standardise(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        z = self._project(fitted, spectra) @ fitted["F"]
        if self.remainder == "drop":
            return z @ fitted["back"]
        shifted: Matrix = spectra + fitted["offset"]
        return shifted + (z - self._project(fitted, shifted)) @ fitted["back"]

    def _project(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return _unit(self._features(fitted, _unit(spectra)) @ fitted["A"])

    def _features(self, fitted: Arrays, unit_spectra: Matrix) -> Matrix:
        if self.kernel == "linear":
            return unit_spectra
        return np.asarray(np.exp(-fitted["gamma"] * (2 - 2 * unit_spectra @ fitted["anchors"].T)))


def _unit(rows: Matrix) -> Matrix:
    return np.asarray(rows / np.maximum(np.sqrt(np.vecdot(rows, rows)), np.finfo(float).tiny)[:, None])


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [TransferComponents]

"""The Wiener transfer: the most likely master spectrum, given the calibration set as a prior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, difference_covariance, hookimpl

MOST_COMPONENTS = 150
# However well the standards agree, allow this share of the noise variance that the model tolerates.
ROUNDING = 0.01


@dataclass(frozen=True)
class Wiener(TransferMethod):
    """Remove the mean difference d, then x' = c + (x + d - c) (Sm + Sd)^-1 Sm.

    c and Sm are the mean and covariance of the master's calibration spectra, and Sd is the covariance of the
    differences. What varies between samples passes; what varies between instruments is filtered out.
    """

    name = "wiener"
    is_preferred = True
    # The standards cannot stand in as the prior: a held-out one would be in it, and flatter the method.
    needs_calibration = True
    noise: float = 1.0  # scales the noise in Sd; more filters harder
    bias: bool = False  # also remove the standards' mean error, which helps when it is against reference values

    def __post_init__(self) -> None:
        if not 0 < self.noise < np.inf:
            raise ValueError(f"noise must be above 0; got {self.noise}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"bias": [False, True]} if np.isfinite(standards.reference).any() else {}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        prior = model.principal_components
        differences = standards.master - standards.slave
        Sd = difference_covariance(differences)
        L = prior.spread[:MOST_COMPONENTS]
        # Sm + Sd = Z'Z + diag(floor), inverted in the space of Z's rows.
        Z = np.vstack([L, Sd.rows])
        floor = self.noise * Sd.floor + ROUNDING * model.tolerated_variation.floor
        weighted = Z / floor
        gain = np.linalg.solve(weighted @ Z.T + np.eye(len(Z)), np.eye(len(Z), len(L))).T @ weighted
        fitted = {"slave_centre": prior.mean - differences.mean(axis=0), "gain": gain.T, "L": L, "centre": prior.mean}
        errors = standards.targets(model) - model.predict(self.transform(fitted, standards.slave))
        return {**fitted, "bias": errors.mean(axis=0) * self.bias}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return (spectra - fitted["slave_centre"]) @ fitted["gain"] @ fitted["L"] + fitted["centre"]

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        return predictions + fitted["bias"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [Wiener]

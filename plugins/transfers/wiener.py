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

    Parameters
    ----------
    noise : float
        Scales the noise in Sd; above 0. More filters harder.
    bias : bool
        Also remove the standards' mean error from the predictions, which helps when it is against reference
        values. Unless set, it is cross-validated where the standards have any.
    """

    name = "wiener"
    is_preferred = True
    # The standards cannot stand in as the prior: a held-out one would be in it, and flatter the method.
    needs_calibration = True
    noise: float = 1.0
    bias: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.noise < np.inf:
            raise ValueError(f"noise must be above 0; got {self.noise}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """With and without `bias`, if there are reference values."""
        return {"bias": [False, True]} if np.isfinite(standards.reference).any() else {}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """The filter (Sm + Sd)^-1 Sm, as the two thin factors `gain` and `L`."""
        # Step 1: c, and Sm = L'L, from the calibration set.
        prior = model.principal_components
        c = prior.mean
        L = prior.spread[:MOST_COMPONENTS]

        # Step 2: d and Sd, from the standards.
        differences = standards.master - standards.slave
        d = differences.mean(axis=0)
        Sd = difference_covariance(differences)

        # Step 3: gain = (Sm + Sd)^-1 L'. Sm + Sd = Z'Z + diag(floor), inverted in the space of Z's rows.
        Z = np.vstack([L, Sd.rows])
        floor = self.noise * Sd.floor + ROUNDING * model.tolerated_variation.floor
        weighted = Z / floor
        rows_of_L = np.eye(len(Z), len(L))
        gain = np.linalg.solve(weighted @ Z.T + np.eye(len(Z)), rows_of_L).T @ weighted
        fitted = {"slave_centre": c - d, "gain": gain.T, "L": L, "centre": c}

        # Step 4: the mean error that is left on the standards.
        errors = standards.targets(model) - model.predict(self.transform(fitted, standards.slave))
        share_removed = 1.0 if self.bias else 0.0
        return {**fitted, "bias": share_removed * errors.mean(axis=0)}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """Filter the spectra."""
        return (spectra - fitted["slave_centre"]) @ fitted["gain"] @ fitted["L"] + fitted["centre"]

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        """Add the bias, which is 0 unless the option is set."""
        return predictions + fitted["bias"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `wiener`."""
    return [Wiener]

"""Slope and bias correction (Bouveresse et al. 1996)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl

FEWEST_FOR_A_SLOPE = 8


@dataclass(frozen=True)
class SlopeAndBias(TransferMethod):
    """A line on the predictions, fitted to reference values where given, else to the master's predictions.

    Parameters
    ----------
    slope : bool
        Fit a slope too; false corrects the bias alone. Unless set, it is cross-validated from 8 standards.
    """

    name = "sbc"
    slope: bool = False

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """Few standards support a bias only."""
        return {"slope": [False, True] if len(standards) >= FEWEST_FOR_A_SLOPE else [False]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """The least-squares line target = slope * predicted + bias, for each property."""
        # Step 1: predict the slave's standards with the master's model.
        predicted = model.predict(standards.slave)
        target = standards.targets(model)

        # Step 2: the slope of the targets on those predictions.
        if self.slope:
            deviations = predicted - predicted.mean(axis=0)
            slope = (deviations * target).sum(axis=0) / (deviations**2).sum(axis=0)
        else:
            slope = np.ones(predicted.shape[1])

        # Step 3: the bias is the mean error that is left.
        bias = (target - slope * predicted).mean(axis=0)
        return {"slope": slope, "bias": bias}

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        """Put the predictions through the line."""
        return predictions * fitted["slope"] + fitted["bias"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    """Register the method `sbc`."""
    return [SlopeAndBias]

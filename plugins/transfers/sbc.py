"""Slope and bias correction (Bouveresse et al. 1996)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl

FEWEST_FOR_A_SLOPE = 8


@dataclass(frozen=True)
class SlopeAndBias(TransferMethod):
    """A line on the predictions, fitted to reference values where given, else to the master's predictions."""

    name = "sbc"
    slope: bool = False  # false corrects the bias alone

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"slope": [False, True] if len(standards) >= FEWEST_FOR_A_SLOPE else [False]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        predicted, target = model.predict(standards.slave), standards.targets(model)
        slope = np.ones(predicted.shape[1])
        if self.slope:
            deviations = predicted - predicted.mean(axis=0)
            slope = (deviations * target).sum(axis=0) / (deviations**2).sum(axis=0)
        return {"slope": slope, "bias": (target - slope * predicted).mean(axis=0)}

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        return predictions * fitted["slope"] + fitted["bias"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [SlopeAndBias]

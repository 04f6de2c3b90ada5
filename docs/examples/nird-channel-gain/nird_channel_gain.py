"""A transfer plugin, found through the entry point in pyproject.toml."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from nird import Arrays, Matrix, Model, Standards, TransferMethod, hookimpl


@dataclass(frozen=True)
class ChannelGain(TransferMethod):
    """A line for each channel, with its gain drawn toward 1."""

    name = "channel-gain"
    ridge: float = 0.1  # as a share of the channels' mean variance

    def __post_init__(self) -> None:
        if not self.ridge > 0:
            raise ValueError(f"ridge must be above 0; got {self.ridge}")

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        return {"ridge": [10, 1, 0.1, 0.01]}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        centred = standards.slave - standards.slave.mean(axis=0)
        variance = centred.var(axis=0)
        covariance = (centred * (standards.master - standards.slave)).mean(axis=0)
        gain = 1 + covariance / (variance + self.ridge * variance.mean())
        return {"gain": gain, "offset": (standards.master - gain * standards.slave).mean(axis=0)}

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        return spectra * fitted["gain"] + fitted["offset"]


@hookimpl
def nird_transfer_methods() -> list[type[TransferMethod]]:
    return [ChannelGain]

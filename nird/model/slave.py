"""What fitting a transfer finds out about a slave, beside the method's own arrays."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from nird.chemometrics.envelope import Envelope
from nird.data.spectra import Vector
from nird.model.predictors import PredictorLimits


class Trial(NamedTuple):
    """How a method did on standards that it was not fitted to."""

    method: str
    options: Mapping[str, Any]
    errors: Vector  # root mean square, for each property
    noise: Vector  # what the slave's noise does to each property through the method


class SlaveLimits(NamedTuple):
    """What a good scan of the slave looks like, and how far its results can be trusted."""

    envelope: Envelope
    offset: Vector  # what is left of the mean difference after the method
    predictors: tuple[PredictorLimits, ...]  # one for each of the model's

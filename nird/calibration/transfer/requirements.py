"""What fitting a transfer needs of a model, and what stands in where an imported model lacks it."""

from dataclasses import replace

from nird.calibration.assembly import tolerated_variation
from nird.data.spectra import Matrix, Vector, usable_rows
from nird.errors import DataError
from nird.model.equation import LinearEquation
from nird.model.model import Model
from nird.plugin_api.contracts import TransferMethod

# Where no error was stated, transfers are weighed as for a good model, whose error is this share of the spread.
ASSUMED_ERROR = 0.2


def require_usable_method(method: type[TransferMethod], model: Model) -> None:
    """Raise `DataError` if the method cannot serve this model."""
    if method.needs_calibration:
        model.require_calibration(f"the method {method.name}")
    corrects_only = method.transform is TransferMethod.transform and method.correct is not TransferMethod.correct
    if model.classes and corrects_only:
        raise DataError(
            f"the method {method.name} corrects only predicted numbers, and a class comes from the spectrum"
        )


def assumed_error(predictions: Vector) -> float:
    """What stands for an unknown error when transfers are compared. It is never reported."""
    return ASSUMED_ERROR * float(predictions.std())


def with_stand_in_errors(model: Model, master: Matrix) -> Model:
    """The model, with the sizes that a calibration set would give taken from the master's standards."""
    if model.calibration_ids:
        return model
    master = master[usable_rows(master)]
    master = master[usable_rows(model.predict(master))]
    predictions = model.predict(master)
    if len(master) < 2 or (predictions == predictions[0]).all(axis=0).any():
        raise DataError("the master's standards are unusable or all alike; scan samples that span the range")
    regressions = tuple(
        replace(regression, error=regression.rmsecv or assumed_error(column))
        if isinstance(regression, LinearEquation)
        else regression
        for regression, column in zip(model.properties, predictions.T, strict=True)
    )
    return replace(model, predictors=regressions, tolerated_variation=tolerated_variation(master, regressions))

"""A model from imported coefficients, with whatever checks the spectra at hand allow."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nird.calibration.assembly import Samples, assemble, gather_samples, prepare, tolerated_variation
from nird.calibration.regression.pls import Choices, fit_property, with_interval
from nird.calibration.transfer.requirements import assumed_error
from nird.chemometrics.preprocessing import Preprocessing
from nird.data.alignment import align
from nird.data.pairing import reference_values, require_column, require_units
from nird.data.replicates import replicates_by_values
from nird.data.spectra import Matrix, References, Spectra, Vector, ids_where, usable_rows
from nird.errors import DataError, UsageError, about, listed
from nird.model.equation import LinearEquation
from nird.model.model import Model, record_probes
from nird.model.pls import PlsRegression

StatedErrors = float | Sequence[float] | None
# Past this ratio to a refit's RMSECV, the model's error on its supposed calibration set is worth a note.
_SUSPECT_ERROR = 1.5


class Equation(NamedTuple):
    """Predicts `preprocessed @ coefficients + intercepts`."""

    names: Sequence[str]
    units: Mapping[str, str]
    preprocessing: Preprocessing
    coefficients: Matrix  # (preprocessed points, properties)
    intercepts: Vector
    components: int | None = None

    def predict(self, spectra: Matrix) -> Matrix:
        """Shape (spectra, properties)."""
        return self.preprocessing.apply(spectra) @ self.coefficients + self.intercepts


def on_axis(spectra: Spectra, like: Spectra, what: str) -> Spectra:
    """The spectra on the axis and in the units of `like`. An error names them as `what`."""
    with about(what):
        y = align(spectra, like.x, like.x_unit, like.y_kind)
    return replace(spectra, x=like.x, y=y, x_unit=like.x_unit, y_kind=like.y_kind)


def model_of(
    equation: Equation,
    check: Spectra,
    calibration: Spectra | None,
    references: References | None,
    rmsecv: StatedErrors,
    notes: Sequence[str],
) -> Model:
    """`check` holds the spectra that the equation was verified on. Its axis becomes the model's."""
    if (calibration is None) != (references is None):
        raise UsageError("calibration spectra and their reference values go together; give both or neither")
    errors = _stated_errors(rmsecv, equation.names)
    if calibration is None or references is None:
        return _without_calibration(equation, check, errors, notes)

    calibration = on_axis(calibration, check, "the calibration spectra")
    columns = [require_column(name, references) for name in equation.names]
    require_units(references, equation.units)
    values, pairing_notes = reference_values(calibration, references, columns)
    has_value = np.asarray(np.isfinite(values).any(axis=1))
    X, ids, _ = prepare(calibration, has_value, preprocess=(), ranges=())
    unusable = ids_where(ids, ~usable_rows(equation.predict(X)))
    if unusable:
        raise DataError(f"the calibration spectra of {listed(unusable)} cannot be preprocessed; remove them")

    samples, repeat_notes = gather_samples(X, ids, groups=ids, replicates=replicates_by_values(ids, values[has_value]))
    notes = [*notes, *pairing_notes, *repeat_notes]
    regressions = []
    for index, (name, column) in enumerate(zip(equation.names, columns, strict=True)):
        unit = equation.units.get(name) or references.units.get(column, "")
        with about(name):
            regression = _with_diagnostics(equation, index, unit, samples, values[has_value, index], errors[index])
        if regression.rmsecv and regression.error > max(_SUSPECT_ERROR * regression.rmsecv, errors[index]):
            notes.append(
                f"{name}: the model's error on these samples is {regression.error:.3g}, though a PLS model fitted to"
                f" them has RMSECV {regression.rmsecv:.3g}; intervals use the larger. Are they its calibration set?"
            )
        regressions.append(regression)
    return assemble(check, check.x, samples, regressions, notes)


def _stated_errors(rmsecv: StatedErrors, names: Sequence[str]) -> list[float]:
    """One for each property, and 0 if none were stated."""
    stated = np.ravel([] if rmsecv is None else rmsecv).astype(np.float64)
    if not len(stated):
        return [0.0] * len(names)
    if len(stated) != len(names) or not (np.isfinite(stated) & (stated > 0)).all():
        raise UsageError(f"rmsecv takes one number above 0 for each property, in this order: {listed(names)}")
    return [float(error) for error in stated]


def _with_diagnostics(
    equation: Equation, index: int, unit: str, samples: Samples, y: Vector, stated_error: float
) -> PlsRegression:
    """The imported coefficients, with the distances and cross-validation of a PLS model fitted to the same data."""
    choices = Choices(preprocessing=equation.preprocessing, components=equation.components)
    refit = fit_property(equation.names[index], unit, samples, y, choices)
    coefficients = equation.coefficients[:, index].copy()
    fitted = np.where(np.isfinite(y), equation.predict(samples.spectra)[:, index], np.nan)
    measured_error = float(np.sqrt(np.nansum((y - fitted) ** 2) / refit.degrees_of_freedom))
    regression = replace(
        refit,
        coefficients=coefficients,
        intercept=float(equation.intercepts[index] + refit.centre @ coefficients),
        fitted=fitted,
        imported_error=max(measured_error, stated_error),
    )
    return with_interval(regression)


def _without_calibration(equation: Equation, check: Spectra, errors: Sequence[float], notes: Sequence[str]) -> Model:
    predictions = equation.predict(check.y)
    equations = tuple(
        LinearEquation(
            name=name,
            unit=equation.units.get(name, ""),
            preprocessing=equation.preprocessing,
            coefficients=equation.coefficients[:, index].copy(),
            intercept=float(equation.intercepts[index]),
            components=equation.components or None,
            rmsecv=error or None,
            error=error or assumed_error(predictions[:, index]),
        )
        for index, (name, error) in enumerate(zip(equation.names, errors, strict=True))
    )
    no_spectra = np.empty((0, len(check.x)))
    note = "without calibration spectra, every result is a warning with no interval, and most checks cannot run"
    model = Model(
        x=check.x,
        x_unit=check.x_unit,
        y_kind=check.y_kind,
        predictors=equations,
        calibration=no_spectra,
        calibration_ids=(),
        tolerated_variation=tolerated_variation(check.y, equations),
        envelope=None,
        probes=record_probes(equations, check.y),
        notes=(*notes, note),
    )
    return model.frozen()

"""Importing a table of coefficients, checked against the predictions of the software that wrote it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from nird.calibration.imported.coefficient_table import Coefficients, coefficients_from
from nird.calibration.imported.equation import Equation, StatedErrors, model_of, on_axis
from nird.calibration.imported.known_predictions import FEWEST_CHECKED, matches, require_match, tolerance_of
from nird.chemometrics.preprocessing import Preprocessing
from nird.data.pairing import find_column, reference_values
from nird.data.signatures import type_checked
from nird.data.source import ReadSettings, Source
from nird.data.spectra import Matrix, References, Spectra, ids_where, usable_rows
from nird.errors import DataError, UsageError, about, listed
from nird.model.model import Model
from nird.tables import Table, name_and_unit

MAX_BYTES = 64 * 2**20


@type_checked
def import_coefficients(
    path: str | os.PathLike[str],
    *,
    check: Spectra,
    predictions: References,
    preprocess: Sequence[str] = (),
    intercepts: Sequence[float] = (),
    properties: Sequence[str] = (),
    calibration: Spectra | None = None,
    references: References | None = None,
    rmsecv: StatedErrors = None,
    components: int | None = None,
    encoding: str | None = None,
) -> Model:
    """Make a model of a table of coefficients, if it reproduces the predictions of the software that wrote it.

    Parameters
    ----------
    path : str or path
        A text table, with wavelengths in its first column or its first row.
    check : Spectra
        At least 3 varied master spectra, on any axis that covers the table's.
    predictions : References
        What the other software predicts for `check`. Each must be matched to half of its last digit.
    preprocess : list of str, optional
        The model's steps, written as for `calibrate`. They see only the table's wavelengths.
    intercepts : list of float, optional
        One for each property, in place of any in the table.
    properties : list of str, optional
        Picks among the table's named columns, or else names every one.
    calibration : Spectra, optional
        The model's calibration spectra. Without them every result is a warning, with no interval.
    references : References, optional
        Their laboratory values. Give both or neither.
    rmsecv : float or list of float, optional
        The model's known error, one for each property.
    components : int, optional
        The model's number of PLS factors, if it is known.
    encoding : str, optional
        The table's text encoding, such as "cp1252".

    Returns
    -------
    Model

    Raises
    ------
    UsageError
        If an argument is wrong.
    DataError
        If the table cannot be read or gives other predictions. The message names the likely cause.
    """
    if components is not None and components < 1:
        raise UsageError(f"components must be 1 or more; got {components}")

    # Step 1: the table, with a name for each property.
    table = _with_names(_read_table(path, encoding), properties, predictions)
    table = _with_intercepts(table, intercepts)
    stated_units = [name_and_unit(heading) for heading in table.headings]
    names = [name for name, _ in stated_units]
    if len(set(names)) < len(names):
        raise DataError(f"two properties have the same name: {listed(names)}")

    # Step 2: the spectra to check on, and what they must give.
    x_unit = check.x_unit if table.x_unit == "unknown" else table.x_unit
    check = on_axis(check, Spectra(table.x, table.values.T, x_unit=x_unit, y_kind=check.y_kind), "the check spectra")
    columns = _prediction_columns(names, predictions)
    check, known = _with_known_predictions(check, predictions, columns)

    # Step 3: the equation.
    units = {
        name: unit or predictions.units.get(column, "")
        for (name, unit), column in zip(stated_units, columns, strict=True)
    }
    equation = Equation(
        names=names,
        units=units,
        preprocessing=_fitted_preprocessing(table, preprocess, calibration, check),
        coefficients=table.values,
        intercepts=np.zeros(len(names)) if table.intercepts is None else table.intercepts,
        components=components,
    )
    tolerance = np.column_stack([tolerance_of(column) for column in known.T])
    if table.mean is not None and not matches(equation.predict(check.y), known, tolerance):
        # Some intercepts already hold the mean's share; this one does not.
        equation = equation._replace(intercepts=equation.intercepts - table.mean @ table.values)

    # Step 4: verify it.
    ours = equation.predict(check.y)
    for index, name in enumerate(names):
        with about(name):
            require_match(table, index, check, ours[:, index], known[:, index])
    note = f"imported from coefficients, and within {np.abs(ours - known).max():.2g} of {len(known)} known predictions"
    return model_of(equation, check, calibration, references, rmsecv, [note])


def _read_table(path: str | os.PathLike[str], encoding: str | None) -> Coefficients:
    with about(path), Path(path).open("rb") as file:
        data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise DataError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        source = Source(str(path), data, ReadSettings(encoding=encoding))
        return coefficients_from(Table.from_text(source.text))


def _with_names(table: Coefficients, wanted: Sequence[str], predictions: References) -> Coefficients:
    """`wanted` picks among named columns, or else names them all."""
    present = [name_and_unit(heading)[0].casefold() for heading in table.headings]
    if wanted and all(name.casefold() in present for name in wanted):
        columns = [present.index(name.casefold()) for name in wanted]
        return table._replace(
            headings=[table.headings[column] for column in columns],
            values=table.values[:, columns],
            intercepts=None if table.intercepts is None else table.intercepts[columns],
        )
    if len(wanted) == len(present):
        return table._replace(headings=list(wanted))
    if not wanted and present == [""] and len(predictions.values) == 1:
        return table._replace(headings=list(predictions.values))
    if wanted or "" in present:
        headings = listed([heading or "unnamed" for heading in table.headings])
        raise UsageError(f"the table's columns are {headings}; pick among them with --property, or name every one")
    return table


def _with_intercepts(table: Coefficients, intercepts: Sequence[float]) -> Coefficients:
    if not intercepts:
        return table
    if len(intercepts) != len(table.headings):
        raise UsageError(f"give one --intercept for each property, in this order: {listed(table.headings)}")
    return table._replace(intercepts=np.array(intercepts, dtype=np.float64))


def _prediction_columns(names: Sequence[str], predictions: References) -> list[str]:
    if len(names) == len(predictions.values) == 1:
        return list(predictions.values)
    missing = [name for name in names if not find_column(name, predictions)]
    if missing:
        raise DataError(f"the predictions ({listed(list(predictions.values))}) have no column {listed(missing)}")
    return [find_column(name, predictions) or name for name in names]


def _with_known_predictions(check: Spectra, predictions: References, columns: list[str]) -> tuple[Spectra, Matrix]:
    """The spectra that have a prediction in every column, and those predictions."""
    known, _ = reference_values(check, predictions, columns)
    rows = np.flatnonzero(np.isfinite(known).all(axis=1))
    if len(rows) < FEWEST_CHECKED:
        raise DataError(f"the check needs at least {FEWEST_CHECKED} spectra with known predictions; got {len(rows)}")
    check = check.take(rows)
    unusable = ids_where(check.ids, ~usable_rows(check.y) | (np.ptp(check.y, axis=1) == 0))
    if unusable:
        raise DataError(f"the check spectra of {listed(unusable)} are flat or have missing values; remove them")
    return check, known[rows]


def _fitted_preprocessing(
    table: Coefficients, steps: Sequence[str], calibration: Spectra | None, check: Spectra
) -> Preprocessing:
    preprocessing = table.preprocessing(steps)
    if not preprocessing.learns:
        return preprocessing
    if calibration is not None:
        fitted = preprocessing.fit(on_axis(calibration, check, "the calibration spectra").y)
    elif table.mean is not None:
        fitted = preprocessing.fit(np.array([table.mean]))
    else:
        raise UsageError("msc needs its reference spectrum: give the calibration spectra, or a mean column")
    # A step with an origin is never fitted again.
    return replace(fitted, steps=tuple(replace(step, origin=str(step)) for step in fitted.steps))

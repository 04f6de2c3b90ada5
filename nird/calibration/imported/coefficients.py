"""Importing a table of coefficients, checked against the predictions of the software that wrote it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from nird.calibration.imported.assembly import Equation, StatedErrors, model_of, on_axis
from nird.calibration.imported.coefficient_table import Coefficients, coefficients_from
from nird.chemometrics.preprocessing import Preprocessing, breaks_in, parse_step
from nird.data.pairing import find_column, reference_values
from nird.data.source import ReadSettings, Source
from nird.data.spectra import Matrix, References, Spectra, Vector, ids_where, usable_rows
from nird.errors import DataError, NirdError, UsageError, about, listed
from nird.model.model import Model
from nird.tables import Table, name_and_unit

MAX_BYTES = 64 * 2**20
FEWEST_CHECKED = 3
# Vendors compute in single precision: this share of the largest prediction is allowed beside its rounding.
ARITHMETIC = 1e-5
# The known predictions must span this many tolerances, or a wrong model could match them.
LEAST_SPAN = 10
_FILTERS = [[f"{name}:{window}"] for name in ("d1", "d2", "smooth") for window in range(5, 27, 2)]
_USUAL = [[], ["snv"], ["normalize"], ["detrend"], ["snv", "detrend"], *_FILTERS]
_USUAL += [steps for each in _FILTERS for steps in (["snv", *each], [*each, "snv"])]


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
    """A model from a table of coefficients, if it gives the known `predictions` for the spectra in `check`."""
    with about(path), Path(path).open("rb") as file:
        if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
            raise DataError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        table = coefficients_from(Table.from_text(Source(str(path), data, ReadSettings(encoding=encoding)).text))
    table = _named(table, properties, intercepts, predictions)
    named = [name_and_unit(each) for each in table.headings]
    names = [name for name, _ in named]
    if len(set(names)) < len(names):
        raise DataError(f"two properties have the same name: {listed(names)}")
    unit = check.x_unit if table.x_unit == "unknown" else table.x_unit
    check = on_axis(check, Spectra(table.x, table.values.T, x_unit=unit, y_kind=check.y_kind), "the check spectra")
    columns = _prediction_columns(names, predictions)
    known, _ = reference_values(check, predictions, columns)
    rows = np.flatnonzero(np.isfinite(known).all(axis=1))
    if len(rows) < FEWEST_CHECKED:
        raise DataError(f"the check needs at least {FEWEST_CHECKED} spectra with known predictions; got {len(rows)}")
    check, known = check.take(rows), known[rows]
    if bad := ids_where(check.ids, ~usable_rows(check.y) | (np.ptp(check.y, axis=1) == 0)):
        raise DataError(f"the check spectra of {listed(bad)} are flat or have missing values; remove them")
    preprocessing = _preprocessing(table, preprocess)
    if preprocessing.learns:
        if calibration is None and table.mean is None:
            raise UsageError("msc needs its reference spectrum: give the calibration spectra, or a mean column")
        basis = on_axis(calibration, check, "the calibration spectra").y if calibration else np.array([table.mean])
        preprocessing = preprocessing.fit(basis)
        preprocessing = replace(preprocessing, steps=tuple(replace(s, origin=str(s)) for s in preprocessing.steps))
    units = {name: own or predictions.units.get(at, "") for (name, own), at in zip(named, columns, strict=True)}
    offsets = np.zeros(len(names)) if table.intercepts is None else table.intercepts
    equation = Equation(names, units, preprocessing, table.values, offsets, components)
    tolerance = np.column_stack([_tolerance(column) for column in known.T])
    if table.mean is not None and not _matches(equation.predict(check.y), known, tolerance):
        # Some intercepts already hold the mean's share; this one does not.
        equation = equation._replace(intercepts=offsets - table.mean @ table.values)
    ours = equation.predict(check.y)
    for index, name in enumerate(names):
        with about(name):
            _require_match(equation, table, index, check, known[:, index], tolerance[:, index])
    note = f"imported from coefficients, and within {np.abs(ours - known).max():.2g} of {len(known)} known predictions"
    return model_of(equation, check, calibration, references, rmsecv, [note])


def _named(table: Coefficients, wanted: Sequence[str], intercepts: Sequence[float], known: References) -> Coefficients:
    """`wanted` picks among named columns, or else names them all."""
    present = [name_and_unit(each)[0].casefold() for each in table.headings]
    if wanted and all(each.casefold() in present for each in wanted):
        at = [present.index(each.casefold()) for each in wanted]
        table = table._replace(
            headings=[table.headings[each] for each in at],
            values=table.values[:, at],
            intercepts=None if table.intercepts is None else table.intercepts[at],
        )
    elif len(wanted) == len(present):
        table = table._replace(headings=list(wanted))
    elif not wanted and present == [""] and len(known.values) == 1:
        table = table._replace(headings=list(known.values))
    elif wanted or "" in present:
        headings = listed([each or "unnamed" for each in table.headings])
        raise UsageError(f"the table's columns are {headings}; pick among them with --property, or name every one")
    if intercepts and len(intercepts) != len(table.headings):
        raise UsageError(f"give one --intercept for each property, in this order: {listed(table.headings)}")
    return table._replace(intercepts=np.array(intercepts, dtype=np.float64)) if intercepts else table


def _prediction_columns(names: Sequence[str], predictions: References) -> list[str]:
    if len(names) == len(predictions.values) == 1:
        return list(predictions.values)
    if missing := [name for name in names if not find_column(name, predictions)]:
        raise DataError(f"the predictions ({listed(list(predictions.values))}) have no column {listed(missing)}")
    return [find_column(name, predictions) or name for name in names]


def _preprocessing(table: Coefficients, steps: Sequence[str]) -> Preprocessing:
    gaps = np.diff(table.x) > 2.75 * np.median(np.diff(table.x))
    breaks = breaks_in(np.cumsum([0, *(1 + gaps)]))
    return Preprocessing(table.x, np.arange(len(table.x)), breaks, tuple(map(parse_step, steps)))


def _tolerance(known: Vector) -> Vector:
    """Half of the last digit printed, whether the column has fixed decimals or fixed significant digits."""
    printed = [Decimal(repr(each)).normalize() for each in known.tolist()]
    digits = max(len(each.as_tuple().digits) for each in printed)
    decimals = min(0, *(int(each.as_tuple().exponent) for each in printed))
    last = np.array([max(decimals, each.adjusted() + 1 - digits) if each else decimals for each in printed])
    return np.asarray(0.5 * 10.0**last + ARITHMETIC * np.abs(known).max())


def _matches(ours: Matrix, known: Matrix, tolerance: Matrix) -> bool:
    return bool((np.abs(ours - known) <= tolerance).all())


def _require_match(
    equation: Equation, table: Coefficients, index: int, check: Spectra, known: Vector, tolerance: Vector
) -> None:
    if np.ptp(known) < LEAST_SPAN * tolerance.max():
        raise DataError("the known predictions are too alike to prove anything; give varied samples or more digits")
    ours = equation.predict(check.y)[:, index]
    if not _matches(ours, known, tolerance):
        worst = int((np.abs(ours - known) / tolerance).argmax())
        raise DataError(
            f'the coefficients give {ours[worst]:.7g} for sample "{check.ids[worst]}", not {known[worst]:.7g}: off by'
            f" {abs(ours - known)[worst]:.3g}, where its digits allow {tolerance[worst]:.2g}."
            f" {_cause(table, index, check.y, ours, known, tolerance)}"
        )


def _cause(table: Coefficients, index: int, spectra: Matrix, ours: Vector, known: Vector, tolerance: Vector) -> str:
    def parallel(values: Vector) -> bool:
        return bool(np.ptp(known - values) <= 2 * tolerance.max())

    if parallel(ours):
        return (
            f"All are off by {np.mean(known - ours):.6g}, so the intercept is missing or wrong (see --intercept),"
            " or the model centres its spectra or has a bias correction"
        )
    coefficients = table.values[:, index]
    for steps in _USUAL:
        try:
            preprocessed = _preprocessing(table, steps).apply(spectra)
        except NirdError:
            continue
        if parallel(preprocessed @ coefficients):
            return f"They fit with {' '.join(f'--preprocess {each}' for each in steps) or 'no --preprocess'}"
        if parallel(preprocessed @ coefficients[::-1]):
            return "They fit with the coefficients in reverse order; check the table's wavelengths"
    if len(known) > FEWEST_CHECKED and np.isfinite(ours).all() and np.ptp(ours):
        slope = np.polyfit(ours, known, 1)[0]
        if parallel(slope * ours):
            return (
                f"They fit with the coefficients times {slope:.6g}: a slope correction, another unit,"
                " or a derivative or SNV that is scaled differently"
            )
    if np.std(known - ours) < 0.05 * known.std():
        return "They are close: export coefficients and spectra with more digits, and check how filters treat the ends"
    return "The preprocessing or the signal kind probably differs, or the coefficients are for autoscaled spectra"

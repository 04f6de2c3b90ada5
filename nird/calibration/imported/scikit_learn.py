"""Importing a fitted scikit-learn estimator or Pipeline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nird.calibration.imported.equation import StatedErrors, model_of, on_axis
from nird.calibration.imported.pipeline_steps import chained, parts_of, translate
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, References, Spectra, Vector, usable_rows
from nird.data.units import XUnit, YKind
from nird.errors import DataError, UsageError, listed
from nird.model.model import Model
from nird.tables import name_and_unit

# Probing takes the square of this many numbers.
MAX_POINTS = 10_000
MOST_CHECKED = 200
# The model must agree with the estimator to this share of the largest prediction.
TOLERANCE = 1e-6


@type_checked
def import_model(
    estimator: Any,
    *,
    x: ArrayLike,
    properties: str | Sequence[str],
    calibration: Spectra | None = None,
    references: References | None = None,
    check: Spectra | None = None,
    rmsecv: StatedErrors = None,
    x_unit: XUnit = "unknown",
    y_kind: YKind = "unknown",
) -> Model:
    """Make a model that predicts what a fitted scikit-learn estimator predicts.

    The two are compared to a millionth: on `check`, else on `calibration`, else on simulated spectra.

    Parameters
    ----------
    estimator : object
        A fitted `PLSRegression`, a `Pipeline` that ends in one, or a search with a `best_estimator_`.
    x : array-like of shape (points,)
        The position of each of the estimator's columns, in its order; from 3 to 10,000 of them.
    properties : str or list of str
        A name for each target. A unit may follow in brackets, as in "Protein (%)".
    calibration : Spectra, optional
        The calibration spectra. Without them every result is a warning, with no interval.
    references : References, optional
        Their laboratory values. Give both or neither.
    check : Spectra, optional
        At least 2 spectra to compare the model and the estimator on.
    rmsecv : float or list of float, optional
        The model's known error, one for each property.
    x_unit : str, optional
        The unit of `x`, such as "nm" or "cm-1". By default, that of `check` or `calibration`.
    y_kind : str, optional
        The signal that the estimator was fitted on, such as "absorbance". By default, that of `check` or
        `calibration`.

    Returns
    -------
    Model
        It holds only arrays, and predicts without scikit-learn.

    Raises
    ------
    UsageError
        If an argument is wrong.
    DataError
        If a step cannot be reproduced, or the predictions differ.
    """
    positions = _positions(x)
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not hasattr(estimator, "predict"):
        raise UsageError(f"{type(estimator).__name__} has no predict method; give a fitted PLSRegression or Pipeline")

    # Step 1: what the estimator predicts for some spectra.
    real = check or calibration
    spectra = Spectra(positions, _simulated(positions), x_unit=x_unit, y_kind=y_kind)
    if real is not None:
        spectra = _usable_spectra(real, like=spectra)
    axis_columns = np.argsort(np.argsort(positions))
    try:
        expected = chained(estimator.predict)(spectra.y[:, axis_columns])
    except Exception as error:
        raise DataError(f"the estimator cannot predict from {len(positions)} points: {error}") from error
    units = _units_by_name(properties, target_count=expected.shape[1])

    # Step 2: the same as preprocessing and coefficients.
    parts = list(parts_of(estimator))
    used, equation = translate(parts, spectra, axis_columns)
    equation = equation._replace(names=list(units), units=units)
    spectra = replace(spectra, x=spectra.x[used], y=spectra.y[:, used])

    # Step 3: verify it.
    difference = np.abs(equation.predict(spectra.y) - expected).max(axis=0)
    if not (difference <= TOLERANCE * np.abs(expected).max(axis=0)).all():
        raise DataError(f"the imported model differs from the estimator by up to {difference.max():.3g}")
    if not np.ptp(expected, axis=0).all():
        raise DataError("the estimator predicts one value for every spectrum checked; give spectra that differ")
    notes = [
        f"imported from {type(estimator).__name__}, and within {difference.max():.1g} of it"
        f" on {len(spectra)} {'real' if real else 'simulated'} spectra"
    ]
    if calibration and rmsecv is None and any(hasattr(part, "get_support") for part in parts):
        notes.append("if the variables were chosen on these samples, RMSECV is optimistic; state a tested rmsecv")
    return model_of(equation, spectra, calibration, references, rmsecv, notes)


def _positions(x: ArrayLike) -> Vector:
    try:
        positions = np.asarray(x, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise UsageError(f"import_model: x must be an array of numbers, not {type(x).__name__}") from error
    if positions.ndim != 1 or not 3 <= len(positions) <= MAX_POINTS:
        raise UsageError(f"x must hold from 3 to {MAX_POINTS:,} positions; got shape {positions.shape}")
    return positions


def _units_by_name(properties: str | Sequence[str], target_count: int) -> dict[str, str]:
    headings = [properties] if isinstance(properties, str) else properties
    named = [name_and_unit(heading) for heading in headings]
    units = dict(named)
    if "" in units or not len(named) == len(units) == target_count:
        names = listed([name for name, _ in named])
        raise UsageError(f"the estimator has {target_count} targets, each needing a name; got {names}")
    return units


def _simulated(x: Vector) -> Matrix:
    """Twenty spectra of twelve broad bands on a sloping baseline, with a little noise."""
    random = np.random.default_rng(0)
    along_axis = (x - x.min()) / (np.ptp(x) or 1)
    bands = np.exp(-(((along_axis - random.random((12, 1))) / 0.05) ** 2))
    heights = random.uniform(0.05, 0.2, (20, 12))
    noise = random.normal(0, 1e-4, (20, len(x)))
    return np.asarray(0.3 + 0.3 * along_axis + heights @ bands + noise)


def _usable_spectra(real: Spectra, like: Spectra) -> Spectra:
    """Some sound spectra of `real` on the axis of `like`, and in its units where it states them."""
    if like.x_unit == "unknown":
        like = replace(like, x_unit=real.x_unit)
    if like.y_kind == "unknown":
        like = replace(like, y_kind=real.y_kind)
    spectra = on_axis(real, like, "the spectra to check on")
    rows = np.flatnonzero(usable_rows(spectra.y) & (np.ptp(spectra.y, axis=1) > 0))
    if len(rows) < 2:
        raise DataError(f"the check needs at least 2 usable spectra; got {len(rows)}")
    return spectra.take(rows[:MOST_CHECKED])

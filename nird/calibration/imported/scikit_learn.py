"""Importing a fitted scikit-learn estimator or Pipeline."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nird.calibration.imported.affine_maps import agree, probe
from nird.calibration.imported.assembly import Equation, StatedErrors, model_of, on_axis
from nird.chemometrics.preprocessing import Preprocessing, Step, breaks_in
from nird.data.spectra import Indices, Matrix, References, Spectra, Vector, usable_rows
from nird.data.units import XUnit, YKind
from nird.errors import DataError, UsageError, listed
from nird.model.model import Model
from nird.tables import name_and_unit

# Probing takes the square of this many numbers.
MAX_POINTS = 10_000
MOST_CHECKED = 200
# The model must agree with the estimator to this share of the largest prediction.
TOLERANCE = 1e-6
# A point that is magnified this much more than is usual held nothing but rounding errors.
MOST_MAGNIFIED = 1e10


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
    """A model that predicts what a fitted `PLSRegression`, or a Pipeline that ends in one, predicts.

    `x` holds the position of each of the estimator's columns, in its order, and `properties` names its targets.
    The two are compared on `check`, else on `calibration`, else on simulated spectra.
    """
    positions = np.asarray(x, dtype=np.float64)
    if positions.ndim != 1 or not 3 <= len(positions) <= MAX_POINTS:
        raise UsageError(f"x must hold from 3 to {MAX_POINTS:,} positions; got shape {positions.shape}")
    estimator = getattr(estimator, "best_estimator_", estimator)
    if not hasattr(estimator, "predict"):
        raise UsageError(f"{type(estimator).__name__} has no predict method; give a fitted PLSRegression or Pipeline")
    if not all(isinstance(each, Spectra | None) for each in (calibration, check)):
        raise UsageError("calibration and check take nird.Spectra; see nird.read_spectra")
    real = check or calibration
    spectra = _check_spectra(Spectra(positions, _plausible(positions), x_unit=x_unit, y_kind=y_kind), real)
    ranks = np.argsort(np.argsort(positions))
    try:
        expected = _calling(estimator.predict)(spectra.y[:, ranks])
    except Exception as error:
        raise DataError(f"the estimator cannot predict from {len(positions)} points: {error}") from error
    named = [name_and_unit(each) for each in ([properties] if isinstance(properties, str) else properties)]
    names = [name for name, _ in named]
    if not len(names) == len({*names} - {""}) == expected.shape[1]:
        raise UsageError(f"the estimator has {expected.shape[1]} targets, each needing a name; got {listed(names)}")
    used, equation = _translated(list(_parts(estimator)), spectra, ranks)
    equation = equation._replace(names=names, units=dict(named))
    spectra = replace(spectra, x=spectra.x[used], y=spectra.y[:, used])
    difference = np.abs(equation.predict(spectra.y) - expected).max(axis=0)
    if not (difference <= TOLERANCE * np.abs(expected).max(axis=0)).all():
        raise DataError(f"the imported model differs from the estimator by up to {difference.max():.3g}")
    if not np.ptp(expected, axis=0).all():
        raise DataError("the estimator predicts one value for every spectrum checked; give spectra that differ")
    notes = [
        f"imported from {type(estimator).__name__}, and within {difference.max():.1g} of it"
        f" on {len(spectra)} {'real' if real else 'simulated'} spectra"
    ]
    if calibration and rmsecv is None and any(hasattr(each, "get_support") for each in _parts(estimator)):
        notes.append("if the variables were chosen on these samples, RMSECV is optimistic; state a tested rmsecv")
    return model_of(equation, spectra, calibration, references, rmsecv, notes)


def _plausible(x: Vector) -> Matrix:
    """Broad bands on a sloping baseline, with a little noise."""
    random, t = np.random.default_rng(0), (x - x.min()) / (np.ptp(x) or 1)
    bands = np.exp(-(((t - random.random((12, 1))) / 0.05) ** 2))
    return np.asarray(
        0.3 + 0.3 * t + random.uniform(0.05, 0.2, (20, 12)) @ bands + random.normal(0, 1e-4, (20, len(x)))
    )


def _check_spectra(simulated: Spectra, real: Spectra | None) -> Spectra:
    if real is None:
        return simulated
    unstated = {name: getattr(real, name) for name in ("x_unit", "y_kind") if getattr(simulated, name) == "unknown"}
    spectra = on_axis(real, replace(simulated, **unstated), "the spectra to check on")
    rows = np.flatnonzero(usable_rows(spectra.y) & (np.ptp(spectra.y, axis=1) > 0))
    if len(rows) < 2:
        raise DataError(f"the check needs at least 2 usable spectra; got {len(rows)}")
    return spectra.take(rows[:MOST_CHECKED])


def _parts(estimator: Any) -> Iterator[Any]:
    if hasattr(estimator, "named_steps"):
        for _, each in estimator.steps:
            yield from _parts(each)
    elif estimator is not None and not isinstance(estimator, str):
        yield estimator


def _calling(method: Callable[[Matrix], Any]) -> Callable[[Matrix], Matrix]:
    def call(rows: Matrix) -> Matrix:
        with warnings.catch_warnings(action="ignore"):
            # A copy, since a step may work in place.
            return np.asarray(method(rows.copy()), dtype=np.float64).reshape(len(rows), -1)

    return call


def _translated(parts: Sequence[Any], spectra: Spectra, ranks: Indices) -> tuple[Indices, Equation]:
    """The columns of the spectra that are used, and the equation on those."""
    *transformers, regressor = parts
    # `at` says where on the axis each of the current columns lies.
    y, at, used, steps = spectra.y[:, ranks], ranks, np.sort(ranks), list[Step]()
    rest = [_calling(each.transform) for each in transformers] + [_calling(regressor.predict)]

    def onwards(rows: Matrix) -> Matrix:
        for function in rest:
            rows = function(rows)
        return rows

    def add(*new: Step) -> None:
        if not steps and (np.diff(at) < 0).any():
            steps.append(_picking(np.searchsorted(used, at), "reorder"))
        for step in new:
            _refuse_magnified_rounding(step, spectra.x[at])
        steps.extend(new)

    for each in transformers:
        name, after = type(each).__name__, rest[0](y)
        if not (affine := probe(rest[0], y)):
            add(*_scaling(each, y, after))
        elif (picked := affine.picked) is not None:
            if steps:
                add(_picking(picked, name))
            at = at[picked]
            used = used if steps else np.unique(at)
        else:
            step, reshapes = affine.step(name), after.shape != y.shape
            # A projection such as PCA goes into the coefficients, with all that follows it.
            if (reshapes or step.name == "dense") and probe(onwards, y):
                break
            if reshapes:
                raise DataError(f"the step {name} cannot be reproduced before a step that is not linear")
            add(step)
        y = after
        del rest[0]
    if not (final := probe(onwards, y)):
        raise DataError(f"the step {type(regressor).__name__} cannot be reproduced: it is not a linear model")
    if len(at) < 3:
        raise DataError(f"the model keeps {len(at)} points of the spectrum; at least 3 are needed")
    coefficients, order = final.matrix, np.argsort(at)
    if len(rest) == 1 and getattr(regressor, "scale", False) and hasattr(regressor, "_x_std"):
        # A step of its own, so that distances and cross-validation see the spectra as the regression did.
        deviations = np.asarray(regressor._x_std, dtype=np.float64)
        add(_picking(np.arange(len(at)), "autoscale", 1 / deviations))
        coefficients = coefficients * deviations[:, None]
    if steps and (np.diff(at) < 0).any():
        add(_picking(order, "reorder"))
    preprocessing = Preprocessing(spectra.x[at[order]], np.arange(len(used)), breaks_in(at[order]), tuple(steps))
    return used, Equation(
        (), {}, preprocessing, coefficients[order], final.offset, getattr(regressor, "n_components", None)
    )


def _refuse_magnified_rounding(step: Step, x: Vector) -> None:
    """A baseline can zero a point but for rounding. Scaled up, that moves predictions, and only for some spectra."""
    if step.name == "sparse":
        gains = np.abs(step.arrays[1]).max(axis=0)
        if gains.any() and gains.max() > MOST_MAGNIFIED * np.median(gains[gains > 0]):
            raise DataError(
                f"the step {step.origin} cannot be reproduced: it magnifies rounding errors at {x[gains.argmax()]:g},"
                " where the preprocessed spectra are constant; fit again without scaling, or without that point"
            )


def _picking(columns: Indices, origin: str, weights: Vector | float = 1.0) -> Step:
    arrays = columns[None], np.ones((1, len(columns))) * weights, np.zeros(len(columns))
    return Step("sparse", origin=origin, arrays=arrays)


def _scaling(part: Any, before: Matrix, after: Matrix) -> tuple[Step, ...]:
    """A step that scales each spectrum by a measure of itself. What its settings suggest is verified."""
    name, points = type(part).__name__, before.shape[1]

    def step(kind: str, *arrays: ArrayLike) -> tuple[Step]:
        return (Step(kind, origin=name, arrays=tuple(np.array(each, dtype=np.float64) for each in arrays)),)

    steps: tuple[Step, ...] = ()
    if name == "StandardNormalVariate":
        steps = (*step("snv"), _picking(np.arange(points), "rescale", np.sqrt(points / (points - 1))))
    elif name == "MultiplicativeScatterCorrection" and hasattr(part, "pinv_A_"):
        size, level = part.pinv_A_ * part.weights_
        steps = step("ratio", level, size)
    elif name == "PointScaler" and hasattr(part, "point_index_"):
        steps = step("ratio", np.zeros(points), np.arange(points) == part.point_index_ % points)
    elif name == "Normalizer":
        steps = step("norm", [{"l1": 1, "l2": 2, "max": np.inf}[part.norm]])
    elif name == "NormScaler":
        steps = step("norm", [part.l_norm])
    elif name == "MinMaxScaler" and hasattr(part, "use_min"):
        steps = step("peak", [part.use_min])
    columns = np.arange(points)
    if not steps or not agree(Preprocessing(columns.astype(np.float64), columns, (), steps).apply(before), after):
        raise DataError(f"the step {name} cannot be reproduced: it is neither linear nor a scaling that nird knows")
    return steps

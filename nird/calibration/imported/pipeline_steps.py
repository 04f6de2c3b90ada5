"""Rebuilding the steps of a fitted scikit-learn Pipeline as nird's own preprocessing and coefficients."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nird.calibration.imported.affine_maps import agree, probe
from nird.calibration.imported.equation import Equation
from nird.chemometrics.preprocessing import Preprocessing, Step, breaks_in
from nird.data.spectra import Indices, Matrix, Spectra, Vector
from nird.errors import DataError

# A point that is magnified this much more than is usual held nothing but rounding errors.
MOST_MAGNIFIED = 1e10

Function = Callable[[Matrix], Matrix]


def parts_of(estimator: Any) -> Iterator[Any]:
    """The transformers and the regressor in order, out of any nested pipelines."""
    if hasattr(estimator, "named_steps"):
        for _, part in estimator.steps:
            yield from parts_of(part)
    elif estimator is not None and not isinstance(estimator, str):  # None and "passthrough" do nothing
        yield estimator


def chained(*methods: Callable[[Matrix], Any]) -> Function:
    """Estimators' methods one after another, as a quiet function from matrix to matrix."""

    def call(rows: Matrix) -> Matrix:
        with warnings.catch_warnings(action="ignore"):
            for method in methods:
                # A copy, since a step may work in place.
                rows = np.asarray(method(rows.copy()), dtype=np.float64).reshape(len(rows), -1)
        return rows

    return call


def translate(parts: Sequence[Any], spectra: Spectra, axis_columns: Indices) -> tuple[Indices, Equation]:
    """The columns of the spectra that are used, and the equation on those, with its properties still unnamed.

    `axis_columns` says where on the spectra's axis each of the estimator's columns lies.
    """
    *transformers, regressor = parts
    methods = [*(transformer.transform for transformer in transformers), regressor.predict]
    chain = _Chain(spectra.x, axis_columns)
    rows = spectra.y[:, axis_columns]

    # Step 1: rebuild each transformer as preprocessing.
    rebuilt = 0
    for transformer in transformers:
        name = type(transformer).__name__
        transform = chained(transformer.transform)
        transformed = transform(rows)
        affine = probe(transform, rows)
        if affine is None:
            chain.add(*_scaling_steps(transformer, rows, transformed))
        elif (picked := affine.picked) is not None:
            chain.pick(picked, name)
        else:
            step = affine.step(name)
            reshapes = transformed.shape != rows.shape
            # A projection such as PCA goes into the coefficients, with all that follows it.
            if (reshapes or step.name == "dense") and probe(chained(*methods[rebuilt:]), rows):
                break
            if reshapes:
                raise DataError(f"the step {name} cannot be reproduced before a step that is not linear")
            chain.add(step)
        rows = transformed
        rebuilt += 1

    # Step 2: what is left must be one linear map, which gives the coefficients.
    regression = probe(chained(*methods[rebuilt:]), rows)
    if regression is None:
        raise DataError(f"the step {type(regressor).__name__} cannot be reproduced: it is not a linear model")
    points = len(chain.axis_columns)
    if points < 3:
        raise DataError(f"the model keeps {points} points of the spectrum; at least 3 are needed")
    coefficients = regression.matrix

    # Step 3: autoscaling gets a step of its own, so that distances and cross-validation see the spectra as the
    # regression did.
    if rebuilt == len(transformers) and getattr(regressor, "scale", False) and hasattr(regressor, "_x_std"):
        deviations = np.asarray(regressor._x_std, dtype=np.float64)
        chain.add(_picking_step(np.arange(points), "autoscale", 1 / deviations))
        coefficients = coefficients * deviations[:, None]

    # Step 4: put the columns back in the order of the axis.
    order = np.argsort(chain.axis_columns)
    if chain.steps and not chain.is_ascending:
        chain.add(_picking_step(order, "reorder"))
    kept = chain.axis_columns[order]
    equation = Equation(
        names=(),
        units={},
        preprocessing=Preprocessing(spectra.x[kept], np.arange(len(chain.used)), breaks_in(kept), tuple(chain.steps)),
        coefficients=coefficients[order],
        intercepts=regression.offset,
        components=getattr(regressor, "n_components", None),
    )
    return chain.used, equation


class _Chain:
    """The steps so far, and where on the axis their input and output lie."""

    def __init__(self, x: Vector, axis_columns: Indices) -> None:
        self._x = x
        self.axis_columns = axis_columns  # of the output, in the estimator's order
        self.used = np.sort(axis_columns)  # of the input
        self.steps: list[Step] = []

    @property
    def is_ascending(self) -> bool:
        return not (np.diff(self.axis_columns) < 0).any()

    def add(self, *steps: Step) -> None:
        if not self.steps and not self.is_ascending:
            self.steps.append(_picking_step(np.searchsorted(self.used, self.axis_columns), "reorder"))
        for step in steps:
            _refuse_magnified_rounding(step, self._x[self.axis_columns])
        self.steps += steps

    def pick(self, columns: Indices, origin: str) -> None:
        if self.steps:
            self.add(_picking_step(columns, origin))
        else:
            # Nothing has looked at the other columns, so instruments need not cover them.
            self.used = np.unique(self.axis_columns[columns])
        self.axis_columns = self.axis_columns[columns]


def _refuse_magnified_rounding(step: Step, x: Vector) -> None:
    """A baseline can zero a point but for rounding. Scaled up, that moves predictions, and only for some spectra."""
    if step.name != "sparse":
        return
    _, weights, _ = step.arrays
    gains = np.abs(weights).max(axis=0)
    if gains.any() and gains.max() > MOST_MAGNIFIED * np.median(gains[gains > 0]):
        raise DataError(
            f"the step {step.origin} cannot be reproduced: it magnifies rounding errors at {x[gains.argmax()]:g},"
            " where the preprocessed spectra are constant; fit again without scaling, or without that point"
        )


def _picking_step(columns: Indices, origin: str, scale: Vector | float = 1.0) -> Step:
    weights = np.ones((1, len(columns))) * scale
    return Step("sparse", origin=origin, arrays=(columns[None], weights, np.zeros(len(columns))))


def _scaling_steps(transformer: Any, before: Matrix, after: Matrix) -> tuple[Step, ...]:
    """Those of a transformer that scales each spectrum by a measure of itself, verified on what it made of `before`."""
    columns = np.arange(before.shape[1])
    steps = _steps_from_settings(transformer, len(columns))
    if steps and agree(Preprocessing(columns.astype(np.float64), columns, (), steps).apply(before), after):
        return steps
    name = type(transformer).__name__
    raise DataError(f"the step {name} cannot be reproduced: it is neither linear nor a scaling that nird knows")


def _steps_from_settings(transformer: Any, points: int) -> tuple[Step, ...]:
    name = type(transformer).__name__

    def step(kind: str, *arrays: ArrayLike) -> Step:
        return Step(kind, origin=name, arrays=tuple(np.array(array, dtype=np.float64) for array in arrays))

    if name == "StandardNormalVariate":
        # chemotools divides by the deviation of the population, and nird by that of a sample.
        return step("snv"), _picking_step(np.arange(points), "rescale", np.sqrt(points / (points - 1)))
    if name == "MultiplicativeScatterCorrection" and hasattr(transformer, "pinv_A_"):
        size, level = transformer.pinv_A_ * transformer.weights_
        return (step("ratio", level, size),)
    if name == "PointScaler" and hasattr(transformer, "point_index_"):
        return (step("ratio", np.zeros(points), np.arange(points) == transformer.point_index_ % points),)
    if name == "Normalizer":
        return (step("norm", [{"l1": 1, "l2": 2, "max": np.inf}[transformer.norm]]),)
    if name == "NormScaler":
        return (step("norm", [transformer.l_norm]),)
    if name == "MinMaxScaler" and hasattr(transformer, "use_min"):
        return (step("peak", [transformer.use_min]),)
    return ()

"""MATLAB files: Eigenvector DataSet objects, and plain matrices with an axis vector."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

import nird
from nird import DataError, Matrix, Reader, References, Source, Spectra, Vector
from nird.tables import name_and_unit, stated_unit

from .matlab_elements import checked


class Variable(NamedTuple):
    data: Matrix
    x: Vector | None = None
    ids: Sequence[str] = ()
    numbered: bool = True
    labels: Sequence[str] = ()  # of the columns
    axis_name: str = ""


class MatlabReader(Reader):
    """Spectra or reference values in a MATLAB file, version 5 to 7."""

    name = "mat"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"))

    def read(self, source: Source) -> Spectra:
        variables = _variables(source, source.settings.block)
        axes = {name: each.data.ravel() for name, each in variables.items() if _is_axis(each)}
        lengths = {len(x) for x in axes.values()}
        candidates = [
            name
            for name, each in variables.items()
            if each.x is not None or (name not in axes and not each.labels and lengths & set(each.data.shape))
        ]
        name = _chosen(source, variables, candidates, "spectra")
        chosen = variables[name]
        y, x = chosen.data, chosen.x
        if x is None:
            x, y = _with_axis(name, y, {other: each for other, each in axes.items() if other != name})
        source.settings.check_size(*y.shape)
        return Spectra(x, y, chosen.ids, stated_unit(chosen.axis_name), numbered=chosen.numbered)

    def read_references(self, source: Source) -> References:
        variables = _variables(source, source.settings.block)
        lengths = {each.data.size for each in variables.values() if _is_axis(each)}
        candidates = [name for name, each in variables.items() if each.x is None and not lengths & set(each.data.shape)]
        name = _chosen(source, variables, candidates, "reference values")
        chosen = variables[name]
        data = chosen.data.T if len(chosen.data) == 1 and not chosen.ids else chosen.data
        if chosen.x is not None and not chosen.labels and data.shape[1] > 20:
            raise DataError(f"{name} holds spectra, not reference values")
        unlabelled = [name] if data.shape[1] == 1 else [f"{name}{n + 1}" for n in range(data.shape[1])]
        parts = [name_and_unit(label) for label in chosen.labels or unlabelled]
        if len(dict(parts)) < len(parts):
            raise DataError(f"two columns of {name} have the same label")
        values = {label: column for (label, _), column in zip(parts, data.T, strict=True)}
        units = {label: unit for label, unit in parts if unit}
        return References(values, chosen.ids, units, numbered=chosen.numbered)


def _variables(source: Source, wanted: str | None) -> dict[str, Variable]:
    if source.data.startswith(b"MATLAB 7.3"):
        raise DataError("MATLAB 7.3 files are not read; save it again with save(..., '-v7')")
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="ignore"):
            content = loadmat(io.BytesIO(checked(source.data, wanted)))
    except Exception as error:  # SciPy raises a dozen kinds
        raise DataError(f"the MATLAB file is cut short or damaged ({error})") from error
    if source.data.endswith(bytes(4096)):
        raise DataError("the MATLAB file ends in zero bytes, as when a copy has not finished")
    variables = {}
    for name, value in content.items():
        if name.startswith("__") or not isinstance(value, np.ndarray):
            continue
        if {"data", "axisscale"} <= set(value.dtype.names or ()) and value.size == 1:
            if _is_matrix(value.flat[0]["data"]):
                variables[name] = _dataset(name, value.flat[0])
        elif _is_matrix(value):
            variables[name] = Variable(value.astype(np.float64))
    # A wrong name is answered with all the right ones.
    return _variables(source, None) if wanted and wanted not in variables else variables


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.ndim == 2 and value.size > 1


def _dataset(name: str, record: Any) -> Variable:
    """A DataSet without its excluded rows and columns. Its fields are indexed by mode, then part."""
    data = record["data"].astype(np.float64)

    def cell(field: str, mode: int, part: int = 0) -> Any:
        cells = record[field] if field in record.dtype.names else np.empty((0, 0))
        if cells.dtype != object or cells.shape[0] <= mode or cells.shape[1] <= part:
            return np.empty(0)
        return np.ravel(cells[mode, part].flat[0] if cells.ndim > 2 else cells[mode, part])

    @cache
    def included(mode: int) -> Any:
        every = np.arange(data.shape[mode])
        # Early versions spell the field "includ".
        chosen = cell("include" if "include" in record.dtype.names else "includ", mode).astype(np.intp) - 1
        if ((chosen < 0) | (chosen >= len(every))).any():
            raise DataError(f"{name} includes rows or columns that it does not have")
        return np.unique(chosen) if chosen.size else every

    def along(field: str, mode: int) -> Any:
        values = cell(field, mode)
        if values.size not in (0, data.shape[mode]):
            raise DataError(f"{name} has shape {data.shape}, but its {field} has {values.size} entries")
        return values[included(mode)] if values.size else values

    ids = [str(label).strip(" \0") for label in along("label", 0)]
    labels = [str(label).strip(" \0") for label in along("label", 1)]
    if any(ids) and not all(ids):
        raise DataError(f"row {included(0)[ids.index('')] + 1} of {name} has no label")
    x = along("axisscale", 1)
    return Variable(
        data.take(included(0), 0).take(included(1), 1),
        x.astype(np.float64) if x.size else None,
        ids if any(ids) else [str(row + 1) for row in included(0)],
        not any(ids),
        labels if any(labels) else (),
        "".join(map(str, cell("axisscale", 1, 1))),
    )


def _is_axis(variable: Variable) -> bool:
    """A plain vector that runs one way in steps of like size. Sorted laboratory values do not."""
    if variable.ids or min(variable.data.shape) != 1 or variable.data.size < 3 or not np.isfinite(variable.data).all():
        return False
    steps = np.diff(variable.data.ravel())
    usual = np.median(steps)
    return bool((steps * usual > 0).all() and np.mean(np.abs(np.diff(steps)) > 0.4 * abs(usual)) < 0.3)


def _with_axis(name: str, y: Matrix, axes: dict[str, Vector]) -> tuple[Vector, Matrix]:
    """The axis vector that fits the matrix, and the matrix with a spectrum in each row."""
    fitting = {other: x for other, x in axes.items() if len(x) in y.shape}
    # 1, 2, 3 numbers the samples where there is another vector.
    fitting = {other: x for other, x in fitting.items() if x[0] > 1 or x[1] - x[0] != 1} or fitting
    if not fitting:
        raise DataError(f"{name} has no axis: no vector of wavelengths fits its shape {y.shape}")
    if len({x.tobytes() for x in fitting.values()}) > 1:
        raise DataError(f"the axis of {name} could be {' or '.join(fitting)}; save it with only one of them")
    x = next(iter(fitting.values()))
    if y.shape[0] == y.shape[1]:
        raise DataError(f"{name} is square, so its spectra could be its rows or its columns")
    return x, y if y.shape[1] == len(x) else y.T


def _chosen(source: Source, variables: dict[str, Variable], candidates: list[str], what: str) -> str:
    wanted = source.settings.block
    if wanted in variables:
        return wanted
    if wanted is None and len(candidates) == 1:
        return candidates[0]
    if not (names := candidates or list(variables)):
        raise DataError("it holds no numeric matrix and no DataSet object")
    shapes = ", ".join("{} ({} x {})".format(name, *variables[name].data.shape) for name in names[:30])
    if wanted:
        problem = f'it has no matrix "{wanted}"'
    elif candidates:
        problem = f"it holds several sets of {what}"
    else:
        raise DataError(f"it holds no {what}{' with an axis' * (what == 'spectra')}, only {shapes}")
    raise DataError(f"{problem}; choose one as FILE.mat:NAME from {shapes}")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [MatlabReader]

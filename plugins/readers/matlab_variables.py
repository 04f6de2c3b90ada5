"""The numeric variables of a MATLAB file: plain matrices, and Eigenvector DataSet objects."""

import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Matrix, Vector

from .matlab_elements import checked_file

# A DataSet's fields are cell arrays, indexed by mode and then by part.
_ROW_MODE = 0
_COLUMN_MODE = 1
_VALUES_PART = 0
_NAME_PART = 1


class Variable(NamedTuple):
    """A matrix, and what a DataSet says of its rows and columns."""

    data: Matrix
    x: Vector | None = None
    ids: Sequence[str] = ()
    numbered: bool = True  # the rows have no labels
    labels: Sequence[str] = ()  # of the columns
    axis_name: str = ""


def load_variables(data: bytes, wanted: str | None) -> dict[str, Variable]:
    """The variables by name. If `wanted` is among them, only it and the vectors that may be its axis are loaded."""
    variables = {}
    for name, value in _load_arrays(data, wanted).items():
        if name.startswith("__") or not isinstance(value, np.ndarray):
            continue
        if {"data", "axisscale"} <= set(value.dtype.names or ()) and value.size == 1:
            record = value.flat[0]
            if _is_matrix(record["data"]):
                variables[name] = _from_dataset(name, record)
        elif _is_matrix(value):
            variables[name] = Variable(value.astype(np.float64))
    if wanted and wanted not in variables:  # a wrong name is answered with all the right ones
        return load_variables(data, None)
    return variables


def _load_arrays(data: bytes, wanted: str | None) -> dict[str, Any]:
    if data.startswith(b"MATLAB 7.3"):
        raise DataError("MATLAB 7.3 files are not read; save it again with save(..., '-v7')")
    from scipy.io import loadmat

    try:
        with warnings.catch_warnings(action="ignore"):
            arrays: dict[str, Any] = loadmat(io.BytesIO(checked_file(data, wanted)))
    except Exception as error:  # SciPy raises a dozen kinds
        raise DataError(f"the MATLAB file is cut short or damaged ({error})") from error
    if data.endswith(bytes(4096)):
        raise DataError("the MATLAB file ends in zero bytes, as when a copy has not finished")
    return arrays


def _is_matrix(value: Any) -> bool:
    return isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and value.ndim == 2 and value.size > 1


def _from_dataset(name: str, record: Any) -> Variable:
    """A DataSet without its excluded rows and columns."""
    data = record["data"].astype(np.float64)
    include_field = "include" if "include" in record.dtype.names else "includ"  # as early versions spell it

    @cache
    def included(mode: int) -> NDArray[np.intp]:
        indices = _cell(record, include_field, mode).astype(np.intp) - 1
        if ((indices < 0) | (indices >= data.shape[mode])).any():
            raise DataError(f"{name} includes rows or columns that it does not have")
        return np.unique(indices) if indices.size else np.arange(data.shape[mode])

    def included_entries(field: str, mode: int) -> NDArray[Any]:
        entries = _cell(record, field, mode)
        if entries.size not in (0, data.shape[mode]):
            raise DataError(f"{name} has shape {data.shape}, but its {field} has {entries.size} entries")
        return entries[included(mode)] if entries.size else entries

    row_labels = [str(label).strip(" \0") for label in included_entries("label", _ROW_MODE)]
    column_labels = [str(label).strip(" \0") for label in included_entries("label", _COLUMN_MODE)]
    numbered = not any(row_labels)
    if not numbered and not all(row_labels):
        unlabelled_row = included(_ROW_MODE)[row_labels.index("")]
        raise DataError(f"row {unlabelled_row + 1} of {name} has no label")
    x = included_entries("axisscale", _COLUMN_MODE)
    rows = included(_ROW_MODE)
    columns = included(_COLUMN_MODE)
    return Variable(
        data=data.take(rows, axis=0).take(columns, axis=1),
        x=x.astype(np.float64) if x.size else None,
        ids=[str(row + 1) for row in rows] if numbered else row_labels,
        numbered=numbered,
        labels=column_labels if any(column_labels) else (),
        axis_name="".join(map(str, _cell(record, "axisscale", _COLUMN_MODE, _NAME_PART))),
    )


def _cell(record: Any, field: str, mode: int, part: int = _VALUES_PART) -> NDArray[Any]:
    """The content of one cell of a DataSet's field, as a vector. It is empty if there is no such cell."""
    if field not in record.dtype.names:
        return np.empty(0)
    cells = record[field]
    if cells.dtype != object or cells.shape[0] <= mode or cells.shape[1] <= part:
        return np.empty(0)
    content = cells[mode, part]
    if cells.ndim > 2:  # there are several sets, of which the first is used
        content = content.flat[0]
    return np.ravel(content)

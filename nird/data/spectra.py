"""Spectra and reference values in memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import compress
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nird.data.units import X_UNITS, Y_KINDS, XUnit, YKind
from nird.errors import DataError, unknown

Vector = NDArray[np.float64]
Matrix = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

_MOST_SUM_OF_SQUARES = 1e40  # of a spectrum without a failed point


class Scan(NamedTuple):
    """What is known about one spectrum besides its values and its sample ID.

    Parameters
    ----------
    measured_at : datetime, optional
        When it was measured, only where the file itself states it.
    serial : str
        The instrument's serial number.
    product : str
        The product that the instrument's software was set to.
    metadata : mapping of str to str
        Whatever else the file says about the scan.
    file : str
        The path of its file. nird sets this; a reader need not.
    modified_at : datetime, optional
        When that file was last changed. nird sets this too.
    """

    measured_at: datetime | None = None
    serial: str = ""
    product: str = ""
    metadata: Mapping[str, str] = MappingProxyType({})
    file: str = ""
    modified_at: datetime | None = None


_BLANK_SCAN = Scan()


@dataclass(frozen=True, eq=False)
class Spectra:
    """Spectra on one axis. `len` gives their number, and `dataclasses.replace` a changed copy.

    Parameters
    ----------
    x : array of shape (points,)
        The axis: at least two finite positions, all different. It is sorted ascending, and `y` with it.
    y : array of shape (spectra, points)
        The values. One spectrum may be given with shape (points,).
    ids : sequence of str, optional
        The sample ID of each row. Rows with the same ID are replicate scans. By default, "1", "2" and so on.
    x_unit : {"nm", "cm-1", "um", "m/z", "other", "unknown"}
        The unit of `x`.
    y_kind : str
        What `y` holds: "absorbance", "reflectance", "percent_reflectance", "transmittance",
        "percent_transmittance", "kubelka_munk", "raw" or "unknown".
    scans : sequence of Scan, optional
        The details of each row.
    numbered : bool
        Whether the IDs are only row numbers. It becomes true where no `ids` are given.
    format : str
        The name of the reader that they came from. nird sets this; a reader need not.

    Raises
    ------
    DataError
        If the shapes or counts disagree, the axis is faulty, or the unit or kind is none of these.
    """

    x: Vector
    y: Matrix
    ids: Sequence[str] = ()
    x_unit: XUnit = "unknown"
    y_kind: YKind = "unknown"
    scans: Sequence[Scan] = ()
    numbered: bool = False
    format: str = ""

    def __post_init__(self) -> None:
        x = np.asarray(self.x, dtype=np.float64)
        y = np.asarray(self.y, dtype=np.float64)
        if y.ndim < 2:
            y = y.reshape(1, -1)
        if x.ndim != 1 or y.ndim != 2 or y.shape[1] != len(x):
            raise DataError(f"the axis has {x.size} points but the values have shape {y.shape}")
        count = len(y)
        if len(x) < 2 or count == 0:
            raise DataError(f"there is no spectrum: {count} rows of {len(x)} points")
        if self.x_unit not in X_UNITS:
            raise DataError(unknown("axis unit", self.x_unit, X_UNITS))
        if self.y_kind not in Y_KINDS:
            raise DataError(unknown("signal kind", self.y_kind, Y_KINDS))
        if not _is_finite_and_ascending(x):
            x, y = _sorted_by_axis(x, y)
        ids = _sample_ids(self.ids, count)
        scans = tuple(self.scans) or (_BLANK_SCAN,) * count
        if len(scans) != count:
            raise DataError(f"there are {count} spectra but details of {len(scans)} scans")

        # The class is frozen, and this is how a dataclass stores what it has converted.
        if len(self.ids) == 0:
            object.__setattr__(self, "numbered", True)
        object.__setattr__(self, "x", x)
        object.__setattr__(self, "y", np.ascontiguousarray(y))
        object.__setattr__(self, "ids", ids)
        object.__setattr__(self, "scans", scans)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Sequence[int] | Indices | Mask) -> Self:
        """Pick spectra by position.

        Parameters
        ----------
        rows : sequence of int, or boolean array of shape (spectra,)
            Row positions, counted from 0, or a mask that is true for each row to keep.

        Returns
        -------
        Spectra
            Those rows, with their IDs and scans.
        """
        if np.asarray(rows).dtype == bool:
            rows = np.arange(len(self))[np.asarray(rows)]
        ids = [self.ids[row] for row in rows]
        scans = [self.scans[row] for row in rows]
        return replace(self, y=self.y[np.asarray(rows, dtype=np.intp)], ids=ids, scans=scans)

    def select(self, ids: Sequence[str]) -> Self:
        """Pick spectra by sample.

        Parameters
        ----------
        ids : str or sequence of str
            The sample IDs.

        Returns
        -------
        Spectra
            Every scan of these samples, in the order of `ids`.

        Raises
        ------
        DataError
            If a sample has no spectrum.
        """
        if isinstance(ids, str):
            ids = [ids]
        rows_of_sample = rows_by_id(self.ids)
        rows = []
        for sample_id in ids:
            if sample_id not in rows_of_sample:
                raise DataError(f'there is no spectrum of sample "{sample_id}"')
            rows += rows_of_sample[sample_id]
        return self.take(rows)


@dataclass(frozen=True, eq=False)
class References:
    """Laboratory values by sample. `len` gives the number of rows.

    Parameters
    ----------
    values : mapping of str to array of shape (rows,)
        Each numeric column by its name, with NaN where a value is missing.
    ids : sequence of str, optional
        The sample ID of each row. By default, "1", "2" and so on.
    units : mapping of str to str, optional
        The unit of each column that has one, such as "%".
    texts : mapping of str to sequence of str, optional
        Each column as it was written, so that class labels and entries such as "<0.1" are kept.
    numbered : bool
        Whether the IDs are only row numbers. It becomes true where no `ids` are given.

    Raises
    ------
    DataError
        If there is no column, or the columns and IDs differ in length.
    """

    values: Mapping[str, Vector]
    ids: Sequence[str] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    numbered: bool = False

    def __post_init__(self) -> None:
        values = {name: np.asarray(column, dtype=np.float64).ravel() for name, column in self.values.items()}
        lengths = {len(column) for column in values.values()} | {len(column) for column in self.texts.values()}
        if len(lengths) != 1:
            raise DataError("reference values need at least one column, and columns of one length")
        if len(self.ids) == 0:
            object.__setattr__(self, "numbered", True)
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "ids", _sample_ids(self.ids, lengths.pop()))

    def __len__(self) -> int:
        return len(self.ids)


def rows_by_id(ids: Sequence[str]) -> dict[str, list[int]]:
    """The row positions of each sample, in order of first appearance."""
    rows: dict[str, list[int]] = {}
    for row, sample_id in enumerate(ids):
        rows.setdefault(sample_id, []).append(row)
    return rows


def ids_where(ids: Sequence[str], chosen: Mask) -> list[str]:
    """The IDs of the rows where the mask is true."""
    return list(compress(ids, chosen.tolist()))


def usable_rows(y: Matrix) -> Mask:
    """Which spectra have neither NaN nor the huge values that instruments write for a failed point."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.vecdot(y, y) < _MOST_SUM_OF_SQUARES)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that a plugin cannot change."""
    view = array.view()
    view.flags.writeable = False
    return view


def _is_finite_and_ascending(x: Vector) -> bool:
    """Every file pays for this, so it takes one pass: NaN fails a comparison, and infinity can only be at an end."""
    rises = x[1:] > x[:-1]
    # On a few hundred points, `all` takes three times as long as counting.
    return np.count_nonzero(rises) == len(rises) and math.isfinite(x[0]) and math.isfinite(x[-1])


def _sorted_by_axis(x: Vector, y: Matrix) -> tuple[Vector, Matrix]:
    # Wavenumbers usually descend.
    if _is_finite_and_ascending(x[::-1]):
        return x[::-1].copy(), y[:, ::-1]
    if not np.isfinite(x).all():
        raise DataError("the axis has a missing or infinite position")
    order = np.argsort(x, kind="stable")
    x = x[order]
    repeated = x[1:][x[1:] == x[:-1]]
    if len(repeated):
        raise DataError(f"the axis has {repeated[0]:g} more than once")
    return x, y[:, order]


def _sample_ids(given: Sequence[str], count: int) -> tuple[str, ...]:
    if len(given) == 0:
        return tuple(map(str, range(1, count + 1)))
    if isinstance(given, str):
        given = [given]  # one ID, not its letters
    if len(given) != count:
        raise DataError(f"there are {count} rows but {len(given)} sample IDs")
    return tuple(map(str, given))

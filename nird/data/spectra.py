"""Spectra and reference values in memory."""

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


class Scan(NamedTuple):
    """What is known about one spectrum besides its values and its sample ID."""

    measured_at: datetime | None = None  # only where the file itself states it
    serial: str = ""
    product: str = ""
    metadata: Mapping[str, str] = MappingProxyType({})
    file: str = ""
    modified_at: datetime | None = None


@dataclass(frozen=True, eq=False)
class Spectra:
    """Spectra on one axis, which is sorted ascending.

    `x` has shape (points,) and `y` (spectra, points). Without `ids` the rows are numbered from 1,
    and `numbered` is true. Rows with the same ID are replicate scans of one sample.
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
        y = np.atleast_2d(np.asarray(self.y, dtype=np.float64))
        if x.ndim != 1 or y.ndim != 2 or y.shape[1] != len(x):
            raise DataError(f"the axis has {x.size} points but the values have shape {y.shape}")
        if len(x) < 2 or not len(y):
            raise DataError(f"there is no spectrum: {len(y)} rows of {len(x)} points")
        if self.x_unit not in X_UNITS:
            raise DataError(unknown("axis unit", self.x_unit, X_UNITS))
        if self.y_kind not in Y_KINDS:
            raise DataError(unknown("signal kind", self.y_kind, Y_KINDS))
        if not np.isfinite(x).all():
            raise DataError("the axis has a missing or infinite position")
        if not (x[1:] > x[:-1]).all():
            order = np.argsort(x, kind="stable")
            x, y = x[order], y[:, order]
            if (repeats := x[1:] == x[:-1]).any():
                raise DataError(f"the axis has {x[1:][repeats][0]:g} more than once")
        ids = _ids(self.ids, len(y))
        scans = tuple(self.scans) or (Scan(),) * len(y)
        if len(scans) != len(y):
            raise DataError(f"there are {len(y)} spectra but details of {len(scans)} scans")
        numbered = self.numbered or not len(self.ids)
        vars(self).update(x=x, y=np.ascontiguousarray(y), ids=ids, scans=scans, numbered=numbered)

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Sequence[int] | Indices | Mask) -> Self:
        """The spectra at these row positions, or where a mask is true."""
        if np.asarray(rows).dtype == bool:
            rows = np.arange(len(self))[np.asarray(rows)]
        ids, scans = [self.ids[row] for row in rows], [self.scans[row] for row in rows]
        return replace(self, y=self.y[np.asarray(rows, dtype=np.intp)], ids=ids, scans=scans)

    def select(self, ids: Sequence[str]) -> Self:
        """Every scan of these samples, in the order of `ids`."""
        rows, ids = rows_by_id(self.ids), [ids] if isinstance(ids, str) else ids
        if missing := [each for each in ids if each not in rows]:
            raise DataError(f'there is no spectrum of sample "{missing[0]}"')
        return self.take([row for each in ids for row in rows[each]])


@dataclass(frozen=True, eq=False)
class References:
    """Laboratory values by sample.

    `values` holds each numeric column, with NaN where a value is missing. `texts` holds every column as
    it was written, where there was a file, so that class labels and entries such as "<0.1" are kept.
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
        numbered = self.numbered or not len(self.ids)
        vars(self).update(values=values, ids=_ids(self.ids, lengths.pop()), numbered=numbered)

    def __len__(self) -> int:
        return len(self.ids)


def rows_by_id(ids: Sequence[str]) -> dict[str, list[int]]:
    """The row positions of each sample, in order of first appearance."""
    rows: dict[str, list[int]] = {}
    for row, sample_id in enumerate(ids):
        rows.setdefault(sample_id, []).append(row)
    return rows


def ids_where(ids: Sequence[str], chosen: Mask) -> list[str]:
    return list(compress(ids, chosen.tolist()))


def usable_rows(y: Matrix) -> Mask:
    """Which spectra have neither NaN nor the huge values that instruments write for a failed point."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.vecdot(y, y) < 1e40)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that a plugin cannot change."""
    view = array.view()
    view.flags.writeable = False
    return view


def _ids(given: Sequence[str], count: int) -> tuple[str, ...]:
    given = [given] if isinstance(given, str) and given else given  # one ID, not its letters
    ids = tuple(map(str, given if len(given) else range(1, count + 1)))
    if len(ids) != count:
        raise DataError(f"there are {count} rows but {len(ids)} sample IDs")
    return ids

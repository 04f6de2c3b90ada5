"""What the readers of binary formats share: checked access to bytes, axes, times and IDs."""

import struct
from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Scan, Source, Spectra, Vector, XUnit, YKind

# What vendors' software writes where nobody typed a name.
_DEFAULT_NAMES = {"", "sample", "sample name", "sample description", "default", "untitled", "unnamed", "no name"}


class Binary:
    """A file's bytes. Reaching outside them is a DataError that names the format."""

    def __init__(self, source: Source, label: str, order: str = "<") -> None:
        self.source, self.data, self.label, self.order = source, source.data, label, order

    def damaged(self, cause: str) -> DataError:
        return DataError(f"the {self.label} file is damaged: {cause}")

    def need(self, at: int, size: int) -> None:
        if at < 0 or size < 0:
            raise self.damaged("it gives a negative position or length")
        if at + size > len(self.data):
            raise DataError(
                f"the {self.label} file is cut short: it has {len(self.data):,} bytes, but needs at least {at + size:,}"
            )

    def check_counts(self, spectra: int, points: int) -> None:
        self.source.settings.check_size(spectra, points)
        if spectra < 1 or points < 2:
            raise self.damaged(f"its header gives {spectra} spectra of {points} points")

    def fields(self, layout: str, at: int) -> tuple[Any, ...]:
        """Unpack a `struct` layout."""
        layout = self.order + layout
        self.need(at, struct.calcsize(layout))
        return struct.unpack_from(layout, self.data, at)

    def rows(self, kind: str, at: int, points: int, count: int = 1, stride: int = 0) -> NDArray[Any]:
        """A view of shape (count, points), such as of "f4" values, with `stride` bytes from row to row."""
        dtype = np.dtype(self.order + kind)
        self.need(at, (count - 1) * stride + points * dtype.itemsize)
        return np.ndarray((count, points), dtype, self.data, at, (stride, dtype.itemsize))

    def floats(self, kind: str, at: int, points: int, count: int = 1, stride: int = 0) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):  # a signalling NaN warns at each use, until arithmetic quiets it
            return np.asarray(np.multiply(self.rows(kind, at, points, count, stride), 1, dtype=np.float64))

    def text(self, at: int, size: int) -> str:
        self.need(at, size)
        return self.decoded(self.data[at : at + size])

    def decoded(self, raw: bytes) -> str:
        """Text up to its NUL. These formats use the Windows code page and do not say which."""
        raw = raw.partition(b"\0")[0].strip()
        return raw.decode("ascii" if raw.isascii() else self.source.settings.encoding or "cp1252", "replace")

    def even_axis(self, first: float, last: float, points: int) -> Vector:
        if first == last or not (abs(first) < 1e30 and abs(last) < 1e30):
            raise self.damaged(f"its axis runs from {first:g} to {last:g}")
        x = np.arange(points, dtype=np.float64)  # several times quicker than linspace
        x *= (last - first) / (points - 1)
        x += first
        x[-1] = last
        return x

    def block(self, names: Collection[str]) -> str | None:
        """The block that the settings ask for, if any."""
        if (wanted := self.source.settings.block) is None:
            return None
        for name in sorted(names, key=lambda name: name != wanted):
            if name.casefold() == wanted.casefold():
                return name
        raise DataError(f'it has no block "{wanted}"; choose from {", ".join(list(names)[:30])}')

    def ids(self, names: Sequence[str]) -> Sequence[str]:
        """Sample IDs, or none if no spectrum is named. One without a name among others is FILE#ROW."""
        unnamed = [name.casefold() in _DEFAULT_NAMES for name in names]
        if all(unnamed):
            return ()
        if not any(unnamed):
            return names
        stem = PurePath(self.source.name).stem
        return [f"{stem}#{row + 1}" if unnamed[row] else name for row, name in enumerate(names)]

    def spectra(
        self, x: Vector, y: NDArray[np.float64], names: Sequence[str], unit: XUnit, kind: YKind, scans: Sequence[Scan]
    ) -> Spectra:
        if x[0] > x[-1]:  # spares Spectra a sort
            x, y = x[::-1].copy(), y[..., ::-1]
        return Spectra(x, y, self.ids(names), unit, kind, scans)


def moment(year: int, month: int, day: int, *clock: int, zone: tzinfo | None = None) -> datetime | None:
    """The time, or None where the fields are unset, impossible or lack the century."""
    hour, minute, second, microsecond = (*clock, 0, 0, 0, 0)[:4]
    try:
        return datetime(year, month, day, hour, minute, second, microsecond, zone) if year > 1900 else None
    except (ValueError, OverflowError):
        return None


def stated(**facts: str) -> dict[str, str]:
    """Metadata without its empty entries."""
    return {name: text for name, text in facts.items() if text}


def padded(points: int) -> int:
    """The bytes that FOSS software gives to 32-bit values: a multiple of 128."""
    return -(-points // 32) * 128

"""Galactic (Thermo GRAMS) SPC files: the new layout in either byte order, and the old one."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

import nird
from nird import DataError, Matrix, Reader, Scan, Source, Spectra, Vector, XUnit, YKind
from nird.tables import stated_kind, stated_unit

from .binary import Binary, moment, stated

_SHORT_Y, _SEVERAL, _OWN_LABELS, _OWN_X, _STORED_X = 0x01, 0x04, 0x20, 0x40, 0x80
_FLOAT_EXPONENT = -128
_SUBHEADER = 32
_X_UNITS: dict[int, XUnit] = {0: "unknown", 1: "cm-1", 2: "um", 3: "nm"}
# Code 3, Kubelka-Munk, is left out: NIR files carry it over log(1/R) values.
_Y_KINDS: dict[int, YKind] = {1: "raw", 2: "absorbance", 10: "absorbance", 128: "transmittance", 129: "reflectance"}
_PERCENT: dict[YKind, YKind] = {"transmittance": "percent_transmittance", "reflectance": "percent_reflectance"}


class Header(NamedTuple):
    flags: int
    exponent: int
    points: int
    first: float
    last: float
    subfiles: int
    x_code: int
    y_code: int
    measured_at: datetime | None
    comment: str
    labels_at: int
    start: int  # of the values
    end: int
    old: bool = False


class SpcReader(Reader):
    """Spectra in a Galactic or GRAMS .spc file."""

    name = "spc"

    def recognises(self, source: Source) -> bool:
        data = source.data
        if data[1:2] not in (b"K", b"L", b"M") or data[0] & (_OWN_X | _STORED_X) == _OWN_X:
            return False
        # There is only a version byte to go by. No text, even in UTF-16, has two NULs in a row.
        return b"\0\0" in data[2:36] and (data[3] in (0, 255) if data[1:2] == b"M" else data[2] < 32)

    def read(self, source: Source) -> Spectra:
        version = source.data[1:2]
        file = Binary(source, "SPC", ">" if version == b"L" else "<")
        if version not in (b"K", b"L", b"M"):
            raise file.damaged("it has no known version byte")
        header = _old_header(file) if version == b"M" else _new_header(file)
        x, y = _on_own_axes(file, header) if header.flags & _OWN_X else _on_one_axis(file, header)
        unit, kind = _X_UNITS.get(header.x_code, "other"), _Y_KINDS.get(header.y_code, "unknown")
        if header.flags & _OWN_LABELS:  # a label overrides its code
            labels = (*file.fields("30s", header.labels_at)[0].split(b"\0"), b"")
            unit = stated_unit(file.decoded(labels[0])) if labels[0] else unit
            kind = stated_kind(file.decoded(labels[1]), alone=True) if labels[1] else kind
        if kind in _PERCENT:
            kind = _with_scale(kind, y, source.settings.y_kind)
        scan = Scan(header.measured_at, metadata=stated(comment=header.comment))
        return file.spectra(x, y, (), unit, kind, (scan,) * len(y))


def _new_header(file: Binary) -> Header:
    file.need(0, 512)
    flags, exponent, points, first, last, subfiles, x_code, y_code, date, comment, log_at = file.fields(
        "B2xbIddIBB2xI52x130s30xI", 0
    )
    if log_at:
        file.need(log_at, 64)
    time = moment(date >> 20, date >> 16 & 15, date >> 11 & 31, date >> 6 & 31, date & 63)
    values = flags, exponent, points, first, last, subfiles or 1, x_code, y_code
    return Header(*values, time, file.decoded(comment), 218, 512, log_at or len(file.data))


def _old_header(file: Binary) -> Header:
    file.need(0, 256)
    flags, exponent, length, first, last, x_code, y_code, year, *date = file.fields("BxhfffBBH4B", 0)
    if not length.is_integer() or flags & (_OWN_X | _STORED_X) or not -128 <= exponent < 128:
        raise file.damaged("its header is not one of the old layout")
    points = int(length)
    file.check_counts(1, points)
    # The count is not stored. Rounding up makes a partial subfile an error.
    stride = _SUBHEADER + points * (2 if flags & _SHORT_Y else 4)
    subfiles = -((224 - len(file.data)) // stride) if flags & _SEVERAL else 1
    values = flags, exponent, points, first, last, subfiles, x_code, y_code
    return Header(*values, moment(year & 0xFFF, *date), file.text(64, 130), 194, 224, len(file.data), old=True)


def _on_one_axis(file: Binary, header: Header) -> tuple[Vector, Matrix]:
    points, count, at = header.points, header.subfiles, header.start
    file.check_counts(count, points)
    if header.flags & _STORED_X:
        x, at = file.floats("f4", at, points)[0], at + 4 * points
    else:
        x = file.even_axis(header.first, header.last, points)
    stride = _SUBHEADER + points * _width(file, header, at)
    y = _values(file, header, at, at + _SUBHEADER, points, count, stride)
    if (end := at + count * stride) > header.end or file.data[end : header.end].strip(b"\0\x1a"):
        raise file.damaged(f"its size does not fit the {count} x {points} values that its header gives")
    row = _chosen_row(file, count)
    return x, y if row is None else y[row : row + 1]


def _on_own_axes(file: Binary, header: Header) -> tuple[Vector, Matrix]:
    file.source.settings.check_size(header.subfiles, 0)
    file.need(header.start, header.subfiles * _SUBHEADER)
    # Here the header's point count is the position of a directory of the subfiles, if there is one.
    places = file.rows("u4", header.points, 1, header.subfiles, 12)[:, 0] if header.points else None
    chosen = _chosen_row(file, header.subfiles)
    axes: list[Vector] = []
    rows, at, total = [], header.start, 0
    for row in range(header.subfiles):
        at = at if places is None else int(places[row])
        (points,) = file.fields("I", at + 16)
        size = _SUBHEADER + points * (4 + _width(file, header, at))
        total += size
        file.need(header.start, total)
        if chosen in (None, row):
            file.check_counts(1, points)
            axes.append(file.floats("f4", at + _SUBHEADER, points)[0])
            if not np.array_equal(axes[0], axes[-1]):
                raise DataError(f"its subfiles have different axes; set block to one of 1 to {header.subfiles}")
            rows.append(_values(file, header, at, at + _SUBHEADER + 4 * points, points, 1, 0))
        at += size
    return axes[0], np.concatenate(rows)


def _chosen_row(file: Binary, count: int) -> int | None:
    name = file.source.settings.block and file.block([str(row + 1) for row in range(count)])
    return int(name) - 1 if name else None


def _width(file: Binary, header: Header, subfile_at: int) -> int:
    """The bytes of one value. Floats have four, whatever the flag says."""
    if not header.flags & _SHORT_Y or header.exponent == _FLOAT_EXPONENT:
        return 4
    return 4 if header.flags & _SEVERAL and file.fields("xb", subfile_at)[0] == _FLOAT_EXPONENT else 2


def _values(file: Binary, header: Header, subfile_at: int, at: int, points: int, count: int, stride: int) -> Matrix:
    if header.exponent == _FLOAT_EXPONENT:
        return file.floats("f4", at, points, count, stride)
    width = _width(file, header, subfile_at)
    integers = file.rows(f"i{width}", at, points, count, stride)
    if header.old and width == 4:  # the high half comes first
        words = integers.view("<u4")
        integers = (words << 16 | words >> 16).view(np.int32)
    y = integers.astype(np.float64)
    if not header.flags & _SEVERAL:
        y *= 2.0 ** (header.exponent - 8 * width)
        return y
    exponents = file.rows("i1", subfile_at + 1, 1, count, stride)
    y *= np.exp2(exponents - 8.0 * width)
    if _FLOAT_EXPONENT in exponents[:, 0].tolist():
        y = np.where(exponents == _FLOAT_EXPONENT, file.floats("f4", at, points, count, stride), y)
    return y


def _with_scale(kind: YKind, y: Matrix, given: YKind | None) -> YKind:
    """One code serves fractions and percent. High values rule a fraction out, but low ones rule nothing out."""
    if (2 * np.count_nonzero(y > 2, axis=1) > y.shape[1]).any():
        return _PERCENT[kind]
    if given is not None and given in (kind, _PERCENT[kind]):
        return given
    raise DataError(f"it holds {kind} without saying on what scale; set y_kind to {kind} or {_PERCENT[kind]}")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [SpcReader]

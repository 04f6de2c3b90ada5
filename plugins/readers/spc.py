"""Galactic (Thermo GRAMS) SPC files: the new layout in either byte order, and the old one."""

from collections.abc import Sequence
from datetime import datetime
from math import ceil
from typing import NamedTuple

import numpy as np

import nird
from nird import Binary, DataError, Matrix, Reader, Scan, Source, Spectra, Vector, XUnit, YKind
from nird.tables import stated_kind, stated_unit

_BIG_ENDIAN_VERSION = b"L"
_OLD_VERSION = b"M"
_VERSIONS = (b"K", _BIG_ENDIAN_VERSION, _OLD_VERSION)

# The header's flags.
_SHORT_Y = 0x01  # integers have 16 bits, not 32
_SEVERAL_SUBFILES = 0x04
_OWN_LABELS = 0x20
_OWN_X = 0x40  # each subfile has an axis
_STORED_X = 0x80  # the axis is an array, not a range

_FLOAT_EXPONENT = -128  # in place of the exponent of scaled integers
_NEW_HEADER_BYTES = 512
_OLD_HEADER_BYTES = 224
_SUBHEADER_BYTES = 32
_LOG_HEADER_BYTES = 64
_X_UNITS: dict[int, XUnit] = {0: "unknown", 1: "cm-1", 2: "um", 3: "nm"}
# Code 3, Kubelka-Munk, is left out: NIR files carry it over log(1/R) values.
_Y_KINDS: dict[int, YKind] = {1: "raw", 2: "absorbance", 10: "absorbance", 128: "transmittance", 129: "reflectance"}
_PERCENT: dict[YKind, YKind] = {"transmittance": "percent_transmittance", "reflectance": "percent_reflectance"}


class _Header(NamedTuple):
    """What both layouts say of the whole file."""

    flags: int
    exponent: int
    points: int
    first_x: float
    last_x: float
    subfiles: int
    x_code: int
    y_code: int
    measured_at: datetime | None
    comment: str
    labels_offset: int
    body_offset: int  # of the stored axis, or else of the first subfile
    body_end: int
    is_old: bool


class SpcReader(Reader):
    """Spectra in a Galactic or GRAMS .spc file."""

    name = "spc"

    def recognises(self, source: Source) -> bool:
        """There is only a version byte to go by, so the fields around it must be plausible."""
        data = source.data
        if data[1:2] not in _VERSIONS or data[0] & (_OWN_X | _STORED_X) == _OWN_X:
            return False
        if b"\0\0" not in data[2:36]:  # no text, even in UTF-16, has two NULs in a row
            return False
        if data[1:2] == _OLD_VERSION:
            return data[3] in (0, 255)  # the exponent's high byte
        return data[2] < 32  # the kind of experiment

    def read(self, source: Source) -> Spectra:
        """Every subfile, or the one whose number `block` gives."""
        version = source.data[1:2]
        file = Binary(source, "SPC", ">" if version == _BIG_ENDIAN_VERSION else "<")
        if version not in _VERSIONS:
            raise file.damaged("it has no known version byte")
        header = _old_header(file) if version == _OLD_VERSION else _new_header(file)
        if header.flags & _OWN_X:
            x, y = _read_on_own_axes(file, header)
        else:
            x, y = _read_on_one_axis(file, header)
        x_unit, y_kind = _unit_and_kind(file, header)
        if y_kind in _PERCENT:
            y_kind = _kind_with_scale(y_kind, y, source.settings.y_kind)
        scan = Scan(header.measured_at, metadata=Binary.nonempty_metadata(comment=header.comment))
        return file.spectra(x, y, x_unit=x_unit, y_kind=y_kind, scans=(scan,) * len(y))


def _new_header(file: Binary) -> _Header:
    file.check_span(0, _NEW_HEADER_BYTES)
    flags, exponent, points, first_x, last_x, subfiles, x_code, y_code, packed_time, comment, log_offset = file.fields(
        "B2xbIddIBB2xI52x130s30xI", 0
    )
    if log_offset:
        file.check_span(log_offset, _LOG_HEADER_BYTES)
    measured_at = Binary.time_or_none(
        year=packed_time >> 20,
        month=packed_time >> 16 & 15,
        day=packed_time >> 11 & 31,
        hour=packed_time >> 6 & 31,
        minute=packed_time & 63,
    )
    return _Header(
        flags=flags,
        exponent=exponent,
        points=points,
        first_x=first_x,
        last_x=last_x,
        subfiles=subfiles or 1,
        x_code=x_code,
        y_code=y_code,
        measured_at=measured_at,
        comment=file.decode(comment),
        labels_offset=218,
        body_offset=_NEW_HEADER_BYTES,
        body_end=log_offset or len(file.data),
        is_old=False,
    )


def _old_header(file: Binary) -> _Header:
    file.check_span(0, _OLD_HEADER_BYTES + _SUBHEADER_BYTES)
    flags, exponent, float_points, first_x, last_x, x_code, y_code, year, month, day, hour, minute = file.fields(
        "BxhfffBBH4B", 0
    )
    if not float_points.is_integer() or flags & (_OWN_X | _STORED_X) or not -128 <= exponent < 128:
        raise file.damaged("its header is not one of the old layout")
    points = int(float_points)
    file.check_counts(1, points)
    subfiles = 1
    if flags & _SEVERAL_SUBFILES:
        # The count is not stored. Rounding up makes a partial subfile an error.
        value_bytes = 2 if flags & _SHORT_Y else 4
        subfiles = ceil((len(file.data) - _OLD_HEADER_BYTES) / (_SUBHEADER_BYTES + points * value_bytes))
    return _Header(
        flags=flags,
        exponent=exponent,
        points=points,
        first_x=first_x,
        last_x=last_x,
        subfiles=subfiles,
        x_code=x_code,
        y_code=y_code,
        measured_at=Binary.time_or_none(year & 0xFFF, month, day, hour, minute),
        comment=file.text(64, 130),
        labels_offset=194,
        body_offset=_OLD_HEADER_BYTES,
        body_end=len(file.data),
        is_old=True,
    )


def _read_on_one_axis(file: Binary, header: _Header) -> tuple[Vector, Matrix]:
    points = header.points
    count = header.subfiles
    file.check_counts(count, points)
    offset = header.body_offset
    if header.flags & _STORED_X:
        x = file.floats("f4", offset, points)[0]
        offset += 4 * points
    else:
        x = file.even_axis(header.first_x, header.last_x, points)
    value_bytes = _value_bytes(file, header, offset)
    y = _values(file, header, offset, value_bytes=value_bytes, points=points, count=count)
    end = offset + count * (_SUBHEADER_BYTES + points * value_bytes)
    if end > header.body_end or file.data[end : header.body_end].strip(b"\0\x1a"):
        raise file.damaged(f"its size does not fit the {count} x {points} values that its header gives")
    row = file.chosen_row(count)
    if row is not None:
        y = y[row : row + 1]
    return x, y


def _read_on_own_axes(file: Binary, header: _Header) -> tuple[Vector, Matrix]:
    file.source.settings.check_size(header.subfiles, 0)
    file.check_span(header.body_offset, header.subfiles * _SUBHEADER_BYTES)
    # Here the header's point count is the offset of a directory of the subfiles, if there is one.
    directory = None
    if header.points:
        directory = file.rows("u4", header.points, 1, count=header.subfiles, stride=12)[:, 0]
    chosen_row = file.chosen_row(header.subfiles)
    axes: list[Vector] = []
    values = []
    offset = header.body_offset
    total_bytes = 0
    for row in range(header.subfiles):
        if directory is not None:
            offset = int(directory[row])
        (points,) = file.fields("I", offset + 16)
        value_bytes = _value_bytes(file, header, offset)
        subfile_bytes = _SUBHEADER_BYTES + points * (4 + value_bytes)
        total_bytes += subfile_bytes
        file.check_span(header.body_offset, total_bytes)
        if chosen_row in (None, row):
            file.check_counts(1, points)
            axes.append(file.floats("f4", offset + _SUBHEADER_BYTES, points)[0])
            if not np.array_equal(axes[0], axes[-1]):
                raise DataError(f"its subfiles have different axes; set block to one of 1 to {header.subfiles}")
            values.append(_values(file, header, offset, value_bytes=value_bytes, points=points, axis_bytes=4 * points))
        offset += subfile_bytes
    return axes[0], np.concatenate(values)


def _value_bytes(file: Binary, header: _Header, subfile_offset: int) -> int:
    """Floats have four bytes, whatever the flag says."""
    if not header.flags & _SHORT_Y or header.exponent == _FLOAT_EXPONENT:
        return 4
    if header.flags & _SEVERAL_SUBFILES and file.fields("xb", subfile_offset)[0] == _FLOAT_EXPONENT:
        return 4
    return 2


def _values(
    file: Binary,
    header: _Header,
    subfile_offset: int,
    *,
    value_bytes: int,
    points: int,
    count: int = 1,
    axis_bytes: int = 0,
) -> Matrix:
    """The values of `count` subfiles in a row. An integer stands for integer * 2 ** (exponent - bits)."""
    offset = subfile_offset + _SUBHEADER_BYTES + axis_bytes
    stride = _SUBHEADER_BYTES + axis_bytes + points * value_bytes
    if header.exponent == _FLOAT_EXPONENT:
        return file.floats("f4", offset, points, count=count, stride=stride)
    integers = file.rows(f"i{value_bytes}", offset, points, count=count, stride=stride)
    if header.is_old and value_bytes == 4:  # the high half comes first
        words = integers.view("<u4")
        integers = (words << 16 | words >> 16).view(np.int32)
    y = integers.astype(np.float64)
    bits = 8.0 * value_bytes
    if not header.flags & _SEVERAL_SUBFILES:
        y *= 2.0 ** (header.exponent - bits)
        return y
    # Each subfile has an exponent of its own.
    exponents = file.rows("i1", subfile_offset + 1, 1, count=count, stride=stride)
    y *= np.exp2(exponents - bits)
    if _FLOAT_EXPONENT in exponents[:, 0].tolist():
        floats = file.floats("f4", offset, points, count=count, stride=stride)
        y = np.where(exponents == _FLOAT_EXPONENT, floats, y)
    return y


def _unit_and_kind(file: Binary, header: _Header) -> tuple[XUnit, YKind]:
    """From the header's codes, or from the labels that override them."""
    x_unit = _X_UNITS.get(header.x_code, "other")
    y_kind = _Y_KINDS.get(header.y_code, "unknown")
    if header.flags & _OWN_LABELS:
        (labels,) = file.fields("30s", header.labels_offset)
        x_label, _, later_labels = labels.partition(b"\0")
        y_label = later_labels.partition(b"\0")[0]
        if x_label:
            x_unit = stated_unit(file.decode(x_label))
        if y_label:
            y_kind = stated_kind(file.decode(y_label), alone=True)
    return x_unit, y_kind


def _kind_with_scale(kind: YKind, y: Matrix, configured: YKind | None) -> YKind:
    """One code serves fractions and percent. High values rule a fraction out, but low ones rule nothing out."""
    high_points = np.count_nonzero(y > 2, axis=1)
    if (2 * high_points > y.shape[1]).any():
        return _PERCENT[kind]
    if configured is not None and configured in (kind, _PERCENT[kind]):
        return configured
    raise DataError(f"it holds {kind} without saying on what scale; set y_kind to {kind} or {_PERCENT[kind]}")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [SpcReader]

"""FOSS ISIscan and WinISI files: spectra (.nir), and spectra with laboratory values (.cal)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

import nird
from nird import DataError, Reader, References, Scan, Source, Spectra, Vector

from .binary import Binary, moment, padded, stated

_RECORDS_AT, _RECORD_HEADER, _CONSTITUENTS, _INDEX_ENTRY = 896, 256, 32, 16


class Records(NamedTuple):
    points: int
    constituents: int
    stride: int
    stored: int
    kept: list[int]  # those not deleted
    names: list[str]
    scans: list[Scan]


class FossReader(Reader):
    """Spectra and laboratory values in a FOSS .nir or .cal file."""

    name = "foss"

    def recognises(self, source: Source) -> bool:
        data = source.data
        if not data.startswith((b"\1\0", b"\2\0")) or len(data) < 12 or data[8] > _CONSTITUENTS or data[9]:
            return False
        # There is no magic number, so go by the number of segments and the spacing mode, if they are there.
        if len(data) < 204:
            return _date(data[10] | data[11] << 8) is not None
        return 0 < data[160] <= 20 and data[202] < 4 and not data[161] and not data[203]

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "FOSS")
        records = _records(file)
        x = _axis(file, records.points)
        y = file.floats("f4", _RECORDS_AT + _RECORD_HEADER, records.points, records.stored, records.stride)
        if len(records.kept) < records.stored:
            y = y[records.kept]
        return file.spectra(x, y, records.names, "nm", "absorbance", records.scans)

    def read_references(self, source: Source) -> References:
        file = Binary(source, "FOSS")
        records = _records(file)
        if not records.constituents:
            raise DataError("the FOSS file holds no laboratory values; those are in a .cal file")
        names = [file.text(384 + 16 * n, 16) for n in range(records.constituents)]
        if not all(names) or len(set(names)) < len(names):
            raise DataError("a constituent has no name, or the name of another")
        at = _RECORDS_AT + records.stride - 4 * _CONSTITUENTS
        stored = file.rows("f4", at, len(names), records.stored, records.stride)[records.kept]
        # Through text, so that 12.3 as typed does not become 12.300000190734863.
        values = stored.astype(str).astype(np.float64)
        values[(values == 0) | np.isinf(values)] = np.nan  # WinISI writes zero for a missing value
        return References(dict(zip(names, values.T, strict=True)), file.ids(records.names))


def _records(file: Binary) -> Records:
    count, deleted, points, constituents = file.fields("2x4H", 0)
    if not count and deleted:
        raise DataError("all the samples in the FOSS file are deleted")
    file.check_counts(count, points)
    stride, stored = _RECORD_HEADER + padded(points) + 4 * _CONSTITUENTS, count + deleted
    size = _RECORDS_AT + stored * (stride + _INDEX_ENTRY)
    file.need(0, size)
    if constituents > _CONSTITUENTS or len(file.data) >= size + stride:
        raise file.damaged(f"it holds more than the {stored} samples of {points} points that its header gives")
    model, serial = file.text(130, 21), file.text(151, 9)
    serial = serial if serial.strip("0-") else ""
    records = Records(points, constituents, stride, stored, [], [], [])
    for row in range(stored):
        name, sequence, gone, date, product, *texts, seconds = file.fields(
            "13sHBHH9s50s50s51s32s2xI", _RECORDS_AT + row * stride
        )
        if not (name[0] or sequence or date) and row:
            raise file.damaged(f"record {row + 1} is blank, as when a copy has not finished")
        if gone:
            continue
        client, id1, id2, id3, operator = [file.decoded(text) if text[0] else "" for text in texts]
        facts = stated(model=model, client=client, id1=id1, id2=id2, id3=id3, operator=operator)
        time = datetime.fromtimestamp(seconds, UTC) if seconds else _date(date)
        records.kept.append(row)
        records.names.append(file.decoded(name))
        records.scans.append(Scan(time, serial, str(product or ""), facts))
    if len(records.kept) != count:
        raise file.damaged(f"its header gives {count} samples, but it holds {len(records.kept)}")
    return records


def _axis(file: Binary, points: int) -> Vector:
    segments, *lengths, mode = file.fields("22H", 160)
    if mode != 1:
        raise DataError(f"its wavelengths are not evenly spaced (mode {mode}), so the file does not give them")
    if segments > 7 or sum(lengths[:segments]) != points:
        raise file.damaged(f"its segments do not add up to its {points} points")
    starts, steps = file.fields("7f", 204), file.fields("7f", 232)
    with np.errstate(invalid="ignore"):
        x: Vector = np.concatenate([starts[n] + steps[n] * np.arange(lengths[n]) for n in range(segments)])
    if not (x[1:] > x[:-1]).all():
        raise DataError("its wavelength segments overlap or do not rise")
    return x


def _date(packed: int) -> datetime | None:
    return moment(1980 + (packed >> 9), packed >> 5 & 15, packed & 31)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [FossReader]

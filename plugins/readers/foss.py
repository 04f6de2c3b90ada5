"""FOSS ISIscan and WinISI files: spectra (.nir), and spectra with laboratory values (.cal)."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

import nird
from nird import Binary, DataError, Reader, References, Scan, Source, Spectra, Vector

from .foss_padding import padded_bytes

_RECORDS_OFFSET = 896
_RECORD_HEADER_BYTES = 256
_INDEX_ENTRY_BYTES = 16
_MOST_CONSTITUENTS = 32
_CONSTITUENT_BYTES = 4 * _MOST_CONSTITUENTS  # at the end of each record
_MOST_SEGMENTS = 7
_EVENLY_SPACED = 1


class _Layout(NamedTuple):
    """What the file's header says of its records."""

    samples: int
    records: int  # with the deleted samples
    points: int
    constituents: int
    stride: int  # bytes from one record to the next


class FossReader(Reader):
    """Spectra and laboratory values in a FOSS .nir or .cal file."""

    name = "foss"

    def recognises(self, source: Source) -> bool:
        """There is no magic number, so the header's fields must be plausible, as far as the file goes."""
        data = source.data
        if not data.startswith((b"\1\0", b"\2\0")) or len(data) < 12:
            return False
        if _word(data, 8) > _MOST_CONSTITUENTS:
            return False
        if len(data) < 204:
            return _date(_word(data, 10)) is not None
        segments = _word(data, 160)
        spacing_mode = _word(data, 202)
        return 0 < segments <= 20 and spacing_mode < 4

    def read(self, source: Source) -> Spectra:
        """The samples that are not deleted."""
        file = Binary(source, "FOSS")
        layout = _layout(file)
        rows, names, scans = _samples(file, layout)
        x = _axis(file, layout.points)
        offset = _RECORDS_OFFSET + _RECORD_HEADER_BYTES
        y = file.floats("f4", offset, layout.points, count=layout.records, stride=layout.stride)
        if len(rows) < layout.records:
            y = y[rows]
        return file.spectra(x, y, names=names, x_unit="nm", y_kind="absorbance", scans=scans)

    def read_references(self, source: Source) -> References:
        """The constituents of a .cal file."""
        file = Binary(source, "FOSS")
        layout = _layout(file)
        rows, names, _ = _samples(file, layout)
        if not layout.constituents:
            raise DataError("the FOSS file holds no laboratory values; those are in a .cal file")
        constituents = [file.text(384 + 16 * index, 16) for index in range(layout.constituents)]
        if not all(constituents) or len(set(constituents)) < len(constituents):
            raise DataError("a constituent has no name, or the name of another")
        offset = _RECORDS_OFFSET + layout.stride - _CONSTITUENT_BYTES
        stored = file.rows("f4", offset, len(constituents), count=layout.records, stride=layout.stride)
        # Through text, so that 12.3 as typed does not become 12.300000190734863.
        values = stored[rows].astype(str).astype(np.float64)
        values[(values == 0) | np.isinf(values)] = np.nan  # WinISI writes zero for a missing value
        return References(dict(zip(constituents, values.T, strict=True)), file.sample_ids(names))


def _layout(file: Binary) -> _Layout:
    """The header's counts, checked against the file's size."""
    samples, deleted, points, constituents = file.fields("2x4H", 0)
    if not samples and deleted:
        raise DataError("all the samples in the FOSS file are deleted")
    file.check_counts(samples, points)
    records = samples + deleted
    stride = _RECORD_HEADER_BYTES + padded_bytes(points) + _CONSTITUENT_BYTES
    file_bytes = _RECORDS_OFFSET + records * (stride + _INDEX_ENTRY_BYTES)
    file.check_span(0, file_bytes)
    if constituents > _MOST_CONSTITUENTS or len(file.data) >= file_bytes + stride:
        raise file.damaged(f"it holds more than the {records} samples of {points} points that its header gives")
    return _Layout(samples=samples, records=records, points=points, constituents=constituents, stride=stride)


def _samples(file: Binary, layout: _Layout) -> tuple[list[int], list[str], list[Scan]]:
    """The row, name and details of each record that is not deleted."""
    model = file.text(130, 21)
    serial = file.text(151, 9)
    if not serial.strip("0-"):
        serial = ""
    rows = []
    names = []
    scans = []
    for row in range(layout.records):
        name, sequence_number, is_deleted, packed_date, product, *texts, unix_seconds = file.fields(
            "13sHBHH9s50s50s51s32s2xI", _RECORDS_OFFSET + row * layout.stride
        )
        if row > 0 and not (name[0] or sequence_number or packed_date):
            raise file.damaged(f"record {row + 1} is blank, as when a copy has not finished")
        if is_deleted:
            continue
        client, id1, id2, id3, operator = [file.decode(text) if text[0] else "" for text in texts]
        metadata = Binary.nonempty_metadata(model=model, client=client, id1=id1, id2=id2, id3=id3, operator=operator)
        measured_at = datetime.fromtimestamp(unix_seconds, UTC) if unix_seconds else _date(packed_date)
        rows.append(row)
        names.append(file.decode(name))
        scans.append(Scan(measured_at, serial, str(product or ""), metadata))
    if len(rows) != layout.samples:
        raise file.damaged(f"its header gives {layout.samples} samples, but it holds {len(rows)}")
    return rows, names, scans


def _axis(file: Binary, points: int) -> Vector:
    """The wavelengths of the evenly spaced segments, end to end."""
    segments, *lengths, spacing_mode = file.fields("22H", 160)
    if spacing_mode != _EVENLY_SPACED:
        raise DataError(f"its wavelengths are not evenly spaced (mode {spacing_mode}), so the file does not give them")
    if segments > _MOST_SEGMENTS or sum(lengths[:segments]) != points:
        raise file.damaged(f"its segments do not add up to its {points} points")
    starts_nm = file.fields("7f", 204)
    steps_nm = file.fields("7f", 232)
    with np.errstate(invalid="ignore"):
        parts = [starts_nm[segment] + steps_nm[segment] * np.arange(lengths[segment]) for segment in range(segments)]
    x: Vector = np.concatenate(parts)
    if not (x[1:] > x[:-1]).all():
        raise DataError("its wavelength segments overlap or do not rise")
    return x


def _word(data: bytes, offset: int) -> int:
    return data[offset] | data[offset + 1] << 8


def _date(packed: int) -> datetime | None:
    """A date as MS-DOS packs it into 16 bits."""
    return Binary.time_or_none(year=1980 + (packed >> 9), month=packed >> 5 & 15, day=packed & 31)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [FossReader]

"""Thermo OMNIC files: one spectrum (.spa) or a group (.spg)."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

import nird
from nird import Binary, DataError, Reader, Scan, Source, Spectra, XUnit, YKind

# Types of block.
_HEADER = 2
_VALUES = 3
_TITLE = 107

_EPOCH = datetime(1899, 12, 31, tzinfo=UTC)
_X_UNITS: dict[int, XUnit] = {0: "unknown", 1: "cm-1", 3: "nm", 4: "um"}
_RAMAN_Y_CODE = 31
_Y_KINDS: dict[int, YKind] = {
    11: "percent_reflectance",
    12: "absorbance",
    15: "raw",
    16: "percent_transmittance",
    17: "absorbance",
    20: "kubelka_munk",
    22: "raw",
}

_Spans = list[tuple[int, int]]  # offsets and sizes


class OmnicReader(Reader):
    """Spectra in a Thermo OMNIC .spa or .spg file."""

    name = "omnic"

    def recognises(self, source: Source) -> bool:
        """By its opening words."""
        return source.data.startswith(b"Spectral Data File")

    def read(self, source: Source) -> Spectra:
        """Every spectrum, or the one whose number `block` gives."""
        file = Binary(source, "OMNIC")
        header_spans, value_spans, title_spans = _directory(file)
        count = len(value_spans)
        chosen_row = file.chosen_row(count)
        rows = range(count) if chosen_row is None else [chosen_row]
        distinct_headers = {file.fields("4xIB3xB3xff", header_spans[row][0]) for row in rows}
        points, x_code, y_code, first, last = distinct_headers.pop()
        file.check_counts(len(rows), points)
        x = file.even_axis(first, last, points)
        if distinct_headers:
            raise DataError(f"its spectra differ in axis or signal kind; set block to one of 1 to {count}")
        file.check_span(0, 4 * points * len(rows))
        values = []
        names = []
        scans = []
        for row in rows:
            offset, size = value_spans[row]
            if size != 4 * points:
                raise file.damaged(f"its header gives {points} points, but it holds {size // 4}")
            values.append(file.floats("f4", offset, points))
            name, measured_at = _name_and_time(file, title_spans, row)
            names.append(name)
            scans.append(Scan(measured_at))
        y = values[0] if len(values) == 1 else np.concatenate(values)
        x_unit = "other" if y_code == _RAMAN_Y_CODE else _X_UNITS.get(x_code, "other")
        return file.spectra(x, y, names=names, x_unit=x_unit, y_kind=_Y_KINDS.get(y_code, "unknown"), scans=scans)


def _directory(file: Binary) -> tuple[_Spans, _Spans, _Spans]:
    """Where the headers, values and titles are."""
    spans: dict[int, _Spans] = {_HEADER: [], _VALUES: [], _TITLE: []}
    (entries,) = file.fields("H", 294)
    for entry in range(entries):
        block_type, offset, size = file.fields("BxII", 304 + 16 * entry)
        file.check_span(offset, size)
        if block_type in spans:
            spans[block_type].append((offset, size))
    count = len(spans[_VALUES])
    titles = len(spans[_TITLE]) or 1  # a single spectrum has its title in the file's header
    if not count or len(spans[_HEADER]) != count or titles != count:
        raise file.damaged("it does not list a header, values and a title for each spectrum")
    return spans[_HEADER], spans[_VALUES], spans[_TITLE]


def _name_and_time(file: Binary, title_spans: _Spans, row: int) -> tuple[str, datetime | None]:
    if title_spans:
        title, seconds = file.fields("256sI", title_spans[row][0])
    else:
        title, seconds = file.fields("256s10xI", 30)
    measured_at = _EPOCH + timedelta(seconds=seconds) if seconds else None
    return file.decode(title), measured_at


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [OmnicReader]

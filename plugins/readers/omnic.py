"""Thermo OMNIC files: one spectrum (.spa) or a group (.spg)."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra, XUnit, YKind

from .binary import Binary

_HEADER, _VALUES, _TITLE = 2, 3, 107
_RAMAN = 31
_EPOCH = datetime(1899, 12, 31, tzinfo=UTC)
_X_UNITS: dict[int, XUnit] = {0: "unknown", 1: "cm-1", 3: "nm", 4: "um"}
_Y_KINDS: dict[int, YKind] = {
    11: "percent_reflectance",
    12: "absorbance",
    15: "raw",
    16: "percent_transmittance",
    17: "absorbance",
    20: "kubelka_munk",
    22: "raw",
}


class OmnicReader(Reader):
    """Spectra in a Thermo OMNIC .spa or .spg file."""

    name = "omnic"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith(b"Spectral Data File")

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "OMNIC")
        parts = _parts(file)
        count = len(parts[_VALUES])
        if not count or len(parts[_HEADER]) != count or (len(parts[_TITLE]) or 1) != count:
            raise file.damaged("it does not list a header, values and a title for each spectrum")
        chosen = source.settings.block and file.block([str(row + 1) for row in range(count)])
        rows = [int(chosen) - 1] if chosen else range(count)
        headers = {file.fields("4xIB3xB3xff", parts[_HEADER][row][0]) for row in rows}
        points, x_code, y_code, first, last = headers.pop()
        file.check_counts(len(rows), points)
        x = file.even_axis(first, last, points)
        if headers:
            raise DataError(f"its spectra differ in axis or signal kind; set block to one of 1 to {count}")
        file.need(0, 4 * points * len(rows))
        values, names, scans = [], [], []
        for row in rows:
            at, size = parts[_VALUES][row]
            if size != 4 * points:
                raise file.damaged(f"its header gives {points} points, but it holds {size // 4}")
            values.append(file.floats("f4", at, points))
            title, seconds = (
                file.fields("256sI", parts[_TITLE][row][0]) if parts[_TITLE] else file.fields("256s10xI", 30)
            )
            names.append(file.decoded(title))
            scans.append(Scan(_EPOCH + timedelta(seconds=seconds) if seconds else None))
        unit = "other" if y_code == _RAMAN else _X_UNITS.get(x_code, "other")
        return file.spectra(x, np.concatenate(values), names, unit, _Y_KINDS.get(y_code, "unknown"), scans)


def _parts(file: Binary) -> dict[int, list[tuple[int, int]]]:
    """The positions and sizes of the headers, values and titles."""
    parts: dict[int, list[tuple[int, int]]] = {_HEADER: [], _VALUES: [], _TITLE: []}
    for key in range(file.fields("H", 294)[0]):
        kind, at, size = file.fields("BxII", 304 + 16 * key)
        file.need(at, size)
        if kind in parts:
            parts[kind].append((at, size))
    return parts


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [OmnicReader]

"""CSV from the TI NIRscan Nano and Inno-Spectra modules: `key:,value` lines, then a table."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import PurePath

import nird
from nird import DataError, Reader, Scan, Source, Spectra, Vector, YKind
from nird.tables import (
    Table,
    check_count,
    chosen_column,
    columns_under,
    header_lines,
    opening,
    parse_time,
    stated_kind,
)

from .nirscan_axis import check_order, check_pixels, check_range

# One scan may be saved as X.csv, with all its columns, and as a file for each signal.
_FILE_SUFFIXES: dict[YKind, str] = {"absorbance": "_a", "reflectance": "_r", "raw": "_i"}
# The reference scan repeats the keys from this column on.
_REFERENCE_COLUMN = 7
_RESOLUTION_KEY = "Digital Resolution"
_COEFFICIENTS_KEY = "Pixel to Wavelength Coefficients:"
# The header's last line, from the newer or the older programs, and the start of the headings.
_HEADER_END = re.compile(rb"(?:\*\*\*Scan Data|Total Measurement Time)[^\r\n]{0,200}\s+Wavelength \(nm\)")
_HEADER_CHARACTERS = 4096


class NirscanReader(Reader):
    """TI NIRscan Nano and Inno-Spectra CSV."""

    name = "nirscan_csv"

    def recognises(self, source: Source) -> bool:
        """By how its header starts or ends. As a plain table, its detector readings would pass for spectra."""
        return _has_signature(source.data) or _has_header_end(source.data)

    def read(self, source: Source) -> Spectra:
        """The column that `block` names, or else the first after the wavelengths."""
        if source.settings.format != self.name and not _has_signature(source.data):
            raise DataError(f"it is a NIRscan file with a damaged header; set format to {self.name} to read it even so")
        table = Table.from_text(source.text)
        *titles, header = header_lines(table, r"wavelength \(nm\)", 'line of headings with "Wavelength (nm)"')
        rows = [table.cells(title) for title in titles]
        cells_by_key = _cells_by_key(rows)
        facts = {key: cells[0] for key, cells in reversed(cells_by_key.items()) if key and cells and cells[0]}
        headings = ["", *filter(None, table.cells(header)[1:])]
        columns = columns_under(table, header, len(headings), source.settings, axis=None)
        x = columns[0]
        if "Data Date-Time" in facts and _RESOLUTION_KEY in facts:
            facts[_RESOLUTION_KEY] = str(_points_of_all_sections(cells_by_key[_RESOLUTION_KEY]))
            check_count(facts, _RESOLUTION_KEY, len(x))
        check_count(facts, "Number of Measurement points", len(x))
        _check_wavelengths(x, rows)
        default_columns = [1] if len(headings) > 1 else []
        column = chosen_column(headings, default_columns, source.settings.block)
        y_kind = stated_kind(headings[column])
        ids = _ids_of_one_signal(source.name, y_kind) if len(headings) == 2 else []
        scan = Scan(_measured_at(facts), facts.get("Serial Number", ""), metadata=facts)
        return Spectra(x, columns[column], ids, x_unit="nm", y_kind=y_kind, scans=[scan])


def _has_signature(data: bytes) -> bool:
    """Whether it has its first keys, which the JCAMP-DX export has too, but after "##"."""
    start = opening(data)
    return b"***Scan Config" in start or (b"Host Date-Time:" in start and b"##" not in start)


def _has_header_end(data: bytes) -> bool:
    start = opening(data, _HEADER_CHARACTERS)
    if ord(":") not in start:  # the quickest way to rule out a table of numbers
        return False
    return _HEADER_END.search(start) is not None


def _cells_by_key(rows: Sequence[list[str]]) -> dict[str, list[str]]:
    """The sample scan's cells after each key. It is built from the last line up, so that a key's first line holds."""
    return {cells[0].rstrip(": "): cells[1:_REFERENCE_COLUMN] for cells in reversed(rows)}


def _check_wavelengths(x: Vector, rows: Sequence[list[str]]) -> None:
    """Sections stand side by side in the header's rows or, from older programs, below one another."""
    starts_nm = []
    ends_nm = []
    coefficients = []
    for cells in rows:
        key = cells[0].lower()
        if key.startswith("start wavelength"):
            starts_nm += _leading_numbers(cells[1:_REFERENCE_COLUMN])
        elif key.startswith("end wavelength"):
            ends_nm += _leading_numbers(cells[1:_REFERENCE_COLUMN])
        elif _COEFFICIENTS_KEY in cells:
            coefficients = _leading_numbers(cells[cells.index(_COEFFICIENTS_KEY) + 1 :])
    check_order(x, sections=len(starts_nm))
    check_range(x, starts_nm, ends_nm)
    check_pixels(x, coefficients)


def _leading_numbers(cells: Sequence[str]) -> list[float]:
    numbers = []
    for cell in takewhile(bool, cells):
        try:
            numbers.append(float(cell.replace(",", ".")))
        except ValueError:
            break
    return numbers


def _points_of_all_sections(cells: Sequence[str]) -> int:
    counts = takewhile(lambda cell: cell.isdecimal() and len(cell) < 10, cells)
    return sum(map(int, counts))


def _ids_of_one_signal(file_name: str, y_kind: YKind) -> list[str]:
    """The file's name without the signal's suffix, so that the files of one scan share their ID."""
    name = PurePath(file_name).stem.removesuffix(_FILE_SUFFIXES.get(y_kind, ""))
    return [name] if name else []


def _measured_at(facts: Mapping[str, str]) -> datetime | None:
    # The older programs write the day first, a short year, and no leading zeros, whatever the locale.
    host_time = facts.get("Host Date-Time", "")
    match = re.fullmatch(r"(\d\d?)/(\d\d?)/(?:20)?(\d\d) @ (\d\d?):(\d\d?):(\d\d?)", host_time)
    if match:
        day, month, year, hour, minute, second = match.groups()
        return parse_time(f"{day}.{month}.20{year} {hour}:{minute:0>2}:{second:0>2}")
    return parse_time(facts.get("Data Date-Time", ""))


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [NirscanReader]

"""BUCHI ProxiMate .tsv: a row for each scan, with polynomials in place of wavelengths."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Reader, References, Scan, Source, Spectra, Vector
from nird.tables import (
    Table,
    check_ending,
    header_lines,
    opening,
    parse_time,
    records_under,
    references_among,
    sample_ids,
)

_AXIS_HEADINGS = ("#X1", "#X2", "#X3")  # first pixels, last pixels and polynomials
_SERIAL_HEADINGS = ("SNR", "SRN", "Unit")
_NOT_PROPERTIES = {
    "ROW",
    "Check",
    "Date",
    "ID",
    "Barcode",
    "Note",
    "Result",
    "Reference",
    "Begin",
    "End",
    "Recipe",
    "Composition",
    "Images",
    *_SERIAL_HEADINGS,
}
_MAX_PIXEL = 10_000
_MAX_COEFFICIENTS = 10


class ProxiMateReader(Reader):
    """BUCHI ProxiMate .tsv."""

    name = "proximate_tsv"

    def recognises(self, source: Source) -> bool:
        """By two of its headings."""
        return b"ROW" in opening(source.data) and b"#X1" in opening(source.data, 8192)

    def read(self, source: Source) -> Spectra:
        """Every row. They must have the same wavelengths."""
        table = Table.from_text(source.text)
        header = header_lines(table, r"row\b.*#X1", 'line of headings with "#X1"')[-1]
        headings = table.cells(header)
        numbered = [column for column, heading in enumerate(headings) if heading[:1] == "#" and heading[1:].isdecimal()]
        if not numbered or not set(_AXIS_HEADINGS) <= set(headings):
            raise DataError(f"line {header.number} is cut short or damaged: it lacks #X2, #X3 or #1")
        spectrum_columns = range(numbered[0], numbered[-1] + 1)
        others = [column for column, heading in enumerate(headings) if heading and column not in spectrum_columns]
        cells, y, line_numbers = records_under(table, header, spectrum_columns, source.settings, beside=others)
        check_ending(table)
        other_headings = [headings[column] for column in others]
        rows = [dict(zip(other_headings, row, strict=True)) for row in cells]
        axis_cells = _pop_axis_cells(rows, line_numbers)
        names = [row.pop("ID", "") for row in rows]
        scans = [_scan(row) for row in rows]
        ids = sample_ids(names, line_numbers) if any(names) else ()
        x = _wavelengths(axis_cells, y.shape[1])
        return Spectra(x, y, ids, x_unit="nm", y_kind="absorbance", scans=scans)

    def read_references(self, source: Source) -> References:
        """The properties' columns, in which zero stands for a value that was not entered."""
        spectra = self.read(source)
        properties = [name for name in spectra.scans[0].metadata if name not in _NOT_PROPERTIES]
        rows = [{key: text for key, text in scan.metadata.items() if text.strip("0.,")} for scan in spectra.scans]
        return references_among(spectra.ids, rows, properties)


def _pop_axis_cells(rows: Sequence[dict[str, str]], line_numbers: Sequence[int]) -> list[str]:
    """Take the cells that give the wavelengths out of every row, and return them once."""
    axes = [[row.pop(heading) for heading in _AXIS_HEADINGS] for row in rows]
    for line_number, axis in zip(line_numbers, axes, strict=True):
        if axis != axes[0]:
            raise DataError(
                f"line {line_number} has other wavelengths than line {line_numbers[0]}; export each unit apart"
            )
    return axes[0]


def _scan(row: dict[str, str]) -> Scan:
    serials = filter(None, map(row.get, _SERIAL_HEADINGS))
    measured_at = parse_time(row.get("Date", ""))
    return Scan(measured_at, next(serials, ""), row.get("Recipe", ""), row)


def _wavelengths(axis_cells: Sequence[str], points: int) -> Vector:
    """From the first pixels, last pixels and polynomials of one detector, or of a visible and an NIR one."""
    # With one detector, a comma can only be a decimal mark.
    found = re.search("[:,|]", axis_cells[0])
    separator = found[0] if found else "|"
    first_pixels, last_pixels, polynomials = [cell.split(separator) for cell in axis_cells]
    try:
        detectors = [
            _detector_wavelengths(int(first), int(last), polynomial)
            for first, last, polynomial in zip(first_pixels, last_pixels, polynomials, strict=True)
        ]
    except ValueError:
        raise DataError(f'#X1, #X2 and #X3 give no wavelengths: "{" ".join(axis_cells)[:80]}"') from None
    if len(detectors) == 2 and sum(map(len, detectors)) != points:
        detectors[0] = detectors[0][::3]  # the visible detector may be saved at every third pixel
    pixels = sum(map(len, detectors))
    if pixels != points:
        raise DataError(f"#X1 and #X2 give {pixels} pixels, but it holds {points} points")
    return np.concatenate(detectors)


def _detector_wavelengths(first_pixel: int, last_pixel: int, polynomial: str) -> Vector:
    coefficients = [float(text.replace(",", ".")) for text in polynomial.split(";")]
    if not 0 <= first_pixel < last_pixel < _MAX_PIXEL or len(coefficients) > _MAX_COEFFICIENTS:
        raise ValueError
    pixels = np.arange(first_pixel, last_pixel + 1.0)
    if len(coefficients) == 6 or (len(coefficients) == 3 and coefficients[0] == 0):
        pixels += 1  # these two forms count their pixels from 1
    with np.errstate(all="ignore"):
        return np.polyval(coefficients, pixels).astype(np.float64)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [ProxiMateReader]

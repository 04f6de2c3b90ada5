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

AXIS = ("#X1", "#X2", "#X3")
SERIALS = ("SNR", "SRN", "Unit")
NOT_PROPERTIES = {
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
}
MAX_PIXEL = 10_000


class ProxiMateReader(Reader):
    """BUCHI ProxiMate .tsv."""

    name = "proximate_tsv"

    def recognises(self, source: Source) -> bool:
        return b"ROW" in opening(source.data) and b"#X1" in opening(source.data, 8192)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        top = header_lines(table, r"row\b.*#X1", 'line of headings with "#X1"')[-1]
        headings = table.cells(top)
        values = [at for at, heading in enumerate(headings) if heading[:1] == "#" and heading[1:].isdecimal()]
        if not values or not set(AXIS) <= set(headings):
            raise DataError(f"line {top.number} is cut short or damaged: it lacks #X2, #X3 or #1")
        others = [at for at, heading in enumerate(headings) if heading and not values[0] <= at <= values[-1]]
        cells, y, lines = records_under(table, top, range(values[0], values[-1] + 1), source.settings, beside=others)
        check_ending(table)
        rows = [{headings[at]: cell for at, cell in zip(others, row, strict=True)} for row in cells]
        axes = [[row.pop(key) for key in AXIS] for row in rows]
        if differing := [line for line, axis in zip(lines, axes, strict=True) if axis != axes[0]]:
            raise DataError(f"line {differing[0]} has other wavelengths than line {lines[0]}; export each unit apart")
        names = [row.pop("ID", "") for row in rows]
        scans = [
            Scan(
                parse_time(row.get("Date", "")),
                next(filter(None, map(row.get, SERIALS)), ""),
                row.get("Recipe", ""),
                row,
            )
            for row in rows
        ]
        ids = sample_ids(names, lines) if any(names) else ()
        return Spectra(_wavelengths(axes[0], y.shape[1]), y, ids, "nm", "absorbance", scans)

    def read_references(self, source: Source) -> References:
        spectra = self.read(source)
        names = [name for name in spectra.scans[0].metadata if name not in NOT_PROPERTIES and name not in SERIALS]
        # Zero stands for a value that was not entered.
        rows = [{key: text for key, text in scan.metadata.items() if text.strip("0.,")} for scan in spectra.scans]
        return references_among(spectra.ids, rows, names)


def _wavelengths(axis: Sequence[str], points: int) -> Vector:
    """From the first pixels, last pixels and polynomials of one detector, or of a visible and an NIR one."""
    # With one detector, a comma can only be a decimal mark.
    between = re.search("[:,|]", axis[0])
    try:
        sets = zip(*(cell.split(between[0] if between else "|") for cell in axis), strict=True)
        parts = [_detector(int(first), int(last), polynomial) for first, last, polynomial in sets]
    except ValueError:
        raise DataError(f'#X1, #X2 and #X3 give no wavelengths: "{" ".join(axis)[:80]}"') from None
    if len(parts) == 2 and sum(map(len, parts)) != points:
        parts[0] = parts[0][::3]  # the visible detector may be saved at every third pixel
    if (stated := sum(map(len, parts))) != points:
        raise DataError(f"#X1 and #X2 give {stated} pixels, but it holds {points} points")
    return np.concatenate(parts)


def _detector(first: int, last: int, polynomial: str) -> Vector:
    coefficients = [float(each.replace(",", ".")) for each in polynomial.split(";")]
    if not 0 <= first < last < MAX_PIXEL or len(coefficients) > 10:
        raise ValueError
    # These two forms count their pixels from 1.
    shift = len(coefficients) == 6 or (len(coefficients) == 3 and coefficients[0] == 0)
    with np.errstate(all="ignore"):
        return np.polyval(coefficients, np.arange(first, last + 1.0) + shift).astype(np.float64)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [ProxiMateReader]

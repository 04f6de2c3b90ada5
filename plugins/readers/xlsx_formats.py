"""Number formats that change what a cell means: 0.125 shown as 12.5 %, and 7 shown as 007."""

import io
import re
from typing import Any

# The built-in formats 9 and 10 are percentages.
_PERCENT_OR_ZERO_PADDED = rb'<(?:\w+:)?xf [^>]*numFmtId="(?:9|10)"|formatCode="(?:[^"]*%|00+")'


def as_shown(grid: list[list[Any]], workbook: io.BytesIO, sheet_name: str) -> list[list[Any]]:
    """The grid, changed in place to hold such cells as the text that saving it as CSV would give."""
    if not _has_such_formats(workbook):
        return grid
    # calamine does not give formats. openpyxl does, but is ten times slower.
    from openpyxl import load_workbook

    sheet = load_workbook(workbook, read_only=True, data_only=True)[sheet_name]
    rows = sheet.iter_rows(min_row=1, max_row=len(grid), min_col=1, max_col=len(grid[0]))
    for values, cells in zip(grid, rows, strict=False):
        for column, cell in enumerate(cells):
            if type(values[column]) in (int, float):
                values[column] = _shown_number(values[column], cell.number_format or "")
    return grid


def _has_such_formats(workbook: io.BytesIO) -> bool:
    import zipfile

    with zipfile.ZipFile(workbook) as archive:
        if "xl/styles.xml" not in archive.namelist():
            return False
        return re.search(_PERCENT_OR_ZERO_PADDED, archive.read("xl/styles.xml")) is not None


def _shown_number(value: float, number_format: str) -> float | str:
    # A quoted or escaped sign is only a label.
    code = re.sub(r'"[^"]*"|\\.', "", number_format)
    if "%" in code:
        return f"{100 * value:.15g}%"
    if re.fullmatch("00+", code) and value % 1 == 0:
        return f"{value:0{len(code)}.0f}"
    return value

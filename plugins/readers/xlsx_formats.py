"""Number formats that change what a cell means: 0.125 shown as 12.5 %, and 7 shown as 007."""

import io
import re
from typing import Any

_TELLING_FORMAT = rb'<(?:\w+:)?xf [^>]*numFmtId="(?:9|10)"|formatCode="(?:[^"]*%|00+")'


def as_shown(grid: list[list[Any]], workbook: io.BytesIO, sheet: str) -> list[list[Any]]:
    """The grid with such cells as the text that saving it as CSV would give."""
    import zipfile

    with zipfile.ZipFile(workbook) as archive:
        if "xl/styles.xml" not in archive.namelist() or not re.search(_TELLING_FORMAT, archive.read("xl/styles.xml")):
            return grid
    # calamine does not give formats. openpyxl does, but is ten times slower.
    from openpyxl import load_workbook

    cells = load_workbook(workbook, read_only=True, data_only=True)[sheet]
    for values, row in zip(grid, cells.iter_rows(1, len(grid), 1, len(grid[0])), strict=False):
        for at, cell in enumerate(row):
            if type(values[at]) in (int, float):
                # A quoted or escaped sign is only a label.
                code = re.sub(r'"[^"]*"|\\.', "", cell.number_format or "")
                if "%" in code:
                    values[at] = f"{100 * values[at]:.15g}%"
                elif re.fullmatch("00+", code) and values[at] % 1 == 0:
                    values[at] = f"{values[at]:0{len(code)}.0f}"
    return grid

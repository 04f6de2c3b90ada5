"""Cells as numbers: decimal marks, thousands separators and missing values."""

import re
from collections.abc import Sequence
from struct import Struct
from struct import error as StructError

import numpy as np
import orjson

from nird.data.spectra import Matrix
from nird.errors import DataError

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "#n/a", "#nv", "-", "--", "\u2013", "\u2014", "null", "none"}
)

_SPACES = " \u00a0\u202f'\u2019"
_NUMBER = re.compile(
    rf"[-+−]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf(?:inity)?"
    rf"|[1-9]\d{{0,2}}([.,{_SPACES}])\d{{3}}(?:\1\d{{3}})*(?:(?!\1)[.,]\d+)?)",
    re.IGNORECASE | re.ASCII,
)
# One thousand two hundred and thirty-four, or a little over one.
_TWO_WAYS = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_SURE_COMMA = re.compile(r"(?<!\d)0,\d|,(?:\d{1,2}|\d{4,})(?!\d)")
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]")
_PLAIN = str.maketrans("−", "-", _SPACES)


def is_number(cell: str) -> bool:
    return len(cell) < 100 and _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING or _SPREADSHEET_ERROR.fullmatch(cell) is not None


def parse_plain(lines: list[str], separator: str) -> Matrix | None:
    """Lines of nothing but plain numbers, with no Python for each cell. None where they need a closer look."""
    # Each cell takes a character and a separator, so short rows under a long first one stop here.
    if any(map(str.isspace, lines)) or min(map(len, lines)) <= lines[0].count(separator) * (separator != " "):
        return None
    if separator != "," and "," in lines[0]:
        if any("." in line for line in lines) or not _SURE_COMMA.search(lines[0]):
            return None
        lines = [line.replace(",", ".") for line in lines]
    if (values := _as_json(lines, separator)) is not None:
        return values
    try:
        delimiter = None if separator == " " else separator
        return np.loadtxt(lines, delimiter=delimiter, comments=None, ndmin=2, max_rows=len(lines))
    except ValueError:
        return None


def _as_json(lines: list[str], separator: str) -> Matrix | None:
    """Most rows are valid JSON arrays, which orjson rounds as exactly as loadtxt in a third of the time."""
    values = np.empty((len(lines), lines[0].count(separator) + 1))
    row = Struct(f"{values.shape[1]}d")
    for index, line in enumerate(lines):
        # The letters are those of true and false, which would pass for numbers.
        if "t" in line or "f" in line or (separator != "," and "," in line):
            return None
        try:
            numbers = orjson.loads(f"[{line if separator == ',' else line.replace(separator, ',')}]")
            row.pack_into(values.data, index * row.size, *numbers)
        except (ValueError, StructError):
            return None
    return values


def parse_cells(rows: Sequence[Sequence[str]], line_numbers: Sequence[int], separator: str) -> Matrix:
    """Rows of one length as numbers, with NaN where a cell is empty. Anything else is an error."""
    cells = {cell for row in rows for cell in row}
    numbers = {cell for cell in cells if is_number(cell)}

    def first_of(wrong: set[str]) -> str:
        line, cell = next((n, c) for n, row in zip(line_numbers, rows, strict=True) for c in row if c in wrong)
        return f'line {line} has "{cell[:40]}"'

    if texts := {cell for cell in cells - numbers if not is_missing(cell)}:
        raise DataError(f"{first_of(texts)} where a number should be")
    two_ways = {cell: match[1] for cell in numbers if (match := _TWO_WAYS.fullmatch(cell))}
    values = dict.fromkeys(cells - numbers, np.nan)
    decimal: set[str] = set()
    grouping: set[str] = set()
    for cell in numbers - two_ways.keys():
        mark = max(".,", key=cell.rfind)
        groups = mark if cell.count(mark) > 1 else ".,".replace(mark, "")
        grouping.update(groups if groups in cell else "")
        decimal.update(mark if cell.count(mark) == 1 else "")
        values[cell] = _value(cell, groups)
    if not decimal and not grouping and len(marks := set(two_ways.values())) == 1:
        # Semicolons go with decimal commas, and 987 beside 1.234 looks like thousands there.
        small = separator == ";" and any(cell.isdigit() and len(cell) == 3 for cell in numbers)
        decimal = marks & ({","} if small else {".", ","} if separator == ";" else {"."})
    if unclear := {cell for cell, mark in two_ways.items() if (mark in decimal) == (mark in grouping)}:
        raise DataError(
            f"{first_of(unclear)}, whose mark may be a decimal or a thousands separator;"
            " save the file with decimal points and no thousands separators"
        )
    values.update({cell: _value(cell, mark if mark in grouping else " ") for cell, mark in two_ways.items()})
    return np.array([[values[cell] for cell in row] for row in rows], dtype=np.float64)


def _value(cell: str, groups: str) -> float:
    return float(cell.replace(groups, "").replace(",", ".").translate(_PLAIN))

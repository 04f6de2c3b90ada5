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
    """Whether the cell is a number, with either decimal mark and any thousands separator."""
    return len(cell) < 100 and _NUMBER.fullmatch(cell) is not None


def is_missing(cell: str) -> bool:
    """Whether the cell is empty, says so as NA does, or holds a spreadsheet's error."""
    return cell.lower() in MISSING or _SPREADSHEET_ERROR.fullmatch(cell) is not None


def parse_plain(lines: list[str], separator: str) -> Matrix | None:
    """Lines of nothing but plain numbers, with no Python for each cell. None where they need a closer look."""
    # Each cell takes a character and a separator, so short rows under a long first one stop here.
    shortest = min(map(len, lines))
    separators = 0 if separator == " " else lines[0].count(separator)
    if any(map(str.isspace, lines)) or shortest <= separators:
        return None
    if separator != "," and "," in lines[0]:
        if any("." in line for line in lines) or not _SURE_COMMA.search(lines[0]):
            return None
        lines = [line.replace(",", ".") for line in lines]
    values = _as_json(lines, separator)
    if values is not None:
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
        numbered_cells = ((line, cell) for line, row in zip(line_numbers, rows, strict=True) for cell in row)
        line, cell = next((line, cell) for line, cell in numbered_cells if cell in wrong)
        return f'line {line} has "{cell[:40]}"'

    texts = {cell for cell in cells - numbers if not is_missing(cell)}
    if texts:
        raise DataError(f"{first_of(texts)} where a number should be")

    # The numbers that can be read only one way show what each mark means in the others.
    ambiguous_marks = {match[0]: match[1] for match in map(_TWO_WAYS.fullmatch, numbers) if match}
    values, decimal_marks, grouping_marks = _read_unambiguous(numbers - ambiguous_marks.keys())
    marks = set(ambiguous_marks.values())
    if not decimal_marks and not grouping_marks and len(marks) == 1:
        decimal_marks = marks & _usual_decimal_marks(separator, numbers)
    unclear = {cell for cell, mark in ambiguous_marks.items() if (mark in decimal_marks) == (mark in grouping_marks)}
    if unclear:
        raise DataError(
            f"{first_of(unclear)}, whose mark may be a decimal or a thousands separator;"
            " save the file with decimal points and no thousands separators"
        )
    for cell, mark in ambiguous_marks.items():
        values[cell] = _value(cell, grouping_mark=mark if mark in grouping_marks else " ")
    values.update(dict.fromkeys(cells - numbers, np.nan))
    return np.array([[values[cell] for cell in row] for row in rows], dtype=np.float64)


def _read_unambiguous(numbers: set[str]) -> tuple[dict[str, float], set[str], set[str]]:
    """Each number's value, the marks that were decimal in them, and the marks that set thousands apart."""
    values = {}
    decimal_marks = set()
    grouping_marks = set()
    for cell in numbers:
        last_mark = max(".,", key=cell.rfind)
        other_mark = "," if last_mark == "." else "."
        occurrences = cell.count(last_mark)
        grouping_mark = last_mark if occurrences > 1 else other_mark
        if grouping_mark in cell:
            grouping_marks.add(grouping_mark)
        if occurrences == 1:
            decimal_marks.add(last_mark)
        values[cell] = _value(cell, grouping_mark)
    return values, decimal_marks, grouping_marks


def _usual_decimal_marks(separator: str, numbers: set[str]) -> set[str]:
    """The marks to take as decimal where no number shows which is."""
    if separator != ";":
        return {"."}
    # Semicolons go with decimal commas, and 987 beside 1.234 looks like thousands there.
    if any(cell.isdigit() and len(cell) == 3 for cell in numbers):
        return {","}
    return {".", ","}


def _value(cell: str, grouping_mark: str) -> float:
    return float(cell.replace(grouping_mark, "").replace(",", ".").translate(_PLAIN))

"""Telling the headings of columns of numbers from the titles above them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from nird.errors import DataError
from nird.tables.headings import names_axis, names_sample, role
from nird.tables.numbers import is_missing, is_number
from nird.tables.table import Line, Table, is_comment

_BEFORE_BRACKET = re.compile(r" +(?=[(\[])")
_UNIT_CELL = re.compile(r"[(\[].*[)\]]|-?")


@lru_cache(maxsize=64)
def column_headings(separator: str, titles: tuple[Line, ...], width: int) -> tuple[Sequence[str], int]:
    """A heading for each column, and how many of the last two `titles` they take: units may follow the names."""
    unheaded = [""] * width
    if not titles:
        return unheaded, 0
    lower = _last_title_cells(titles[-1], separator, width)
    if len(lower) != width:
        return unheaded, 0
    has_line_above = len(titles) > 1
    are_units = has_line_above and all(_UNIT_CELL.fullmatch(cell) for cell in lower)
    if not (_has_axis_heading(lower) or _are_plain_headings(lower, separator) or are_units):
        return unheaded, 0
    if has_line_above:
        upper = _without_padding(_title_cells(titles[-2], separator), width)
        if len(upper) == width and _has_axis_heading(upper) and not any(map(_is_sample_name, lower)):
            return [f"{name} {unit}".strip() for name, unit in zip(upper, lower, strict=True)], 2
    return [heading.strip() for heading in lower], 1


def _last_title_cells(line: Line, separator: str, width: int) -> list[str]:
    """The cells of the line just above the numbers. It must not be spoilt numbers, or headings of another width."""
    cells = _title_cells(line, separator)
    if len(cells) == width and not is_comment(line, separator) and _is_spoilt_point(cells):
        wrong = next((cell for cell in cells if not is_number(cell)), cells[0])
        raise DataError(f'line {line.number} has "{wrong[:40]}" where a number should be')
    cells = _without_padding(cells, width)
    if _has_axis_heading(cells) and separator != " " and len(cells) > 1 and len(cells) != width:
        if len(cells) > width or separator == ",":
            raise DataError(f"line {line.number} has {len(cells)} headings, but there are {width} columns")
        cells += [""] * (width - len(cells))
    return cells


def _title_cells(line: Line, separator: str) -> list[str]:
    """Without a comment mark. Where spaces separate cells, a unit in brackets stays with its name."""
    text = line.text.lstrip("#%/! ") if is_comment(line, separator) else line.text
    if separator == " ":
        text = _BEFORE_BRACKET.sub("_", text)
    return Table("", separator).cells(line._replace(text=text))


def _without_padding(cells: list[str], width: int) -> list[str]:
    """Without the empty cells at the end, beyond `width`."""
    count = len(cells)
    while count > width and not cells[count - 1]:
        count -= 1
    return cells[:count]


def _has_axis_heading(cells: Sequence[str]) -> bool:
    return any(map(names_axis, cells[:3]))


def _are_plain_headings(cells: Sequence[str], separator: str) -> bool:
    """Whether cells that name no axis are headings even so. "Operator,Smith" is a fact, and "Batch 12" a title."""
    if separator == " ":
        return False
    if any(cells[1:]) and (len(cells) > 2 or not cells[0]):
        return True
    if len(cells) == 2 and not re.search(r"\d", cells[1]):
        return role(cells[0])[0] == "id" or not names_sample(cells[1])
    return False


def _is_sample_name(cell: str) -> bool:
    return names_sample(cell, alone=True) and cell[0] not in "([-" and not names_axis(cell)


def _is_spoilt_point(cells: Sequence[str]) -> bool:
    """Whether the line above the numbers is their first line, with one bad cell."""
    if is_number(cells[0]):
        return True
    measured = any(is_number(cell) and not cell.isdigit() for cell in cells[1:])
    return measured and (is_missing(cells[0]) or re.search(r"\d", cells[0]) is not None)

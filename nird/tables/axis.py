"""Recognising an axis, and a header line that holds one."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Vector
from nird.data.units import XUnit
from nird.errors import DataError
from nird.tables.headings import agreed_unit, names_axis, position, role, stated_unit
from nird.tables.numbers import is_missing, parse_cells
from nird.tables.table import Line, SplitError, split

# No unit of wavelength runs this high; sample numbers do.
MAX_POSITION = 1e5
# Numbers above this are too large to be absorbances or percentages.
MAX_SIGNAL = 150


class Header(NamedTuple):
    """A line that holds positions on an axis, with the headings of other columns beside them."""

    before: tuple[str, ...]  # the headings on either side of the positions
    after: tuple[str, ...]
    positions: tuple[str, ...]  # as written; empty for a gap
    x: Vector
    x_unit: XUnit
    labelled: bool  # a heading shows that this is a header, not a row of values
    ordered: bool  # the positions run one way
    counting: bool  # they only number the columns
    unclear: bool  # positions such as 1.100 are read together with the values
    stray: str  # a heading beside the positions that looks like a spoilt one


def is_axis(x: Vector) -> bool:
    """Whether the values run one way, with no leap."""
    rising = x if x[0] < x[-1] else x[::-1]
    if not (len(x) > 1 and rising[0] >= 0 and rising[-1] < MAX_POSITION):
        return False
    return bool(((rising[1:] > rising[:-1]) & (rising[1:] <= 3 * rising[:-1] + 1)).all())


def is_counting(x: Vector) -> bool:
    """Whether the values count up from 0 or 1."""
    return bool(x[0] in (0, 1) and (np.diff(x) == 1).all())


def header_of(line: Line, separator: str) -> Header | None:
    """The line as a header: its longest run of positions, and what stands beside it."""
    try:
        return _header_of_text(line.text, separator)
    except SplitError as error:
        raise error.on(line) from error


@lru_cache(maxsize=64)
def _header_of_text(line_text: str, separator: str) -> Header | None:
    cells = split(line_text, separator)
    parts = [position(cell) for cell in cells]
    runs = _runs_of_positions(parts)
    longest = max(runs, key=len, default=range(0))
    if len(longest) < 2:
        return None
    start, stop = _across_gaps(longest, runs, cells)
    positions = tuple(part[1] if part else "" for part in parts[start:stop])
    written = [text for text in positions if text]
    unclear = _may_be_thousands(written)
    # These two make either mark count as decimal, until the values show more.
    hints = ["0.0", "0,0"] if unclear else []
    try:
        x = parse_cells([written + hints], [0], separator)[0, : len(written)]
    except DataError:
        return None

    before = tuple(cells[:start])
    after = tuple(cells[stop:])
    prefix, _, suffix = parts[longest.start] or ("", "", "")
    axis_names = [heading for heading in before[-1:] if names_axis(heading)]
    return Header(
        before=before,
        after=after,
        positions=positions,
        x=x,
        x_unit=agreed_unit(*map(stated_unit, (prefix, suffix, *axis_names))),
        labelled=bool(prefix or suffix or axis_names) or any(role(heading)[0] for heading in before + after),
        ordered=is_axis(x),
        counting=is_counting(x),
        unclear=unclear,
        stray=_stray_heading(before, after, x),
    )


def _runs_of_positions(parts: Sequence[tuple[str, str, str] | None]) -> list[range]:
    """The columns of each run of positions that have the same prefix and unit."""
    affixes = [(part[0], part[2]) if part else None for part in parts]
    runs = []
    start = 0
    for shared_affixes, members in groupby(affixes):
        stop = start + len(list(members))
        if shared_affixes:
            runs.append(range(start, stop))
        start = stop
    return runs


def _across_gaps(longest: range, runs: Sequence[range], cells: Sequence[str]) -> tuple[int, int]:
    """Where the positions start and stop, with the runs that only empty cells part from the longest."""
    place = runs.index(longest)
    stop = longest.stop
    for run in runs[place + 1 :]:
        if any(cells[stop : run.start]):
            break
        stop = run.stop
    start = longest.start
    for run in reversed(runs[:place]):
        if run.stop == start or any(cells[run.stop : start]):
            break
        start = run.start
    return start, stop


def _may_be_thousands(positions: Sequence[str]) -> bool:
    """Whether some have a mark, and all of those look like 1.100."""
    marked = [text for text in positions if not text.isdigit()]
    return bool(marked) and all(text[-4:-3] in (".", ",") and len(text) < 8 for text in marked)


def _stray_heading(before: tuple[str, ...], after: tuple[str, ...], x: Vector) -> str:
    """The heading next to either end of the axis, if it or a near one seems to continue the axis."""
    if x.min() <= MAX_SIGNAL:
        return ""
    first_end = (x[0], x[0] - x[1], before[::-1])
    last_end = (x[-1], x[-1] - x[-2], after)
    for edge, step, beside in (first_end, last_end):
        for heading in beside[:3]:
            numbers = map(int, re.findall(r"\d{3,6}", heading))
            continues_axis = any(abs(number - edge - step) <= 2 * abs(step) + 1 for number in numbers)
            if continues_axis and not role(heading)[0]:
                return beside[0]
        if beside and beside[0].strip("-") and is_missing(beside[0]):
            return beside[0]
    return ""


def is_wavelengths(header: Header | None) -> bool:
    """Whether the positions run one way and are too large to be absorbances or percentages."""
    return header is not None and header.ordered and bool(header.x.min() > MAX_SIGNAL)

"""Recognising an axis, and a header line that holds one."""

import re
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Vector
from nird.data.units import XUnit
from nird.errors import DataError
from nird.tables.headings import agreed_unit, names_axis, position, role, stated_unit
from nird.tables.numbers import is_missing, parse_cells
from nird.tables.table import split

# No unit of wavelength runs this high; sample numbers do.
MAX_POSITION = 1e5


class Header(NamedTuple):
    before: tuple[str, ...]  # the headings on either side of the positions
    after: tuple[str, ...]
    positions: tuple[str, ...]
    x: Vector
    x_unit: XUnit
    labelled: bool  # a heading shows that this is a header, not a row of values
    ordered: bool
    counting: bool
    unclear: bool  # positions such as 1.100 are read together with the values
    stray: str  # a heading beside the positions that looks like a spoilt one


def is_axis(x: Vector) -> bool:
    """Whether the values run one way, with no leap."""
    rising = x if x[0] < x[-1] else x[::-1]
    if not (len(x) > 1 and rising[0] >= 0 and rising[-1] < MAX_POSITION):
        return False
    return bool(((rising[1:] > rising[:-1]) & (rising[1:] <= 3 * rising[:-1] + 1)).all())


def is_counting(x: Vector) -> bool:
    return bool(x[0] in (0, 1) and (np.diff(x) == 1).all())


@lru_cache(maxsize=64)
def header_of(line: str, separator: str) -> Header | None:
    """The line as a header: its longest run of positions, and what stands beside it."""
    cells = split(line, separator)
    parts = [position(cell) for cell in cells]
    runs = [
        [index for index, _ in run]
        for affixes, run in groupby(enumerate(parts), lambda each: each[1] and each[1][::2])
        if affixes
    ]
    run = max(runs, key=len, default=[])
    if len(run) < 2:
        return None
    start, stop = run[0], run[-1] + 1
    while stop < len(cells) and (rest := next((r for r in runs if r[0] >= stop), None)):
        if any(cells[stop : rest[0]]):
            break
        stop = rest[-1] + 1
    while rest := next((r for r in reversed(runs) if r[-1] < start), None):
        if any(cells[rest[-1] + 1 : start]) or rest[-1] + 1 == start:
            break
        start = rest[0]
    prefix, _, suffix = parts[run[0]] or ("", "", "")
    positions = tuple(part[1] if part else "" for part in parts[start:stop])
    written = [each for each in positions if each]
    unclear = all(each[-4:-3] in (".", ",") and len(each) < 8 for each in written if not each.isdigit())
    unclear = unclear and not all(map(str.isdigit, written))
    try:
        x = parse_cells([written + ["0.0", "0,0"] * unclear], [0], separator)[0, : len(written)]
    except DataError:
        return None
    before, after = tuple(cells[:start]), tuple(cells[stop:])
    axis_names = [each for each in before[-1:] if names_axis(each)]
    unit = agreed_unit(*map(stated_unit, (prefix, suffix, *axis_names)))
    labelled = bool(prefix or suffix or axis_names) or any(role(each)[0] for each in before + after)
    return Header(
        before, after, positions, x, unit, labelled, is_axis(x), is_counting(x), unclear, _stray(before, after, x)
    )


def _stray(before: tuple[str, ...], after: tuple[str, ...], x: Vector) -> str:
    if x.min() <= 150:
        return ""
    for edge, step, beside in ((x[0], x[0] - x[1], before[::-1]), (x[-1], x[-1] - x[-2], after)):
        for heading in beside[:3]:
            digits = re.findall(r"\d{3,6}", heading)
            if any(abs(int(each) - edge - step) <= 2 * abs(step) + 1 for each in digits) and not role(heading)[0]:
                return beside[0]
        if beside and beside[0].strip("-") and is_missing(beside[0]):
            return beside[0]
    return ""


def is_wavelengths(header: Header | None) -> bool:
    """Whether the positions run one way and are too large to be absorbances or percentages."""
    return header is not None and header.ordered and bool(header.x.min() > 150)

"""The numbers in a JCAMP-DX table, plain (AFFN, PAC) or compressed (SQZ, DIF, DUP), with no Python for each point."""

import re
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Vector

from .jcamp_tokens import DIFFERENCE, MISSING, REPEAT, Tokens, plain_lines, tokens_of, where


def ordinates(table: bytes, points: int) -> Vector:
    """The y values of an (X++(Y..Y)) table, before their factor."""
    if plain := plain_lines(table):
        values, line_starts = plain[0], np.array([0, *accumulate(plain[1])][:-1])
        y, offsets = np.delete(values, line_starts), line_starts - np.arange(len(line_starts))
        line_x = values[line_starts]
    else:
        y, line_x, offsets = _expanded(tokens_of(table), points)
    if len(y) != points:
        raise DataError(f"its table holds {len(y):,} points, but its header states {points:,}")
    _require_even(line_x, offsets)
    return y


def _expanded(tokens: Tokens, points: int) -> tuple[Vector, Vector, NDArray[np.intp]]:
    """The y values, then each line's x and the index of its first y."""
    values, kinds, first = tokens
    line_starts = where(first)
    if kinds[line_starts].max() >= MISSING:
        raise DataError("a line of its table does not start with a position")
    line_x = values[line_starts]
    repeats = where(kinds == REPEAT)
    if len(repeats):
        times = values[repeats]
        if (first[repeats - 1] | (kinds[repeats - 1] == REPEAT) | (times != np.floor(times))).any():
            raise DataError("its table has a repeat count with nothing to repeat")
        # Each line may add one check value.
        if times.sum() > points + len(line_x):
            raise DataError(f"its table holds more than the {points:,} points that its header states")
        counts = (~first).astype(np.intp)
        counts[repeats - 1], counts[repeats] = times, 0
        offsets, items = counts.cumsum()[line_starts], np.arange(len(counts)).repeat(counts)
    else:
        offsets, items = line_starts - np.arange(len(line_starts)), where(~first)
    y, differences = values.take(items), kinds.take(items) == DIFFERENCE
    if differences.any():
        filled = np.append(offsets[1:], len(y)) > offsets
        line_x = line_x[filled]
        y, offsets = _without_checks(_summed(y, differences), differences, offsets[filled], points)
    return y, line_x, offsets


def pairs(table: bytes, points: int) -> tuple[Vector, Vector]:
    """The x and y values of an (XY..XY) table, before their factors."""
    values = (plain_lines(table.replace(b",", b" ")) or tokens_of(table, compressed=False))[0]
    if len(values) > 2 * points and b"." not in table and re.search(rb"\d,?[ \t;]+[-+\d]", table):  # decimal commas
        values = tokens_of(re.sub(rb"(?<=\d),(?=\d)", b".", table), compressed=False).values
    if len(values) != 2 * points:
        raise DataError(f"its table holds {len(values):,} numbers, but its header states {points:,} pairs")
    return values[::2], values[1::2]


def _summed(y: Vector, differences: NDArray[np.bool_]) -> Vector:
    """Add each run of differences to the value before it."""
    if differences[0]:
        raise DataError("its table starts with a difference, not a value")
    anchors = where(~differences)
    values = y[anchors]
    y[anchors] = 0
    running = y.cumsum()
    running += (values - running[anchors]).repeat(np.append(anchors[1:], len(y)) - anchors)
    return running


def _without_checks(
    y: Vector, differences: NDArray[np.bool_], offsets: NDArray[np.intp], points: int
) -> tuple[Vector, NDArray[np.intp]]:
    """After a line that ends in a difference, the next repeats its last value. `offsets` are where lines start."""
    checked = differences[offsets - 1] & ~differences[offsets] & (offsets > 0)
    checks = offsets[checked]
    failed = np.abs(y[checks] - y[checks - 1]) > 1e-6
    if len(y) == points and 2 * failed.sum() > len(checks):  # written without check values
        return y, offsets
    # Some writers close the table with a check value of zero.
    failed &= (checks != len(y) - 1) | (y[checks] != 0)
    if failed.any():
        raise DataError(f"line {where(checked)[failed.argmax()] + 1} of its table fails its check value")
    return np.delete(y, checks), offsets - checked.cumsum()


def _require_even(line_x: Vector, offsets: NDArray[np.intp]) -> None:
    """The axis is built from its ends, so each line's own position must lie on it, give or take rounding."""
    if len(offsets) > 2 and offsets[-1] > offsets[0]:
        span = line_x[-1] - line_x[0]
        step = span / (offsets[-1] - offsets[0])
        off = np.abs(line_x - line_x[0] - step * (offsets - offsets[0]))
        if off.max() > 2 * abs(step) + 1 + abs(span) / 1000:
            raise DataError(f"line {off.argmax() + 1} of its table is off the even axis that its header states")

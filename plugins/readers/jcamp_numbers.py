"""The numbers in a JCAMP-DX table, plain (AFFN, PAC) or compressed (SQZ, DIF, DUP), with no Python for each point."""

import re
from itertools import accumulate

import numpy as np

from nird import DataError, Vector

from .jcamp_tokens import DIFFERENCE, MISSING, REPEAT, Indices, Mask, Tokens, indices_of, parse_short_table, tokenise


def read_ordinates(table: bytes, points: int) -> Vector:
    """The y values of an (X++(Y..Y)) table, before their factor. Each line holds an x and then y values."""
    parsed = parse_short_table(table)
    if parsed:
        values, line_lengths = parsed
        line_starts = np.array([0, *accumulate(line_lengths[:-1])])
        y = np.delete(values, line_starts)
        line_x = values[line_starts]
        line_offsets = line_starts - np.arange(len(line_starts))
    else:
        y, line_x, line_offsets = _decompressed(tokenise(table), points)
    if len(y) != points:
        raise DataError(f"its table holds {len(y):,} points, but its header states {points:,}")
    _check_even_axis(line_x, line_offsets)
    return y


def read_pairs(table: bytes, points: int) -> tuple[Vector, Vector]:
    """The x and y values of an (XY..XY) table, before their factors."""
    parsed = parse_short_table(table.replace(b",", b" "))
    values = parsed[0] if parsed else tokenise(table, compressed=False).values
    if len(values) > 2 * points and _may_have_decimal_commas(table):
        with_points = re.sub(rb"(?<=\d),(?=\d)", b".", table)
        values = tokenise(with_points, compressed=False).values
    if len(values) != 2 * points:
        raise DataError(f"its table holds {len(values):,} numbers, but its header states {points:,} pairs")
    return values[::2], values[1::2]


def _may_have_decimal_commas(table: bytes) -> bool:
    """There is no decimal point, and more than a bare comma sets numbers apart."""
    return b"." not in table and re.search(rb"\d,?[ \t;]+[-+\d]", table) is not None


def _decompressed(tokens: Tokens, points: int) -> tuple[Vector, Vector, Indices]:
    """The y values, then each line's x and its offset: the index of its first y."""
    line_starts = indices_of(tokens.starts_line)
    if tokens.kinds[line_starts].max() >= MISSING:
        raise DataError("a line of its table does not start with a position")
    line_x = tokens.values[line_starts]
    # DUP: a count stands for more of the token before it.
    y_tokens, line_offsets = _expand_repeats(tokens, line_starts, points)
    y = tokens.values.take(y_tokens)
    # DIF: a token is the difference from the value before it.
    is_difference = tokens.kinds.take(y_tokens) == DIFFERENCE
    if is_difference.any():
        has_values = np.append(line_offsets[1:], len(y)) > line_offsets
        line_x = line_x[has_values]
        y = _sum_differences(y, is_difference)
        y, line_offsets = _drop_check_values(y, is_difference, line_offsets[has_values], points)
    return y, line_x, line_offsets


def _expand_repeats(tokens: Tokens, line_starts: Indices, points: int) -> tuple[Indices, Indices]:
    """The token that gives each y, and each line's offset among them."""
    values, kinds, starts_line = tokens
    repeats = indices_of(kinds == REPEAT)
    if not len(repeats):
        return indices_of(~starts_line), line_starts - np.arange(len(line_starts))
    repeated = repeats - 1
    repeat_counts = values[repeats]
    if (starts_line[repeated] | (kinds[repeated] == REPEAT) | (repeat_counts != np.floor(repeat_counts))).any():
        raise DataError("its table has a repeat count with nothing to repeat")
    # Each line may add one check value.
    if repeat_counts.sum() > points + len(line_starts):
        raise DataError(f"its table holds more than the {points:,} points that its header states")
    uses = (~starts_line).astype(np.intp)
    uses[repeated] = repeat_counts
    uses[repeats] = 0
    return np.arange(len(uses)).repeat(uses), uses.cumsum()[line_starts]


def _sum_differences(y: Vector, is_difference: Mask) -> Vector:
    """Add each run of differences to the value before it. Overwrites `y`."""
    if is_difference[0]:
        raise DataError("its table starts with a difference, not a value")
    run_starts = indices_of(~is_difference)
    run_lengths = np.append(run_starts[1:], len(y)) - run_starts
    start_values = y[run_starts]
    y[run_starts] = 0
    sums = y.cumsum()
    sums += (start_values - sums[run_starts]).repeat(run_lengths)
    return sums


def _drop_check_values(y: Vector, is_difference: Mask, line_offsets: Indices, points: int) -> tuple[Vector, Indices]:
    """After a line that ends in a difference, the next repeats its last value. Gives `y` and the offsets without."""
    has_check = is_difference[line_offsets - 1] & ~is_difference[line_offsets] & (line_offsets > 0)
    checks = line_offsets[has_check]
    failed = np.abs(y[checks] - y[checks - 1]) > 1e-6
    if len(y) == points and 2 * failed.sum() > len(checks):  # written without check values
        return y, line_offsets
    # Some writers close the table with a check value of zero.
    failed &= (checks != len(y) - 1) | (y[checks] != 0)
    if failed.any():
        line = indices_of(has_check)[failed.argmax()]
        raise DataError(f"line {line + 1} of its table fails its check value")
    return np.delete(y, checks), line_offsets - has_check.cumsum()


def _check_even_axis(line_x: Vector, line_offsets: Indices) -> None:
    """The axis is built from its ends, so each line's own position must lie on it, give or take rounding."""
    if len(line_offsets) <= 2 or line_offsets[-1] <= line_offsets[0]:
        return
    span = line_x[-1] - line_x[0]
    step = span / (line_offsets[-1] - line_offsets[0])
    deviations = np.abs(line_x - line_x[0] - step * (line_offsets - line_offsets[0]))
    tolerance = 2 * abs(step) + 1 + abs(span) / 1000
    if deviations.max() > tolerance:
        raise DataError(f"line {deviations.argmax() + 1} of its table is off the even axis that its header states")

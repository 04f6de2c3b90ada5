"""The numbers in a JCAMP-DX table, plain (AFFN, PAC) or compressed (SQZ, DIF, DUP), with no Python for each point."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Vector

# What a character is. Those from _VALUE on start a token wherever they stand.
_SPACE, _LINE, _DIGIT, _POINT, _VALUE, _MISSING, _DIFFERENCE, _REPEAT, _EXPONENT, _FOREIGN = range(10)
_LONGEST_TOKEN = 40


def _lookup(default: int, *groups: tuple[bytes, int]) -> bytes:
    table = bytearray([default]) * 256
    for characters, code in groups:
        for character in characters:
            table[character] = code
    return bytes(table)


# `<` and `>` stand in for E- and E+, since a bare E is the compressed digit 5.
_KINDS = _lookup(
    _FOREIGN,
    (b" \t\r,;", _SPACE),
    (b"\n", _LINE),
    (b"0123456789", _DIGIT),
    (b".", _POINT),
    (b"+-@ABCDEFGHIabcdefghi", _VALUE),
    (b"?", _MISSING),
    (b"%JKLMNOPQRjklmnopqr", _DIFFERENCE),
    (b"STUVWXYZs", _REPEAT),
    (b"<>", _EXPONENT),
)
_ALPHABETS = (b"123456789", b"ABCDEFGHI", b"abcdefghi", b"JKLMNOPQR", b"jklmnopqr", b"STUVWXYZs")
_DIGITS = _lookup(0, *((bytes(same), digit) for digit, same in enumerate(zip(*_ALPHABETS, strict=True), 1)))
_SIGNS = np.frombuffer(_lookup(1, (b"-<abcdefghijklmnopqr", 255)), np.int8)


class Tokens(NamedTuple):
    values: Vector
    kinds: NDArray[np.uint8]
    first: NDArray[np.bool_]  # on its line


def ordinates(table: bytes, points: int) -> Vector:
    """The y values of an (X++(Y..Y)) table, before their factor."""
    values, kinds, first = _tokens(table)
    line_x, line_starts = values[first], np.flatnonzero(first)
    if (kinds[first] >= _MISSING).any():
        raise DataError("a line of its table does not start with a position")
    counts = (~first).astype(np.intp)
    repeats = np.flatnonzero(kinds == _REPEAT)
    if len(repeats):
        times = values[repeats]
        if (first[repeats - 1] | (kinds[repeats - 1] == _REPEAT) | (times != np.floor(times))).any():
            raise DataError("its table has a repeat count with nothing to repeat")
        # Each line may add one check value.
        if times.sum() > points + len(line_x):
            raise DataError(f"its table holds more than the {points:,} points that its header states")
        counts[repeats - 1], counts[repeats] = times, 0
    ends = np.cumsum(counts)
    offsets = ends[line_starts]
    filled = np.append(offsets[1:], ends[-1]) > offsets
    line_x, offsets = line_x[filled], offsets[filled]
    y, differences = np.repeat(values, counts), np.repeat(kinds == _DIFFERENCE, counts)
    if differences.any():
        y, offsets = _without_checks(_summed(y, differences), differences, offsets, points)
    if len(y) != points:
        raise DataError(f"its table holds {len(y):,} points, but its header states {points:,}")
    _require_even(line_x, offsets)
    return y


def pairs(table: bytes, points: int) -> tuple[Vector, Vector]:
    """The x and y values of an (XY..XY) table, before their factors."""
    values = _tokens(table, compressed=False).values
    if len(values) > 2 * points and b"." not in table:  # decimal commas
        characters = np.frombuffer(table, np.uint8).copy()
        digit = np.frombuffer(table.translate(_KINDS), np.uint8) == _DIGIT
        characters[1:-1][(characters[1:-1] == ord(",")) & digit[:-2] & digit[2:]] = ord(".")
        if b" " in table or b";" in table or b"\t" in table:
            values = _tokens(characters.tobytes(), compressed=False).values
    if len(values) != 2 * points:
        raise DataError(f"its table holds {len(values):,} numbers, but its header states {points:,} pairs")
    return values[::2], values[1::2]


def _tokens(table: bytes, *, compressed: bool = True) -> Tokens:
    if b"<" in table or b">" in table:
        raise DataError("its table has text where a number should be")
    for letter in (b"E", b"e"):
        if letter in table:
            for sign, mark in ((b"-", b"<"), (b"+", b">")):
                table = table.replace(letter + sign, mark) if sign in table else table
            table = table if compressed else table.replace(letter, b">")
    table = b"\n" + table + b" " * _LONGEST_TOKEN
    classes = np.frombuffer(table.translate(_KINDS), np.uint8)
    inside = classes >= _DIGIT
    opens = (classes[1:] >= _VALUE) | (inside[1:] > inside[:-1])
    starts = np.flatnonzero(opens) + 1
    if not len(starts):
        raise DataError("its table is empty")
    lengths = np.flatnonzero(inside[:-1] & (opens | ~inside[1:])) + 1 - starts
    kinds, leading = classes[starts], np.frombuffer(table, np.uint8)[starts]
    signed = (leading == ord("+")) | (leading == ord("-")) | (kinds == _EXPONENT)
    wrong = (kinds == _FOREIGN) | (signed & (lengths == 1)) | (lengths > _LONGEST_TOKEN)
    wrong |= ((kinds == _POINT) & (lengths == 1)) | ((kinds == _MISSING) & (lengths > 1))
    if not compressed:
        wrong |= (kinds >= _VALUE) & (kinds != _MISSING) & ~signed
    points = np.flatnonzero(classes == _POINT)
    pointed = np.searchsorted(starts, points, "right") - 1
    wrong[pointed[1:][pointed[1:] == pointed[:-1]]] = True
    exponents = np.flatnonzero(kinds == _EXPONENT)
    if len(exponents):
        wrong[exponents] |= ~inside[starts[exponents] - 1] | (kinds[exponents - 1] > _VALUE)
    if wrong.any():
        text = table[starts[wrong.argmax()] :][:20].split(b"\n")[0].decode("ascii", "replace").strip()
        raise DataError(f"its table has {text!r} where a number should be")

    values = _digits_as_integers(table, starts, lengths, len(points) > 0) * _SIGNS[leading]
    first = np.zeros(len(starts) + 1, np.bool_)
    first[np.searchsorted(starts, np.flatnonzero(classes == _LINE))] = True
    first = first[:-1]
    if len(points) or len(exponents):
        powers = np.zeros(len(starts))
        powers[pointed] = points + 1 - starts[pointed] - lengths[pointed]
        powers[exponents - 1] += values[exponents]
        if np.abs(powers).max() > 200:
            raise DataError("its table has a number out of range")
        # Dividing by an exact power of ten rounds as float() does; multiplying by its inverse would not.
        scaled = np.flatnonzero(powers)
        scale = 10.0 ** np.abs(powers[scaled])
        values[scaled] = np.where(powers[scaled] < 0, values[scaled] / scale, values[scaled] * scale)
    if b"?" in table:
        values[kinds == _MISSING] = np.nan
    kept = kinds != _EXPONENT if len(exponents) else slice(None)
    return Tokens(values[kept], kinds[kept], first[kept])


def _digits_as_integers(table: bytes, starts: NDArray[np.intp], lengths: NDArray[np.intp], has_points: bool) -> Vector:
    """Horner's rule on all tokens at once, a character at a time. Decimal points are passed over."""
    digits, characters = np.frombuffer(table.translate(_DIGITS), np.uint8), np.frombuffer(table, np.uint8)
    values, short = digits[starts].astype(np.float64), lengths.astype(np.uint8)
    for place in range(1, short.max()):
        active = short > place
        if has_points:
            active &= characters[place:].take(starts) != ord(".")
        taken = active.view(np.uint8)
        values *= taken * 9 + 1
        values += digits[place:].take(starts) * taken
    return values


def _summed(y: Vector, differences: NDArray[np.bool_]) -> Vector:
    """Add each run of differences to the value before it."""
    if differences[0]:
        raise DataError("its table starts with a difference, not a value")
    running, anchors = np.cumsum(np.where(differences, y, 0)), np.flatnonzero(~differences)
    running += np.repeat(y[anchors] - running[anchors], np.append(anchors[1:], len(y)) - anchors)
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
        raise DataError(f"line {np.flatnonzero(checked)[failed.argmax()] + 1} of its table fails its check value")
    return np.delete(y, checks), offsets - np.cumsum(checked)


def _require_even(line_x: Vector, offsets: NDArray[np.intp]) -> None:
    """The axis is built from its ends, so each line's own position must lie on it, give or take rounding."""
    if len(offsets) > 2 and offsets[-1] > offsets[0]:
        span = line_x[-1] - line_x[0]
        step = span / (offsets[-1] - offsets[0])
        off = np.abs(line_x - line_x[0] - step * (offsets - offsets[0]))
        if off.max() > 2 * abs(step) + 1 + abs(span) / 1000:
            raise DataError(f"line {off.argmax() + 1} of its table is off the even axis that its header states")

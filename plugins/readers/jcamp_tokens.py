"""Splitting a JCAMP-DX table into numbers, with no Python for each one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Vector

# What a character is. Those from _VALUE on start a token wherever they stand.
_SPACE, _LINE, _DIGIT, _POINT, _VALUE, MISSING, DIFFERENCE, REPEAT, _EXPONENT, _FOREIGN = range(10)
_LONGEST_TOKEN = 40
_SHORT_TABLE = 8000  # bytes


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
    (b"?", MISSING),
    (b"%JKLMNOPQRjklmnopqr", DIFFERENCE),
    (b"STUVWXYZs", REPEAT),
    (b"<>", _EXPONENT),
)
_ALPHABETS = (b"123456789", b"ABCDEFGHI", b"abcdefghi", b"JKLMNOPQR", b"jklmnopqr", b"STUVWXYZs")
_NO_DIGIT = 16
_TENS = np.array([float(10**power) for power in range(_LONGEST_TOKEN + 1)])
_DIGITS = _lookup(
    0, (b".", _NO_DIGIT), *((bytes(same), digit) for digit, same in enumerate(zip(*_ALPHABETS, strict=True), 1))
)
_SIGNS = _lookup(1, (b"-<abcdefghijklmnopqr", 255))  # as signed bytes


class Tokens(NamedTuple):
    values: Vector
    kinds: NDArray[np.uint8]
    first: NDArray[np.bool_]  # on its line


def where(array: NDArray[Any]) -> NDArray[np.intp]:
    return array.nonzero()[0]  # on short tables, flatnonzero's own overhead shows


def plain_lines(table: bytes) -> tuple[Vector, list[int]] | None:
    """A short table of plain numbers, and how many each line has. Here `tokens_of` would cost more to set up."""
    if len(table) > _SHORT_TABLE or table.translate(None, b"0123456789.- \t\r\n"):
        return None
    try:
        values = np.array(list(map(float, table.split())))
    except ValueError:
        return None
    widths = list(filter(None, map(len, map(bytes.split, table.split(b"\n")))))
    return (values, widths) if widths and np.abs(values).max() < 1e40 else None


def tokens_of(table: bytes, *, compressed: bool = True) -> Tokens:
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
    starts = where(opens) + 1
    if not len(starts):
        raise DataError("its table is empty")
    lengths = where(inside[:-1] & (opens | ~inside[1:])) + 1 - starts
    kinds, leading = classes.take(starts), np.frombuffer(table, np.uint8).take(starts)
    signed = (leading == ord("+")) | (leading == ord("-")) | (kinds == _EXPONENT)
    wrong = (kinds == _FOREIGN) | (signed & (lengths == 1)) | (lengths > _LONGEST_TOKEN)
    wrong |= ((kinds == _POINT) & (lengths == 1)) | ((kinds == MISSING) & (lengths > 1))
    if not compressed:
        wrong |= (kinds >= _VALUE) & (kinds != MISSING) & ~signed
    points = where(classes == _POINT)
    pointed = starts.searchsorted(points, "right") - 1
    wrong[pointed[1:][pointed[1:] == pointed[:-1]]] = True
    exponents = where(kinds == _EXPONENT)
    if len(exponents):
        wrong[exponents] |= ~inside[starts[exponents] - 1] | (kinds[exponents - 1] > _VALUE)
    if wrong.any():
        text = table[starts[wrong.argmax()] :][:20].split(b"\n")[0].decode("ascii", "replace").strip()
        raise DataError(f"its table has {text!r} where a number should be")

    values = _digits_as_integers(table, starts, lengths, len(points) > 0)
    values *= np.frombuffer(leading.tobytes().translate(_SIGNS), np.int8)
    first = np.zeros(len(starts) + 1, np.bool_)
    first[starts.searchsorted(where(classes == _LINE))] = True
    first = first[:-1]
    if len(points) or len(exponents):
        powers = np.zeros(len(starts))
        powers[pointed] = points + 1 - starts[pointed] - lengths[pointed]
        powers[exponents - 1] += values[exponents]
        if np.abs(powers).max() > 200:
            raise DataError("its table has a number out of range")
        # Dividing by an exact power of ten rounds as float() does; multiplying by its inverse would not.
        scaled = where(powers)
        scale = 10.0 ** np.abs(powers[scaled])
        values[scaled] = np.where(powers[scaled] < 0, values[scaled] / scale, values[scaled] * scale)
    if b"?" in table:
        values[kinds == MISSING] = np.nan
    kept = kinds != _EXPONENT if len(exponents) else slice(None)
    return Tokens(values[kept], kinds[kept], first[kept])


def _digits_as_integers(table: bytes, starts: NDArray[np.intp], lengths: NDArray[np.intp], has_points: bool) -> Vector:
    """Horner's rule on all tokens at once, a character at a time. Decimal points are passed over."""
    digits = np.frombuffer(table.translate(_DIGITS), np.uint8)
    values = (digits.take(starts) & 15).astype(np.float64)
    short = lengths.astype(np.uint8)
    for place in range(1, short.max()):
        active = short > place
        if 4 * np.count_nonzero(active) < len(active):
            # The few long ones, such as each line's x, are finished together.
            rest = where(active)
            places = np.arange(place, short.max())[:, None]
            found = digits.take(starts[rest] + places)
            taken = (places < short[rest]) & (found != _NO_DIGIT)
            after = taken[::-1].cumsum(axis=0)[::-1]
            values[rest] = values[rest] * _TENS[after[0]] + (found * taken * _TENS[after - 1]).sum(axis=0)
            break
        found = digits[place:].take(starts)
        if has_points:
            active &= found != _NO_DIGIT
        values *= active.view(np.uint8) * 9 + 1
        values += found * active
    return values

"""Splitting a JCAMP-DX table into numbers, with no Python for each one."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird import DataError, Vector

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# The kinds of character. A token is of the kind of its first character. The order matters: those from _DIGIT on are
# part of a token, and those from _VALUE on start one wherever they stand.
_SPACE, _LINE_END, _DIGIT, _POINT, _VALUE, MISSING, DIFFERENCE, REPEAT, _EXPONENT, _FOREIGN = range(10)
_LONGEST_TOKEN = 40
_LARGEST_EXPONENT = 200
_SHORT_TABLE_BYTES = 8000


def _translation(default: int, codes: dict[bytes, int]) -> bytes:
    """A table for `bytes.translate` that gives each of a key's characters that key's code."""
    table = bytearray([default]) * 256
    for characters, code in codes.items():
        for character in characters:
            table[character] = code
    return bytes(table)


# `<` and `>` stand in for E- and E+, since a bare E is the compressed digit 5.
_KINDS = _translation(
    _FOREIGN,
    {
        b" \t\r,;": _SPACE,
        b"\n": _LINE_END,
        b"0123456789": _DIGIT,
        b".": _POINT,
        b"+-@ABCDEFGHIabcdefghi": _VALUE,
        b"?": MISSING,
        b"%JKLMNOPQRjklmnopqr": DIFFERENCE,
        b"STUVWXYZs": REPEAT,
        b"<>": _EXPONENT,
    },
)
_NO_DIGIT = 16
# Each digit as it is written plain, in SQZ and in DIF with either sign, and in DUP.
_DIGITS = _translation(
    0,
    {
        b"1AaJjS": 1,
        b"2BbKkT": 2,
        b"3CcLlU": 3,
        b"4DdMmV": 4,
        b"5EeNnW": 5,
        b"6FfOoX": 6,
        b"7GgPpY": 7,
        b"8HhQqZ": 8,
        b"9IiRrs": 9,
        b".": _NO_DIGIT,
    },
)
_SIGNS = _translation(1, {b"-<abcdefghijklmnopqr": 255})  # as signed bytes
_POWERS_OF_TEN = np.array([float(10**power) for power in range(_LONGEST_TOKEN + 1)])


class Tokens(NamedTuple):
    """The numbers of a table as they are written, with an entry for each in every array."""

    values: Vector
    kinds: NDArray[np.uint8]
    starts_line: Mask


def indices_of(array: NDArray[Any]) -> Indices:
    """As `np.flatnonzero`, whose own overhead shows on short tables."""
    return array.nonzero()[0]


def parse_short_table(table: bytes) -> tuple[Vector, list[int]] | None:
    """A short table of plain numbers, and how many each line has. Here `tokenise` would cost more to set up."""
    if len(table) > _SHORT_TABLE_BYTES or table.translate(None, b"0123456789.- \t\r\n"):
        return None
    try:
        values = np.array(list(map(float, table.split())))
    except ValueError:
        return None
    if not len(values) or np.abs(values).max() >= 1e40:
        return None
    lines = map(bytes.split, table.split(b"\n"))
    return values, [len(numbers) for numbers in lines if numbers]


def tokenise(table: bytes, *, compressed: bool = True) -> Tokens:
    """Split a table of any form. Unless it may be `compressed`, the only letter allowed is an exponent's."""
    table = b"\n" + _mark_exponents(table, compressed) + b" " * _LONGEST_TOKEN
    character_kinds = np.frombuffer(table.translate(_KINDS), np.uint8)
    in_token = character_kinds >= _DIGIT
    starts, lengths = _token_spans(character_kinds, in_token)
    kinds = character_kinds.take(starts)
    first_characters = np.frombuffer(table, np.uint8).take(starts)
    decimal_points = indices_of(character_kinds == _POINT)
    decimal_tokens = starts.searchsorted(decimal_points, "right") - 1
    exponents = indices_of(kinds == _EXPONENT)  # so far, tokens of their own

    malformed = _malformed_alone(kinds, lengths, first_characters, compressed)
    has_second_point = decimal_tokens[1:] == decimal_tokens[:-1]
    malformed[decimal_tokens[1:][has_second_point]] = True
    if len(exponents):  # each must touch a plain number
        malformed[exponents] |= ~in_token[starts[exponents] - 1] | (kinds[exponents - 1] > _VALUE)
    if malformed.any():
        raise _not_a_number(table, starts[malformed.argmax()])

    values = _digits_as_integers(table, starts, lengths, has_points=len(decimal_points) > 0)
    values *= np.frombuffer(first_characters.tobytes().translate(_SIGNS), np.int8)
    if len(decimal_points) or len(exponents):
        powers = np.zeros(len(starts))
        powers[decimal_tokens] = decimal_points + 1 - starts[decimal_tokens] - lengths[decimal_tokens]
        powers[exponents - 1] += values[exponents]
        _scale_by_powers_of_ten(values, powers)
    if b"?" in table:
        values[kinds == MISSING] = np.nan

    starts_line = _starts_line(character_kinds, starts)
    if len(exponents):
        is_number = kinds != _EXPONENT
        return Tokens(values[is_number], kinds[is_number], starts_line[is_number])
    return Tokens(values, kinds, starts_line)


def _mark_exponents(table: bytes, compressed: bool) -> bytes:
    """Write E- as `<` and E+ as `>`, and a bare E as `>` too where it cannot be a compressed digit."""
    if b"<" in table or b">" in table:
        raise DataError("its table has text where a number should be")
    for letter in (b"E", b"e"):
        # Looking for one byte is much quicker than a replacement of two that finds nothing.
        if letter not in table:
            continue
        if b"-" in table:
            table = table.replace(letter + b"-", b"<")
        if b"+" in table:
            table = table.replace(letter + b"+", b">")
        if not compressed:
            table = table.replace(letter, b">")
    return table


def _token_spans(character_kinds: NDArray[np.uint8], in_token: Mask) -> tuple[Indices, Indices]:
    """Where each token starts, and its length."""
    next_starts_token = (character_kinds[1:] >= _VALUE) | (in_token[1:] > in_token[:-1])
    starts = indices_of(next_starts_token) + 1
    if not len(starts):
        raise DataError("its table is empty")
    ends = indices_of(in_token[:-1] & (next_starts_token | ~in_token[1:])) + 1
    return starts, ends - starts


def _malformed_alone(
    kinds: NDArray[np.uint8], lengths: Indices, first_characters: NDArray[np.uint8], compressed: bool
) -> Mask:
    """The tokens that are no number, whatever stands around them."""
    is_signed = (first_characters == ord("+")) | (first_characters == ord("-")) | (kinds == _EXPONENT)
    malformed: Mask = (kinds == _FOREIGN) | (lengths > _LONGEST_TOKEN)
    malformed |= (is_signed | (kinds == _POINT)) & (lengths == 1)
    malformed |= (kinds == MISSING) & (lengths > 1)
    if not compressed:
        malformed |= (kinds >= _VALUE) & (kinds != MISSING) & ~is_signed
    return malformed


def _not_a_number(table: bytes, start: int) -> DataError:
    excerpt = table[start : start + 20].partition(b"\n")[0]
    text = excerpt.decode("ascii", "replace").strip()
    return DataError(f"its table has {text!r} where a number should be")


def _digits_as_integers(table: bytes, starts: Indices, lengths: Indices, *, has_points: bool) -> Vector:
    """Horner's rule on all tokens at once, a character at a time. Decimal points are passed over."""
    digits = np.frombuffer(table.translate(_DIGITS), np.uint8)
    values = (digits.take(starts) & 15).astype(np.float64)  # the mask turns _NO_DIGIT into 0
    byte_lengths = lengths.astype(np.uint8)  # quicker to compare
    longest = byte_lengths.max()
    for place in range(1, longest):
        continues = byte_lengths > place
        if 4 * np.count_nonzero(continues) < len(continues):
            # The few long ones, such as each line's x, are finished together.
            long_tokens = indices_of(continues)
            places = np.arange(place, longest)[:, None]
            remaining = digits.take(starts[long_tokens] + places)
            is_digit = (places < byte_lengths[long_tokens]) & (remaining != _NO_DIGIT)
            values[long_tokens] = _append_digits(values[long_tokens], remaining, is_digit)
            break
        digit = digits[place:].take(starts)
        if has_points:
            continues &= digit != _NO_DIGIT
        # value = 10 * value + digit where a token continues, without the cost of indexing by a mask
        values *= continues.view(np.uint8) * 9 + 1
        values += digit * continues
    return values


def _append_digits(values: Vector, digits: NDArray[np.uint8], is_digit: Mask) -> Vector:
    """Write a column of `digits`, of shape (places, values), after each value."""
    digits_left = is_digit[::-1].cumsum(axis=0)[::-1]
    appended: Vector = (digits * is_digit * _POWERS_OF_TEN[digits_left - 1]).sum(axis=0)
    appended += values * _POWERS_OF_TEN[digits_left[0]]
    return appended


def _scale_by_powers_of_ten(values: Vector, powers: Vector) -> None:
    if np.abs(powers).max() > _LARGEST_EXPONENT:
        raise DataError("its table has a number out of range")
    scaled = indices_of(powers)
    scales = 10.0 ** np.abs(powers[scaled])
    # Dividing by an exact power of ten rounds as float() does; multiplying by its inverse would not.
    values[scaled] = np.where(powers[scaled] < 0, values[scaled] / scales, values[scaled] * scales)


def _starts_line(character_kinds: NDArray[np.uint8], starts: Indices) -> Mask:
    line_ends = indices_of(character_kinds == _LINE_END)
    starts_line = np.zeros(len(starts) + 1, np.bool_)  # with room for a line end after the last token
    starts_line[starts.searchsorted(line_ends)] = True
    return starts_line[:-1]

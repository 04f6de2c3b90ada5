"""The padding of a spectrum, which FOSS's ISIscan, WinISI and Vision files have in common."""

from math import ceil

_BLOCK_BYTES = 128


def padded_bytes(points: int) -> int:
    """The room that a spectrum of 32-bit values takes: a whole number of blocks."""
    return ceil(4 * points / _BLOCK_BYTES) * _BLOCK_BYTES

"""The tagged elements of a MATLAB file, unpacked and checked, since a wrong tag crashes SciPy's compiled reader."""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice

MAX_UNPACKED_BYTES = 2**30
_MATRIX, _COMPRESSED = 14, 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}


def checked(data: bytes, wanted: str | None) -> bytes:
    """The file uncompressed. With a `wanted` variable, it holds only that and the vectors that may be its axis."""
    order = "<" if data[126:128] == b"IM" else ">"
    parts: list[bytes | memoryview] = [data[:128]]
    room = MAX_UNPACKED_BYTES
    for kind, body in _elements(memoryview(data)[128:], order):
        start = memoryview(zlib.decompressobj().decompress(body[:4096], 1024))[8:] if kind == _COMPRESSED else body
        if wanted and not _is_needed(start, order, wanted):
            continue
        inner = [(kind, body)]
        if kind == _COMPRESSED:
            stream = zlib.decompressobj()
            unpacked = stream.decompress(body, room + 1)
            if (room := room - len(unpacked)) < 0:
                raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit")
            if not stream.eof:
                raise ValueError("a compressed element is incomplete")
            inner = list(_elements(memoryview(unpacked), order))
        for inner_kind, matrix in inner:
            if inner_kind != _MATRIX:
                raise ValueError("an element is no variable")
            _check_matrix(matrix, order)
            parts += [struct.pack(f"{order}II", _MATRIX, len(matrix)), matrix]
    return b"".join(parts)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(data):
        kind, size = struct.unpack_from(f"{order}II", data, at)
        if kind >> 16:  # a small element, packed into its tag
            kind, body, size = kind & 0xFFFF, data[at + 4 : at + 8][: kind >> 16], 0
        else:
            body = data[at + 8 : at + 8 + size]
        if len(body) < size or not (kind in _NUMBER_TYPES or kind in (_MATRIX, _COMPRESSED)):
            raise ValueError("an element is incomplete or of no known type")
        yield kind, body
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _is_needed(start: memoryview, order: str, wanted: str) -> bool:
    """From a variable's first elements: its flags, shape and name."""
    if _flags(start, order) & 0xFF > 15:  # such as a string object, which has no shape
        return False
    _, (_, shape), (_, name) = islice(_elements(start, order), 3)
    rows, columns = struct.unpack_from(f"{order}II", shape)
    return bool(name == wanted.encode(errors="replace") or min(rows, columns) == 1 < max(rows, columns))


def _flags(matrix: memoryview, order: str) -> int:
    return int(struct.unpack_from(f"{order}I", matrix, 8)[0])


def _check_matrix(matrix: memoryview, order: str) -> None:
    types = []
    for kind, body in _elements(matrix, order):
        if kind == _COMPRESSED:
            raise ValueError("a variable has a compressed part")
        if kind == _MATRIX and body:
            _check_matrix(body, order)
        types.append(kind)
    flags = _flags(matrix, order)
    # Text and numbers: flags, shape, name and values, two indices if sparse, one more part if complex.
    parts = 4 + 2 * (flags & 0xFF == 5) + bool(flags & 0x800)
    if 4 <= flags & 0xFF <= 15 and (len(types) < parts or not set(types) <= _NUMBER_TYPES):
        raise ValueError("a matrix lacks its values")

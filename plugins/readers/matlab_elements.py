"""The tagged elements of a MATLAB file, unpacked and checked, since a wrong tag crashes SciPy's compiled reader."""

import struct
import zlib
from collections.abc import Iterator
from itertools import islice

MAX_UNPACKED_BYTES = 2**30

_HEADER_BYTES = 128
_TAG_BYTES = 8
_FLAGS_BYTES = 8
_DIMENSION_BYTES = 4
# Types of element.
_MATRIX = 14
_COMPRESSED = 15
_NUMBER_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_KNOWN_TYPES = {_MATRIX, _COMPRESSED, *_NUMBER_TYPES}
# A matrix's flags. Its class is in the lowest byte, and those from _TEXT_CLASS to _LAST_NUMBER_CLASS hold values.
_CLASS_MASK = 0xFF
_TEXT_CLASS = 4
_SPARSE_CLASS = 5
_LAST_NUMBER_CLASS = 15
_COMPLEX_FLAG = 0x800


def checked_file(data: bytes, wanted: str | None) -> bytes:
    """The file uncompressed. With a `wanted` variable, it holds only that and the vectors that may be its axis."""
    byte_order = "<" if data[126:128] == b"IM" else ">"
    parts: list[bytes | memoryview] = [data[:_HEADER_BYTES]]
    allowed_bytes = MAX_UNPACKED_BYTES
    for element_type, body in _elements(memoryview(data)[_HEADER_BYTES:], byte_order):
        start = _unpacked_start(body) if element_type == _COMPRESSED else body
        if wanted and not _is_needed(start, byte_order, wanted):
            continue
        variables = [(element_type, body)]
        if element_type == _COMPRESSED:
            unpacked = _unpacked(body, allowed_bytes)
            allowed_bytes -= len(unpacked)
            variables = list(_elements(unpacked, byte_order))
        for variable_type, matrix in variables:
            if variable_type != _MATRIX:
                raise ValueError("an element is no variable")
            _check_matrix(matrix, byte_order)
            parts.append(struct.pack(f"{byte_order}II", _MATRIX, len(matrix)))
            parts.append(matrix)
    return b"".join(parts)


def _unpacked_start(compressed: memoryview) -> memoryview:
    """Enough of a compressed variable to hold its flags, shape and name, without its own tag."""
    start = zlib.decompressobj().decompress(compressed[:4096], 1024)
    return memoryview(start)[_TAG_BYTES:]


def _unpacked(compressed: memoryview, allowed_bytes: int) -> memoryview:
    stream = zlib.decompressobj()
    unpacked = stream.decompress(compressed, allowed_bytes + 1)
    if len(unpacked) > allowed_bytes:
        raise ValueError(f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, the limit")
    if not stream.eof:
        raise ValueError("a compressed element is incomplete")
    return memoryview(unpacked)


def _elements(data: memoryview, byte_order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and body of each element in turn."""
    tag_layout = f"{byte_order}II"
    offset = 0
    while offset < len(data):
        element_type, size = struct.unpack_from(tag_layout, data, offset)
        tag_end = offset + _TAG_BYTES
        small_size = element_type >> 16
        if small_size:  # a small element is packed into its tag
            element_type &= 0xFFFF
            body = data[offset + 4 : tag_end][:small_size]
            size = 0
        else:
            body = data[tag_end : tag_end + size]
        if len(body) < size or element_type not in _KNOWN_TYPES:
            raise ValueError("an element is incomplete or of no known type")
        yield element_type, body
        padding = 0 if element_type == _COMPRESSED else -size % 8
        offset = tag_end + size + padding


def _is_needed(start: memoryview, byte_order: str, wanted: str) -> bool:
    """Whether a variable is the wanted one or a vector, from its first elements: its flags, shape and name."""
    if (_flags(start, byte_order) & _CLASS_MASK) > _LAST_NUMBER_CLASS:  # such as a string object, which has no shape
        return False
    _, (_, shape), (_, name) = islice(_elements(start, byte_order), 3)
    rows, columns = struct.unpack_from(f"{byte_order}II", shape)
    is_vector = min(rows, columns) == 1 and max(rows, columns) > 1
    return bool(is_vector or name == wanted.encode(errors="replace"))


def _flags(matrix: memoryview, byte_order: str) -> int:
    return int(struct.unpack_from(f"{byte_order}I", matrix, _TAG_BYTES)[0])


def _check_matrix(matrix: memoryview, byte_order: str) -> None:
    """Check that a matrix, and each one within it, has the parts that its class needs."""
    part_types = []
    part_sizes = []
    for part_type, body in _elements(matrix, byte_order):
        if part_type == _COMPRESSED:
            raise ValueError("a variable has a compressed part")
        if part_type == _MATRIX and body:
            _check_matrix(body, byte_order)
        part_types.append(part_type)
        part_sizes.append(len(body))
    flags = _flags(matrix, byte_order)
    matrix_class = flags & _CLASS_MASK
    if not _TEXT_CLASS <= matrix_class <= _LAST_NUMBER_CLASS:
        return
    needed_parts = 4  # flags, shape, name and values
    if matrix_class == _SPARSE_CLASS:
        needed_parts += 2  # row and column indices
    if flags & _COMPLEX_FLAG:
        needed_parts += 1
    if len(part_types) < needed_parts or not _NUMBER_TYPES.issuperset(part_types):
        raise ValueError("a matrix lacks its values")
    # SciPy takes the shape from a fixed place, whatever size the flags state, and crashes on text of no dimensions.
    flags_bytes, shape_bytes = part_sizes[:2]
    if flags_bytes != _FLAGS_BYTES or shape_bytes < _DIMENSION_BYTES:
        raise ValueError("a matrix lacks its shape")

"""What a file's bytes say about whether its writer had finished."""

import re
from codecs import BOM_UTF8

import numpy as np

UTF16_START = re.compile(rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){8}|(?:\0[^\0]){8}")
JCAMP_END_MARK = re.compile(rb"(?i)(^|[\r\n])##END\s*=[^\r\n]*\Z")
CELL_SEPARATOR = re.compile(rb"[,;\t ]+")
LINE_ENDS = (b"\n", b"\r")
CLOSING_BRACKETS = {b"{": b"}", b"[": b"]", b"<": b">"}
UNFILLED_BLOCK = bytes(4096)
EDGE_BYTES = 256  # how much of a text's start and end is looked at
SPECTRUM_BYTES = 256  # longer than the line of one point


def may_be_cut(data: bytes) -> bool:
    """Whether it is empty, ends in space that was only reserved, or is text whose last line has no end."""
    if data.endswith(LINE_ENDS):
        return False
    if UTF16_START.match(data):
        if len(data) % 2 or data.endswith(b"\0\0"):
            return True
        return not _text_has_an_end(data[2:].replace(b"\0", b""))
    if b"\0" in data.rstrip(b"\0"):
        # Binary formats state their lengths, so their readers refuse a part.
        return data.endswith(UNFILLED_BLOCK)
    return not _text_has_an_end(data)


def _text_has_an_end(text: bytes) -> bool:
    """Whether it ends in a line end, in JCAMP's end mark, or in the bracket that matches its first."""
    tail = text[-EDGE_BYTES:].rstrip(b" \t\x1a")  # 1A ends a DOS file
    if tail.endswith(LINE_ENDS) or JCAMP_END_MARK.search(tail):
        return True
    head = text[:EDGE_BYTES].removeprefix(BOM_UTF8).lstrip()
    return CLOSING_BRACKETS.get(head[:1]) == tail[-1:]


def ends_in_a_spectrum(data: bytes) -> bool:
    """Whether the last line is long enough to be a table's row, which is whole whatever follows it."""
    if len(data) <= SPECTRUM_BYTES:
        return False
    tail = data[-SPECTRUM_BYTES:].rstrip()
    return len(tail.splitlines()) == 1


def continues(later: bytes, earlier: bytes) -> bool:
    """Whether `later` is `earlier` written further, into reserved space or past its end."""
    written = earlier.rstrip(b"\0")
    if b"\0" not in written or len(later) < len(written):
        return later.startswith(written)
    # Blocks may be filled in any order, and a header last of all. So only zeros may have changed.
    before = np.frombuffer(written, np.uint8)
    after = np.frombuffer(later, np.uint8, count=len(written))
    return not before[before != after].any()


def ends_alike(one: bytes, other: bytes) -> bool:
    """Whether two texts stop at the same line and cell, as whole exports of one instrument do."""
    return _last_line_and_cell(one) == _last_line_and_cell(other)


def _last_line_and_cell(text: bytes) -> tuple[int, int]:
    last_line_end = max(text.rfind(b"\n"), text.rfind(b"\r"))
    last_line = text[last_line_end + 1 :]
    return text.count(b"\n"), len(CELL_SEPARATOR.findall(last_line))

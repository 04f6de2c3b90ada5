"""What a file's bytes say about whether its writer had finished."""

import re

import numpy as np

UTF16 = re.compile(rb"\xff\xfe|\xfe\xff|(?:[^\0]\0){8}|(?:\0[^\0]){8}")
END_MARK = re.compile(rb"(?i)(^|[\r\n])##END\s*=[^\r\n]*\Z")
CLOSERS = {b"{": b"}", b"[": b"]", b"<": b">"}
UNFILLED = bytes(4096)
SPECTRUM_BYTES = 256  # longer than the line of one point


def may_be_cut(data: bytes) -> bool:
    """Whether it is empty, ends in space that was only reserved, or is text whose last line has no end."""
    if data.endswith(b"\n") or data.endswith(b"\r"):
        return False
    if UTF16.match(data):
        if len(data) % 2 or data.endswith(b"\0\0"):
            return True
        data = data[2:].replace(b"\0", b"")
    elif b"\0" in data.rstrip(b"\0"):
        # Binary formats state their lengths, so their readers refuse a part.
        return data.endswith(UNFILLED)
    tail = data[-256:].rstrip(b" \t\x1a")
    if tail.endswith((b"\n", b"\r")) or END_MARK.search(tail):
        return False
    opener = data[:256].removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    return CLOSERS.get(opener) != tail[-1:]


def ends_in_a_spectrum(data: bytes) -> bool:
    """Whether the last line is long enough to be a table's row, which is whole whatever follows it."""
    return len(data) > SPECTRUM_BYTES and len(data[-SPECTRUM_BYTES:].rstrip().splitlines()) == 1


def continues(later: bytes, earlier: bytes) -> bool:
    """Whether `later` is `earlier` written further, into reserved space or past its end."""
    written = earlier.rstrip(b"\0")
    if b"\0" not in written or len(later) < len(written):
        return later.startswith(written)
    # Blocks may be filled in any order, and a header last of all.
    before, after = np.frombuffer(written, np.uint8), np.frombuffer(later, np.uint8, len(written))
    return not before[before != after].any()


def ends_alike(one: bytes, other: bytes) -> bool:
    """Whether two texts stop at the same line and cell, as whole exports of one instrument do."""
    return _ending(one) == _ending(other)


def _ending(data: bytes) -> tuple[int, int]:
    last_line = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :]
    return data.count(b"\n"), len(re.findall(rb"[,;\t ]+", last_line))

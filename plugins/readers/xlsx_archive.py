"""The ZIP archive of a workbook, unpacked and checked, since calamine sets no limits of its own."""

import io
import re
from collections.abc import Mapping

import numpy as np

from nird import DataError

MAX_UNPACKED_BYTES = 2**29
# Sheets pack to between a third and a thirtieth of their size.
MAX_PACKING_RATIO = 200
MAX_CELLS = 20_000_000

_ALWAYS_ALLOWED_BYTES = 2**22
_LONG_TEXT_BYTES = 200
_NEEDED_PARTS = r"(?:xl|_rels)/.*\.(?:xml|rels)|\[.*\]\.xml"


def checked_archive(data: bytes) -> io.BytesIO:
    """The workbook's XML alone, stored uncompressed so that it is not unpacked a second time."""
    import zipfile

    parts = _unpacked_parts(data)
    if "xl/workbook.xml" not in parts:
        raise DataError("it is not an .xlsx workbook; save it as one")
    _check_extent(parts)
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    stored.seek(0)
    return stored


def _unpacked_parts(data: bytes) -> dict[str, bytes]:
    import zipfile
    import zlib

    limit = min(MAX_UNPACKED_BYTES, _ALWAYS_ALLOWED_BYTES + MAX_PACKING_RATIO * len(data))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if re.fullmatch(_NEEDED_PARTS, member.filename)]
            size = sum(member.file_size for member in members)
            if size > limit:
                raise DataError(f"it would unpack to {size:,} bytes; the limit for a workbook of its size is {limit:,}")
            if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
                raise DataError("the workbook is damaged: it is not packed as Excel packs")
            # With a size given, a member that understates its own is not unpacked past it.
            return {member.filename: archive.open(member).read(member.file_size + 1) for member in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DataError(f"the workbook is cut short or damaged: {error}") from error


def _check_extent(parts: Mapping[str, bytes]) -> None:
    """calamine allocates every cell up to the farthest, and copies a shared text into each cell that has it."""
    sheets = [part for part in parts.values() if b"sheetData" in part]
    if sum(_spanned_cells(sheet) for sheet in sheets if _may_reach_far(sheet)) > MAX_CELLS:
        raise DataError(f"its sheets span more than {MAX_CELLS:,} cells, the limit; delete far-off rows and columns")
    shared_texts = b"".join(part for name, part in parts.items() if "sharedstrings" in name.lower())
    longest_bytes = max(map(len, shared_texts.split(b"si>")))
    if longest_bytes > _LONG_TEXT_BYTES:
        text_cells = sum(sheet.count(b'"s"') for sheet in sheets)
        if longest_bytes * text_cells > 4 * MAX_UNPACKED_BYTES:
            raise DataError("it repeats long texts in too many cells")


def _may_reach_far(sheet: bytes) -> bool:
    """Whether any r="..." reference may lie beyond ZZ9999, which is quicker to tell than the sheet's extent."""
    characters = np.frombuffer(sheet, np.uint8)
    equals_signs = np.flatnonzero(characters[:-10] == ord("="))
    starts = equals_signs[characters[equals_signs - 1] == ord("r")] + 2
    is_namespace = (characters[starts] == ord("h")) & (characters[starts + 4] == ord(":"))  # xmlns:r="http://..."
    starts = starts[~is_namespace]
    # The subtraction wraps round, so a character before "0" is no digit either.
    is_digit = {place: characters[starts + place] - ord("0") < 10 for place in (1, 3, 4, 5, 6)}
    three_letters = characters[starts + 2] >= ord("A")
    five_digits = is_digit[3] & is_digit[4] & is_digit[5] & (is_digit[1] | is_digit[6])
    return bool((three_letters | five_digits).any())


def _spanned_cells(sheet: bytes) -> int:
    """The cells from A1 to the last row and column that hold a value."""
    # Cells that are only formatted close at once, and take no room.
    references = re.findall(rb"r=[\"']([A-Za-z]*+)(\d{1,12})[^<>]*+(?<!/)>", sheet)
    column_names = {letters.upper() for letters, _ in references}
    last_column = max(column_names, key=lambda letters: (len(letters), letters), default=b"")
    columns = 0
    for letter in last_column[-9:]:  # nine letters are far past the limit already
        columns = 26 * columns + letter - ord("A") + 1
    row_numbers = {digits for letters, digits in references if letters}
    return columns * max(map(int, row_numbers), default=0)

"""Excel workbooks, whose sheets are read as any other table."""

import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

import nird
from nird import DataError, Reader, References, Source, Spectra
from nird.tables import Table, references_from, spectra_from

from .xlsx_formats import as_shown

MAX_UNPACKED_BYTES = 2**29
# Sheets pack to between a third and a thirtieth of their size.
MAX_PACKING = 200
MAX_CELLS = 20_000_000
MAX_NOTE_ROWS = 100

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0"
_ODS = b"opendocument.spreadsheet"


class XlsxReader(Reader):
    """Spectra or reference values in an Excel workbook."""

    name = "xlsx"

    def recognises(self, source: Source) -> bool:
        data = source.data
        if data[:4] == _OLE:
            return any(name.encode("utf-16-le") in data for name in ("Workbook", "EncryptedPackage"))
        return data[:4] == _ZIP and (b"xl/work" in data or _ODS in data[:100])

    def read(self, source: Source) -> Spectra:
        return spectra_from(_sheet(source), replace(source.settings, block=None))

    def read_references(self, source: Source) -> References:
        return references_from(_sheet(source))


def _sheet(source: Source) -> Table:
    """The sheet that `block` names, or else the only visible one with data."""
    from python_calamine import CalamineError, SheetTypeEnum, SheetVisibleEnum, load_workbook

    if source.data[:4] == _OLE or _ODS in source.data[:100]:
        raise DataError("it is an .xls or .ods workbook, or has a password; save it as .xlsx without one")
    block = source.settings.block
    try:
        unpacked = _unpacked(source.data)
        book = load_workbook(unpacked)
        every = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        if block:
            names = [each.name for each in every if each.name.casefold() == block.casefold()]
            if not names:
                raise DataError(f'it has no sheet "{block}"; choose from {", ".join(each.name for each in every)}')
        else:
            names = [each.name for each in every if each.visible == SheetVisibleEnum.Visible]
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = [sheet for sheet in sheets if sheet.height]
        if len(filled) > 1:
            filled = [sheet for sheet in filled if not _is_notes(sheet.to_python(nrows=MAX_NOTE_ROWS))] or filled
        if len(filled) > 1:
            raise DataError(
                f"it has several sheets ({', '.join(each.name for each in filled)}); choose one as FILE:NAME"
            )
        if not filled:
            raise DataError(f'the sheet "{block}" is empty' if block else "its visible sheets are empty")
        return Table.from_cells(as_shown(filled[0].to_python(skip_empty_area=False), unpacked, filled[0].name))
    except CalamineError as error:
        raise DataError(f"the workbook is damaged: {error}") from error
    except BaseException as error:
        # A panic in the library's Rust code is no Exception, and has no class to import.
        if type(error).__name__ != "PanicException":
            raise
        raise DataError(f"the workbook is damaged: {error}") from error


def _is_notes(rows: Sequence[Sequence[object]]) -> bool:
    """Whether a sheet is a few lines of words in one column."""
    words = all(len(row) == 1 and isinstance(row[0], str) and not row[0][:1].isdigit() for row in rows)
    return words and len(rows) < MAX_NOTE_ROWS


def _unpacked(data: bytes) -> io.BytesIO:
    """The workbook's XML, checked and stored uncompressed, since the library sets no limits of its own."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as packed:
            members = [
                each
                for each in packed.infolist()
                if re.fullmatch(r"(?:xl|_rels)/.*\.(?:xml|rels)|\[.*\]\.xml", each.filename)
            ]
            size, most = (
                sum(each.file_size for each in members),
                min(MAX_UNPACKED_BYTES, 2**22 + MAX_PACKING * len(data)),
            )
            if size > most:
                raise DataError(f"it would unpack to {size:,} bytes; the limit for a workbook of its size is {most:,}")
            if any(each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for each in members):
                raise DataError("the workbook is damaged: it is not packed as Excel packs")
            # With a size given, a member that understates its own is not unpacked past it.
            parts = {each.filename: packed.open(each).read(each.file_size + 1) for each in members}
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DataError(f"the workbook is cut short or damaged: {error}") from error
    if "xl/workbook.xml" not in parts:
        raise DataError("it is not an .xlsx workbook; save it as one")
    _check_extent(parts)
    stored = io.BytesIO()
    with zipfile.ZipFile(stored, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    stored.seek(0)
    return stored


def _check_extent(parts: Mapping[str, bytes]) -> None:
    """The library allocates every cell up to the farthest, and copies a shared text into each cell that has it."""
    sheets = [part for part in parts.values() if b"sheetData" in part]
    if sum(map(_cells, sheets)) > MAX_CELLS:
        raise DataError(f"its sheets span more than {MAX_CELLS:,} cells, the limit; delete far-off rows and columns")
    texts = b"".join(part for name, part in parts.items() if "sharedstrings" in name.lower())
    longest = max(map(len, texts.split(b"si>")))
    if longest > 200 and longest * sum(sheet.count(b'"s"') for sheet in sheets) > 4 * MAX_UNPACKED_BYTES:
        raise DataError("it repeats long texts in too many cells")


def _cells(sheet: bytes) -> int:
    """How many cells a sheet spans, or 0 if it stays within ZZ9999, which is quicker to tell."""
    codes = np.frombuffer(sheet, np.uint8)
    signs = np.flatnonzero(codes[:-10] == ord("="))
    starts = signs[codes[signs - 1] == ord("r")] + 2
    starts = starts[(codes[starts] != ord("h")) | (codes[starts + 4] != ord(":"))]  # not xmlns:r="http://..."
    digit = {at: codes[starts + at] - ord("0") < 10 for at in (1, 3, 4, 5, 6)}
    three_letters = codes[starts + 2] >= ord("A")
    if not (three_letters | (digit[3] & digit[4] & digit[5] & (digit[1] | digit[6]))).any():
        return 0
    # Cells that are only formatted close at once, and take no room.
    places = re.findall(rb"r=[\"']([A-Za-z]*+)(\d{1,12})[^<>]*+(?<!/)>", sheet)
    letters = max({each[0].upper() for each in places}, key=lambda each: (len(each), each), default=b"")
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1][:9]))
    return int(columns) * max(map(int, {row for column, row in places if column}), default=0)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [XlsxReader]

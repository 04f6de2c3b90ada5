"""Excel workbooks, whose sheets are read as any other table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import nird
from nird import DataError, Reader, References, Source, Spectra
from nird.tables import Table, references_from, spectra_from

from .xlsx_archive import checked_archive
from .xlsx_formats import as_shown

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_NOTE_ROWS = 100

_ZIP_MAGIC = b"PK\x03\x04"
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"  # .xls, or .xlsx with a password
_ODS_MEDIA_TYPE = b"opendocument.spreadsheet"


class XlsxReader(Reader):
    """Spectra or reference values in an Excel workbook."""

    name = "xlsx"

    def recognises(self, source: Source) -> bool:
        """Workbooks of kinds that are not read are claimed too, so that the error can say what to do."""
        data = source.data
        if data[:4] == _OLE_MAGIC:
            return any(name.encode("utf-16-le") in data for name in ("Workbook", "EncryptedPackage"))
        return data[:4] == _ZIP_MAGIC and (b"xl/work" in data or _ODS_MEDIA_TYPE in data[:100])

    def read(self, source: Source) -> Spectra:
        """Here `block` names a sheet, not a column."""
        return spectra_from(_sheet_as_table(source), replace(source.settings, block=None))

    def read_references(self, source: Source) -> References:
        """Here too `block` names a sheet."""
        return references_from(_sheet_as_table(source))


def _sheet_as_table(source: Source) -> Table:
    from python_calamine import CalamineError, load_workbook

    if source.data[:4] == _OLE_MAGIC or _ODS_MEDIA_TYPE in source.data[:100]:
        raise DataError("it is an .xls or .ods workbook, or has a password; save it as .xlsx without one")
    archive = checked_archive(source.data)
    try:
        sheet = _chosen_sheet(load_workbook(archive), source.settings.block)
        grid = sheet.to_python(skip_empty_area=False)
        return Table.from_cells(as_shown(grid, archive, sheet.name))
    except CalamineError as error:
        raise DataError(f"the workbook is damaged: {error}") from error
    except BaseException as error:
        # A panic in the library's Rust code is no Exception, and has no class to import.
        if type(error).__name__ != "PanicException":
            raise
        raise DataError(f"the workbook is damaged: {error}") from error


def _chosen_sheet(workbook: "CalamineWorkbook", block: str | None) -> "CalamineSheet":
    """The sheet that `block` names, or else the only visible one with data."""
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in _candidate_names(workbook, block))
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise DataError(f'the sheet "{block}" is empty' if block else "its visible sheets are empty")
    if len(filled) > 1:
        tables = [sheet for sheet in filled if not _is_notes(sheet.to_python(nrows=MAX_NOTE_ROWS))]
        filled = tables or filled
    if len(filled) > 1:
        names = ", ".join(sheet.name for sheet in filled)
        raise DataError(f"it has several sheets ({names}); choose one as FILE:NAME")
    return filled[0]


def _candidate_names(workbook: "CalamineWorkbook", block: str | None) -> list[str]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if not block:
        return [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in worksheets]
    matching = [name for name in names if name.casefold() == block.casefold()]
    if not matching:
        raise DataError(f'it has no sheet "{block}"; choose from {", ".join(names)}')
    return matching


def _is_notes(rows: Sequence[Sequence[object]]) -> bool:
    """Whether a sheet is a few lines of words in one column."""
    only_words = all(len(row) == 1 and isinstance(row[0], str) and not row[0][:1].isdigit() for row in rows)
    return only_words and len(rows) < MAX_NOTE_ROWS


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [XlsxReader]

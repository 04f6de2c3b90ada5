"""Workbooks, written by another library than the one that reads them."""

import zipfile
from datetime import date, datetime

import openpyxl
import pytest

from nird import DataError, read_references, read_spectra

NOON = datetime.fromisoformat("2024-01-02T12:30")
SPECTRA = [["Export"], [], ["Sample", "Time", 1100, 1102.5], [7, NOON, 0.1, 1 / 3], ["007", NOON, 1, 1e-7]]
REFERENCES = [["ID", "Date", "Protein (%)"], [7, date(2024, 1, 2), 10.0], [20240102001, date(2024, 1, 3), 1.234]]


@pytest.fixture
def workbook(tmp_path):
    def write(far=None, **sheets):
        book = openpyxl.Workbook()  # its first sheet stays empty
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
            if far:
                sheet[far] = 1
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write


def test_spectra(workbook):
    spectra = read_spectra(workbook(scans=SPECTRA))
    assert (spectra.ids, spectra.x.tolist(), spectra.scans[0].measured_at) == (("7", "007"), [1100, 1102.5], NOON)
    assert spectra.y.tolist() == [[0.1, 1 / 3], [1, 1e-7]]


def test_references(workbook):
    references = read_references(workbook(about=[["Values as received"], [], ["Ask the lab"]], lab=REFERENCES))
    assert (references.ids, references.texts["Date"]) == (("7", "20240102001"), ["2024-01-02", "2024-01-03"])
    assert {name: column.tolist() for name, column in references.values.items()} == {"Protein": [10, 1.234]}


def test_several_sheets_are_listed_or_chosen(workbook):
    path = workbook(scans=SPECTRA, lab=REFERENCES)
    with pytest.raises(DataError, match=r"several sheets \(scans, lab\)"):
        read_spectra(path)
    with pytest.raises(DataError, match="choose from Sheet, scans, lab"):
        read_spectra(f"{path}:other")
    assert (len(read_spectra(f"{path}:Scans")), list(read_references(f"{path}:lab").values)) == (2, ["Protein"])


def test_errors_name_the_row(workbook):
    with pytest.raises(DataError, match='line 6 has "oops"'):
        read_spectra(workbook(scans=[*SPECTRA, ["c", NOON, 0.5, "oops"]]))


@pytest.mark.parametrize("far", ["XFD1048576", "XFD9999", "Z1048576"])
def test_a_far_cell_is_refused_before_the_grid_is_made(workbook, far):
    with pytest.raises(DataError, match="cells, the limit"):
        read_spectra(workbook(far, scans=SPECTRA))


def test_a_zip_bomb(workbook):
    path = workbook(scans=SPECTRA)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet9.xml", b" " * 20_000_000)
    with pytest.raises(DataError, match="would unpack to"):
        read_spectra(path)


def test_a_cut_workbook(workbook):
    path = workbook(scans=SPECTRA)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DataError, match="cut short"):
        read_spectra(path)


def test_percentages_and_padded_ids_are_read_as_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in (["ID", "Protein", "Oil"], [7, 0.125, 3.5], [12, 0.11, 4]):
        book.active.append(row)
    for column, code in (("A", "000"), ("B", "0.0%"), ("C", '0.0"%"')):
        for cell in book.active[column][1:]:
            cell.number_format = code
    book.save(tmp_path / "lab.xlsx")
    references = read_references(tmp_path / "lab.xlsx")
    assert references.ids == ("007", "012")
    values = {name: column.tolist() for name, column in references.values.items()}
    assert values == {"Protein": [12.5, 11], "Oil": [3.5, 4]}

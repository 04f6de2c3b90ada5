"""Spectra in tables, as people and instruments save them."""

import csv
import io
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nird import DataError, ReadSettings, Source
from nird.tables import Table, parse_time, spectra_from

X = [1100, 1102, 1104]
Y = [[0.51, 0.52, 0.4], [0.61, 0.62, 1.5]]
WIDE = "sample_id,1100,1102,1104\n007,0.51,0.52,0.4\nMüller 2,0.61,0.62,1.5\n"
PAIRS = "1100,0.51\n1102,0.52\n1104,0.4\n"


def read(content, **settings):
    data = content.encode() if isinstance(content, str) else content
    source = Source("a.csv", data, ReadSettings(**settings))
    return spectra_from(Table.from_text(source.text), source.settings)


SAVED = {
    "plain": lambda text: text,
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "padded": lambda text: text.replace(",", ", "),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line end": lambda text: text.rstrip(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "cp1252": lambda text: text.encode("cp1252"),
    "declared": lambda text: "sep=;\n" + text.replace(",", ";"),
    "titles": lambda text: "Export of 3 March, line 2\n# checked\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "trailing separators": lambda text: text.replace("\n", ",,\n"),
    "empty first column": lambda text: "".join("," + line for line in text.splitlines(keepends=True)),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "quoted decimal commas": lambda text: SAVED["quoted"](text).replace(".", ","),
    "closing note": lambda text: text + "\nPrinted by the lab\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_rows_however_saved(way):
    spectra = read(SAVED[way](WIDE))
    assert (spectra.x.tolist(), spectra.y.tolist(), spectra.ids) == (X, Y, ("007", "Müller 2"))
    assert (spectra.x_unit, spectra.y_kind) == ("unknown", "unknown")


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("header", ["", "Wavelength (nm),Absorbance\n"])
def test_columns_however_saved(way, header):
    spectra = read(SAVED[way](header + PAIRS))
    assert (spectra.x.tolist(), spectra.y.tolist(), spectra.numbered) == (X, Y[:1], True)
    assert (spectra.x_unit, spectra.y_kind) == (("nm", "absorbance") if header else ("unknown", "unknown"))


@pytest.mark.parametrize(
    ("text", "ids", "unit"),
    [
        ("1100,1102,1104\n0.51,0.52,0.4\n0.61,0.62,1.5\n", None, "unknown"),
        (",1100,1102,1104\n0,0.51,0.52,0.4\n1,0.61,0.62,1.5\n", None, "unknown"),
        ("ID,X1104,X1102,X1100\n1,0.4,0.52,0.51\n2,1.5,0.62,0.61\n", ("1", "2"), "unknown"),
        ("1100nm,1102nm,1104nm,Sample\n0.51,0.52,0.4,a\n0.61,0.62,1.5,b\n", ("a", "b"), "nm"),
        ("id  1100 1102 1104\n a  +.51 0.52 4E-1\n b  0.61 0.62 1.5\n", ("a", "b"), "unknown"),
        ('id,1100,1102,1104\n"a,1",0.51,0.52,0.4\nb;2,0.61,0.62,1.5\n', ("a,1", "b;2"), "unknown"),
        ("id,1100,1102,1104\na,0.51,0.52,0.4\nid,1100,1102,1104\nb,0.61,0.62,1.5\n", ("a", "b"), "unknown"),
        ("id,1100,1102,1104\na,0.51,0.52,0.4\nb,0.61,0.62,1.5\nMean,0.56,0.57,0.95\n", ("a", "b"), "unknown"),
        ("Crop,1100,1102,1104\nrye,0.51,0.52,0.4\nrye,0.61,0.62,1.5\n", None, "unknown"),
        ("Range,1100,1104\nid,1100,1102,1104\na,0.51,0.52,0.4\nb,0.61,0.62,1.5\n", ("a", "b"), "unknown"),
        ("sample_id,100,101\n1100,0.51,0.61\n1102,0.52,0.62\n1104,0.4,1.5\n", ("100", "101"), "unknown"),
        ("1100 0,51 0,61\n1102 0,52 0,62\n1104 0,4 1,5\n", None, "unknown"),
        ("nm,A,B\n1100,0.51,0.61\n1102,0.52,0.62\n1104,0.4,1.5\n", ("A", "B"), "nm"),
        ("Wavelength,007,008\n1100,0.51,0.61\n1102,0.52,0.62\n1104,0.4,1.5\n", ("007", "008"), "unknown"),
        (",1,2\n1100,0.51,0.61\n1102,0.52,0.62\n1104,0.4,1.5\n", ("1", "2"), "unknown"),
        ("wl,a,b\n(nm),-,-\n1100,0.51,0.61\n1102,0.52,0.62\n1104,0.4,1.5\n", ("a", "b"), "nm"),
        ("nm,p,q,note\n1100,0.51,0.61,ok\n1102,0.52,0.62,ok\n1104,0.4,1.5,ok\n", ("p", "q"), "nm"),
    ],
)
def test_layouts(text, ids, unit):
    spectra = read(text)
    assert (spectra.x.tolist(), spectra.y.tolist(), spectra.x_unit) == (X, Y, unit)
    assert (None if spectra.numbered else spectra.ids) == ids


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (WIDE[:-9], "line 3 is cut short"),
        (WIDE + "s3", "line 4 is cut short"),
        (WIDE + "\0" * 50, "line 4 has zero bytes"),
        (WIDE.replace("0.62", "oops"), 'line 3 has "oops"'),
        (WIDE.replace("0.62", "[0.62]"), "line 3 has"),
        (WIDE.replace("0.62", "true"), 'line 3 has "true"'),
        (WIDE.replace("0.62", "0,62"), "line 3 has 5 cells"),
        (WIDE.replace("1100", "about 1100"), "where a wavelength should be"),
        (WIDE.replace("1104", "#REF!"), "where a wavelength should be"),
        (WIDE.replace("1100", ""), "no wavelength"),
        ("id,1100,1102,,1106\na,0.5,0.6,0.7,0.8\n", "column 4 has values"),
        (WIDE.replace("007", ""), "line 2 has no sample ID"),
        (WIDE + "sample_id,1200,1202,1204\n", "line 4 is a second header"),
        ("id;1.100;1.102\na;0,5;0,6\n", "decimal or a thousands"),
        ("a,0.51,0.52,0.53\nb,0.52,0.53,0.55\n", "looks like a spectrum"),
        (PAIRS + "11", "line 4 is cut short"),
        (PAIRS.replace("0.51", "oops"), 'line 1 has "oops"'),
        (PAIRS.replace("1100", "NaN"), 'line 1 has "NaN"'),
        (PAIRS.replace("1102", "#N/A"), "line 2 has no wavelength"),
        (PAIRS.replace("1102,0.52", "lamp error"), "line 2 has"),
        (PAIRS.replace(".", ","), "separators or decimal marks"),
        ("Number of points: 4\n" + PAIRS, "holds 3 points"),
        ("##JCAMP-DX=4.24\n" + PAIRS, "JCAMP"),
        ("sample_id,protein\n100,9.5\n101,9.7\n102,9.1\n", "no spectra"),
        ("nm,Absorbance,Reflectance\n1100,1.0,0.1\n1102,2.0,0.01\n", "different signals"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


@pytest.mark.parametrize("gap", ["", "NaN", "#N/A"])
@pytest.mark.parametrize(("value", "at"), [("0.51", 0), ("0.52", 1), ("0.4", 2)])
@pytest.mark.parametrize("text", [WIDE, "nm,y\n" + PAIRS])
def test_a_gap_is_nan(text, value, at, gap):
    assert np.isnan(read(text.replace(value, gap)).y[0]).tolist() == [each == at for each in range(3)]


def test_details_beside_the_spectrum():
    spectra = read(
        "Date,Time,Sample No.,1100,1102,Serial number,Product,Note\n"
        '25/12/2024,14:30,12,0.5,0.6,0042,wheat,"wet,\nvery"\n'
        "01/02/2024,14:30,13,0.5,0.6,0042,rye,\n"
    )
    first, second = spectra.scans
    assert spectra.ids == ("12", "13")
    assert first[:3] == (datetime.fromisoformat("2024-12-25T14:30"), "0042", "wheat")
    assert first.metadata["Note"] == "wet,\nvery"
    assert (second.measured_at, second.metadata["Date"]) == (None, "01/02/2024")


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-03-05T10:30:15.5+02:00", "2024-03-05T10:30:15.500000+02:00"),
        ("05.03.2024 10:30", "2024-03-05T10:30:00"),
        ("3/15/2024 12:30:00 AM", "2024-03-15T00:30:00"),
        ("5 Mar 2024 1:30 pm", "2024-03-05T13:30:00"),
        ("03/05/2024 10:30", None),
        ("2024-02-30 10:30", None),
    ],
)
def test_times(text, iso):
    moment = parse_time(text)
    assert (moment and moment.isoformat()) == iso


def test_a_column_is_chosen_by_name():
    spectra = read("nm,Absorbance,%R\n1100,1.0,10\n1102,2.0,1\n", block="%r")
    assert (spectra.y.tolist(), spectra.y_kind) == ([[10, 1]], "percent_reflectance")


def test_numbers_without_a_leading_zero_show_the_separator():
    assert Table.from_text("a;1;2\t.51\t.52\t.4\t.3\n" * 3).separator == "\t"


def test_a_grid_of_cells():
    spectra = spectra_from(Table.from_cells([["Title"], [None], ["id", *X], ["a, b", *Y[0]]]))
    assert (spectra.ids, spectra.y.tolist()) == (("a, b",), Y[:1])


@given(
    y=st.lists(st.lists(st.floats(-1e4, 1e4), min_size=5, max_size=5), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    in_columns=st.booleans(),
)
def test_what_csv_writes_comes_back_exactly(y, separator, quoting, in_columns):
    ids, x = tuple(f"lot {n}, bag;{n}" for n in range(len(y))), [900.5, 902, 904, 906, 908]
    grid = [["nm" if in_columns else "id", *x], *([name, *row] for name, row in zip(ids, y, strict=True))]
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(zip(*grid, strict=True) if in_columns else grid)
    spectra = read(text.getvalue())
    assert (spectra.ids, spectra.x.tolist(), spectra.y.tolist()) == (ids, x, y)


def test_a_table_of_nothing_but_comments_is_refused():
    table = Table.from_text("No;wavelength;00\n%R;1;1,0775\n%R;2;0,460\n%R;3;0,4472\n%R;4;7,765\n%R;5;0,4251\n")
    with pytest.raises(DataError, match="line 2 and all after it start with a comment mark"):
        spectra_from(table, ReadSettings())


LONG_CELL = '"' + "a" * (csv.field_size_limit() + 1) + '"'


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (WIDE + f"sample_id,{LONG_CELL},1102,1104\n", 4),
        (WIDE.replace("Müller 2", LONG_CELL), 3),
        (WIDE.replace("1104", '1104,"').replace("0.51", '0.5"1"').replace("1.5", '1.5,"'), 1),
    ],
    ids=["long heading", "long sample ID", "stray quotes"],
)
def test_a_line_that_cannot_be_split_is_named(text, line):
    with pytest.raises(DataError, match=f"line {line} cannot be split into cells"):
        read(text)

"""JCAMP-DX, on files that are encoded here."""

from datetime import datetime
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nird
from nird.files.content import read_source
from tests.support import shared

REGISTRY = nird.Registry()
# The letter for each first digit, of a positive and of a negative number.
SQZ = ("@ABCDEFGHI", "@abcdefghi")
DIF = ("%JKLMNOPQR", "%jklmnopqr")
DUP = (" STUVWXYZs",)


def read(text, **options):
    return read_source(nird.Source("a.jdx", text.encode(), nird.ReadSettings(**options)), REGISTRY)


def letters(value, alphabets):
    digits = str(abs(value))
    alphabet = alphabets[1] if value < 0 else alphabets[0]
    return alphabet[int(digits[0])] + digits[1:]


def encode(values, form, per_line):
    lines = []
    start = 0
    while start < len(values):
        row = values[start : start + per_line]
        if "DIF" in form:
            tokens = [letters(row[0], SQZ), *(letters(int(step), DIF) for step in np.diff(row))]
        else:
            plain = {"AFFN": " {}", "PAC": "{:+}", "EXP": " {:.9E}", "POINT": ",{:.2f}"}.get(form)
            tokens = [plain.format(value) if plain else letters(value, SQZ) for value in row]
        if "DUP" in form:
            runs = [(token, len(list(same))) for token, same in groupby(tokens)]
            tokens = [token + (letters(count, DUP) if count > 1 else "") for token, count in runs]
        lines.append(f"{1000 + 2 * start}{''.join(tokens)}")
        start += len(row)
        if "DIF" in form and len(row) > 1:
            start -= 1  # the next line repeats the last value, as a check
    return "\n".join(lines)


def block(table, points, title="wheat", head="", form="XYDATA=(X++(Y..Y))", unit="ABSORBANCE"):
    return (
        f"##TITLE={title}\n##XUNITS=NANOMETERS\n##YUNITS={unit}\n##FIRSTX=1000\n##LASTX={998 + 2 * points}\n"
        f"##Y_Factor= 0.5 $$ a comment\n  ##NPOINTS={points}\n{head}##{form}\n{table}\n##END=\n"
    )


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.integers(-3, 3) | st.integers(-(10**6), 10**6), st.integers(1, 14)), min_size=2, max_size=20),
    st.sampled_from(["AFFN", "PAC", "EXP", "POINT", "SQZ", "SQZDUP", "DIF", "DIFDUP"]),
    st.integers(2, 40),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_every_form_round_trips(runs, form, per_line, line_end):
    values = np.cumsum([step for step, count in runs for _ in range(count)]).tolist()
    source = nird.Source("a", block(encode(values, form, per_line), len(values)).replace("\n", line_end).encode())
    spectra = REGISTRY.get(nird.Reader, "jcamp")().read(source)
    assert spectra.y[0].tolist() == [value / 2 for value in values]
    assert spectra.x == pytest.approx(1000 + 2 * np.arange(len(values)))


@pytest.mark.parametrize("table", ["1000,1.5; 1002,-2e0\n1005, .25", "1000,0 1,5\n1002,0 -2\n1005,0 0,25"])
def test_pairs(table):
    spectra = read(block(table, 3, form="XYPOINTS=(XY..XY)"))
    assert (spectra.x.tolist(), spectra.y.tolist()) == ([1000, 1002, 1005], [[0.75, -1, 0.125]])


def test_a_question_mark_is_a_missing_value():
    np.testing.assert_equal(read(block("1000 2 ? 4J", 4)).y, [[1, np.nan, 2, 2.5]])


def two_pages():
    pages = "".join(f"##PAGE=T={n}\n##DATA TABLE=(X++(Y..Y)), XYDATA\n1000 {n} 4 6\n" for n in (1, 2))
    return (
        "##TITLE=run\n##NTUPLES=IR\n##SYMBOL=T, X, Y\n##VAR_DIM=2, 3, 3\n##UNITS=SECONDS, 1/CM, ABSORBANCE\n"
        f"##FIRST=1, 1000,\n##LAST=2, 1004,\n##FACTOR=1, 1, 0.5\n{pages}##END NTUPLES=IR\n##END=\n\x1a"
    )


def test_ntuples_pages_are_spectra():
    spectra = read(two_pages())
    assert (spectra.x.tolist(), spectra.y.tolist()) == ([1000, 1002, 1004], [[0.5, 2, 3], [1, 2, 3]])
    assert (spectra.x_unit, spectra.y_kind, spectra.numbered) == ("cm-1", "absorbance", True)


def test_linked_blocks_that_differ_need_a_choice():
    text = f"##TITLE=all\n##BLOCKS=2\n{block('1000 2 4', 2, 'one')}{block('1000 6 8', 2, 'two', unit='%T')}##END=\n"
    with pytest.raises(nird.DataError, match=r"1 \(one, ABSORBANCE\), 2 \(two, %T\)"):
        read(text)
    assert read(text, block="two").y.tolist() == read(text, block="2").y.tolist() == [[3, 4]]
    with pytest.raises(nird.DataError, match="holds 2 blocks"):
        read(text.replace("BLOCKS=2", "BLOCKS=3"))


@pytest.mark.parametrize(
    ("table", "points", "cause"),
    [
        ("1000 1 2 3", 4, "holds 3 points"),
        ("1000AJJ\n1004DJ", 4, "check value"),
        ("1000As99999999999", 4, "more than the 4"),
        ("1000 1 2", 10**12, "the limit"),
        ("1000T", 2, "nothing to repeat"),
        ("1000JJ", 2, "starts with a difference"),
        ("1000 1 2 * 3", 3, "where a number"),
        ("1000 1.2.3 2", 2, "where a number"),
        ("\n".join(f"{1000 + n * n} {n}" for n in range(30)), 30, "even axis"),
    ],
)
def test_damage_is_named(table, points, cause):
    with pytest.raises(nird.DataError, match=cause):
        read(block(table, points))


@pytest.mark.parametrize(
    ("date", "expected"),
    [
        ("96/11/04", datetime.fromisoformat("1996-11-04T10:24:56")),
        ("11/24/96", datetime.fromisoformat("1996-11-24T10:24:56")),
        ("13/2/1997", datetime.fromisoformat("1997-02-13T10:24:56")),
        ("05/06/07", None),
        ("05/06/96", None),
    ],
)
def test_an_ambiguous_date_is_not_guessed(date, expected):
    found = read(block("1000 1 2", 2, head=f"##DATE={date}\n##TIME=10:24:56\n")).scans[0].measured_at
    assert found == expected


def five_linked_blocks():
    return shared("formats/jcamp/blckpac1.jdx").read_text()


@pytest.mark.parametrize("damaged_label", ["#XYDATA=", "##X?DATA=", "##XYDATA?", ""])
@pytest.mark.parametrize("number", [1, 3, 5])
def test_a_linked_block_with_a_damaged_table_label_is_not_passed_over(number, damaged_label):
    parts = five_linked_blocks().split("##XYDATA=")
    text = "##XYDATA=".join(parts[:number]) + damaged_label + "##XYDATA=".join(parts[number:])
    with pytest.raises(nird.DataError, match=rf'\(t{number}\)" has lost its table'):
        read(text)


@pytest.mark.parametrize("count_record", ["##BLOCKS= 5", "##BLOCKS= ?", "##BL?CKS= 5"])
def test_no_loss_of_records_drops_a_linked_block_unnoticed(count_record):
    records = five_linked_blocks().replace("##BLOCKS= 5", count_record).split("\n##")
    assert len(read("\n##".join(records))) == 5
    titles = [index for index, record in enumerate(records) if record.startswith("TITLE")]
    second_table = titles[2] - 2
    for first_lost in range(titles[1], second_table + 1):
        for first_kept in range(second_table + 1, titles[3] + 1):
            with pytest.raises(nird.DataError):
                read("\n##".join(records[:first_lost] + records[first_kept:]))


@pytest.mark.parametrize(
    "records",
    [
        "##JCAMP-CS=3.7\n##MOLFORM=C7 H8",
        "##DATA TYPE=INFRARED SPECTRUM\n##NPOINTS=1\n##PEAK TABLE=(XY..XY)\n1000,1",
        "##DATA TYPE=INFRARED PEAK ASSIGNMENTS\n##NPOINTS=1\n##PEAK ASSIGNMENTS=(XYA)\n(1000,1,<CH>)",
        "##DATA TYPE=INFO\n##$NOTE=dried",
    ],
)
def test_a_linked_block_that_is_no_spectrum_is_passed_over(records):
    text = f"##TITLE=all\n##BLOCKS=2\n##TITLE=other\n{records}\n##END=\n{block('1000 2 4', 2)}##END=\n"
    assert read(text).y.tolist() == [[1, 2]]


@pytest.mark.parametrize(("lost_heading", "dimensions"), [("", "VAR_DIM=, 3"), ("##PAGE=T=1\n", "VAR_DIM=2, 3")])
def test_a_lost_page_is_noticed(lost_heading, dimensions):
    text = two_pages().replace("VAR_DIM=2, 3", dimensions)
    with pytest.raises(nird.DataError, match="states 2 pages, but has tables for 1"):
        read(text.replace(f"{lost_heading}##DATA TABLE=(X++(Y..Y)), XYDATA\n1000 1 4 6\n", ""))


SCALED_FILES = ["BRUKER1.JCM", "PE1800.DX", "blckpac1.jdx", "dupinc2.jdx", "fixinc1.jdx", "sqzdupd1.jdx"]


def real_text(name):
    return shared(f"formats/jcamp/{name}").read_bytes().decode("latin_1")


@pytest.mark.parametrize("damaged", ["##YFACT0R", "$$YFACTOR", "##YFACTOR= $$"])
@pytest.mark.parametrize("name", SCALED_FILES)
def test_a_lost_y_factor_is_refused(name, damaged):
    with pytest.raises(nird.DataError, match="##YFACTOR is missing or damaged: its ##FIRSTY is"):
        read(real_text(name).replace("##YFACTOR", damaged, 1))


@pytest.mark.parametrize("witness", ["FIRSTY", "MAXY", "MINY"])
def test_one_record_is_enough_to_show_a_lost_y_factor(witness):
    text = real_text("PE1800.DX")
    for label in {"YFACTOR", "FIRSTY", "MAXY", "MINY"} - {witness}:
        text = text.replace(f"##{label}", "$$")
    with pytest.raises(nird.DataError, match=f"##YFACTOR is missing or damaged: its ##{witness} is"):
        read(text)


def test_a_y_factor_of_one_may_be_left_out():
    text = real_text("toluene.jdx")
    np.testing.assert_equal(read(text.replace("##YFACTOR", "$$")).y, read(text).y)


@pytest.mark.parametrize(
    "head",
    ["", "##FIRSTY=?\n", "##FIRSTY=0\n", "##FIRSTY=0,2\n", "##FIRSTY=7\n##MAXY=0.9\n", "##MINY=0.9\n##MAXY=0.24\n"],
)
def test_a_loose_header_is_not_taken_for_a_lost_y_factor(head):
    text = block("1000 0.24 0.5 0.9", 3, head=head).replace("##Y_Factor", "$$")
    assert read(text).y.tolist() == [[0.24, 0.5, 0.9]]


def test_the_first_value_of_ntuples_speaks_for_the_first_page_only():
    head = "##TITLE=run\n##NTUPLES=NIR\n##SYMBOL=X,Y\n##VAR_DIM=2,2\n##FIRST=1000,4\n##LAST=1002,5\n"
    page = "##PAGE=N={0}\n##DATA TABLE=(X++(Y..Y)),XYDATA\n1000 {0} 5\n"
    assert read(f"{head}{page.format(4)}{page.format(9)}##END=\n").y.tolist() == [[4, 5], [9, 5]]
    with pytest.raises(nird.DataError, match="##YFACTOR is missing or damaged"):
        read(f"{head}{page.format(400)}{page.format(900)}##END=\n")

"""Reference values in tables."""

import numpy as np
import pytest

from nird import DataError, Source, read_references
from nird.tables import Table, references_from
from tests.support import shared
from tests.tables.test_spectra import SAVED

TEXT = "Sample ID,Protein (%),Oil [g/kg],Grade\n007,10.5,<0.1,good\nMüller 2,n/a,3.25,poor\ns3,9.75,4,good\n"


def read(content):
    data = content.encode() if isinstance(content, str) else content
    return references_from(Table.from_text(Source("a.csv", data).text, numeric=False))


@pytest.mark.parametrize("way", SAVED)
def test_however_saved(way):
    references = read(SAVED[way](TEXT))
    assert references.ids == ("007", "Müller 2", "s3")
    np.testing.assert_equal(references.values, {"Protein": [10.5, np.nan, 9.75], "Oil": [np.nan, 3.25, 4]})
    assert references.units == {"Protein": "%", "Oil": "g/kg"}
    assert references.texts["Grade"] == ["good", "poor", "good"]
    assert references.texts["Oil"][0].startswith("<0")


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("fat,SAMPLE_NO\n1.5,12\n2.5,13\n", ("12", "13")),
        ("fat,whatever\n1.5,a\n2.5,b\n", ("a", "b")),
        ("Ticket,fat\n20140001,1.5\n20140007,2.5\n", ("20140001", "20140007")),
        ("id,fat\n,%\na,1.5\nb,2.5\nTotal,4.0\n", ("a", "b")),
        ("id fat\na 1,5\nb 2,5\n", ("a", "b")),
        ("fat\n1,5\n2,5\n", None),
        (",fat\n0,1.5\n1,2.5\n", None),
    ],
)
def test_the_id_column(text, ids):
    references = read(text)
    np.testing.assert_equal(references.values, {"fat": [1.5, 2.5]})
    assert (None if references.numbered else references.ids) == ids


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,fat\na,1.5\nb,2..5\nc,3.5\n", 'line 3 has "2..5" for fat'),
        ("id,fat\na,1,5\nb,2,5\n", "line 2 has 3 cells"),
        ('id,fat\na,"1,234"\nb,987\n', "decimal or a thousands"),
        ("id,fat,fat\na,1.5,2.5\n", 'more than one column "fat"'),
        ("id,fat,ash\na,1.5,2.5\nb,1.5\n", "line 3 is cut short"),
        ("a,1.5\nb,2.5\n", "no header"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(DataError, match=cause):
        read(text)


def test_thousands_separators_where_the_file_shows_them():
    assert read('id,energy\na,"1,234.5"\nb,"2,345"\n').values["energy"].tolist() == [1234.5, 2345]


@pytest.mark.parametrize(
    ("file", "names", "first"),
    [
        ("data/wheat/reference.csv", ["protein"], "20140001"),
        ("data/sugarcane/reference.csv", ["TS", "CP", "ADF", "IVOMD"], "100"),
        ("formats/wide_csv/foss_xds_barleyground_sensAIfood.csv", ["Year", "Moisture", "Protein"], "7693"),
    ],
)
def test_real_files(file, names, first):
    references = read_references(shared(file))
    assert (list(references.values), references.ids[0]) == (names, first)

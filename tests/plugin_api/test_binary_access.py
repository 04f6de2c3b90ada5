"""What the class Binary promises to the readers that are built on it."""

import doctest
import re
import struct
import sys
from datetime import UTC, datetime

import numpy as np
import pytest

from nird import Binary, DataError, ReadSettings, Source
from tests.support import ROOT

GUIDE = ROOT / "docs/reader-guide.md"


def binary(data=b"", byte_order="<", **settings):
    return Binary(Source("lot.acme", data, ReadSettings(**settings)), "Acme", byte_order)


def test_the_example_in_its_docstring():
    results = doctest.testmod(sys.modules[Binary.__module__])
    assert results.attempted > 0
    assert results.failed == 0


def test_the_example_in_the_guide():
    results = doctest.testfile(str(GUIDE), module_relative=False, encoding="utf-8")
    assert results.attempted > 0
    assert results.failed == 0


def test_the_guide_names_every_method():
    methods = [name for name in vars(Binary) if not name.startswith("_")]
    assert "floats" in methods
    assert [name for name in methods if not re.search(rf"`{name}\(", GUIDE.read_text())] == []


@pytest.mark.parametrize("byte_order", "<>")
def test_rows_lie_end_to_end_unless_a_stride_is_given(byte_order):
    file = binary(struct.pack(f"{byte_order}6h", *range(6)), byte_order)
    assert file.floats("i2", 0, 2, count=3).tolist() == [[0, 1], [2, 3], [4, 5]]
    assert file.floats("i2", 2, 2, count=2, stride=6).tolist() == [[1, 2], [4, 5]]


@pytest.mark.parametrize(
    "access",
    [
        lambda file, offset: file.fields("I", offset),
        lambda file, offset: file.rows("i2", offset, 1, count=2),
        lambda file, offset: file.floats("f4", offset, 1),
        lambda file, offset: file.text(offset, 4),
    ],
    ids=["fields", "rows", "floats", "text"],
)
def test_reaching_outside_the_file_names_the_format(access):
    file = binary(bytes(8))
    access(file, 4)
    with pytest.raises(DataError, match="the Acme file is cut short: it has 8 bytes, but needs at least 9"):
        access(file, 5)
    with pytest.raises(DataError, match="the Acme file is damaged: it gives a negative position"):
        access(file, -4)


def test_text_ends_at_a_zero_byte_and_follows_the_encoding_setting():
    assert binary().decode(b" M\xfcller \0old") == "Müller"
    assert binary(encoding="cp1251").decode(b"\xe6") == "ж"


def test_a_block_matches_exactly_before_it_matches_but_for_case():
    assert binary(block="ab").chosen_block(["AB", "ab"]) == "ab"
    assert binary(block="Ab").chosen_block(["AB", "ab"]) == "AB"
    assert binary().chosen_block(["AB"]) is None


def test_rows_are_chosen_from_one():
    assert binary(block="2").chosen_row(2) == 1
    with pytest.raises(DataError, match='no block "0"; choose from 1, 2'):
        binary(block="0").chosen_row(2)


def test_a_falling_axis_is_turned_and_a_default_name_is_replaced():
    spectra = binary().spectra(np.array([2.0, 1.0]), np.array([[1.0, 2.0], [3.0, 4.0]]), names=["A7", "Untitled"])
    assert spectra.y.tolist() == [[2, 1], [4, 3]]
    assert spectra.ids == ("A7", "lot#2")


def test_only_a_possible_time_with_its_century_is_given():
    assert Binary.time_or_none(2024, 2, 29, 13, zone=UTC) == datetime(2024, 2, 29, 13, tzinfo=UTC)
    assert Binary.time_or_none(2023, 2, 29) is None
    assert Binary.time_or_none(24, 2, 29) is None

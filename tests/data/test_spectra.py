"""What Spectra accepts, and what it makes of it."""

import numpy as np
import pytest

from nird import DataError, Scan, Spectra


@pytest.mark.parametrize("x", [[1, 2, 3], [3, 2, 1], [2, 3, 1]])
def test_the_axis_is_sorted_and_the_values_with_it(x):
    spectra = Spectra(x, np.multiply(x, 10))
    assert spectra.x.tolist() == [1, 2, 3]
    assert spectra.y.tolist() == [[10, 20, 30]]
    assert spectra.x.flags.c_contiguous
    assert spectra.y.flags.c_contiguous


@pytest.mark.parametrize("position", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("at", [0, 1, 2])
@pytest.mark.parametrize("axis", [(1, 2, 3), (3, 2, 1)])
def test_a_position_that_is_no_number_is_refused_anywhere(axis, at, position):
    x = list(axis)
    x[at] = position
    with pytest.raises(DataError, match="missing or infinite"):
        Spectra(x, [0, 0, 0])


@pytest.mark.parametrize("x", [[1, 2, 2], [2, 2, 1], [2, 1, 2]])
def test_a_repeated_position_is_named(x):
    with pytest.raises(DataError, match="has 2 more than once"):
        Spectra(x, [0, 0, 0])


@pytest.mark.parametrize(
    ("details", "message"),
    [
        ({"ids": ["a"]}, "2 rows but 1 sample IDs"),
        ({"ids": "ab"}, "2 rows but 1 sample IDs"),
        ({"scans": [Scan()]}, "details of 1 scans"),
        ({"x_unit": "mn"}, 'did you mean "nm"'),
    ],
)
def test_details_must_fit(details, message):
    with pytest.raises(DataError, match=message):
        Spectra([1, 2], [[0, 0], [0, 0]], **details)


def test_only_rows_without_ids_count_as_numbered():
    y = [[0, 0], [0, 0]]
    assert Spectra([1, 2], y).numbered
    given = Spectra([1, 2], y, np.array([1, 2]))
    assert given.ids == ("1", "2")
    assert not given.numbered

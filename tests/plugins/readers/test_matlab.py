"""MATLAB files."""

import struct

import numpy as np
import pytest
from scipy.io import savemat

from nird import DataError, read_references, read_spectra
from tests.support import run, shared


def cells(*rows):
    array = np.empty((2, 2), dtype=object)
    for (row, column), _ in np.ndenumerate(array):
        array[row, column] = rows[row][column]
    return array


def test_corn_equals_its_tables():
    corn = shared("data/corn/corn.mat")
    spectra = read_spectra(f"{corn}:mp5spec")
    references = read_references(corn)
    np.testing.assert_allclose(spectra.y, read_spectra(shared("data/corn/mp5.csv")).y)
    assert (spectra.format, spectra.numbered, references.numbered) == ("mat", True, True)
    assert list(references.values) == ["Moisture", "Oil", "Protein", "Starch"]
    np.testing.assert_allclose(
        references.values["Oil"], read_references(shared("data/corn/reference.csv")).values["oil"]
    )


def test_plain_vectors_are_references():
    references = read_references(f"{shared('formats/mat/Data_Corn.mat')}:ycal")
    assert references.values["ycal"][:2].tolist() == [3.49, 3.539]


@pytest.mark.parametrize("name", ["", ":m6"])
def test_the_choice_is_listed(name):
    with pytest.raises(DataError, match=r"FILE\.mat:NAME from m5spec \(80 x 700\), mp5spec"):
        read_spectra(f"{shared('data/corn/corn.mat')}{name}")


@pytest.mark.parametrize(("labels", "ids"), [("", ("1", "3")), (np.array(["a  ", "b  ", "007"]), ("a", "007"))])
def test_excluded_rows_and_columns_are_dropped(tmp_path, labels, ids):
    dataset = {
        "data": np.arange(12.0).reshape(3, 4),
        "label": cells((labels, ""), ("", "")),
        "axisscale": cells(([], ""), ([1100, 1102, 1104, 1106], "Wavelength (nm)")),
        "include": cells(([1, 3], ""), ([2, 3, 4], "")),
    }
    savemat(tmp_path / "a.mat", {"set": dataset})
    spectra = read_spectra(tmp_path / "a.mat")
    assert (spectra.ids, spectra.numbered, spectra.x_unit) == (ids, ids[0] == "1", "nm")
    assert (spectra.x.tolist(), spectra.y.tolist()) == ([1102, 1104, 1106], [[1, 2, 3], [9, 10, 11]])


def test_a_matrix_with_spectra_in_columns(tmp_path):
    y = np.random.default_rng(0).random((3, 5))
    savemat(tmp_path / "a.mat", {"X": y.T, "wl": np.arange(900, 910, 2), "fat": [3.1, 2.5, 4.0]}, do_compression=True)
    assert np.array_equal(read_spectra(tmp_path / "a.mat").y, y)
    assert read_references(tmp_path / "a.mat").values["fat"].tolist() == [3.1, 2.5, 4.0]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short.*an element is incomplete"),
        (lambda data: data[:60], "cut short"),
        (lambda data: data[:200_000].ljust(len(data), b"\0"), "damaged|zero bytes"),
        (lambda data: data[:128] + b"\x63" + data[129:], "no known type"),
        (lambda data: b"MATLAB 7.3" + data[10:], "7.3 files are not read"),
    ],
)
def test_damage_is_named(tmp_path, damage, cause):
    (tmp_path / "a.mat").write_bytes(damage(shared("data/corn/corn.mat").read_bytes()))
    with pytest.raises(DataError, match=cause):
        read_spectra(tmp_path / "a.mat", block="m5spec")


def element(element_type, body):
    return struct.pack("<II", element_type, len(body)) + body + bytes(-len(body) % 8)


def matrix(matrix_class, shape, content):
    flags = element(6, struct.pack("<II", matrix_class, 0))
    return element(14, flags + element(5, shape) + element(1, b"note") + content)


TEXT = element(16, b"a")
SHAPELESS_TEXTS = {
    "empty shape": matrix(4, b"", TEXT),
    "part of a dimension": matrix(4, b"\1\0\0", TEXT),
    "in a cell": matrix(1, struct.pack("<ii", 1, 1), matrix(4, b"", TEXT)),
    "behind overlong flags": element(14, element(6, struct.pack("<4I", 4, 0, 5, 0)) + element(1, b"note") + 2 * TEXT),
}


@pytest.mark.parametrize("damage", SHAPELESS_TEXTS)
def test_text_without_a_shape_is_refused(tmp_path, damage):
    (tmp_path / "a.mat").write_bytes(shared("formats/mat/Data_Corn.mat").read_bytes() + SHAPELESS_TEXTS[damage])
    # In a process of its own, since SciPy would crash on it.
    assert "a matrix lacks its shape" in run("inspect", tmp_path / "a.mat", status=1).stderr


def test_empty_text_is_no_damage(tmp_path):
    savemat(tmp_path / "a.mat", {"X": np.ones((2, 5)), "wl": np.arange(900, 910, 2), "note": ""})
    assert read_spectra(tmp_path / "a.mat").y.shape == (2, 5)

"""From paths to spectra, on real files."""

import json
import os
import random
from contextlib import suppress

import numpy as np
import pytest

from nird import DataError, PluginError, ReadSettings, Registry, Source, UsageError, read_spectra
from nird.data.source import MAX_FILE_BYTES, MAX_POINTS
from nird.files.content import read_source
from nird.files.paths import is_ignored
from nird.files.spectra import read_files
from tests.support import run, shared

PAIRS = "1100,0.5\n1102,0.6\n1104,0.7\n"


@pytest.fixture(scope="module")
def registry():
    return Registry()


def write(folder, name, text=PAIRS):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize("kind", ["wide_csv", "xy_txt", "dpt", "pe_csv", "mat"])
def test_real_exports_read_to_their_values(kind, registry):
    files = [each for each in json.loads(shared("formats/expected.json").read_text()) if each["format"] == kind]
    assert files
    for each in files:
        spectra = read_spectra(shared("formats") / each["file"], registry=registry, block=each.get("variable"))
        x, y = spectra.x, spectra.y[0]
        assert spectra.y.shape == (each["n_spectra"], each["n_points"])
        wanted = [each[key] for key in ("x_first", "x_last", "y_first", "y_last", "y_mean")]
        assert [x[0], x[-1], y[0], y[-1], y.mean()] == pytest.approx(wanted, rel=1e-7)
        assert spectra.x_unit == ("unknown" if "inferred" in each["x_unit_from"] else each["x_unit"])
        assert (spectra.y_kind, spectra.ids[0]) == (each["y_kind"], each.get("sample_id", spectra.ids[0]))


@pytest.mark.parametrize("file", ["corn/m5", "milk/spectra", "wheat/B1", "sugarcane/scio", "mass_spectra/spectra"])
def test_values_equal_numpys_bit_for_bit(file, registry):
    path = shared(f"data/{file}.csv")
    ids, numbers = zip(*(line.split(",", 1) for line in path.read_text().splitlines()), strict=True)
    spectra = read_spectra(path, registry=registry)
    assert tuple(spectra.ids) == ids[1:]
    assert np.array_equal(np.vstack([spectra.x, spectra.y]), np.loadtxt(numbers, delimiter=","))


def test_a_folder_is_read_in_order_past_bad_files(tmp_path, registry):
    for name in ("b.csv", "a/c.1.csv", ".hidden", "~$x.xlsx", "d.tmp", os.fsdecode(b"z\xff.csv")):
        write(tmp_path, name)
    write(tmp_path, "bad.csv", "nothing here\n")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a" / "up").symlink_to(tmp_path)
    first, second, bad, pipe, last = read_files([tmp_path], registry)
    assert (first.ids, second.ids, last.ids, last.numbered) == (("c.1",), ("b",), ("z\\xff",), False)
    assert str(bad).startswith(f"{tmp_path}/bad.csv: it holds no spectra")
    assert str(pipe).endswith("pipe: it is not a regular file")
    assert second.scans[0].modified_at.timestamp() == pytest.approx((tmp_path / "b.csv").stat().st_mtime, abs=1e-5)


def test_ignored_names():
    assert all(map(is_ignored, [".x", "~$a.xlsx", "Thumbs.db", "a.csv.TMP", "a.csv~", "a.part"]))
    assert not any(map(is_ignored, ["a.csv", "tmp.csv", "a.0", "#12.csv"]))


def test_files_join_on_the_commonest_axis_and_are_numbered_on(tmp_path, registry):
    write(tmp_path, "a.csv", "1098,1101,1104,1107\n0.1,0.4,0.7,1.0\n0.1,0.4,0.7,1.0\n")
    write(tmp_path, "b.csv", "1100,1102,1104\n" + "0.5,0.6,0.7\n" * 3)
    spectra = read_spectra([tmp_path / "a.csv", tmp_path / "b.csv"], registry=registry)
    assert (spectra.ids, spectra.numbered) == (tuple("12345"), True)
    np.testing.assert_allclose(spectra.y[0], [0.3, 0.5, 0.7])


def test_settings_supply_but_never_contradict(tmp_path, registry):
    path = write(tmp_path, "a.csv", "cm-1,y\n" + PAIRS)
    assert read_spectra(path, registry=registry, y_kind="reflectance").y_kind == "reflectance"
    with pytest.raises(DataError, match=r"a\.csv: the file states cm-1, but x_unit is set to nm"):
        read_spectra(path, registry=registry, x_unit="nm")
    for wrong in ({"xunit": "nm"}, {"x_unit": "mn"}, {"encoding": "nope"}, {"format": "tabel"}):
        with pytest.raises(UsageError, match="unknown"):
            read_spectra(path, registry=registry, **wrong)


def test_limits(tmp_path, registry):
    os.truncate(write(tmp_path, "huge.csv"), MAX_FILE_BYTES + 1)
    with pytest.raises(DataError, match="larger than"):
        read_spectra(tmp_path / "huge.csv", registry=registry)
    long = "".join(f"{1000 + n / 100},0.5\n" for n in range(MAX_POINTS + 1))
    with pytest.raises(DataError, match="more than 100,000 points"):
        read_source(Source("a", long.encode()), registry)
    with pytest.raises(DataError, match="more than 2 spectra"):
        read_source(Source("a", b"id,1100,1102\n" + b"a,0.5,0.6\n" * 3, ReadSettings(max_spectra=2)), registry)


@pytest.mark.parametrize(("body", "cause"), [("1 / 0", "failed: ZeroDivisionError"), ("None", "returned NoneType")])
def test_a_faulty_reader_is_named(tmp_path, body, cause):
    lines = [
        "import nird",
        "class Mine(nird.Reader):",
        "    name = 'mine'",
        "    def recognises(self, source): return True",
        f"    def read(self, source): return {body}",
        "@nird.hookimpl",
        "def nird_readers(): return [Mine]",
    ]
    write(tmp_path, "mine.py", "\n".join(lines))
    with pytest.raises(PluginError, match=f'plugin "mine" {cause}'):
        read_source(Source("a", b"x"), Registry([tmp_path]))


@pytest.mark.parametrize(
    "text",
    [
        'Date,id,1100,1102,1104,\n1.2.2024 10:00,"a",0.5,0.6,0.7,\n,b,1,2,3,\n',
        "nm;a;b\n1100;0,5;1\n1102;0,6;2\n",
        PAIRS,
    ],
)
def test_damage_gives_spectra_or_a_sentence(text, registry):
    chance = random.Random(0)
    reader = next(each for each in registry.readers if each.name == "table")
    outcomes = set()
    for _ in range(400):
        damaged = list(text)
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(damaged) + 1)
            damaged[at : at + chance.randint(0, 4)] = [chance.choice([*',;\t "\n.-#e0x²', "", "inf", "nan", "1e999"])]
        source = Source("a", "".join(damaged).encode())
        # Any other exception fails the test.
        with suppress(DataError):
            reader.read_references(source)
        try:
            reader.read(source)
            outcomes.add("read")
        except DataError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_inspect(tmp_path):
    path = write(tmp_path, "a.csv", "nm,Abs\n1104,0.7\n1102,\n1100,0.5\n")
    found = json.loads(run("inspect", path, "--json").stdout)
    assert (found["x"], found["y"], found["sample_id"]) == ([1100, 1102, 1104], [0.5, None, 0.7], "a")
    assert (found["format"], found["n_spectra"], found["y_kind"]) == ("table", 1, "absorbance")
    assert "3 points, 1100 to 1104" in run("inspect", "/dev/stdin", input=PAIRS).stdout
    assert "missing.csv: No such file" in run("inspect", tmp_path / "missing.csv", status=1).stderr

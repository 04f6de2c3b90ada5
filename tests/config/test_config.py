import pytest

from nird import ConfigError, ReadSettings
from nird.config import Recipe, load_config
from nird.config.overlaps import overlaps
from tests.support import ROOT


@pytest.fixture
def load(tmp_path):
    def load(*instruments, rest=""):
        entries = "".join(f"  {name}: {{{keys}}}\n" for name, keys in zip("ab", instruments, strict=False))
        (tmp_path / "nird.yaml").write_text(f"state_dir: state\ninstruments:\n{entries}{rest}")
        return load_config(tmp_path / "nird.yaml")

    return load


def test_values_stay_as_written_and_paths_start_at_the_file(load, tmp_path):
    keys = "watch: in, model: m, transfer: none, serial: 0123, block: no, settle_seconds: 1e-3"
    instrument = load(keys, rest="outputs:\n").instruments["a"]
    assert (instrument.serial, instrument.settle_seconds, instrument.watch) == ("0123", 0.001, tmp_path / "in")
    assert instrument.settings == ReadSettings(block="no")


def test_the_three_forms_of_transfer(load, tmp_path):
    def transfer(text):
        return load(f"watch: in, model: m, transfer: {text}").instruments["a"].transfer

    assert transfer("None") == "none"
    assert transfer("t.nird") == tmp_path / "t.nird"
    assert transfer("{master: a, slave: b}") == Recipe(master=tmp_path / "a", slave=tmp_path / "b")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("model: m", "instruments.a.transfer: is required"),
        ("model: m, transfer: ", "instruments.a.transfer: is required"),
        ("model: m, transfer: null", "instruments.a.transfer: is required"),
        ("model: m, transfer: ''", "instruments.a.transfer: should be a path"),
        ("model: m, transfer: t, transfer: none", 'line 3: "transfer" is given twice'),
        ("model: m, transfer: {master: a, slaev: b}", 'a.transfer: unknown key "slaev"; did you mean "slave"'),
        ("model: m, transfer: none, settle_seconds: -1", "a.settle_seconds: should be greater"),
        ("model: m, transfer: none, x_unit: feet", 'a.x_unit: should be .*; got "feet"'),
        ("products: [{model: m, transfer: none}]", "products.0: needs a pattern"),
        ("products: [{pattern: x, model: m, transfer: }]", "products.0.transfer: is empty"),
        ("products: [{patern: x, model: m}]", 'products.0: unknown key "patern"; did you mean "pattern"'),
        ("model: m, products: [{pattern: x, model: m, transfer: none}]", "belong to each product"),
        ("model: m, transfer: none, encoding: utf9", 'instruments.a: unknown encoding "utf9"'),
        ("model: [", "line 3"),
    ],
)
def test_mistakes_are_named(load, keys, message):
    with pytest.raises(ConfigError, match=message):
        load(f"watch: in, {keys}")


def test_all_mistakes_come_at_once(load):
    with pytest.raises(ConfigError) as caught:
        load("watch: in, model: m", "wach: in, model: m, transfer: none", rest="output: []")
    assert sorted(line.partition("nird.yaml: ")[2] for line in str(caught.value).splitlines()) == [
        "instruments.a.transfer: is required; give a transfer file, a recipe, or none for the master itself",
        "instruments.b.watch: is required",
        'instruments.b: unknown key "wach"; did you mean "watch"?',
        'unknown key "output"; did you mean "outputs"?',
    ]


@pytest.mark.parametrize(
    ("second", "clashes"),
    [
        ("watch: in, model: m", True),
        ("watch: link, model: m", True),
        ("watch: in/b, model: other", True),
        ("watch: in, model: other", False),
        ("watch: in2, model: m", False),
    ],
)
def test_folders_that_would_count_a_file_twice(load, tmp_path, second, clashes):
    (tmp_path / "link").symlink_to("in")
    config = load("watch: in, model: m, transfer: none", f"{second}, transfer: t")
    assert bool(list(overlaps(config, {}))) == clashes


def test_nird_does_not_write_where_it_reads(load, tmp_path):
    config = load("watch: ., model: m, transfer: none")
    problems = overlaps(config, {"inside": tmp_path / "r.csv", "outside": tmp_path.parent / "r.csv"})
    assert [problem.partition(":")[0] for problem in problems] == ["state_dir", "inside"]


def test_the_example_loads():
    assert list(load_config(ROOT / "config/nird.yaml").instruments) == ["lab", "intake", "mill"]

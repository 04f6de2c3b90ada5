"""What a new user gets wrong, and what they are told."""

import json
import os
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from nird.testing import check_selector
from tests.support import NIRD, run, write_spectra

LAB = simulate(samples=40)
MASTER, SLAVE, PROTEIN = LAB.master, LAB.slaves["intake"], LAB.references.values["protein"]
MODEL = nird.calibrate(MASTER.take(range(25)), LAB.references)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nird.predict("corn.nird", MASTER, transfer=None), "model must be nird.Model .see nird.load_model"),
        (lambda: nird.predict(MODEL, SLAVE, transfer=""), "transfer must be nird.Transfer"),
        (lambda: nird.calibrate(MASTER.y, LAB.references), "spectra must be nird.Spectra .* not ndarray"),
        (lambda: nird.calibrate(MASTER, LAB.references, preprocess="snv"), "preprocess must be a list"),
        (lambda: nird.calibrate(MASTER, LAB.references, ranges=(1100, 2000)), "each item a pair"),
        (lambda: nird.calibrate(MASTER, LAB.references, components=2.5), "a whole number or None, not 2.5"),
        (lambda: nird.save("corn.nird", MODEL), "artifact must be nird.Model"),
    ],
)
def test_a_wrong_type_is_named(call, message):
    with pytest.raises(nird.UsageError, match=message):
        call()


def test_numpy_numbers_and_arrays_will_do():
    model = nird.calibrate(MASTER, LAB.references, components=np.int64(3), ranges=np.array([MASTER.x[[5, 50]]]))
    assert (model.properties[0].components, len(model.x)) == (3, 46)


def test_a_mask_and_a_single_id_mean_what_they_say():
    assert MASTER.take([False, True, True] + [False] * 37).ids == MASTER.ids[1:3]
    assert MASTER.select(MASTER.ids[4]).ids == (MASTER.ids[4],)
    assert nird.Spectra(MASTER.x, MASTER.y[0], ids="abc").ids == ("abc",)


def test_a_folder_is_no_file_to_save_to(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(nird.DataError, match="is a folder"):
        nird.save(MODEL, ".")


def test_validate_names_the_samples_that_were_fitted(tmp_path):
    nird.save(MODEL, tmp_path / "model")
    (tmp_path / "lab.csv").write_text("id,protein\n" + "\n".join(map("{},{}".format, MASTER.ids, PROTEIN)))
    test = write_spectra(tmp_path / "test.csv", MASTER.take(range(23, 40)))
    done = run("validate", tmp_path / "model", test, "--reference", tmp_path / "lab.csv", "--json")
    assert json.loads(done.stdout)["test_overlap"] == list(MASTER.ids[23:25])
    assert "no independent test" in done.stderr
    transfer = nird.fit_transfer(MODEL, master=MASTER, slave=SLAVE.take(range(20, 30)), method="wiener")
    found = nird.validate(MODEL, SLAVE.take(range(28, 40)), LAB.references, transfer=transfer)
    assert found.overlap == list(SLAVE.ids[28:30])


def test_the_cap_on_factors_and_a_useless_model_are_noted():
    random = np.random.default_rng(0)
    y = random.normal(size=(100, 30)) * np.geomspace(1, 1e-3, 30)
    exact, noise = (y / y.std(axis=0)).sum(axis=1), random.normal(size=100)
    notes = nird.calibrate(nird.Spectra(np.arange(30), y), nird.References({"exact": exact, "noise": noise})).notes
    assert [note[:5] for note in notes if "the most that it tries" in note] == ["exact"]
    assert [note[:5] for note in notes if "no better than the mean" in note] == ["noise"]


def test_class_models_skip_bookkeeping_columns_and_refuse_slope_and_bias():
    grades = np.where(np.median(PROTEIN) < PROTEIN, "high", "low").tolist()
    texts = {"Date": ["2026-01-05", "2026-01-06"] * 20, "set": ["cal"] * 30 + ["test"] * 10, "Grade": grades}
    model = nird.calibrate_classes(MASTER, nird.References({}, MASTER.ids, texts=texts), method="plsda")
    assert list(model.classes) == ["Grade"]
    with pytest.raises(nird.DataError, match="corrects only predicted numbers"):
        nird.fit_transfer(model, master=MASTER, slave=SLAVE, method="sbc")


@pytest.mark.parametrize("preprocess", [[], ["snv"], ["d1"], ["normalize"]])
def test_percent_taken_for_a_ratio_gives_the_right_number_or_none(preprocess):
    dense = replace(MASTER, y=MASTER.y + 2, y_kind="absorbance")
    model = nird.calibrate(dense, LAB.references, preprocess=preprocess)
    mistaken = replace(dense, y=100 * 10**-dense.y, y_kind="transmittance")
    for right, found in zip(*(nird.predict(model, each, transfer=None) for each in (dense, mistaken)), strict=True):
        assert found.value is None or found.estimate == pytest.approx(right.estimate)


@pytest.mark.parametrize(
    ("select", "failed"),
    [
        (lambda self, problem: problem.random.random(problem.X.shape[1]) < 0.5, []),
        (lambda self, problem: np.random.default_rng().random(problem.X.shape[1]) < 0.5, ["determinism"]),
        (lambda self, problem: np.arange(5), ["mask"]),
    ],
)
def test_a_faulty_selector_fails_exactly_its_check(select, failed):
    assert check_selector(type("Mine", (nird.Selector,), {"name": "mine", "select": select})).failed == failed


def test_the_command_checks_a_selector(tmp_path):
    (tmp_path / "every.py").write_text(
        "import nird\n"
        "class Every(nird.Selector):\n"
        "    name = 'every'\n"
        "    def select(self, problem): return problem.X.any(axis=0)\n"
        "@nird.hookimpl\n"
        "def nird_selectors(): return [Every]\n"
    )
    assert "ok      every: determinism" in run("plugins", "check", tmp_path / "every.py").stdout


def test_figures_print_in_an_ascii_locale(tmp_path):
    nird.save(MODEL, tmp_path / "model")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "R²" in run("inspect", tmp_path / "model", env=ascii_only).stdout


def test_rows_cut_short_by_a_full_disk_are_an_error(tmp_path):
    nird.save(MODEL, tmp_path / "model")
    command = [*NIRD, "predict", "model", write_spectra(tmp_path / "scans.csv", MASTER)]
    limited = ["sh", "-c", 'ulimit -f 4; exec "$@" > rows.csv', "sh", *command]
    # The limit holds for bytecode too. Python keeps a .pyc that was cut short, and every later import of it fails.
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(limited, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "nird: File too large\n")

import subprocess
import sys
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from tests.support import rows, run, write_spectra

LAB = simulate(samples=60)
MODEL = nird.calibrate(LAB.master, LAB.references)
ONE = LAB.master.take([5])


@pytest.fixture
def model(tmp_path):
    nird.save(MODEL, tmp_path / "model.nird")
    return tmp_path / "model.nird"


def test_rows_equal_those_of_the_python_api(model, tmp_path):
    printed = rows(run("predict", model, write_spectra(tmp_path / "a.csv", LAB.master)).stdout)
    computed = nird.predict(MODEL, LAB.master, transfer=None)
    assert [(row["result_id"], float(row["estimate"])) for row in printed] == [
        (each.result_id, each.estimate) for each in computed
    ]
    assert datetime.fromisoformat(printed[0]["measured_at"]).tzinfo


def test_a_bad_file_is_named_and_the_others_go_on(model, tmp_path):
    write_spectra(tmp_path / "in/a.csv", replace(ONE, x=ONE.x[:200], y=ONE.y[:, :200]))
    (tmp_path / "in/b.csv").write_text("not a spectrum\n")
    write_spectra(tmp_path / "in/c.csv", ONE)
    done = run("predict", model, tmp_path / "in", status=1)
    assert [row["sample_id"] for row in rows(done.stdout)] == ["sim006"] * 2
    assert "a.csv: the axis 1100-1896 does not cover" in done.stderr
    assert "b.csv" in done.stderr


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e31])
def test_an_impossible_value_gives_no_number(value):
    y = LAB.master.y[:2].copy()
    y[0, 40] = value
    bad, _, good, _ = nird.predict(MODEL, nird.Spectra(ONE.x, y), transfer=None)
    assert (bad.status, bad.value, bad.estimate) == ("invalid", None, None)
    assert good.estimate == pytest.approx(MODEL.predict(y[1:])[0, 0])


def test_sample_ids_stay_text(model, tmp_path):
    path = write_spectra(tmp_path / "a.csv", replace(LAB.master.take(range(4)), ids=["007", "?", 'a,"b"', "-5"]))
    path.write_text(path.read_text().replace("?", "=1+1"))
    printed = rows(run("predict", model, path).stdout)
    assert [row["sample_id"] for row in printed[::2]] == ["007", "'=1+1", 'a,"b"', "-5"]


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "nird", *map(str, arguments)]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in trace.splitlines()}


def test_commands_load_only_what_they_need(model, tmp_path):
    assert "numpy" not in imported_by("--help")
    loaded = imported_by("predict", model, write_spectra(tmp_path / "a.csv", ONE))
    assert loaded & {"numpy", "scipy", "sklearn", "pydantic"} == {"numpy"}

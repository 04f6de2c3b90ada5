import os
import shutil

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from tests.support import ROOT, rows, run, write_spectra

LAB = simulate(samples=30)
MODEL = nird.calibrate(LAB.master, LAB.references)
OFFSET = (ROOT / "docs/examples/offset.py").read_text()


def fit_offset(folder):
    slave = LAB.slaves["intake"].take(range(10))
    return nird.fit_transfer(MODEL, master=LAB.master, slave=slave, method="offset", registry=nird.Registry([folder]))


def test_a_plugin_file_works_through_the_commands(tmp_path):
    shutil.copy(ROOT / "docs/examples/offset.py", tmp_path)
    nird.save(MODEL, tmp_path / "model")
    write_spectra(tmp_path / "master.csv", LAB.master)
    write_spectra(tmp_path / "slave.csv", LAB.slaves["intake"])
    here = {"cwd": tmp_path, "env": {**os.environ, "NIRD_PLUGIN_DIRS": str(tmp_path)}}
    assert str(tmp_path / "offset.py") in run("plugins", "--plugin-dir", tmp_path).stdout
    run(
        *["transfer", "model", "--master", "master.csv", "--slave", "slave.csv", "--method", "offset", "--out", "t"],
        **here,
    )
    results = rows(run("predict", "model", "slave.csv", "--transfer", "t", **here).stdout)
    slave = LAB.slaves["intake"].y
    expected = MODEL.predict(slave + (LAB.master.y - slave).mean(axis=0))
    np.testing.assert_allclose([float(row["estimate"]) for row in results], expected.ravel())

    without = run("predict", "model", "slave.csv", "--transfer", "t", cwd=tmp_path, status=1)
    assert "its plugin is missing" in without.stderr
    assert not without.stdout


def test_a_plugin_is_found_by_entry_point(tmp_path):
    (tmp_path / "lab_offset.py").write_text(OFFSET)
    (info := tmp_path / "lab_offset-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: lab-offset\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[nird]\nlab = lab_offset\n")
    assert "entry point lab" in run("plugins", env={**os.environ, "PYTHONPATH": str(tmp_path)}).stdout


def test_a_duplicate_name_names_both_origins(tmp_path):
    (tmp_path / "mine.py").write_text(OFFSET.replace('name = "offset"', 'name = "ds"'))
    with pytest.raises(nird.PluginError, match=r"both nird and .*mine\.py"):
        nird.Registry([tmp_path])


def test_a_broken_plugin_hides_no_other(tmp_path):
    (tmp_path / "a.py").write_text("raise SystemExit('no licence')")
    (tmp_path / "b.py").write_text(OFFSET.replace("def nird_transfer_methods", "def nird_transfer_method"))
    (tmp_path / "c.py").write_text(OFFSET)
    registry = nird.Registry([tmp_path])
    assert registry.get(nird.TransferMethod, "offset").name == "offset"
    with pytest.raises(nird.UsageError, match=r"no licence.*unknown hook 'nird_transfer_method'"):
        registry.get(nird.TransferMethod, "mine")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return spectra[:, 1:]", "returned shape"),
        ('return spectra * float("nan")', "returned NaN"),
        ("return 1 / 0", "ZeroDivisionError"),
        ("spectra += 1; return spectra", "read-only"),
    ],
)
def test_a_faulty_plugin_is_named(tmp_path, body, message):
    (tmp_path / "faulty.py").write_text(OFFSET.replace('return spectra + fitted["offset"]', body))
    with pytest.raises(nird.PluginError, match=f'"offset".*{message}'):
        fit_offset(tmp_path)


def test_a_transfer_is_refused_once_its_plugin_computes_something_else(tmp_path):
    (tmp_path / "offset.py").write_text(OFFSET)
    nird.save(fit_offset(tmp_path), tmp_path / "t")
    (tmp_path / "offset.py").write_text(OFFSET.replace("spectra + fitted", "spectra - fitted"))
    with pytest.raises(nird.DataError, match="no longer predicts"):
        nird.load_transfer(tmp_path / "t", MODEL, nird.Registry([tmp_path]))

import json

import pytest

import nird
from nird.data.simulation import simulate
from tests.support import ROOT, run

LAB = simulate(samples=30)
MODEL = nird.calibrate(LAB.master, LAB.references, preprocess=["snv"], select="cars", options={"rounds": 5}, repeats=2)


@pytest.fixture
def model_file(tmp_path):
    nird.save(MODEL, tmp_path / "misnamed.csv")
    return tmp_path / "misnamed.csv"


def test_a_model_is_known_by_content_and_says_how_it_was_made(model_file):
    found = json.loads(run("inspect", model_file, "--json").stdout)
    assert (found["kind"], found["fingerprint"]) == ("model", MODEL.fingerprint)
    assert (found["nird_version"], found["created_at"]) == (nird.__version__, MODEL.created_at.isoformat())
    assert found["sample_ids"] == list(LAB.master.ids)
    assert found["properties"][MODEL.names[0]]["rmsecv"] == MODEL.properties[0].rmsecv
    plain = run("inspect", model_file)
    assert "by cars rounds=5 share=0.8, the best of 2 runs" in plain.stdout
    assert "RMSECV is optimistic" in plain.stdout


def test_a_transfer_needs_neither_its_model_nor_its_plugin(tmp_path):
    (tmp_path / "offset.py").write_text((ROOT / "docs/examples/offset.py").read_text())
    standards = {"master": LAB.master, "slave": LAB.slaves["intake"].take(range(10))}
    transfer = nird.fit_transfer(MODEL, **standards, method="offset", force=True, registry=nird.Registry([tmp_path]))
    nird.save(transfer, tmp_path / "transfer")
    found = json.loads(run("inspect", tmp_path / "transfer", "--json").stdout)
    assert (found["kind"], found["model"], found["method"]) == ("transfer", MODEL.fingerprint, "offset")
    assert found["comparison"][1]["held_out_error"] == dict(zip(MODEL.names, transfer.trials[1].errors, strict=True))
    assert MODEL.fingerprint in run("inspect", tmp_path / "transfer").stdout


def test_a_cut_model_is_called_one(model_file):
    model_file.write_bytes(model_file.read_bytes()[:5000])
    assert "model or transfer file, or it is cut short" in run("inspect", model_file, status=1).stderr


@pytest.mark.parametrize(
    ("data", "plots"), [({}, 3), ({"calibration": LAB.master, "references": LAB.references}, 6)], ids=["bare", "full"]
)
def test_an_imported_model_is_inspected_and_reported(tmp_path, data, plots):
    from sklearn.cross_decomposition import PLSRegression

    name = MODEL.names[0]
    estimator = PLSRegression(4).fit(LAB.master.y, LAB.references.values[name])
    model = nird.import_model(estimator, x=LAB.master.x, properties=name, **data)
    nird.save(model, tmp_path / "model")
    assert ("none stored" in run("inspect", tmp_path / "model").stdout) == (not data)
    assert nird.model_report(model, test=LAB.master, references=LAB.references).html.count("<img") == plots


def test_a_model_keeps_its_seed_and_group_column(tmp_path):
    values = {**LAB.references.values, "Batch": [row % 5 for row in range(30)]}
    model = nird.calibrate(LAB.master, nird.References(values, LAB.references.ids), group="batch", seed=7)
    nird.save(model, tmp_path / "model")
    found = json.loads(run("inspect", tmp_path / "model", "--json").stdout)
    assert (found["seed"], found["group"]) == (7, "Batch")

"""Files that each released version wrote, from stored/add_version.py. A failure here is fixed in nird, not in them."""

import json
import shutil

import pytest
from support import ROOT, rows, run

import nird
from nird.monitoring.tracing import trace
from nird.store import StoreReader

STORED = ROOT / "tests/stored"
KEPT = ("sample_id", "property", "unit", "estimate", "lower", "upper", "model", "transfer")


@pytest.fixture(params=sorted(STORED.glob("*.zip")), ids=lambda path: path.stem)
def lab(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def check(results, recording, fields=KEPT):
    for result, recorded in zip(results, json.loads(recording.read_text()), strict=True):
        expected = {field: recorded[field] for field in fields}
        assert {field: getattr(result, field) for field in fields} == pytest.approx(expected), recording.stem


def test_this_version_has_a_fixture_of_every_kind(tmp_path):
    shutil.unpack_archive(STORED / f"{nird.__version__}.zip", tmp_path)
    methods = {method.name for method in nird.Registry().all(nird.TransferMethod)}
    assert {path.stem for path in tmp_path.glob("transfers/*.nird")} == methods
    assert {path.stem for path in tmp_path.glob("models/*.nird")} >= {"plain", "selected", "imported", "class"}


def test_models_predict_what_they_did(lab):
    spectra = nird.read_spectra(lab / "master.csv")
    for path in lab.glob("models/*.nird"):
        check(nird.predict(nird.load_model(path), spectra, transfer=None), path.with_suffix(".json"))


def test_transfers_predict_what_they_did(lab):
    model, spectra = nird.load_model(lab / "models/plain.nird"), nird.read_spectra(lab / "slave.csv")
    for path in lab.glob("transfers/*.nird"):
        check(nird.predict(model, spectra, transfer=nird.load_transfer(path, model)), path.with_suffix(".json"))


def test_a_store_keeps_its_history_and_takes_new_results(lab):
    config, registry = ["--config", lab / "nird.yaml"], nird.Registry()
    shutil.copy(lab / "slave.csv", lab / "inbox")
    run("run", "--once", *config)
    with StoreReader(lab / "state") as store:
        results, _ = store.results()
        traces = [trace(store, registry, each.result_id) for each in results]
    assert all(each.matches for each in traces)

    # The files that it had read are still in the folder, and must not be counted again.
    uncorrected = json.loads((lab / "transfers/pds.json").read_text())
    old, new = results[: -len(uncorrected)], results[-len(uncorrected) :]
    check(old, lab / "state.json", (*KEPT, "result_id", "value", "status", "correction", "measured_at"))
    correction = next(each.scans[0].correction for each in traces if each.result.correction)
    for result, before in zip(new, uncorrected, strict=True):
        slope, bias = (correction["slope"], correction["bias"]) if result.property == "moisture" else (1, 0)
        assert result.estimate == pytest.approx(slope * before["estimate"] + bias)

    listed = run("reference", "list", *config).stdout
    assert all(row["sample_id"] in listed for row in rows((lab / "laboratory.csv").read_text()))

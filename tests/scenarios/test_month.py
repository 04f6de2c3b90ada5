"""A lab's month on the corn set, through the commands alone."""

import json
import os
import time

import numpy as np
import pytest

import nird
from tests.support import rows, run, shared, write_spectra

GAIN = 1.04
CONFIG = """
state_dir: state
instruments:
  m5: {{watch: m5, settle_seconds: 0, model: {0}/model.nird, transfer: none}}
  mp5: {{watch: mp5, settle_seconds: 0, model: {0}/model.nird, transfer: {0}/mp5.nird}}
outputs:
  - {{type: csv, path: lims.csv}}
"""


def test_a_month(tmp_path):
    corn = shared("data/corn")
    spectra = {name: nird.read_spectra(corn / f"{name}.csv") for name in ("m5", "mp5")}
    truth = nird.read_references(corn / "reference.csv")
    protein = dict(zip(truth.ids, truth.values["protein"].tolist(), strict=True))
    order = np.random.default_rng(0).permutation(80)
    calibration, good, drifted, corrected = np.split(order, [36, 50, 66])

    def do(*words, status=0):
        return run(*words, status=status, cwd=tmp_path).stdout

    def lab(*words, status=0):
        return do(*words, "--config", "nird.yaml", status=status)

    def build(folder, *sources):
        (tmp_path / folder).mkdir(exist_ok=True)
        model = f"{folder}/model.nird"
        do("calibrate", *sources, "--property", "protein", "--out", model)
        standards = ("--master", "master.csv", "--slave", "standards.csv", "--method", "sst")
        do("transfer", model, *standards, "--out", f"{folder}/mp5.nird")
        (tmp_path / "nird.yaml").write_text(CONFIG.format(folder))

    def scan(samples, days_ago, gain=1.0):
        for name, all_of_them in spectra.items():
            taken = all_of_them.take(samples)
            y = taken.y * (gain if name == "mp5" else 1)
            path = write_spectra(tmp_path / name / f"{days_ago}.csv", nird.Spectra(taken.x, y, taken.ids))
            os.utime(path, (time.time() - days_ago * 86400,) * 2)
        lab("run", "--once")

    def report(samples):
        ids = [spectra["m5"].ids[each] for each in samples]
        (tmp_path / "lab.csv").write_text("Sample,Protein\n" + "".join(f"{i.upper()},{protein[i]}\n" for i in ids))
        return json.loads(lab("reference", "import", "lab.csv", "--json"))

    def monitor(status):
        return {each["instrument"]: each for each in json.loads(lab("monitor", "--json", status=status))["series"]}

    write_spectra(tmp_path / "master.csv", spectra["m5"].take(calibration))
    write_spectra(tmp_path / "standards.csv", spectra["mp5"].take(calibration[:20]))
    build("first", "master.csv", "--reference", corn / "reference.csv")

    scan(good, days_ago=25)
    assert report(good)["joined"] == len(good)
    assert [(each["n"], each["state"] == "alarm") for each in monitor(0).values()] == [(len(good), False)] * 2

    # mp5's absorbances rise, and most of its scans still pass for good ones.
    scan(drifted, days_ago=15, gain=GAIN)
    report(drifted)
    found = monitor(1)
    assert (found["mp5"]["state"], found["mp5"]["offset_on"]) == ("alarm", "this instrument")
    assert found["m5"]["state"] != "alarm"
    drift = found["mp5"]["bias"]["value"]

    lab("correction", "accept", "--instrument", "mp5", "--property", "protein")
    assert len(report(corrected)["unmatched"]) == len(corrected)
    scan(corrected, days_ago=5, gain=GAIN)
    after = monitor(0)["mp5"]
    reported = [row for row in rows((tmp_path / "lims.csv").read_text()) if row["correction"] and row["value"]]
    assert (after["n"], after["correction"]) == (len(reported), "1")
    assert abs(after["bias"]["value"]) < abs(drift) / 3

    lab("export", "--instrument", "m5", "--include-invalid", "--out", "second")
    exported = nird.read_spectra(tmp_path / "second/spectra.csv")
    np.testing.assert_array_equal(exported.y, spectra["m5"].take(order[36:]).y)
    assert {
        row["sample_id"]: float(row["protein"]) for row in rows((tmp_path / "second/reference.csv").read_text())
    } == {each: protein[each] for each in exported.ids}
    build("second", "second/spectra.csv", "--reference", "second/reference.csv")

    before = rows(lab("results"))
    changes = rows(lab("replay", "--commit"))
    stored = rows(lab("results", "--all-revisions"))
    assert len(changes) == len(before) == 88
    assert stored[:88] == before
    assert {(row["revision"], row["correction"]) for row in stored[88:]} == {("1", "")}
    assert [each["state"] for each in json.loads(lab("correction", "list", "--json"))] == ["ended"]
    # The new model was fitted to every one of these samples, so they cannot vouch for it.
    assert {each["state"] for each in monitor(0).values()} == {"too few"}

    priced = reported[-1]
    traced = json.loads(lab("trace", priced["result_id"], "--json"))
    assert traced["recomputed"] == pytest.approx(float(priced["estimate"]))
    assert traced["scans"][0]["correction"]["bias"] == found["mp5"]["proposal"]["bias"]
    assert traced["current"] in {row["result_id"] for row in changes}

"""Transfers from the wrong files, units or standards, on the public data."""

import csv
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest

import nird
from tests.support import run, shared, write_spectra

TASKS = {
    "corn": ("m5", {"components": 9}),
    "wheat": ("A1", {"components": 12}),
    "tablets": ("instrument1", {"components": 11, "properties": ["assay"], "ranges": [(600, 1658)]}),
}


@cache
def scans(folder, instrument):
    return nird.read_spectra(shared(f"data/{folder}/{instrument}.csv"))


@cache
def references(folder):
    return nird.read_references(shared(f"data/{folder}/reference.csv"))


@cache
def task(folder, number=0):
    split = json.loads(shared(f"data/{folder}/splits.json").read_text())["random"][number]
    master, options = TASKS[folder]
    return nird.calibrate(scans(folder, master).select(split["calibration"]), references(folder), **options), split


def fit(model, master, slave, ids, method="wiener", **options):
    return nird.fit_transfer(model, master=master.select(ids), slave=slave.select(ids), method=method, **options)


def afresh(spectra, seed=0):
    """Repacked, with fresh noise and a small baseline."""
    random = np.random.default_rng(seed)
    packing = random.normal(1, 0.005, (len(spectra), 1))
    baseline = np.linspace(0.001, 0.002, len(spectra.x))
    return replace(spectra, y=spectra.y * packing + baseline + random.normal(0, 3e-5, spectra.y.shape))


def shifted(spectra):
    """As a slave with another wavelength scale and baseline would scan them."""
    return replace(spectra, y=spectra.y + np.gradient(spectra.y, axis=1) + 0.01)


def dried(spectra, percent):
    moisture = references("corn").values["moisture"]
    water = np.polyfit(moisture, scans("corn", "m5").y, 1)[0]
    return replace(spectra, y=spectra.y - percent * water)


@pytest.mark.parametrize("count", [5, 10, 20])
@pytest.mark.parametrize("samples", ["standards", "test"])
@pytest.mark.parametrize(
    ("folder", "wrong", "slave"), [("wheat", "A2", "A3"), ("wheat", "A3", "B1"), ("corn", "mp6", "mp5")]
)
def test_another_instrument_is_refused_as_master(folder, wrong, slave, samples, count):
    model, split = task(folder)
    with pytest.raises(nird.DataError, match="not from the model's master"):
        fit(model, scans(folder, wrong), scans(folder, slave), split[samples][:count])


@pytest.mark.parametrize("samples", ["standards", "test"])
@pytest.mark.parametrize(("folder", "slave"), [("wheat", "A3"), ("corn", "mp5"), ("tablets", "instrument2")])
def test_swapped_instruments_are_refused(folder, slave, samples):
    model, split = task(folder)
    with pytest.raises(nird.DataError, match="swapped"):
        fit(model, scans(folder, slave), scans(folder, TASKS[folder][0]), split[samples][:10])


@pytest.mark.parametrize("decimals", [3, 5, 12])
@pytest.mark.parametrize("instrument", ["A2", "A3", "B1"])
def test_one_file_for_both_is_refused(instrument, decimals):
    model, split = task("wheat")
    slave = scans("wheat", instrument)
    with pytest.raises(nird.DataError, match="the same scans"):
        fit(model, replace(slave, y=slave.y.round(decimals)), slave, split["standards"][:10])


def test_the_masters_file_for_both_is_noted():
    model, split = task("wheat")
    [note] = fit(model, scans("wheat", "A1"), scans("wheat", "A1"), split["standards"][:10]).notes
    assert "corrects nothing" in note


def test_a_master_on_another_scale_is_refused():
    model, split = task("corn")
    master = scans("corn", "m5")
    with pytest.raises(nird.DataError, match="not from the model's master"):
        fit(model, replace(master, y=master.y + 0.2), scans("corn", "mp5"), split["standards"][:10])


def test_force_overrules_a_wrong_master(tmp_path):
    model, split = task("wheat")
    nird.save(model, tmp_path / "model")
    slave = scans("wheat", "A3").select(split["standards"][:10])
    command = ["transfer", tmp_path / "model", "--master", shared("data/wheat/A2.csv"), "--method", "wiener"]
    command += ["--slave", write_spectra(tmp_path / "slave.csv", slave), "--out", tmp_path / "t"]
    assert "would put protein off by about" in run(*command, status=1).stderr
    assert not (tmp_path / "t").exists()
    assert "forced, though" in run(*command, "--force").stderr
    results = nird.predict(model, slave, transfer=nird.load_transfer(tmp_path / "t", model))
    assert all(result.status != "ok" for result in results)


@pytest.mark.parametrize("count", [5, 10, 20])
@pytest.mark.parametrize("samples", ["standards", "test"])
@pytest.mark.parametrize(("folder", "slave"), [("wheat", "A3"), ("corn", "mp5"), ("tablets", "instrument2")])
def test_fresh_scans_of_the_master_pass_without_a_note(folder, slave, samples, count):
    model, split = task(folder)
    master = afresh(scans(folder, TASKS[folder][0]))
    transfer = fit(model, master, scans(folder, slave), split[samples][:count], reference=references(folder))
    assert [note for note in transfer.notes if not note.startswith("left out")] == []


@pytest.mark.parametrize("folder", ["kernels", "cassava"])
def test_a_new_seasons_samples_pass(folder):
    sets = list(csv.DictReader(shared(f"data/{folder}/sets.csv").read_text().splitlines()))
    train, test = ([row["sample_id"] for row in sets if row["set"] == name] for name in ("train", "test"))
    master = scans(folder, "spectra")
    model = nird.calibrate(master.select(train), references(folder))
    for ids in (test[:5], test[-10:], test[::4][:20]):
        assert not fit(model, master, shifted(master), ids).forced


@pytest.mark.parametrize("repeat", ["micronir1700rep2", "micronir1700rep3"])
def test_repeated_scans_of_a_handheld_pass(repeat):
    first = scans("sugarcane", "micronir1700rep1")
    model = nird.calibrate(first.take(range(40)), references("sugarcane"))
    for ids in (nird.choose_standards(model, 5), nird.choose_standards(model, 20), first.ids[40:]):
        assert not fit(model, scans("sugarcane", repeat), scans("sugarcane", "nirscan_nano"), ids).forced


@pytest.mark.parametrize(("unit", "status"), [(" (% at 12 % moisture)", 1), (" (g/kg)", 1), (" (g/100 g)", 0), ("", 0)])
def test_a_reference_in_another_unit_is_refused(tmp_path, unit, status):
    _, split = task("wheat")
    in_percent = replace(references("wheat"), units={"protein": "%"})
    nird.save(nird.calibrate(scans("wheat", "A1"), in_percent, components=12), tmp_path / "model")
    master = shared("data/wheat/A1.csv")
    (tmp_path / "lab.csv").write_text(
        shared("data/wheat/reference.csv").read_text().replace("protein", f"Protein{unit}")
    )
    slave = write_spectra(tmp_path / "slave.csv", scans("wheat", "A3").select(split["standards"][:10]))
    transfer = ["--master", master, "--slave", slave, "--method", "wiener", "--out", tmp_path / "t"]
    for name, arguments in (("transfer", transfer), ("validate", [master])):
        done = run(name, tmp_path / "model", *arguments, "--reference", tmp_path / "lab.csv", status=status)
        assert ("but the model's is in %" in done.stderr) == bool(status)


@pytest.mark.parametrize("number", range(5))
@pytest.mark.parametrize(("method", "count"), [("sbc", 5), ("sbc", 10), ("sbc", 20), ("tcads", 5)])
def test_transfers_that_harm_tablets_are_refused(method, count, number):
    model, split = task("tablets", number)
    master, slave = scans("tablets", "instrument1"), scans("tablets", "instrument2")
    with pytest.raises(nird.DataError, match="worse than no transfer"):
        fit(model, master, slave, split["standards"][:count], method)


@pytest.mark.parametrize("method", ["sbc", "tcads"])
def test_the_same_methods_are_kept_where_they_help(method):
    model, split = task("wheat")
    assert not fit(model, scans("wheat", "A1"), scans("wheat", "B1"), split["standards"][:5], method).forced


def test_auto_does_no_harm_to_a_noisy_twin_of_the_master():
    model, split = task("wheat")
    master = scans("wheat", "A1")
    noise = np.random.default_rng(0).normal(size=master.y.shape) * np.sqrt(model.tolerated_variation.floor)
    twin = replace(master, y=master.y + noise)
    errors = []
    for transfer in (fit(model, master, twin, split["standards"][:10], "auto"), None):
        tested = nird.validate(model, twin.select(split["test"]), references("wheat"), transfer=transfer)
        errors.append(tested.properties["protein"]["rmsep"])
    assert errors[0] < 1.05 * errors[1]


def test_drying_shows_between_like_instruments():
    model, split = task("corn")
    master = scans("corn", "m5")
    ids = split["standards"][:10]
    [note] = fit(model, master, dried(afresh(master), 0.5), ids).notes
    assert "as water does, by -0.5" in note
    assert fit(model, master, dried(afresh(master), 0.1), ids).notes == ()


def test_drying_shows_in_fresh_master_scans():
    model, split = task("corn")
    master, slave = scans("corn", "m5"), scans("corn", "mp5")
    ids = split["standards"][:10]
    [note] = fit(model, dried(master, 0.5), slave, ids).notes
    assert "0.5 lower in moisture" in note
    assert fit(model, dried(master, 0.1), dried(slave, 0.1), ids).notes == ()


def test_drying_shows_in_fresh_reference_values():
    model, split = task("corn")
    lab = references("corn")
    today = replace(lab, values={"moisture": lab.values["moisture"] - 0.5})
    slave = dried(scans("corn", "mp5"), 0.5)
    [note] = fit(model, scans("corn", "m5"), slave, split["standards"][:10], reference=today).notes
    assert "0.5 higher in moisture than their reference values" in note


@pytest.mark.parametrize(("days", "noted"), [(2, False), (90, True)])
@pytest.mark.parametrize("master_is_dated", [False, True])
def test_scans_months_apart_are_noted(master_is_dated, days, noted):
    def dated(spectra, time):
        return replace(spectra, scans=[nird.Scan(measured_at=time)] * len(spectra))

    model, split = task("corn")
    start = datetime(2020, 1, 1, tzinfo=UTC) if master_is_dated else model.created_at
    master = dated(scans("corn", "m5"), start if master_is_dated else None)
    slave = dated(scans("corn", "mp5"), start + timedelta(days))
    notes = fit(model, master, slave, split["standards"][:10]).notes
    assert any(f"dated {days} days or more apart" in note for note in notes) == noted

"""The watch over a batch, on public data."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d

import nird
from nird.chemometrics.pursuit import pursue
from nird.data.simulation import simulate
from nird.prediction import pipeline
from nird.prediction.pipeline import Pipeline
from tests.support import shared
from tests.trust.site import shifted, wheat, wheat_model


def flagged(results):
    return [result for result in results if "instrument_changed" in result.codes]


def public(folder, name="spectra"):
    return nird.read_spectra(shared(f"data/{folder}/{name}.csv")), nird.read_references(
        shared(f"data/{folder}/reference.csv")
    )


@pytest.mark.parametrize(
    ("name", "change", "size"),
    [
        ("wavelength shift", lambda spectra: shifted(spectra, -0.8).y, -0.8),
        ("bandwidth", lambda spectra: gaussian_filter1d(spectra.y, 1.5, axis=1, mode="nearest"), 1.5 * 4 * 2.355),
        ("gain", lambda spectra: spectra.y * 1.2, 20),
        ("stray light", lambda spectra: -np.log10((10**-spectra.y + 0.01) / 1.01), 1),
    ],
)
def test_each_change_is_measured_in_its_own_unit(name, change, size):
    lab = simulate()
    model = nird.calibrate(lab.master.take(range(80)), lab.references, properties=["protein"])
    scans = lab.master.take(range(80, 100))
    changed = replace(scans, y=change(scans))
    lane = Pipeline(model, None)
    before, after = (np.array([each.spectrum for each in lane.align(spectra)]) for spectra in (scans, changed))
    [estimate] = [each for each in lane.watch.estimates(lane.watch.observe(after)) if each.name == name]
    assert estimate.is_significant
    assert estimate.value == pytest.approx(size, rel=0.3)
    true_bias = (model.predict(before) - model.predict(after)).mean()
    assert estimate.biases["protein"] == pytest.approx(true_bias, abs=0.25 * max(abs(true_bias), 0.5))


def test_a_batch_is_flagged_from_the_first_changed_scan_however_it_is_cut(monkeypatch):
    data, model = wheat(), wheat_model()
    scans = data.master.select(data.routine[:60])
    mixed = replace(scans, y=np.vstack([scans.y[:20], shifted(scans, 0.4).y[20:40], scans.y[40:]]))
    assert [each.sample_id for each in flagged(nird.predict(model, mixed, transfer=None))] == list(scans.ids[20:40])
    monkeypatch.setattr(pipeline, "BATCH", 7)
    in_parts = {each.sample_id for each in flagged(nird.predict(model, mixed, transfer=None))}
    assert set(scans.ids[22:40]) <= in_parts <= set(scans.ids[20:49])
    notes = nird.validate(model, mixed, data.references, transfer=None).notes
    assert any(note.startswith("protein: the instrument has changed since") for note in notes)


@pytest.mark.parametrize(("folder", "calibration"), [("kernels", 415), ("cassava", 200), ("gasoline", 50)])
def test_a_new_season_is_no_change_in_any_order(folder, calibration):
    spectra, references = public(folder)
    model = nird.calibrate(spectra.take(range(calibration)), references)
    test = spectra.take(range(calibration, len(spectra)))
    values = dict(zip(references.ids, references.values[model.names[0]], strict=True))
    for scans in (test, test.select(sorted(test.ids, key=values.get))):
        assert flagged(nird.predict(model, scans, transfer=None)) == []


def test_corns_last_samples_on_a_slave_are_not_ok():
    (master, references), (slave, _) = public("corn", "m5"), public("corn", "mp5")
    model = nird.calibrate(master.take(range(60)), references)
    transfer = nird.fit_transfer(model, master=master, slave=slave.take(range(20)))
    results = nird.predict(model, slave.take(range(60, 80)), transfer=transfer)
    assert "ok" not in {result.status for result in results if result.property == "moisture"}


def test_a_negative_estimate_is_never_ok_where_no_reference_value_was_negative():
    spectra, references = public("nirsoil")
    model = nird.calibrate(spectra.take(range(618)), references, properties=["Ciso"])
    negative = [each for each in nird.predict(model, spectra.take(range(618, 825)), transfer=None) if each.estimate < 0]
    assert len(negative) > 5
    assert "ok" not in {result.status for result in negative}


def test_the_pursuit_agrees_with_least_squares_by_trial():
    random = np.random.default_rng(0)
    patterns = random.normal(size=(12, 40)) + random.normal(size=40)
    patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)
    vectors = random.normal(0, 0.1, (20, 40)) + random.choice([0, 0, 0, 5.0], (20, 12)) @ patterns
    found = pursue(
        vectors @ patterns.T, patterns @ patterns.T, (vectors**2).sum(axis=1), np.zeros(20), np.full(12, 0.5)
    )
    for vector, chosen, is_kept, inverse in zip(vectors, *found[:3], strict=True):
        for step, pattern in enumerate(chosen):
            trials = {
                other: np.linalg.lstsq(patterns[[*chosen[:step], other]].T, vector)[1]
                for other in set(range(12)) - set(chosen[:step])
            }
            assert pattern == min(trials, key=trials.get)
        amounts = (inverse @ (patterns[chosen] @ vector))[is_kept]
        assert amounts == pytest.approx(np.linalg.lstsq(patterns[chosen[is_kept]].T, vector)[0])
    assert set(found.is_kept.sum(axis=1)) > {1, 3}

import json

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

import nird
from nird.data.simulation import simulate
from tests.support import rows, run, shared

LAB = simulate(samples=60)
PROTEIN = LAB.references.values["protein"]


def references(values=PROTEIN, **texts):
    return nird.References({"protein": values}, LAB.master.ids, texts=texts)


def test_split_is_kennard_stone(tmp_path):
    corn = shared("data/corn")
    expected = json.loads((corn / "splits.json").read_text())["kennard_stone"]
    printed = rows(run("split", corn / "m5.csv", "--calibration", tmp_path / "c", "--test", tmp_path / "t").stdout)
    assert list(nird.read_spectra(tmp_path / "c").ids) == expected["calibration"]
    assert {row["sample_id"] for row in printed if row["set"] == "test"} == set(expected["test"])


def test_split_keeps_replicates_together():
    twice = nird.Spectra(LAB.master.x, np.vstack([LAB.master.y, LAB.slaves["intake"].y]), LAB.master.ids * 2)
    calibration, test = nird.split(twice, 10)
    assert (len(calibration), len(test)) == (100, 20)
    assert not set(calibration.ids) & set(test.ids)
    with pytest.raises(nird.UsageError, match="from 1 to 58"):
        nird.split(twice, 59)


def test_groups_are_left_out_whole():
    batches = [f"lot{number % 7}" for number in range(60)]
    model = nird.calibrate(LAB.master, references(Batch=batches), group="batch", components=4)
    expected = cross_val_predict(
        PLSRegression(4, scale=False), LAB.master.y, PROTEIN, groups=batches, cv=LeaveOneGroupOut()
    )
    np.testing.assert_allclose(model.properties[0].cross_validated, expected.ravel())


def test_outliers_are_named_and_removed_only_on_request():
    y, values = LAB.master.y.copy(), PROTEIN.copy()
    y[3, 100:110] += 0.1
    values[8] += 2
    spectra = nird.Spectra(LAB.master.x, y, LAB.master.ids)
    assert not nird.calibrate(LAB.master, references(), components=5).properties[0].outliers
    kept = nird.calibrate(spectra, references(values), components=5)
    assert {each: reason.split(":")[0] for each, reason in kept.properties[0].outliers.items()} == {
        "sim004": "spectral",
        "sim009": "concentration",
    }
    cleaned = nird.calibrate(spectra, references(values), components=5, remove_outliers=True)
    assert (len(kept.calibration), len(cleaned.calibration)) == (60, 58)
    assert cleaned.errors[0] < kept.errors[0] / 1.5


def test_a_test_set_that_disagrees_is_stated():
    model = nird.calibrate(LAB.master.take(range(40)), references())
    test = LAB.master.take(range(40, 60))
    assert not nird.validate(model, test, references(), transfer=None).notes
    assert "disagree" in nird.validate(model, test, references(PROTEIN + 0.5), transfer=None).notes[0]


def test_the_search_finds_the_range_that_holds_the_signal():
    random = np.random.default_rng(0)
    y = random.normal(0, 1, (60, 100))
    y[:, 40:60] = np.outer(PROTEIN, np.hanning(20)) + random.normal(0, 0.01, (60, 20))
    y[:, :40] *= 30
    y[:, 60:] *= 30
    spectra = nird.Spectra(np.arange(1000, 1100), y, LAB.master.ids)
    model = nird.calibrate(spectra, references(), optimize=True)
    assert model.properties[0].preprocessing.ranges == [(1040, 1059)]
    estimates = [each.estimate for each in nird.predict(model, spectra, transfer=None)]
    np.testing.assert_allclose(estimates, PROTEIN, atol=0.05)


def test_the_searchs_own_error_is_not_fooled_by_noise():
    random = np.random.default_rng(1)
    ratios = []
    for _ in range(3):
        noise = nird.Spectra(np.arange(1000, 1200), random.normal(size=(30, 200)))
        values = random.normal(size=30)
        model = nird.calibrate(noise, nird.References({"nothing": values}), optimize=True).properties[0]
        ratios.append([model.search.ranking[0].rmsecv / values.std(), model.error / values.std()])
    flattering, honest = np.mean(ratios, axis=0)
    assert flattering < 0.95 < honest


def test_the_command_shows_the_ranking(tmp_path):
    corn = shared("data/corn")
    arguments = [
        corn / "m5.csv",
        "--reference",
        corn / "reference.csv",
        "--property",
        "protein",
        "--out",
        tmp_path / "m",
    ]
    assert "did not see" in run("calibrate", *arguments, "--optimize").stdout
    plain = nird.calibrate(nird.read_spectra(arguments[0]), nird.read_references(arguments[2]), properties=["protein"])
    assert nird.load_model(tmp_path / "m").errors[0] < plain.errors[0]

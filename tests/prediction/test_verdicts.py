import json
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from chemotools.outliers import HotellingT2, QResiduals
from scipy.spatial.distance import cdist
from sklearn.cross_decomposition import PLSRegression

import nird
from nird.chemometrics.diagnostics import half_width, t2_limit
from tests.support import shared

METHODS = ["wiener", "ds", "pds", "sbc", "sst", "tcads"]


@cache
def lab(folder, master, components):
    data = shared(f"data/{folder}")
    split = json.loads((data / "splits.json").read_text())["random"][0]
    spectra, references = (nird.read_spectra(data / f"{master}.csv"), nird.read_references(data / "reference.csv"))
    return (nird.calibrate(spectra.select(split["calibration"]), references, components=components), references, split)


@cache
def transferred(folder, master, components, slave, method):
    model, _, split = lab(folder, master, components)
    spectra = nird.read_spectra(shared(f"data/{folder}/{slave}.csv"))
    standards = spectra.select(split["standards"][:10])
    master = nird.read_spectra(shared(f"data/{folder}/{master}.csv"))
    return (
        model,
        nird.fit_transfer(model, master=master, slave=standards, method=method),
        spectra.select(split["test"]),
    )


@pytest.mark.parametrize("method", METHODS)
def test_the_real_faulty_wheat_scan_has_no_value(method):
    model, transfer, spectra = transferred("wheat", "A1", 12, "A2", method)
    results = {each.sample_id: each for each in nird.predict(model, spectra, transfer=transfer)}
    faulty = results.pop("20140190")
    assert (faulty.status, faulty.value, faulty.lower) == ("invalid", None, None)
    assert faulty.estimate is not None
    statuses = Counter(each.status for each in results.values())
    assert statuses["invalid"] <= 1
    assert statuses["ok"] >= 40


FAULTS = {
    "spike": lambda y: y + 0.01 * (np.arange(700) == 333),
    "flat line": lambda y: np.full_like(y, 0.4),
    "noisy flat line": lambda y: np.random.default_rng(0).normal(0.4, 1e-4, y.shape),
    "reflectance": lambda y: 10**-y,
    "zero-filled end": lambda y: y * (np.arange(700) < 690),
}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_invalid_under_every_method(fault, method):
    model, transfer, spectra = transferred("corn", "m5", 9, "mp5", method)
    results = nird.predict(model, replace(spectra, y=FAULTS[fault](spectra.y)), transfer=transfer)
    assert {(each.status, each.value) for each in results} == {("invalid", None)}


def test_the_reason_says_where_a_spike_is():
    model, transfer, spectra = transferred("corn", "m5", 9, "mp5", "wiener")
    assert (
        "most at 1766 "
        in nird.predict(model, replace(spectra, y=FAULTS["spike"](spectra.y)), transfer=transfer)[0].reasons
    )


@pytest.mark.parametrize("other", ["milk/spectra.csv", "corn/mp6.csv", "corn/m5.csv"])
def test_another_product_or_instrument_is_never_ok(other):
    model, transfer, _ = transferred("corn", "m5", 9, "mp5", "wiener")
    statuses = Counter(
        each.status for each in nird.predict(model, nird.read_spectra(shared(f"data/{other}")), transfer=transfer)
    )
    assert not statuses["ok"]
    assert statuses["invalid"] > 0.9 * statuses.total()


def test_a_slave_without_its_transfer_is_invalid():
    model, _, spectra = transferred("corn", "m5", 9, "mp5", "wiener")
    assert {each.status for each in nird.predict(model, spectra, transfer=None)} == {"invalid"}


@pytest.mark.parametrize("decimals", [4, 15])
def test_good_scans_pass_and_intervals_cover_the_references(decimals):
    model, transfer, spectra = transferred("corn", "m5", 9, "mp5", "wiener")
    references = lab("corn", "m5", 9)[1]
    results = nird.predict(model, replace(spectra, y=spectra.y.round(decimals)), transfer=transfer)
    assert np.mean([each.status == "ok" for each in results]) > 0.9
    truth = [references.values[each.property][references.ids.index(each.sample_id)] for each in results]
    assert np.mean([each.lower < value < each.upper for each, value in zip(results, truth, strict=True)]) > 0.9
    on_master = nird.predict(model, nird.Spectra(model.x, model.calibration[0]), transfer=None)
    assert results[0].upper - results[0].lower > 3 * (on_master[0].upper - on_master[0].lower)


def test_distances_agree_with_chemotools():
    model, _, spectra = transferred("corn", "m5", 9, "mp5", "wiener")
    pls = PLSRegression(9, scale=False).fit(model.calibration, model.properties[0].reference)
    results = nird.predict(model, spectra, transfer=None)[::4]
    for column, detector in (("t2", HotellingT2), ("q", QResiduals)):
        expected = detector(pls).fit(model.calibration).predict_residuals(spectra.y)
        expected *= 63 / 64 if column == "t2" else 1  # chemotools divides the scores' squares by N, not N - 1
        np.testing.assert_allclose([getattr(each, column) for each in results], expected, rtol=1e-3)
    nearest = cdist(pls.transform(spectra.y), pls.x_scores_, "seuclidean", V=pls.x_scores_.var(axis=0, ddof=1))
    np.testing.assert_allclose([each.nh for each in results], nearest.min(axis=1) ** 2 / 9, rtol=1e-3)


def test_extrapolation_is_flagged():
    model = lab("corn", "m5", 9)[0]
    moisture, mean = model.properties[0], model.calibration.mean(axis=0)
    wettest = model.calibration[moisture.reference.argmax()]
    results = nird.predict(model, nird.Spectra(model.x, mean + np.outer([1, 1.2, 2], wettest - mean)), transfer=None)[
        ::4
    ]
    assert ["calibrated range" in each.reasons for each in results] == [False, True, True]
    assert [each.status for each in results[1:]] == ["warning", "invalid"]


def test_limits_match_published_values():
    limits = [t2_limit(32, factors, 0.05) for factors in (1, 2, 3, 4)]
    assert limits == pytest.approx([4.15961510, 6.85271430, 9.40913034, 12.01947857])
    assert half_width(0.2**2 * (1.1 + 1 / 60), 54) == pytest.approx(0.42372, abs=1e-5)

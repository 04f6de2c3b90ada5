import json

import numpy as np
import pytest
from sklearn.linear_model import Ridge

import nird
from nird.data.simulation import simulate
from tests.support import shared

LAB = simulate(samples=40)
MODEL = nird.calibrate(LAB.master, LAB.references)
MASTER, SLAVE = LAB.master.y[:12], LAB.slaves["intake"].y[:12]
NEW = LAB.slaves["intake"].y[12:]


def fit(method, reference=None, **options):
    slave = LAB.slaves["intake"].take(range(12))
    return nird.fit_transfer(MODEL, master=LAB.master, slave=slave, method=method, options=options, reference=reference)


def ridge_on(columns, target, share):
    penalty = share * ((SLAVE - SLAVE.mean(axis=0))[:, columns] ** 2).sum()
    return Ridge(penalty).fit(SLAVE[:, columns], (MASTER - SLAVE)[:, target]).predict(NEW[:, columns]) + NEW[:, target]


@pytest.mark.parametrize("method", ["ds", "pds", "sbc", "tcads"])
def test_each_method_brings_corn_under_a_quarter(method):
    corn = shared("data/corn")
    master, slave = nird.read_spectra(corn / "m5.csv"), nird.read_spectra(corn / "mp5.csv")
    references = nird.read_references(corn / "reference.csv")
    errors = []
    for split in json.loads((corn / "splits.json").read_text())["random"]:
        model = nird.calibrate(master.select(split["calibration"]), references, components=9)
        transfer = nird.fit_transfer(model, master=master, slave=slave.select(split["standards"]), method=method)
        figures = nird.validate(model, slave.select(split["test"]), references, transfer=transfer).properties
        errors += [each["rmsep"] for each in figures.values()]
    assert np.mean(errors) < 0.25


def test_ds_is_a_ridge_regression_of_the_difference():
    expected = ridge_on(slice(None), slice(None), 1e-3)
    np.testing.assert_allclose(fit("ds", ridge="1e-3").apply(MODEL, NEW).spectra, expected, atol=1e-9)


@pytest.mark.parametrize("channel", [0, 100, 349])
def test_pds_is_a_ridge_regression_in_each_window(channel):
    expected = ridge_on(slice(max(channel - 3, 0), channel + 4), channel, 1e-3)
    transferred = fit("pds", window=7, ridge=1e-3).apply(MODEL, NEW).spectra
    np.testing.assert_allclose(transferred[:, channel], expected, atol=1e-9)


def test_sbc_follows_reference_values_where_given():
    corrected = fit("sbc", LAB.references, slope=True).apply(MODEL, NEW).predictions[:, 1]
    line = np.polyfit(MODEL.predict(SLAVE)[:, 1], LAB.references.values["protein"][:12], 1)
    np.testing.assert_allclose(corrected, np.polyval(line, MODEL.predict(NEW)[:, 1]))


def test_tcads_components_solve_the_papers_eigenproblem():
    X = np.vstack([MASTER, SLAVE])
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    e, Xc = X[:12].mean(axis=0) - X[12:].mean(axis=0), X - X.mean(axis=0)
    values, vectors = np.linalg.eig(np.linalg.solve(np.outer(e, e) + 0.01 * (e @ e) * np.eye(len(e)), Xc.T @ Xc))
    expected = vectors[:, np.argsort(-values.real)[:4]].real
    ours = fit("tcads", components=4, mu=0.01).fitted["A"]
    np.testing.assert_allclose(np.abs((ours * expected).sum(axis=0)), 1, atol=1e-8)


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("psd", {}, 'unknown method "psd"; did you mean "pds"'),
        ("pds", {"windw": 5}, 'did you mean "window"'),
        ("pds", {"window": 4}, "window must be odd"),
        ("ds", {"ridge": "much"}, "valid number"),
    ],
)
def test_a_wrong_method_or_option_is_explained(method, options, message):
    with pytest.raises(nird.UsageError, match=message):
        fit(method, **options)


def test_unpaired_standards_are_refused():
    strangers = nird.Spectra(LAB.master.x, SLAVE, [f"other{number}" for number in range(12)])
    with pytest.raises(nird.DataError, match="no sample ID in common"):
        nird.fit_transfer(MODEL, master=LAB.master, slave=strangers)

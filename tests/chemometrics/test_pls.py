import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import nird
from nird.chemometrics.pls import fit_many
from nird.chemometrics.validation import assign_folds, choose_factors, cross_predict, figures_of_merit
from tests.support import rows, shared


def sklearn_predictions(X, y, factors, new):
    return PLSRegression(factors, scale=False).fit(X, y).predict(new).ravel()


@pytest.mark.parametrize("factors", [1, 9, 20])
def test_predictions_agree_with_scikit_learn_on_corn(factors):
    spectra = nird.read_spectra(shared("data/corn/m5.csv"))
    references = nird.read_references(shared("data/corn/reference.csv"))
    model = nird.calibrate(spectra.take(range(64)), references, components=factors)
    for name, predicted in zip(model.names, model.predict(spectra.y[64:]).T, strict=True):
        expected = sklearn_predictions(spectra.y[:64], references.values[name][:64], factors, spectra.y[64:])
        np.testing.assert_allclose(predicted, expected, rtol=0, atol=1e-8)


@given(st.integers(0, 1000), st.integers(12, 40), st.integers(10, 60), st.booleans())
def test_each_model_of_a_batch_equals_a_separate_fit(seed, n, p, subsets):
    random = np.random.default_rng(seed)
    X, y = random.normal(5, 1, (n, p)), random.normal(size=n)
    samples = random.permuted(np.tile(np.arange(n) < n - 4, (3, 1)), axis=1)
    variables = random.permuted(np.tile(np.arange(p) < p - 5 * subsets, (3, 1)), axis=1)
    predictions = fit_many(X, y, 4, samples, variables if subsets else None).predictions()
    for predicted, kept, columns in zip(predictions, samples, variables, strict=True):
        expected = sklearn_predictions(X[kept][:, columns], y[kept], 4, X[:, columns])
        np.testing.assert_allclose(predicted[-1], expected, atol=1e-9)


def test_cross_validation_agrees_with_scikit_learn():
    spectra = nird.read_spectra(shared("data/corn/m5.csv"))
    y = nird.read_references(shared("data/corn/reference.csv")).values["protein"]
    folds = assign_folds(spectra.ids, 5)
    expected = cross_val_predict(PLSRegression(15, scale=False), spectra.y, y, cv=PredefinedSplit(folds))
    np.testing.assert_allclose(cross_predict(spectra.y, y, 15, folds)[-1], expected.ravel(), rtol=0, atol=1e-8)


def test_gasoline_matches_the_published_table():
    spectra = nird.read_spectra(shared("data/gasoline/spectra.csv"))
    references = nird.read_references(shared("data/gasoline/reference.csv"))
    for row in rows(shared("data/gasoline/published_rmsep.csv").read_text())[1:]:
        model = nird.calibrate(spectra.take(range(50)), references, components=int(row["n_components"]), cv="loo")
        tested = nird.validate(model, spectra.take(range(50, 60)), references, transfer=None).properties["octane"]
        for ours, printed in ((tested["rmsecv"], row["loo_rmsep"]), (tested["rmsep"], row["test_rmsep"])):
            assert round(ours, len(printed.partition(".")[2])) == float(printed)


def test_factors_past_the_rank_change_nothing():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(20, 2)) @ random.normal(size=(2, 30)), random.normal(size=20)
    predicted = cross_predict(X, y, 6, np.arange(20))
    np.testing.assert_allclose(predicted[5], predicted[1], atol=1e-9)


def test_haaland_thomas_choice():
    assert choose_factors(np.array([9, 4, 2.6, 2.25, 2.05, 2, 2.1]), 30) == 4


def test_figures_of_merit():
    reference = np.array([10.1, 11.3, 12.0, 12.8, 13.9, 14.6, 15.2, 16.4, 17.1, 18.0])
    predicted = np.array([10.4, 11.4, 12.4, 13.0, 14.2, 14.7, 15.7, 16.6, 17.5, 18.2])
    figures = figures_of_merit(reference, predicted)
    expected = {"bias": -0.27, "sep": 0.133749, "rmsep": 0.298329, "slope": 0.992654}
    assert {key: figures[key] for key in expected} == pytest.approx(expected, abs=1e-6)


def test_replicates_share_a_fold():
    folds = assign_folds([f"s{number % 30}" for number in range(90)], 4)
    assert (folds.reshape(3, 30) == folds[:30]).all()
    assert set(folds) == {0, 1, 2, 3}

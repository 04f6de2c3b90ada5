import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import nird
from nird.chemometrics.pls import fit_subsets
from nird.chemometrics.tall import cross_predict_tall
from nird.data.simulation import simulate

SMALL = {
    "vpsai": {"draws": 200, "subsets": 100},
    "boss": {"subsets": 100},
    "cars": {},
    "uve": {},
    "mcuve": {"draws": 100},
}
PLANTED = [7, 23, 41]
PLUGIN = """
import numpy as np
import nird

class Mine(nird.Selector):
    name = "mine"

    def select(self, problem):
        return {}

@nird.hookimpl
def nird_selectors():
    return [Mine]
"""


def selection(method, noise=0.1, **choices):
    random = np.random.default_rng(99)  # not a selection seed, or the noise that uve adds would copy X
    X = random.normal(size=(80, 50))
    y = X[:, PLANTED] @ [1, -1, 1] + random.normal(0, noise, 80)
    spectra, references = nird.Spectra(np.arange(50), X), nird.References({"y": y})
    model = nird.calibrate(spectra, references, select=method, options=SMALL.get(method), **choices)
    return model.properties[0].selection


def own(folder, expression):
    (folder / "mine.py").write_text(PLUGIN.format(expression))
    return selection("mine", registry=nird.Registry([folder]))


@pytest.mark.parametrize("method", [each.name for each in nird.Registry().all(nird.Selector)])
def test_planted_variables_are_found(method):
    variables = selection(method).variables
    assert variables[PLANTED].all()
    assert variables.mean() <= 0.5


@pytest.mark.parametrize("method", SMALL)
def test_a_seed_repeats_a_selection(method):
    first, again, other = (selection(method, noise=1, seed=seed, repeats=2).frequency for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_frequency_is_the_share_of_runs():
    selected = selection("cars", noise=1, repeats=5)
    counts = selected.frequency * selected.runs
    assert counts[PLANTED].tolist() == [5, 5, 5]
    assert counts == pytest.approx(counts.round())
    assert ((counts > 0) & (counts < 5)).any()
    assert counts[selected.variables].min() >= 1


@pytest.mark.parametrize(("n", "p"), [(20, 60), (90, 30)], ids=["by gram matrices", "by weights"])
def test_subsets_agree_with_scikit_learn(n, p, monkeypatch):
    monkeypatch.setattr("nird.chemometrics.pls.BATCH_NUMBERS", 9 * 4 * n)  # three subsets a batch
    random = np.random.default_rng(n)
    X, y, subsets = random.normal(5, 1, (n, p)), random.normal(size=n), random.random((5, p)) < 0.4
    training = np.arange(n) % 3 != np.arange(3)[:, None]
    ours = np.concatenate([fits.predictions()[:, -1] for fits in fit_subsets(X, y, 4, training, subsets)])
    expected = [
        PLSRegression(4, scale=False).fit(X[rows][:, columns], y[rows]).predict(X[:, columns])
        for columns in subsets
        for rows in training
    ]
    np.testing.assert_allclose(ours, expected, atol=1e-9)


@pytest.mark.parametrize("factors", [1, 5, 12])
def test_tall_cross_validation_agrees_with_scikit_learn(factors):
    random = np.random.default_rng(0)
    X, folds = random.normal(5, 1, (203, 12)).cumsum(axis=1), random.integers(0, 4, 203)
    y = X @ random.normal(size=12) + random.normal(size=203)
    expected = cross_val_predict(PLSRegression(factors, scale=False), X, y, cv=PredefinedSplit(folds))
    np.testing.assert_allclose(cross_predict_tall(X, y, 12, folds)[factors - 1], expected, atol=1e-7)


def test_a_users_own_selector(tmp_path):
    selected = own(tmp_path, "np.abs(np.corrcoef(problem.y, problem.X.T)[0, 1:]) > 0.4")
    assert (selected.method, np.flatnonzero(selected.variables).tolist()) == ("mine", PLANTED)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("problem.X.fill(0)", "read-only"),
        ("np.arange(50)", "50 booleans"),
        ("np.ones(49, bool)", "50 booleans"),
        ("np.zeros(50, bool)", "some of them true"),
    ],
)
def test_a_faulty_selector_is_named(tmp_path, expression, message):
    with pytest.raises(nird.PluginError, match=f'plugin "mine".*{message}'):
        own(tmp_path, expression)


def test_a_selected_model_transfers_and_judges_the_whole_spectrum():
    lab = simulate(samples=80)
    master, slave = lab.master, lab.slaves["intake"]
    model = nird.calibrate(
        master.take(range(60)), lab.references, properties=["protein"], select="vpsai", options=SMALL["vpsai"]
    )
    standards = nird.choose_standards(model, 12)
    transfer = nird.fit_transfer(model, master=master.select(standards), slave=slave.select(standards))
    new = slave.take(range(60, 80))
    before, after = (
        nird.validate(model, new, lab.references, transfer=each).properties["protein"]["rmsep"]
        for each in (None, transfer)
    )
    assert after < before / 2

    selected = model.x[model.properties[0].selection.variables]
    for spectra, through in ((master, None), (slave, transfer)):
        y = spectra.y[[60, 60]]
        y[1, 3 + np.abs(spectra.x[3:-3, None] - selected).min(axis=1).argmax()] += 0.2
        clean, spiked = nird.predict(model, nird.Spectra(spectra.x, y), transfer=through)
        assert clean.status != "invalid"
        assert spiked.status == "invalid"

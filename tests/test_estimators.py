import shutil

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import nird
from nird.data.simulation import simulate
from nird.estimators import PLSRegressor, Preprocessor, TransferTransformer, VariableSelector
from tests.support import blocks, shared

LAB = simulate(samples=60)
X, Y = LAB.master.y, LAB.references.values["protein"]
SPECTRA, REFERENCES = nird.Spectra(LAB.master.x, X), nird.References({"y": Y})
SLAVE = 1.05 * X + 0.1


class AnyWidthTransfer(TransferTransformer):
    """The checks bring data of many widths, which no fixed standards could match."""

    def _standards(self, X):
        return X[:4], X[:4] + 1


def excused(estimator):
    if getattr(estimator, "instrument", None) != "slave":
        return {}
    reason = "fit_transform is given the master's spectra, and transform the slave's"
    return dict.fromkeys(["check_transformer_general", "check_transformer_data_not_an_array"], reason)


@parametrize_with_checks(
    [
        PLSRegressor(),
        Preprocessor(["detrend:0"]),  # the other steps need more than the two columns of some checks
        VariableSelector(options={"draws": 20, "subsets": 10, "rounds": 2}),
        AnyWidthTransfer(None, None, instrument="master"),
        AnyWidthTransfer(None, None, instrument="slave"),
    ],
    expected_failed_checks=excused,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_fixed_factors_agree_with_scikit_learn():
    expected = PLSRegression(5, scale=False).fit(X[:40], Y[:40]).predict(X[40:])
    np.testing.assert_allclose(PLSRegressor(5).fit(X[:40], Y[:40]).predict(X[40:]), expected, atol=1e-8)


@pytest.mark.parametrize("select", [None, "cars"])
def test_a_pipeline_equals_calibrate_even_on_a_descending_axis(select):
    steps, ranges = ["d1:7", "snv"], [(SPECTRA.x[5], SPECTRA.x[40]), (SPECTRA.x[50], SPECTRA.x[-1])]
    model = nird.calibrate(SPECTRA, REFERENCES, preprocess=steps, ranges=ranges, select=select)
    pipeline = make_pipeline(
        Preprocessor(steps, x=SPECTRA.x[::-1], ranges=ranges), select and VariableSelector(select), PLSRegressor()
    )
    np.testing.assert_allclose(pipeline.fit(X[:, ::-1], Y).predict(X[:, ::-1]), model.properties[0].fitted, atol=1e-8)


def test_replicates_do_not_flatter_the_cross_validation():
    twice = PLSRegressor(cv="loo").fit(X.repeat(2, axis=0), Y.repeat(2), groups=np.arange(60).repeat(2))
    np.testing.assert_allclose(twice.rmsecv_[:8], PLSRegressor(cv="loo").fit(X, Y).rmsecv_[:8])


@pytest.mark.parametrize("method", ["wiener", "ds", "pds", "sst", "tcads"])
def test_a_pipeline_transfers_the_slave_and_leaves_the_master_alone(method):
    transfer = TransferTransformer(X[:12], SLAVE[:12], instrument="slave", method=method)
    pipeline, plain = clone(make_pipeline(transfer, PLSRegressor())).fit(X, Y), PLSRegressor().fit(X, Y)
    np.testing.assert_array_equal(pipeline[-1].coef_, plain.coef_)
    assert np.abs(pipeline.predict(SLAVE) - Y).mean() < np.abs(plain.predict(SLAVE) - Y).mean() / 2
    pipeline.set_params(transfertransformer__instrument="master")
    np.testing.assert_array_equal(pipeline.predict(X), plain.predict(X))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (TransferTransformer(X[:9], SLAVE[:9], instrument="slave", method="sbc"), "sbc corrects predictions"),
        (TransferTransformer(X[:9], SLAVE[:8], instrument="slave"), "row for row"),
        (PLSRegressor(59), "from 1 to 58"),
        (Preprocessor(ranges=[(1, 9)]), "give the axis"),
        (VariableSelector("vpsia"), 'did you mean "vpsai"'),
    ],
)
def test_bad_parameters_are_named(estimator, message):
    with pytest.raises(nird.NirdError, match=message):
        estimator.fit(X, Y)


def test_the_documented_examples(tmp_path, monkeypatch, capsys):
    for name in ("m5.csv", "mp5.csv", "reference.csv"):
        shutil.copy(shared(f"data/corn/{name}"), tmp_path)
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("scikit-learn.md", "python")), {})
    on_master, on_slave = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert on_master > 0.8
    assert on_slave > 0.7


@pytest.mark.parametrize("estimator", [PLSRegressor(seed=-1), VariableSelector(seed=-1)], ids=repr)
def test_a_negative_seed_is_refused(estimator):
    X = np.random.default_rng(0).normal(size=(20, 8))
    with pytest.raises(nird.UsageError, match="seed must be 0 or more"):
        estimator.fit(X, X[:, 0])

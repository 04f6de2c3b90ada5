import numpy as np
import pytest
from chemotools.baseline import PolynomialCorrection
from chemotools.scatter import MultiplicativeScatterCorrection
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import nird
from nird.chemometrics.preprocessing import Preprocessing, parse_step
from nird.data.simulation import simulate

LAB = simulate(samples=20)
X, Y = LAB.master.x, LAB.master.y


def preprocess(step, breaks=()):
    return Preprocessing(X, np.arange(len(X)), breaks, (parse_step(step),)).fit(Y).apply(Y)


@pytest.mark.parametrize(
    ("step", "independent"),
    [
        ("snv", lambda y: zscore(y, axis=1, ddof=1)),
        ("normalize", normalize),
        ("msc", MultiplicativeScatterCorrection().fit_transform),
        ("detrend", PolynomialCorrection(order=2).fit_transform),
        ("smooth:9", lambda y: savgol_filter(y, 9, 2)),
        ("D1", lambda y: savgol_filter(y, 15, 2, deriv=1)),
        ("savgol:21:3:2", lambda y: savgol_filter(y, 21, 3, deriv=2)),
    ],
)
def test_steps_agree_with_independent_implementations(step, independent):
    np.testing.assert_allclose(preprocess(step), independent(Y), atol=1e-9)


def test_a_derivative_does_not_reach_across_a_gap():
    expected = np.hstack([savgol_filter(part, 15, 2, deriv=1) for part in (Y[:, :100], Y[:, 100:])])
    np.testing.assert_allclose(preprocess("d1", breaks=(100,)), expected, atol=1e-12)


def test_msc_is_fitted_inside_each_fold():
    model = nird.calibrate(LAB.master, LAB.references, properties=["protein"], preprocess=["msc"], components=3)
    pipeline = make_pipeline(MultiplicativeScatterCorrection(), PLSRegression(3, scale=False))
    expected = cross_val_predict(pipeline, Y, LAB.references.values["protein"], cv=LeaveOneOut())
    np.testing.assert_allclose(model.properties[0].cross_validated, expected.ravel(), atol=1e-8)


@pytest.mark.parametrize(
    ("step", "message"),
    [("svn", 'did you mean "snv"'), ("savgol:14", "odd window"), ("d1:x", "write it like"), ("d1:999", "points")],
)
def test_a_bad_step_is_explained(step, message):
    with pytest.raises(nird.UsageError, match=message):
        preprocess(step)

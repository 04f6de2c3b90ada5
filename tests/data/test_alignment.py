import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nird import DataError, Spectra
from nird.data.alignment import align

TARGET = np.arange(1100.0, 2000, 2)


def band(nm):
    return 0.3 + np.exp(-(((nm - 1500) / 90) ** 2))


@given(st.integers(0, 1000))
def test_an_uneven_grid_in_any_order_is_resampled_closely(seed):
    random = np.random.default_rng(seed)
    x = random.permutation(1080 + np.cumsum(random.uniform(3, 5, 320)))
    np.testing.assert_allclose(align(Spectra(x, band(x)), TARGET, "nm", "unknown")[0], band(TARGET), atol=1e-5)


@pytest.mark.parametrize("model_unit", ["nm", "unknown"])
def test_wavenumbers_are_converted(model_unit):
    x = np.arange(10000.0, 4000, -8)
    aligned = align(Spectra(x, band(1e7 / x), x_unit="cm-1"), TARGET, model_unit, "unknown")
    np.testing.assert_allclose(aligned[0], band(TARGET), atol=1e-5)


def test_an_axis_rounded_on_export_is_the_same_axis():
    spectra = Spectra(np.round(1e7 / TARGET, 2), band(TARGET), x_unit="cm-1")
    np.testing.assert_array_equal(align(spectra, TARGET, "nm", "unknown")[0], band(TARGET))


@pytest.mark.parametrize(("kind", "scale"), [("reflectance", 1), ("percent_transmittance", 100)])
def test_stated_signal_kinds_are_converted(kind, scale):
    spectra = Spectra(TARGET, scale * 10 ** -band(TARGET), y_kind=kind)
    np.testing.assert_allclose(align(spectra, TARGET, "nm", "absorbance")[0], band(TARGET))


@pytest.mark.parametrize(
    ("x", "details", "message"),
    [
        (TARGET[:-1], {}, "does not cover 1100-1998 nm"),
        (np.delete(TARGET, range(200, 210)), {}, "gap at 1498-1520 nm"),
        (1e7 / TARGET, {}, "state them with x_unit"),
        (TARGET, {"x_unit": "m/z"}, "cannot be converted to nm"),
        (TARGET, {"y_kind": "raw"}, "cannot be converted to absorbance"),
    ],
)
def test_what_cannot_be_aligned_is_refused(x, details, message):
    with pytest.raises(DataError, match=message):
        align(Spectra(x, band(x), **details), TARGET, "nm", "absorbance")

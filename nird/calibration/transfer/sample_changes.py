"""The shapes by which a sample's spectrum changes on one instrument: with packing, baselines and water."""

import numpy as np

from nird.data.spectra import Matrix, Vector
from nird.model.model import Model

# The centre and the width of each, in nm.
_WATER_BANDS = ((970, 30), (1450, 40), (1940, 45))


def baselines_and_scale(spectrum: Vector) -> Matrix:
    """A curve, a slope, an offset and the spectrum itself, each about 1 high."""
    baselines = np.vander(np.linspace(-1, 1, len(spectrum)), 3).T
    height = max(np.sqrt(np.mean(spectrum**2)), np.finfo(float).tiny)
    return np.vstack([baselines, spectrum / height])


def water_bands(model: Model) -> Matrix:
    """Those of water's bands that lie on the model's axis, each 1 high. An unknown unit is taken for nm."""
    with np.errstate(divide="ignore"):
        in_nm = {"nm": model.x, "unknown": model.x, "um": 1e3 * model.x, "cm-1": 1e7 / model.x}
    wavelengths = in_nm.get(model.x_unit, np.zeros(len(model.x)))
    bands = np.array([np.exp(-0.5 * ((wavelengths - centre) / width) ** 2) for centre, width in _WATER_BANDS])
    return np.asarray(bands[bands.max(axis=1) > 0.1])

"""The mark that another instrument leaves on all its scans, and that no sample of the calibration set explains."""

from typing import NamedTuple

import numpy as np

from nird.calibration.assembly import sample_names
from nird.calibration.transfer.sample_changes import baselines_and_scale, water_bands
from nird.chemometrics.components import principal_components
from nird.chemometrics.envelope import FOLDS, MOST_COMPONENTS, MOST_SPECTRA
from nird.chemometrics.nuisance import Covariance, noise_floor
from nird.chemometrics.validation import assign_folds
from nird.data.spectra import Matrix, Vector
from nird.model.model import Model

# However clean the calibration, allow this share of the noise variance that the model tolerates.
ROUNDING = 0.01
# Optics leave smooth marks. Finer ones, such as the lines of water vapour and the noise of a reference scan, change
# from day to day. So only two bands of cosines count, and no cosine that repeats within ten points.
_BAND_ENDS = (32, 64)
_SMOOTH_SHARE = 1 / 5


class Signature(NamedTuple):
    """What some scans have in common beyond the calibration set's variation, in bands from broad to fine."""

    strength: Vector  # its squared size, as a multiple of a held-out calibration spectrum's residual
    coherence: Vector  # the same, as a multiple of how the scans' own residuals scatter


class SignatureTest:
    """Measures the signature of scans against a model's calibration spectra."""

    def __init__(self, model: Model) -> None:
        rows = np.linspace(0, len(model.calibration) - 1, min(len(model.calibration), MOST_SPECTRA)).astype(np.intp)
        calibration = model.calibration[rows]
        folds = assign_folds(sample_names(model), "loo")[rows] % FOLDS
        held_out = [
            _Expected(calibration[folds != fold], model).residuals(calibration[folds == fold])
            for fold in np.unique(folds)
        ]
        self._expected = _Expected(calibration, model)
        self._typical = np.array([np.median(np.vecdot(band, band)) for band in _bands(np.vstack(held_out))])

    def signature(self, scans: Matrix) -> Signature:
        """Of two scans or more. Noise cancels in the product of two residuals, and medians ignore a bad scan."""
        scans = scans[:: 1 + len(scans) // MOST_SPECTRA]
        first, second = np.triu_indices(len(scans), 1)
        shared = []
        scatter = []
        for band in _bands(self._expected.residuals(scans)):
            products = band @ band.T
            squares = np.diag(products)
            shared.append(np.median(products[first, second]))
            scatter.append(np.median((squares[first] + squares[second]) / 2 - products[first, second]))
        return Signature(
            strength=shared / np.maximum(self._typical, 1e-12), coherence=shared / np.maximum(scatter, 1e-12)
        )


class _Expected:
    """How the master's scans may vary: as the calibration set does, and by packing, baselines and water."""

    def __init__(self, calibration: Matrix, model: Model) -> None:
        components = principal_components(calibration)
        leading = min(MOST_COMPONENTS, len(components.variances) * 2 // 3)
        spread = np.sqrt(calibration.var(axis=0).mean())
        changes = spread * np.vstack([baselines_and_scale(components.mean), water_bands(model)])
        tolerated = model.tolerated_variation
        covariance = Covariance(
            rows=np.vstack([components.spread[:leading], changes, tolerated.rows]),
            floor=noise_floor(components.spread[leading:]) + ROUNDING * tolerated.floor,
        )
        variances, self._axes = covariance.whitened()
        self._expected_share = variances / (1 + variances)
        self._centre = components.mean
        self._noise = np.sqrt(covariance.floor)

    def residuals(self, scans: Matrix) -> Matrix:
        """What was not to be expected, in units of noise."""
        whitened = (scans - self._centre) / self._noise
        return whitened - (whitened @ self._axes.T * self._expected_share) @ self._axes


def _bands(residuals: Matrix) -> list[Matrix]:
    """The smooth part of their cosine transform, in bands, so that noise elsewhere cannot drown a mark."""
    from scipy.fft import dct

    smooth_count = max(1, int(_SMOOTH_SHARE * residuals.shape[1]))
    ends = [end for end in _BAND_ENDS if end <= smooth_count] or [smooth_count]
    return np.split(dct(residuals, norm="ortho"), ends, axis=1)[:-1]

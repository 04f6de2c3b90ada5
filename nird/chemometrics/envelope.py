"""What one instrument's good spectra look like, for judging a spectrum before any transfer can hide a fault."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nird.chemometrics.components import principal_components
from nird.chemometrics.nuisance import Covariance, difference_covariance, noise_floor
from nird.data.spectra import Indices, Matrix, Vector

MOST_COMPONENTS = 40
FOLDS = 5
# A direction with this variance beside the noise hardly changes a distance, and costs as much as any.
NEGLIGIBLE = 0.1
# Cross-validating on more spectra than this takes long and changes little.
MOST_SPECTRA = 400
# The worst point varies more among good spectra than the total does.
PEAK_ALLOWANCE = 4
# Standards are extreme samples with two instruments' noise, so a slave's limits are generous already.
MASTER_ALLOWANCE = 2


@dataclass(frozen=True, eq=False)
class Envelope:
    """A Mahalanobis distance under the variation of the samples, of the instrument and of noise."""

    centre: Vector
    scale: Vector  # the noise at each point
    directions: Matrix  # each of a length that removes the share of it that is expected
    typical_total: float = 1.0
    typical_peak: float = 1.0

    @classmethod
    def of(cls, centre: Vector, covariance: Covariance) -> Self:
        variances, directions = covariance.whitened()
        variances, directions = variances[variances > NEGLIGIBLE], directions[variances > NEGLIGIBLE]
        return cls(centre, np.sqrt(covariance.floor), directions * np.sqrt(variances / (1 + variances))[:, None])

    def scaled_to(self, held_out: Matrix) -> Self:
        """With the typical sizes taken from the `sizes` of good spectra that it was not fitted to."""
        # Varied samples give a long tail of good spectra, which the median alone would cut off.
        quantiles = np.quantile(held_out, [0.5, 0.9, 0.98], axis=0, method="lower") / [[1], [2], [4]]
        total, peak = np.maximum(quantiles.max(axis=0), 1).tolist()
        return replace(self, typical_total=total, typical_peak=PEAK_ALLOWANCE * peak)

    def distance(self, spectra: Matrix) -> Vector:
        """Squared, as a multiple of a typical good spectrum's: over all points or, for a spike, at the worst."""
        return np.asarray((self.sizes(spectra) / [self.typical_total, self.typical_peak]).max(axis=1))

    def sizes(self, spectra: Matrix) -> Matrix:
        """The squared distance, and the largest squared residual. Shape (spectra, 2)."""
        whitened, residuals = self._residuals(spectra)
        peak = np.maximum(residuals.max(axis=1), -residuals.min(axis=1))
        return np.column_stack([np.vecdot(whitened, residuals), peak**2])

    def strangest_point(self, spectra: Matrix) -> Indices:
        return np.asarray(np.abs(self._residuals(spectra)[1]).argmax(axis=1))

    def _residuals(self, spectra: Matrix) -> tuple[Matrix, Matrix]:
        whitened = spectra - self.centre
        whitened /= self.scale
        residuals = whitened @ self.directions.T @ self.directions
        return whitened, np.subtract(whitened, residuals, out=residuals)


def fit_envelope(
    calibration: Matrix,
    groups: Indices,
    harmless: Covariance,
    master: Matrix | None = None,
    slave: Matrix | None = None,
    standard_groups: Indices | None = None,
) -> Envelope:
    """The master's envelope or, given standards, a slave's. `groups` number the samples that the rows are of.

    Its typical distance is that of spectra held out of the fit. `harmless` is variation that cannot move a
    prediction much, such as rounding on export, which therefore counts for little.
    """
    rows = np.linspace(0, len(calibration) - 1, min(len(calibration), MOST_SPECTRA)).astype(np.intp)
    few, few_groups = calibration[rows], groups[rows]
    tested, tested_groups = (few, few_groups) if slave is None else (slave, standard_groups)
    assert tested_groups is not None
    differences = None if master is None or slave is None else master - slave
    samples = np.unique(tested_groups)
    sizes = np.empty((len(tested), 2))
    for fold in range(min(FOLDS, len(samples))):
        left_out = np.isin(tested_groups, samples[fold::FOLDS])
        kept = few[~np.isin(few_groups, samples[fold::FOLDS])]
        envelope = _envelope(kept, None if differences is None else differences[~left_out], harmless)
        sizes[left_out] = envelope.sizes(tested[left_out])
    return _envelope(calibration, differences, harmless).scaled_to(sizes * (MASTER_ALLOWANCE if slave is None else 1))


def _envelope(calibration: Matrix, differences: Matrix | None, harmless: Covariance) -> Envelope:
    components = principal_components(calibration)
    kept = min(MOST_COMPONENTS, len(components.variances) * 2 // 3)
    spread = components.spread
    rows, floor = [spread[:kept], harmless.rows], noise_floor(spread[kept:]) + harmless.floor
    centre = components.mean
    if differences is not None:
        instrument = difference_covariance(differences)
        rows, floor, centre = ([*rows, instrument.rows], floor + instrument.floor, centre - differences.mean(axis=0))
    return Envelope.of(centre, Covariance(np.vstack(rows), floor))

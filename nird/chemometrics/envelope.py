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
NEGLIGIBLE_VARIANCE = 0.1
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
        """The distance under this covariance, not yet scaled to any typical spectrum."""
        variances, directions = covariance.whitened()
        kept = variances > NEGLIGIBLE_VARIANCE
        # With orthonormal V, (I + V' diag(v) V)^-1 = I - V' diag(v / (1 + v)) V.
        expected_share = variances[kept] / (1 + variances[kept])
        return cls(centre, np.sqrt(covariance.floor), directions[kept] * np.sqrt(expected_share)[:, None])

    def scaled_to(self, held_out: Matrix) -> Self:
        """With the typical sizes taken from the `sizes` of good spectra that it was not fitted to."""
        # Varied samples give a long tail of good spectra, which the median alone would cut off.
        quantiles = np.quantile(held_out, [0.5, 0.9, 0.98], axis=0, method="lower")
        typical = (quantiles / [[1], [2], [4]]).max(axis=0)
        total, peak = np.maximum(typical, 1).tolist()
        return replace(self, typical_total=total, typical_peak=PEAK_ALLOWANCE * peak)

    def distance(self, spectra: Matrix) -> Vector:
        """Squared, as a multiple of a typical good spectrum's: over all points or, for a spike, at the worst."""
        multiples = self.sizes(spectra) / [self.typical_total, self.typical_peak]
        return np.asarray(multiples.max(axis=1))

    def sizes(self, spectra: Matrix) -> Matrix:
        """The squared distance, and the largest squared residual. Shape (spectra, 2)."""
        whitened, residuals = self._residuals(spectra)
        peak = np.maximum(residuals.max(axis=1), -residuals.min(axis=1))
        return np.column_stack([np.vecdot(whitened, residuals), peak**2])

    def strangest_point(self, spectra: Matrix) -> Indices:
        """The column of each spectrum's largest residual."""
        _, residuals = self._residuals(spectra)
        return np.asarray(np.abs(residuals).argmax(axis=1))

    def _residuals(self, spectra: Matrix) -> tuple[Matrix, Matrix]:
        """The deviations from the centre in units of noise, and what of them was not to be expected."""
        whitened = spectra - self.centre
        whitened /= self.scale
        expected = whitened @ self.directions.T @ self.directions
        residuals = np.subtract(whitened, expected, out=expected)
        return whitened, residuals


def fit_envelope(
    calibration: Matrix,
    groups: Indices,
    tolerated: Covariance,
    master: Matrix | None = None,
    slave: Matrix | None = None,
    standard_groups: Indices | None = None,
) -> Envelope:
    """The master's envelope or, given standards, a slave's. `groups` number the samples that the rows are of.

    Its typical distance is that of spectra held out of the fit. `tolerated` is variation that cannot move a
    prediction much, such as rounding on export, which therefore counts for little.
    """
    rows = np.linspace(0, len(calibration) - 1, min(len(calibration), MOST_SPECTRA)).astype(np.intp)
    thinned = calibration[rows]
    thinned_groups = groups[rows]
    if slave is None:
        tested = thinned
        tested_groups = thinned_groups
        differences = None
        allowance = MASTER_ALLOWANCE
    else:
        assert standard_groups is not None
        tested = slave
        tested_groups = standard_groups
        differences = None if master is None else master - slave
        allowance = 1

    samples = np.unique(tested_groups)
    sizes = np.empty((len(tested), 2))
    for fold in range(min(FOLDS, len(samples))):
        held_out_samples = samples[fold::FOLDS]
        held_out = np.isin(tested_groups, held_out_samples)
        training = thinned[~np.isin(thinned_groups, held_out_samples)]
        training_differences = None if differences is None else differences[~held_out]
        envelope = _unscaled_envelope(training, training_differences, tolerated)
        sizes[held_out] = envelope.sizes(tested[held_out])
    return _unscaled_envelope(calibration, differences, tolerated).scaled_to(sizes * allowance)


def _unscaled_envelope(calibration: Matrix, differences: Matrix | None, tolerated: Covariance) -> Envelope:
    # The leading components are how samples vary, and the rest show the noise.
    components = principal_components(calibration)
    leading = min(MOST_COMPONENTS, len(components.variances) * 2 // 3)
    spread = components.spread
    centre = components.mean
    rows = [spread[:leading], tolerated.rows]
    floor = noise_floor(spread[leading:]) + tolerated.floor
    if differences is not None:
        instrument = difference_covariance(differences)
        centre = centre - differences.mean(axis=0)
        rows.append(instrument.rows)
        floor = floor + instrument.floor
    return Envelope.of(centre, Covariance(np.vstack(rows), floor))

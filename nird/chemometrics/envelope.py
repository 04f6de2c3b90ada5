"""What one instrument's good spectra look like, for judging a spectrum before any transfer can hide a fault."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nird.chemometrics.components import principal_components
from nird.chemometrics.nuisance import Covariance, difference_covariance, noise_floor
from nird.records import Record
from nird.spectra import Indices, Matrix, Vector

MOST_COMPONENTS = 40
FOLDS = 5
# Cross-validating on more spectra than this takes long and changes little.
MOST_SPECTRA = 400


@dataclass(frozen=True, eq=False)
class Envelope(Record):
    """A Mahalanobis distance under the variation of the samples, of the instrument and of noise."""

    centre: Vector
    scale: Vector  # the noise at each point
    directions: Matrix  # each of a length that removes the share of it that is expected
    typical: float = 1.0

    @classmethod
    def of(cls, centre: Vector, covariance: Covariance) -> Self:
        variances, directions = covariance.whitened()
        return cls(
            centre, np.sqrt(covariance.floor), directions * np.sqrt(variances / (1 + variances))[:, None]
        )

    def distance(self, spectra: Matrix) -> Vector:
        """Squared, as a multiple of that of a typical good spectrum."""
        whitened = (spectra - self.centre) / self.scale
        expected = whitened @ self.directions.T
        return np.asarray(
            np.maximum(np.vecdot(whitened, whitened) - np.vecdot(expected, expected), 0) / self.typical
        )

    def strangest_point(self, spectra: Matrix) -> Indices:
        whitened = (spectra - self.centre) / self.scale
        return np.asarray(np.abs(whitened - whitened @ self.directions.T @ self.directions).argmax(axis=1))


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
    prediction much, such as rounding on export, which therefore never counts against a spectrum.
    """
    rows = np.linspace(0, len(calibration) - 1, min(len(calibration), MOST_SPECTRA)).astype(np.intp)
    few, few_groups = calibration[rows], groups[rows]
    tested, tested_groups = (few, few_groups) if slave is None else (slave, standard_groups)
    assert tested_groups is not None
    differences = None if master is None or slave is None else master - slave
    samples = np.unique(tested_groups)
    distances = np.empty(len(tested))
    for fold in range(min(FOLDS, len(samples))):
        left_out = np.isin(tested_groups, samples[fold::FOLDS])
        kept = few[~np.isin(few_groups, samples[fold::FOLDS])]
        envelope = _envelope(kept, None if differences is None else differences[~left_out], harmless)
        distances[left_out] = envelope.distance(tested[left_out])
    envelope = _envelope(calibration, differences, harmless)
    # Varied samples give a long tail of good spectra, which the median alone would cut off.
    typical = max(np.quantile(distances, 0.5), np.quantile(distances, 0.9, method="lower") / 2)
    return replace(envelope, typical=float(typical + (harmless.floor / envelope.scale**2).sum()))


def _envelope(calibration: Matrix, differences: Matrix | None, harmless: Covariance) -> Envelope:
    components = principal_components(calibration)
    kept = min(MOST_COMPONENTS, len(components.variances) * 2 // 3)
    spread = components.spread
    rows, floor = [spread[:kept], harmless.rows], noise_floor(spread[kept:]) + harmless.floor
    centre = components.mean
    if differences is not None:
        instrument = difference_covariance(differences)
        rows, floor, centre = (
            [*rows, instrument.rows],
            floor + instrument.floor,
            centre - differences.mean(axis=0),
        )
    return Envelope.of(centre, Covariance(np.vstack(rows), floor))

"""The instrument watch: what the mean of a run of routine scans says about the instrument. docs/trust.md explains it.

All is measured against the envelope of the model or transfer, which never follows the instrument, so a slow creep
adds up. A bias is the true value minus the predicted one, as in `nird monitor`.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.chemometrics.change_patterns import other_patterns, physical_patterns
from nird.chemometrics.envelope import MASTER_ALLOWANCE, Envelope
from nird.chemometrics.pursuit import pursue
from nird.data.spectra import Indices, Matrix, Vector
from nird.model.model import Model
from nird.model.transfer import Transfer

RUN = 10  # scans
KEPT_WATCHES = 4  # since making one takes as long as predicting a hundred spectra
FEWEST_POINTS = 12  # on the axis
# A pattern is significant at this t, against all else that is odd about the run. Bands and ripples are many, so
# they need more. They were set on the public sets of benchmarks/watch.py, with new seasons and sorted samples.
PHYSICAL_T = 4
OTHER_T = 7
CERTAIN_STRENGTH = 2  # times those
NAMED_PATTERNS = 4  # shift, bandwidth, gain and stray light
# A direction in which good scans vary this much more than their noise tells samples apart.
SAMPLE_DIRECTION_SHARE = 0.99
HALF_WIDTH_PER_ERROR = 2  # for a model that gives no interval

Floats = NDArray[np.floating[Any]]


class Observations(NamedTuple):
    """Scans, or means of scans, as deviations in which every direction has the variance 1."""

    whitened: Floats  # (scans, points). Single precision is ample, and twice as fast
    projections: Floats  # (scans, patterns)

    def mean(self) -> "Observations":
        """Their mean, as one row."""
        return Observations(self.whitened.mean(axis=0, keepdims=True), self.projections.mean(axis=0, keepdims=True))


class Explanation(NamedTuple):
    """The few patterns that explain a run's mean."""

    patterns: Indices
    weights: Matrix  # (patterns, properties). A scan's projections on the patterns, times these, give its bias
    biases: Vector  # of the run, by property
    inverse_gram: Matrix
    is_certain: bool  # far beyond what samples have been seen to imitate


@dataclass(frozen=True)
class Estimate:
    """One kind of change in a run of scans."""

    name: str
    value: float
    unit: str
    is_significant: bool
    biases: dict[str, float]  # by property. Of unexplained change that is not significant, only a size


class Watch:
    """Sees an instrument change in the scans that one model and transfer are given."""

    def __init__(self, model: Model, transfer: Transfer | None, envelope: Envelope) -> None:
        self.names = model.names
        self.units = tuple(regression.unit for regression in model.properties)
        self._envelope = envelope
        self._typical_square = envelope.typical_total / (1 if transfer else MASTER_ALLOWANCE)
        self._expected_shares = np.square(envelope.directions).sum(axis=1)
        self._axes = envelope.directions / np.sqrt(self._expected_shares)[:, None]
        self._single_axes = self._axes.astype(np.float32)

        # Step 1: the patterns, each scaled to length 1 once whitened.
        physical = physical_patterns(model.x, model.x_unit, envelope.centre, (transfer or model).y_kind)
        others, other_shapes = other_patterns(model.x, model.x_unit)
        self._patterns = [*physical, *others]
        shapes = np.vstack([*physical.values(), other_shapes])
        whitened = self._whiten(shapes.copy(), self._axes)
        self._lengths = np.maximum(np.linalg.norm(whitened, axis=1), np.finfo(float).tiny)
        unit_shapes = whitened / self._lengths[:, None]
        self._unit_shapes = np.ascontiguousarray(unit_shapes.T, np.float32)
        t_limits = np.where(np.arange(len(shapes)) < len(physical), PHYSICAL_T, OTHER_T)
        # Each known axis adds about 1 to a good scan's square. Where it is far larger, too few samples have left
        # some variation unknown, and that may lie along any pattern.
        ignorance = max(1, self._typical_square / max(len(self._axes), 1))
        self._limits = ignorance * t_limits**2 / self._typical_square

        # Step 2: what each does to each property, through the transfer and the model themselves.
        changed = envelope.centre + np.vstack([np.zeros(len(model.x)), shapes / self._lengths[:, None]])
        predictions = transfer.apply(model, changed).predictions if transfer else model.predict(changed)
        self._biases = np.nan_to_num(predictions[0] - predictions[1:])

        # Step 3: the yardstick for a bias, and how much of it is owed to the difference between the instruments.
        master_half_widths = typical_half_widths(model, None)
        self.half_widths = typical_half_widths(model, transfer) if transfer else master_half_widths
        self._transfer_errors = np.sqrt(np.maximum(self.half_widths**2 - master_half_widths**2, 0))

    @cached_property
    def _gram(self) -> Matrix:
        unit_shapes = self._unit_shapes.astype(np.float64)
        return unit_shapes.T @ unit_shapes

    def relative_to(self, baseline: Vector, spectra: Matrix) -> Matrix:
        """The spectra as they would be if the instrument, when it gave the `baseline`, had been unchanged."""
        return spectra + (self._envelope.centre - baseline)

    def observe(self, spectra: Matrix) -> Observations:
        """From spectra as they came, on the model's axis. It is linear, so means may be taken before or after."""
        deviations = np.empty(spectra.shape, np.float32)
        np.subtract(spectra, self._envelope.centre, out=deviations)
        whitened = self._whiten(deviations, self._single_axes)
        return Observations(whitened, whitened @ self._unit_shapes)

    def explain(self, means: Observations, counts: Vector) -> dict[int, Explanation]:
        """By row, the changes that are significant in these means of `counts` scans."""
        least_noise = self._typical_square / counts
        # No pattern can be significant where none reaches half its limit alone. That spares nearly every run.
        strongest = (np.square(means.projections) / self._limits).max(axis=1)
        rows = np.flatnonzero(strongest > least_noise / 2)
        if not len(rows):
            return {}
        projections = means.projections[rows].astype(np.float64)
        squares = np.vecdot(means.whitened[rows], means.whitened[rows])
        pursuit = pursue(projections, self._gram, squares, least_noise[rows], self._limits)
        weights = pursuit.inverse_gram @ self._biases[pursuit.patterns]
        chosen_projections = np.take_along_axis(projections, pursuit.patterns, axis=1)
        biases = np.einsum("rk,rkp->rp", chosen_projections, weights)
        explanations = {}
        for place, count in enumerate(pursuit.is_kept.sum(axis=1).tolist()):
            if count:
                explanations[int(rows[place])] = Explanation(
                    patterns=pursuit.patterns[place, :count],
                    weights=weights[place, :count],
                    biases=biases[place],
                    inverse_gram=pursuit.inverse_gram[place, :count, :count],
                    is_certain=bool(pursuit.strengths[place] > CERTAIN_STRENGTH),
                )
        return explanations

    def describe(self, explanation: Explanation, projections: Vector) -> str:
        """The changes in words, with their sizes in the scans whose mean has these `projections`."""
        patterns = explanation.patterns
        amounts = explanation.inverse_gram @ projections[patterns] / self._lengths[patterns]
        words = [self._patterns[index].describe(amount) for index, amount in zip(patterns, amounts, strict=True)]
        return " and ".join(dict.fromkeys(words))

    def change_in(self, mean_spectrum: Vector, scans: int) -> Vector | None:
        """What a significant change has added to the mean of so many scans, without what their samples have."""
        mean = self.observe(mean_spectrum[None])
        explanation = self.explain(mean, np.array([scans])).get(0)
        if not explanation:
            return None
        amounts = explanation.inverse_gram @ mean.projections[0, explanation.patterns]
        explained = self._unit_shapes[:, explanation.patterns] @ amounts
        rest = mean.whitened[0] - explained
        # What is left along the axes is how these samples differ from others.
        whitened = explained + rest - rest @ self._axes.T @ self._axes
        stretch = 1 / np.sqrt(np.maximum(1 - self._expected_shares, np.finfo(float).eps)) - 1
        return np.asarray((whitened + (whitened @ self._axes.T * stretch) @ self._axes) * self._envelope.scale)

    def unexplained(self, means: Observations) -> tuple[Vector, Vector]:
        """The part of each mean that neither samples nor the standards' differences account for.

        Returns its square as a multiple of a typical single scan's, and as a share of the mean's whole square.
        """
        squares = np.vecdot(means.whitened, means.whitened)
        scores = means.whitened @ self._single_axes.T
        left = np.maximum(squares - np.square(scores) @ self._expected_shares, 0)
        return left / self._typical_square, left / np.maximum(squares, np.finfo(np.float32).tiny)

    def unexplained_errors(self, sizes: Vector) -> Matrix:
        """How far each property may be off. A standard that was as odd as this would be off by as much."""
        return np.outer(np.sqrt(sizes), self._transfer_errors)

    def variety(self, run: Observations) -> float:
        """How much the samples of a run differ, as a share of how much good samples do."""
        sample_axes = self._axes[self._expected_shares > SAMPLE_DIRECTION_SHARE]
        return float(np.median((run.whitened @ sample_axes.T).var(axis=0))) if len(sample_axes) else 1.0

    def estimates(self, run: Observations) -> list[Estimate]:
        """Shift, bandwidth, gain and stray light in a run, fitted together, and then the change that is left."""
        mean = run.mean()
        explanation = self.explain(mean, np.array([len(run.whitened)])).get(0)
        significant = explanation.patterns.tolist() if explanation else []
        estimates = []
        for index in range(NAMED_PATTERNS):
            # Beside the significant ones only: patterns that are nearly alike would trade large, opposite amounts.
            fitted = [index, *(other for other in significant if other != index)]
            amounts = np.linalg.pinv(self._gram[np.ix_(fitted, fitted)]) @ mean.projections[0, fitted]
            pattern = self._patterns[index]
            value = pattern.figure(float(amounts[0] / self._lengths[index]))
            biases = dict(zip(self.names, (amounts[0] * self._biases[index]).tolist(), strict=True))
            estimates.append(Estimate(pattern.name, value, pattern.unit, index in significant, biases))

        rest = mean.whitened
        other_biases = np.zeros(len(self.names))
        if explanation:
            amounts = explanation.inverse_gram @ mean.projections[0, significant]
            named_amounts = np.where(explanation.patterns < NAMED_PATTERNS, amounts, 0)
            rest = rest - self._unit_shapes[:, significant] @ named_amounts
            other_biases = (amounts - named_amounts) @ self._biases[significant]
        sizes, _ = self.unexplained(mean._replace(whitened=rest))
        has_other = any(index >= NAMED_PATTERNS for index in significant)
        errors = other_biases if has_other else self.unexplained_errors(sizes)[0]
        sizes_by_name = dict(zip(self.names, errors.tolist(), strict=True))
        return [
            *estimates,
            Estimate("unexplained", float(np.sqrt(sizes[0])), "× a good scan's", has_other, sizes_by_name),
        ]

    def _whiten(self, deviations: Floats, axes: Floats) -> Floats:
        """Multiply them, in place and in their own precision, by the inverse root of the envelope's covariance."""
        shrinkage = 1 - np.sqrt(np.maximum(1 - self._expected_shares, 0))
        deviations /= self._envelope.scale.astype(deviations.dtype)
        scores = deviations @ axes.T
        scores *= shrinkage
        deviations -= scores @ axes
        return deviations


@lru_cache(KEPT_WATCHES)
def watch_of(model: Model, transfer: Transfer | None) -> Watch | None:
    """None for classes, for peak tables, and where nothing says what good scans look like."""
    envelope = transfer.limits.envelope if transfer else model.envelope
    if not envelope or model.classes or model.x_unit == "m/z" or len(model.x) < FEWEST_POINTS:
        return None
    return Watch(model, transfer, envelope)


def typical_half_widths(model: Model, transfer: Transfer | None) -> Vector:
    """Those of the intervals at the centre of the calibration."""
    spectra = model.calibration if len(model.calibration) else model.probes.spectra
    centre = spectra.mean(axis=0, keepdims=True)
    half_widths = []
    for index, (predictor, preprocessed) in enumerate(model.preprocess(centre)):
        evidence = predictor.assess(centre, preprocessed, transfer.limits.predictors[index] if transfer else None)
        stand_in = HALF_WIDTH_PER_ERROR * predictor.regressions[0].error
        half_widths.append(stand_in if evidence.half_widths is None else evidence.half_widths[0])
    return np.array(half_widths)

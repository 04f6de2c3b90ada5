"""What a run of errors says about an instrument, and the correction that would answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from nird.data.spectra import Vector
from nird.monitoring import statistics
from nird.monitoring.statistics import FEWEST, FEWEST_FOR_SEP, Level, Test

State = Literal["too few", "ok", "warning", "alarm"]

TESTED_SAMPLES = 20  # the newest, so that a long good history hides no drift
STRAY_SEPS = 4  # from the median error, beyond which a sample has no say in a proposal
_SD_PER_MAD = 1.4826  # a normal distribution's standard deviation over its median absolute deviation
# Beyond these the model or the transfer has failed, and no line mends that.
_LOWEST_SLOPE = 0.5
_HIGHEST_SLOPE = 2


@dataclass(frozen=True)
class Signal:
    """A test that failed or a rule that was broken, with its sentence for an operator."""

    test: Literal["bias", "sep", "slope", "shift", "run"]
    level: Level
    text: str


@dataclass(frozen=True)
class Proposal:
    """corrected = slope * uncorrected + bias. It includes the correction that it would replace."""

    kind: Literal["bias", "slope"]
    slope: float
    bias: float
    n: int


@dataclass(frozen=True)
class Judgement:
    """The state of a series, and the tests behind it. A test that cannot be made is None."""

    state: State
    n: int  # of the newest points, which were tested
    bias: Test | None
    sep: Test | None
    slope: Test | None
    rmsep: float | None
    findings: list[Signal]
    proposal: Proposal | None


def judge(
    reference: Vector,
    predicted: Vector,
    expected: float,
    degrees: int,
    violations: Sequence[Sequence[str]],
    applied: tuple[float, float] = (1, 0),
) -> Judgement:
    """Test the newest samples for drift, and propose a correction if one would help.

    Parameters
    ----------
    reference, predicted : ndarray of shape (n_samples,)
        Oldest first.
    expected : float
        The standard error that the model promises.
    degrees : int
        Its degrees of freedom, or 0 if the model states none.
    violations : sequence of length n_samples
        The run rules that each sample breaks.
    applied : (float, float)
        The slope and bias of the correction that `predicted` includes.
    """
    # Step 1: keep the newest samples, and none from before a step in the mean error.
    errors = reference - predicted
    shift = statistics.last_shift(errors)
    first = max(shift, len(errors) - TESTED_SAMPLES)
    findings = list(_harmful_shift(errors, shift)) if shift and shift == first else []
    reference = reference[first:]
    predicted = predicted[first:]
    errors = errors[first:]

    # Step 2: the tests and run rules, after ISO 12099.
    bias = statistics.bias_test(errors)
    sep = statistics.sep_test(errors, expected, degrees) if degrees > 0 else None
    slope = statistics.slope_test(reference, predicted)
    rmsep = float(np.sqrt(errors @ errors / len(errors))) if bias else None
    findings += _failed_tests(bias, sep, slope)
    findings += _broken_rules(violations[first:])

    # Step 3: a correction can answer a bias or a slope, but not a high SEP.
    has_slope_alarm = slope is not None and slope.level == "alarm"
    proposal = None
    if has_slope_alarm or (bias and bias.level != "ok"):
        proposal = _propose(reference, predicted, expected, applied, has_slope_alarm=has_slope_alarm)

    return Judgement(
        state=_state(findings, has_enough_samples=bias is not None),
        n=len(errors),
        bias=bias,
        sep=sep,
        slope=slope,
        rmsep=rmsep,
        findings=findings,
        proposal=proposal,
    )


def correction_line(
    reference: Vector, predicted: Vector, expected: float, has_slope: bool
) -> tuple[float, float] | None:
    """The slope and bias that correct these predictions, strays left out. None if no line would mend them."""
    is_kept = _is_near_median(reference - predicted, expected)
    if is_kept.sum() < FEWEST:
        return None
    if not has_slope:
        return 1.0, float((reference - predicted)[is_kept].mean())
    slope, intercept = statistics.fit_line(reference[is_kept], predicted[is_kept])
    return (slope, intercept) if _LOWEST_SLOPE <= slope <= _HIGHEST_SLOPE else None


def _state(findings: Sequence[Signal], *, has_enough_samples: bool) -> State:
    if any(finding.level == "alarm" for finding in findings):
        return "alarm"
    if not has_enough_samples:
        return "too few"
    return "warning" if findings else "ok"


def _harmful_shift(errors: Vector, shift: int) -> Iterator[Signal]:
    """An alarm, if the step at `shift` took the mean error further from zero."""
    before = errors[:shift].mean()
    after = errors[shift:].mean()
    if abs(after) > abs(before):
        text = f"the mean error moved from {before:+.3g} to {after:+.3g} in the last {len(errors) - shift} samples"
        yield Signal("shift", "alarm", text)


def _failed_tests(bias: Test | None, sep: Test | None, slope: Test | None) -> Iterator[Signal]:
    if bias and bias.level != "ok":
        direction = "low" if bias.value > 0 else "high"
        text = f"bias {bias.value:+.3g} is beyond ±{bias.limit:.3g}: results read {direction}"
        yield Signal("bias", bias.level, text)
    if sep and sep.level != "ok":
        yield Signal("sep", sep.level, f"SEP {sep.value:.3g} is above {sep.limit:.3g}")
    if slope and slope.level != "ok":
        text = f"slope {slope.value:.3f} differs from 1 (t {slope.statistic:.3g}, limit {slope.limit:.3g})"
        yield Signal("slope", slope.level, text)


def _broken_rules(violations: Sequence[Sequence[str]]) -> Iterator[Signal]:
    for rule in statistics.RUN_RULES:
        count = sum(rule.name in broken for broken in violations)
        if count:
            level: Level = "alarm" if rule.name == statistics.BEYOND_ACTION and count > 1 else "warning"
            yield Signal("run", level, f"{rule.name}: {count} of the last {len(violations)} samples")


def _propose(
    reference: Vector, predicted: Vector, expected: float, applied: tuple[float, float], *, has_slope_alarm: bool
) -> Proposal | None:
    applied_slope, applied_bias = applied
    may_correct_slope = has_slope_alarm and len(reference) >= FEWEST_FOR_SEP

    # Step 1: leave strays out. A mistyped laboratory value must not end up in every later result.
    is_kept = _is_near_median(reference - predicted, expected)
    reference = reference[is_kept]
    predicted = predicted[is_kept]
    n = len(reference)
    if n < FEWEST:
        return None

    # Step 2: a new line on top of the applied one, if the slope still fails.
    slope_test = statistics.slope_test(reference, predicted)
    if may_correct_slope and slope_test and slope_test.level == "alarm":
        slope, intercept = statistics.fit_line(reference, predicted)
        total_slope = slope * applied_slope
        if not _LOWEST_SLOPE <= total_slope <= _HIGHEST_SLOPE:
            return None
        return Proposal(kind="slope", slope=total_slope, bias=slope * applied_bias + intercept, n=n)

    # Step 3: or else a new bias, if that still fails.
    bias_test = statistics.bias_test(reference - predicted)
    if bias_test and bias_test.level != "ok":
        return Proposal(kind="bias", slope=applied_slope, bias=applied_bias + bias_test.value, n=n)
    return None


def _is_near_median(errors: Vector, expected: float) -> NDArray[np.bool_]:
    """Which errors are no strays. The scale is the expected error, or their own robust one if that is larger."""
    deviations = np.abs(errors - np.median(errors))
    robust_sep = _SD_PER_MAD * float(np.median(deviations))
    return deviations <= STRAY_SEPS * max(expected, robust_sep)

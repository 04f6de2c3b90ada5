"""What a run of errors says about an instrument, and the correction that would answer it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from nird.data.spectra import Vector
from nird.monitoring import statistics
from nird.monitoring.statistics import FEWEST, FEWEST_FOR_SEP, Level, Test

State = Literal["too few", "ok", "warning", "alarm"]

TESTED = 20  # the newest samples, so that a long good history hides no drift
STRAY = 4  # SEP from the median error, beyond which a sample has no say in a proposal


@dataclass(frozen=True)
class Signal:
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
    """Samples come oldest first. `degrees` are those of the `expected` error, or 0 if the model states none."""
    errors, findings = reference - predicted, []
    shift = statistics.last_shift(errors)
    first = max(shift, len(errors) - TESTED)
    if shift and shift == first and abs(after := errors[shift:].mean()) > abs(before := errors[:shift].mean()):
        text = f"the mean error moved from {before:+.3g} to {after:+.3g} in the last {len(errors) - shift} samples"
        findings.append(Signal("shift", "alarm", text))
    reference, predicted, errors = reference[first:], predicted[first:], errors[first:]
    bias, slope = statistics.bias_test(errors), statistics.slope_test(reference, predicted)
    sep = statistics.sep_test(errors, expected, degrees) if degrees > 0 else None
    findings += [*_failed_tests(bias, sep, slope), *_broken_rules(violations[first:])]
    levels = {each.level for each in findings}
    state: State = "alarm" if "alarm" in levels else "too few" if not bias else "warning" if levels else "ok"
    sloped = bool(slope and slope.level == "alarm")
    wanted = sloped or (bias and bias.level != "ok")
    proposal = _propose(reference, predicted, expected, sloped, applied) if wanted else None
    rmsep = float(np.sqrt(errors @ errors / len(errors))) if bias else None
    return Judgement(state, len(errors), bias, sep, slope, rmsep, findings, proposal)


def _failed_tests(bias: Test | None, sep: Test | None, slope: Test | None) -> Iterator[Signal]:
    if bias and bias.level != "ok":
        text = f"bias {bias.value:+.3g} is beyond ±{bias.limit:.3g}: results read {'low' if bias.value > 0 else 'high'}"
        yield Signal("bias", bias.level, text)
    if sep and sep.level != "ok":
        yield Signal("sep", sep.level, f"SEP {sep.value:.3g} is above {sep.limit:.3g}")
    if slope and slope.level != "ok":
        text = f"slope {slope.value:.3f} differs from 1 (t {slope.statistic:.3g}, limit {slope.limit:.3g})"
        yield Signal("slope", slope.level, text)


def _broken_rules(violations: Sequence[Sequence[str]]) -> Iterator[Signal]:
    for rule in (statistics.BEYOND_ACTION, statistics.TWO_OF_THREE, statistics.NINE_IN_A_ROW):
        if count := sum(rule in each for each in violations):
            level: Level = "alarm" if rule == statistics.BEYOND_ACTION and count > 1 else "warning"
            yield Signal("run", level, f"{rule}: {count} of the last {len(violations)} samples")


def _propose(
    reference: Vector, predicted: Vector, expected: float, sloped: bool, applied: tuple[float, float]
) -> Proposal | None:
    # A mistyped laboratory value must not end up in every later result.
    apart = np.abs((errors := reference - predicted) - np.median(errors))
    kept = apart <= STRAY * max(expected, 1.4826 * float(np.median(apart)))
    if (n := int(kept.sum())) < FEWEST:
        return None
    test = statistics.slope_test(reference[kept], predicted[kept])
    if sloped and len(kept) >= FEWEST_FOR_SEP and test and test.level == "alarm":
        if not 0.5 <= test.value * applied[0] <= 2:
            return None  # the model or the transfer has failed, and no line mends that
        slope, bias = statistics.fit_line(reference[kept], predicted[kept])
        return Proposal("slope", slope * applied[0], slope * applied[1] + bias, n)
    offset = statistics.bias_test(errors[kept])
    return Proposal("bias", applied[0], applied[1] + offset.value, n) if offset and offset.level != "ok" else None

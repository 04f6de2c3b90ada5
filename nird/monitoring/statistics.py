"""The tests of bias, SEP and slope and the run rules, after ISO 12099, and a test for a step in the errors.

An error e is reference minus predicted. n is the number of samples, and a is a test's chance of a false signal.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nird.data.spectra import Vector

Level = Literal["ok", "warning", "alarm"]

SIGN_CONVENTION = "Error and bias are reference minus predicted."
# A lab makes dozens of these tests a day, so at the standard's level alone one would nearly always fail.
WARNING_CHANCE = 0.05
ALARM_CHANCE = 0.002
# Counts of samples.
FEWEST = 10
FEWEST_FOR_SEP = 20
FEWEST_AFTER_SHIFT = 3
# A chart's lines, in SEP from zero.
WARNING_LINE_SEPS = 2
ACTION_LINE_SEPS = 3

BEYOND_ACTION = "beyond 3 SEP"
TWO_OF_THREE = "two of three beyond 2 SEP"
NINE_IN_A_ROW = "nine in a row on one side"


@dataclass(frozen=True)
class RunRule:
    """Broken when `needed` of the last `among` errors lie beyond a line, all on the same side."""

    name: str
    line_seps: int
    needed: int
    among: int


RUN_RULES = (
    RunRule(BEYOND_ACTION, line_seps=ACTION_LINE_SEPS, needed=1, among=1),
    RunRule(TWO_OF_THREE, line_seps=WARNING_LINE_SEPS, needed=2, among=3),
    RunRule(NINE_IN_A_ROW, line_seps=0, needed=9, among=9),
)


@dataclass(frozen=True)
class Test:
    """The outcome of a test of a bias, an SEP or a slope."""

    value: float
    statistic: float  # what is held against the limit
    limit: float  # for a warning
    level: Level


def student(chance: float, degrees: float) -> float:
    """The two-sided critical value of Student's t: t(1 - a/2; degrees)."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - chance / 2))


def bias_test(errors: Vector) -> Test | None:
    """Whether the mean error differs from 0, after ISO 12099. None with too few samples."""
    n = len(errors)
    if n < FEWEST:
        return None

    # Step 1: the bias is the mean of e, and SEP is its standard deviation.
    bias = float(errors.mean())
    sep = float(errors.std(ddof=1))

    # Step 2: |bias| against t(1 - a/2; n - 1) SEP / sqrt(n).
    standard_error = sep / n**0.5
    return _graded(
        value=bias,
        statistic=abs(bias),
        warning_limit=student(WARNING_CHANCE, n - 1) * standard_error,
        alarm_limit=student(ALARM_CHANCE, n - 1) * standard_error,
    )


def sep_test(errors: Vector, expected: float, degrees: int) -> Test | None:
    """Whether SEP exceeds the `expected` error with its `degrees` of freedom, after ISO 12099. None with too few."""
    from scipy.special import fdtri

    n = len(errors)
    if n < FEWEST_FOR_SEP:
        return None

    # Step 1: SEP is the standard deviation of e, so it leaves the bias out.
    sep = float(errors.std(ddof=1))

    # Step 2: SEP against expected sqrt(F(1 - a; n - 1, degrees)).
    warning_f = float(fdtri(n - 1, degrees, 1 - WARNING_CHANCE))
    alarm_f = float(fdtri(n - 1, degrees, 1 - ALARM_CHANCE))
    return _graded(
        value=sep, statistic=sep, warning_limit=expected * warning_f**0.5, alarm_limit=expected * alarm_f**0.5
    )


def slope_test(reference: Vector, predicted: Vector) -> Test | None:
    """Whether the slope differs from 1, after ISO 12099. None with too few samples, or equal predictions."""
    n = len(reference)
    if n < FEWEST or not np.ptp(predicted):
        return None

    # Step 1: the slope b of reference on predicted.
    b, intercept = fit_line(reference, predicted)

    # Step 2: the standard deviations of the predictions and of the residuals.
    s_pred = float(predicted.std(ddof=1))
    s_res = float(np.linalg.norm(reference - b * predicted - intercept)) / (n - 2) ** 0.5
    s_res = max(s_res, 1e-9 * s_pred)  # an exact line leaves no residual to divide by

    # Step 3: t = |b - 1| s_pred sqrt(n - 1) / s_res against t(1 - a/2; n - 2).
    t = abs(b - 1) * s_pred * (n - 1) ** 0.5 / s_res
    return _graded(
        value=b, statistic=t, warning_limit=student(WARNING_CHANCE, n - 2), alarm_limit=student(ALARM_CHANCE, n - 2)
    )


def fit_line(reference: Vector, predicted: Vector) -> tuple[float, float]:
    """The slope and intercept of reference on predicted, by least squares."""
    centred = predicted - predicted.mean()
    slope = float(centred @ reference / (centred @ centred))
    intercept = float(reference.mean() - slope * predicted.mean())
    return slope, intercept


def run_rules(errors: Vector, sep: float) -> list[tuple[str, ...]]:
    """The names of the rules that each point breaks, after ISO 12099. Errors come oldest first."""
    if not len(errors):
        return []
    broken: list[tuple[str, ...]] = [()] * len(errors)
    for rule in RUN_RULES:
        line = rule.line_seps * sep
        for is_beyond in (errors > line, errors < -line):
            recent_counts = np.convolve(is_beyond, np.ones(rule.among))[: len(errors)]
            for index in np.flatnonzero(is_beyond & (recent_counts >= rule.needed)).tolist():
                broken[index] += (rule.name,)
    return broken


def last_shift(errors: Vector) -> int:
    """The position of the first error after the latest step in their mean, or 0 if there is none.

    This is binary segmentation with a two-sample t test, and nird's own addition to the standard's tests.
    """
    n = len(errors)
    if n < FEWEST:
        return 0

    # Step 1: the sum of squares that a step after k errors explains is S_k² n / (k (n - k)),
    # where S_k is the sum of the first k centred errors.
    k = np.arange(FEWEST_AFTER_SHIFT, n - FEWEST_AFTER_SHIFT + 1)
    centred = errors - errors.mean()
    explained = np.cumsum(centred)[k - 1] ** 2 * n / (k * (n - k))
    best = int(explained.argmax())

    # Step 2: for the best step, t² = explained / variance. Every k is tried, so they share the chance (Bonferroni).
    variance = max(float(centred @ centred - explained[best]) / (n - 2), 1e-18)
    t_limit = student(ALARM_CHANCE / len(k), n - 2)
    if explained[best] <= variance * t_limit**2:
        return 0

    # Step 3: a later step may follow this one.
    shift = int(k[best])
    return shift + last_shift(errors[shift:])


def _graded(*, value: float, statistic: float, warning_limit: float, alarm_limit: float) -> Test:
    level: Level = "ok"
    if statistic > alarm_limit:
        level = "alarm"
    elif statistic > warning_limit:
        level = "warning"
    return Test(value=value, statistic=statistic, limit=warning_limit, level=level)

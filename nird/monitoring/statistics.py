"""The tests and run rules, after ISO 12099. An error is reference minus predicted."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from nird.data.spectra import Vector

Level = Literal["ok", "warning", "alarm"]

SIGN_CONVENTION = "Error and bias are reference minus predicted."
# A lab makes dozens of these tests a day, so at the standard's level alone one would nearly always fail.
WARNING_CHANCE, ALARM_CHANCE = 0.05, 0.002
FEWEST, FEWEST_FOR_SEP = 10, 20
FEWEST_AFTER_SHIFT = 3
BEYOND_ACTION, TWO_OF_THREE, NINE_IN_A_ROW = "beyond 3 SEP", "two of three beyond 2 SEP", "nine in a row on one side"


@dataclass(frozen=True)
class Test:
    value: float
    statistic: float  # what is held against the limit
    limit: float
    level: Level


def student(chance: float, degrees: float) -> float:
    """The two-sided critical value."""
    from scipy.special import stdtrit

    return float(stdtrit(degrees, 1 - chance / 2))


def bias_test(errors: Vector) -> Test | None:
    if (n := len(errors)) < FEWEST:
        return None
    bias, spread = float(errors.mean()), float(errors.std(ddof=1)) / n**0.5
    return _test(bias, abs(bias), *(student(each, n - 1) * spread for each in (WARNING_CHANCE, ALARM_CHANCE)))


def sep_test(errors: Vector, expected: float, degrees: int) -> Test | None:
    from scipy.special import fdtri

    if (n := len(errors)) < FEWEST_FOR_SEP:
        return None
    sep = float(errors.std(ddof=1))
    limits = (expected * float(fdtri(n - 1, degrees, 1 - each)) ** 0.5 for each in (WARNING_CHANCE, ALARM_CHANCE))
    return _test(sep, sep, *limits)


def slope_test(reference: Vector, predicted: Vector) -> Test | None:
    if (n := len(reference)) < FEWEST or not np.ptp(predicted):
        return None
    slope, intercept = fit_line(reference, predicted)
    residual = float(np.linalg.norm(reference - slope * predicted - intercept)) / (n - 2) ** 0.5
    spread = float(predicted.std(ddof=1))
    t = abs(slope - 1) * spread * (n - 1) ** 0.5 / max(residual, 1e-9 * spread)
    return _test(slope, t, student(WARNING_CHANCE, n - 2), student(ALARM_CHANCE, n - 2))


def fit_line(reference: Vector, predicted: Vector) -> tuple[float, float]:
    centred = predicted - predicted.mean()
    slope = float(centred @ reference / (centred @ centred))
    return slope, float(reference.mean() - slope * predicted.mean())


def run_rules(errors: Vector, sep: float) -> list[tuple[str, ...]]:
    """The rules that each point breaks."""
    broken: list[tuple[str, ...]] = [()] * len(errors)
    rules = ((BEYOND_ACTION, 3, 1, 1), (TWO_OF_THREE, 2, 2, 3), (NINE_IN_A_ROW, 0, 9, 9))
    for rule, line, needed, among in rules if len(errors) else ():
        for beyond in (errors > line * sep, errors < -line * sep):
            counts = np.convolve(beyond, np.ones(among))[: len(errors)]
            for index in np.flatnonzero(beyond & (counts >= needed)).tolist():
                broken[index] += (rule,)
    return broken


def last_shift(errors: Vector) -> int:
    """The position of the first error after the latest step in their mean, or 0 if there is none."""
    n = len(errors)
    before = np.arange(FEWEST_AFTER_SHIFT, n - FEWEST_AFTER_SHIFT + 1)
    if n < FEWEST:
        return 0
    centred = errors - errors.mean()
    explained = np.cumsum(centred)[before - 1] ** 2 * n / (before * (n - before))
    best = int(explained.argmax())
    variance = max(float(centred @ centred - explained[best]) / (n - 2), 1e-18)
    # Every position is tried, so they share the chance.
    if explained[best] <= variance * student(ALARM_CHANCE / len(before), n - 2) ** 2:
        return 0
    return int(before[best]) + last_shift(errors[before[best] :])


def _test(value: float, statistic: float, limit: float, alarm_limit: float) -> Test:
    return Test(
        value, statistic, limit, "alarm" if statistic > alarm_limit else "warning" if statistic > limit else "ok"
    )

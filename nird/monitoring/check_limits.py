"""What is expected of one property of a check sample, and how far a scan may be from that."""

from itertools import pairwise
from math import inf, sqrt
from statistics import fmean
from typing import NamedTuple

from nird.data.results import Result
from nird.monitoring.joins import seconds
from nird.store.result_rows import Entry

MEAN_SCANS = 3  # the first that pass make the mean, so that a creep cannot move it
REPEATABILITY_SCANS = 20
REPEATABILITY_FACTOR = 4
# The rest are in halves of the 95 % interval.
REFERENCE_TOLERANCE = 1.5  # a laboratory value differs by the model's own error too
ASSUMED_REPEATABILITY = 0.25  # it counts as one pair of scans
LEAST_TOLERANCE = 0.25  # a smaller error does not matter beside the model's own
NEW_SETUP_TOLERANCE = 0.5  # two good models differ by about this much


class Expectation(NamedTuple):
    """A check sample's first passing values under one model, transfer and correction."""

    applied: str
    began: float  # seconds since 1970
    values: tuple[float, ...]
    last_scan: int = 0  # the measurement that last passed

    def mean(self) -> float:
        """The value to expect."""
        return fmean(self.values[:MEAN_SCANS])

    def tolerance(self, half_width: float) -> float:
        """From the differences between successive scans, which a drift hardly widens."""
        variances = [(later - earlier) ** 2 / 2 for earlier, later in pairwise(self.values)]
        repeatability = sqrt(fmean([(ASSUMED_REPEATABILITY * half_width) ** 2, *variances]))
        return min(max(REPEATABILITY_FACTOR * repeatability, LEAST_TOLERANCE * half_width), half_width)


class Verdict(NamedTuple):
    """One property of one scan."""

    failure: str = ""  # why it fails
    value: float | None = None
    expected: float | None = None
    tolerance: float | None = None
    known_since: float = -inf  # when the expected value was established
    expectation: Expectation | None = None  # from now on


def applied_to(result: Result) -> str:
    """Its model, transfer and correction, as one text."""
    return f"{result.model} {result.transfer} {result.correction}"


def judge_value(
    entry: Entry, expectation: Expectation | None, *, reference: float | None, tolerance: float | None, is_failing: bool
) -> Verdict:
    """Hold a value against the sample's laboratory value and its own mean. `tolerance` is the configured one."""
    result = entry.result
    value = result.estimate
    if value is None or not entry.is_usable():
        expected = expectation.mean() if reference is None and expectation else reference
        return Verdict(f"{result.property} is invalid", expected=expected, tolerance=tolerance)
    if isinstance(value, str):
        return Verdict()

    # Step 1: a setup that no offset is known for starts a new mean, but must not be the way out of a failure.
    half_width = entry.half_width() or inf
    applied = applied_to(result)
    is_new_setup = expectation is None or expectation.applied != applied
    if is_new_setup and not is_failing:
        expectation = None

    # Step 2: the limits. A laboratory value is a loose one, so by default a jump from the own mean fails as well.
    limits = []
    if reference is not None:
        limits.append((reference, tolerance or REFERENCE_TOLERANCE * half_width))
    if expectation and (reference is None or not tolerance):
        own_tolerance = tolerance or expectation.tolerance(half_width)
        if is_new_setup and half_width < inf:
            own_tolerance = max(own_tolerance, NEW_SETUP_TOLERANCE * half_width)
        limits.append((expectation.mean(), own_tolerance))
    for expected, limit in limits:
        if abs(value - expected) > limit:
            failure = f"{result.property} is {value:.4g}, not {expected:.4g} +/- {limit:.2g}"
            return Verdict(failure, value, expected, limit)

    # Step 3: a passing value adds to what is known.
    measured = seconds(result.measured_at)
    known_since = -inf if reference is not None else expectation.began if expectation else measured
    if expectation is None or is_new_setup:
        expectation = Expectation(applied, measured, ())
    values = (*expectation.values, value)[:REPEATABILITY_SCANS]
    expectation = expectation._replace(values=values, last_scan=entry.measurement)
    expected, limit = limits[0] if limits else (value, tolerance or half_width)
    return Verdict("", value, expected, limit if limit < inf else None, known_since, expectation)

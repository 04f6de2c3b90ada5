"""Check samples: each scan against what is expected of it, and the periods in which one had failed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import inf
from statistics import median
from typing import TYPE_CHECKING, NamedTuple

from nird.data.findings import CHECK_FAILED
from nird.monitoring.check_limits import Expectation, Verdict, applied_to, judge_value
from nird.monitoring.joins import seconds
from nird.store import StoreReader
from nird.store.baselines import Baseline, stored_baselines
from nird.store.checks import check_entries, check_offset
from nird.store.decisions import correction_scans
from nird.store.doubts import Doubt, Ending
from nird.store.references import Reference, check_sample_reference
from nird.store.result_rows import Entry

if TYPE_CHECKING:  # worker processes import this module, and have no use for the slow-loading configuration
    from nird.config import Config, Instrument

Moment = tuple[float, int]  # the time, then the measurement's number, since a table's rows may share one time
CheckKey = tuple[str, str, str]  # the product, the sample's ID in lower case, and the property
_ENDINGS: Mapping[str, Ending] = {"accepted": "accepted", "correction": "corrected", "transfer": "replaced"}


@dataclass(frozen=True)
class CheckRules:
    """What the configuration says of an instrument's check samples."""

    every_hours: float | None
    tolerances: dict[str, dict[str, float | None]]  # by product and property


@dataclass(frozen=True)
class CheckPoint:
    """One property of one scan, judged."""

    result_id: str
    measured_at: str
    value: float | None  # None if the scan is invalid
    expected: float | None
    tolerance: float | None
    failed: bool


@dataclass(frozen=True)
class CheckSeries:
    """One property of one check sample."""

    instrument: str
    product: str
    sample_id: str
    property: str
    unit: str
    points: list[CheckPoint] = field(default_factory=list)  # oldest first


class Pass(NamedTuple):
    """A scan that passed while no failure stood."""

    moment: Moment
    known_since: float  # when the youngest of the values that it met was established


def check_rules(instrument: "Instrument") -> CheckRules | None:
    """Those of a configured instrument, if it has check samples."""
    if not instrument.checks:
        return None
    tolerances = {
        product.name: {name: section.check_tolerance for name, section in product.properties.items()}
        for product in instrument.products_by_key().values()
    }
    return CheckRules(instrument.checks.every_hours, tolerances)


def check_series(store: StoreReader, config: "Config") -> list[CheckSeries]:
    """A chart's worth for each instrument, product, check sample and property."""
    series: list[CheckSeries] = []
    for name, instrument in config.instruments.items():
        judge = CheckJudge(store, name, check_rules(instrument) or CheckRules(None, {}))
        judge.follow_history()
        series += judge.series.values()
    return series


def moment_of(entry: Entry) -> Moment:
    """When it was measured."""
    return seconds(entry.result.measured_at), entry.measurement


class CheckJudge:
    """Judges an instrument's check scans in the order measured. An event changes nothing here; a baseline does."""

    def __init__(self, store: StoreReader, instrument: str, rules: CheckRules) -> None:
        self._store = store
        self._instrument = instrument
        self._rules = rules
        self._references: dict[CheckKey, Reference | None] = {}
        # With these, another judge can go on where this one stopped.
        self.expectations: dict[CheckKey, Expectation] = {}
        self.failures: dict[CheckKey, Doubt] = {}  # those that stand
        self.known_samples: set[tuple[str, str]] = set()  # that have given a value
        self.accepted_at = -inf  # laboratory values from before it no longer count
        self.latest: Moment | None = None
        # What it found in the scans that it was given.
        self.ended_failures: list[Doubt] = []
        self.passes: list[Pass] = []
        self.series: dict[CheckKey, CheckSeries] = {}

    def follow_history(self, new: Sequence[Entry] = ()) -> None:
        """Judge all the stored scans and these, with each baseline at its place among them."""
        baselines = [each for each in stored_baselines(self._store, self._instrument) if each.kind in _ENDINGS]
        waiting = [*check_entries(self._store, self._instrument), *new]
        # By arrival, since the service that comes before a baseline may have set the clock back.
        for baseline in baselines:
            self.follow([entry for entry in waiting if entry.measurement <= baseline.after_scan])
            waiting = [entry for entry in waiting if entry.measurement > baseline.after_scan]
            self._start_afresh(baseline)
        self.follow(waiting)

    def follow(self, entries: Sequence[Entry]) -> None:
        """Judge scans that come after all before."""
        for moment, scan in groupby(sorted(entries, key=moment_of), moment_of):
            self._judge_scan(moment, list(scan))

    def _start_afresh(self, baseline: Baseline) -> None:
        is_whole_instrument = baseline.kind == "accepted"
        if is_whole_instrument:
            self.accepted_at = seconds(baseline.at)
        ended_by = int(baseline.correction) if baseline.kind == "correction" else None
        end = (baseline.after_time, baseline.after_scan + 1)
        for key in {*self.expectations, *self.failures}:
            product, _, name = key
            is_own = (product, name) == (baseline.product, baseline.property)
            if is_whole_instrument or (is_own and not self._is_later_failure(key, ended_by)):
                self.expectations.pop(key, None)
                self._end_failure(key, _ENDINGS[baseline.kind], end, ended_by)

    def _is_later_failure(self, key: CheckKey, correction: int | None) -> bool:
        """A correction does not answer for a failure if the sample passed after most of the scans behind it."""
        scans = correction_scans(self._store, correction) if correction and key in self.failures else []
        return bool(scans) and median(scans) < self.failures[key].facts["last_pass"]

    def _judge_scan(self, moment: Moment, entries: Sequence[Entry]) -> None:
        first = entries[0].result
        sample = (first.product, first.sample_id.casefold())
        verdicts = [self._judge_property((*sample, entry.result.property), entry, moment) for entry in entries]
        if any(entry.is_usable() for entry in entries):
            self.known_samples.add(sample)
        if not any(verdict.failure for verdict in verdicts):
            # An ID that never gave a value may be a slip of the keyboard, which nobody will scan again.
            for key in list(self.failures):
                if key[:2] == sample or key[:2] not in self.known_samples:
                    self._end_failure(key, "gone", moment)
            if not self.failures:
                self.passes.append(Pass(moment, max(verdict.known_since for verdict in verdicts)))
        self.latest = moment

    def _judge_property(self, key: CheckKey, entry: Entry, moment: Moment) -> Verdict:
        result = entry.result
        verdict = judge_value(
            entry,
            self._expectation(key, entry),
            reference=self._reference(key),
            tolerance=self._rules.tolerances.get(result.product, {}).get(result.property),
            is_failing=key in self.failures,
        )
        if verdict.expectation:
            self.expectations[key] = verdict.expectation
        if verdict.failure:
            self._fail(key, entry, verdict)
        else:
            self._end_failure(key, "gone", moment)
        if not isinstance(result.estimate, str):
            empty = CheckSeries(result.instrument, result.product, result.sample_id, result.property, result.unit)
            point = CheckPoint(
                result_id=result.result_id,
                measured_at=result.measured_at,
                value=verdict.value,
                expected=verdict.expected,
                tolerance=verdict.tolerance,
                failed=bool(verdict.failure),
            )
            self.series.setdefault(key, empty).points.append(point)
        return verdict

    def _expectation(self, key: CheckKey, entry: Entry) -> Expectation | None:
        """Moved to the entry's model, transfer and correction, if it is known what they make of an earlier scan."""
        expectation = self.expectations.get(key)
        applied = applied_to(entry.result)
        if not expectation or expectation.applied == applied:
            return expectation
        offset = check_offset(self._store, self._instrument, key, expectation.applied, applied)
        if offset is None:
            return expectation
        return expectation._replace(applied=applied, values=tuple(value + offset for value in expectation.values))

    def _fail(self, key: CheckKey, entry: Entry, verdict: Verdict) -> None:
        result = entry.result
        standing = self.failures.get(key)
        expectation = self.expectations.get(key)
        last_pass = expectation.last_scan if expectation else entry.measurement
        has_numbers = verdict.value is not None and verdict.expected is not None
        self.failures[key] = Doubt(
            code=CHECK_FAILED.code,
            instrument=result.instrument,
            product=result.product,
            property=result.property,
            model=result.model,
            transfer=result.transfer,
            correction=result.correction,
            since=standing.since if standing else result.measured_at,
            first_scan=standing.first_scan if standing else entry.measurement,
            bias=(verdict.expected or 0) - (verdict.value or 0) if has_numbers else None,
            half_width=entry.half_width(),
            unit=result.unit,
            facts={"sample_id": result.sample_id, "failure": verdict.failure, "last_pass": last_pass},
        )

    def _end_failure(self, key: CheckKey, ending: Ending, end: Moment, ended_by: int | None = None) -> None:
        failure = self.failures.pop(key, None)
        if failure:
            self.ended_failures.append(
                failure._replace(ending=ending, until=end[0], end_scan=end[1], ended_by=ended_by)
            )

    def _reference(self, key: CheckKey) -> float | None:
        if key not in self._references:
            self._references[key] = check_sample_reference(self._store, *key)
        reference = self._references[key]
        return reference.value if reference and seconds(reference.imported_at) > self.accepted_at else None

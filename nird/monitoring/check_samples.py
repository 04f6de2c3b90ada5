"""Check samples: each scan against what is expected of it, and what that means for the instrument's results."""

import json
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import groupby
from math import inf
from statistics import fmean
from typing import TYPE_CHECKING

from nird.data.findings import CHECK_FAILED, CHECK_OVERDUE, Finding
from nird.data.results import Result, half_width
from nird.store import Ledger, StoreReader
from nird.store.checks import check_entries, last_check_sequence, save_check_state, saved_check_state
from nird.store.decisions import stored_events
from nird.store.references import check_sample_value
from nird.store.result_rows import Entry

if TYPE_CHECKING:  # worker processes import this module, and have no use for the slow-loading configuration
    from nird.config import Config, Instrument

BASELINE_SCANS = 3
STATE_FORMAT = 2  # a saved state in another is passed over
SAVED_SCANS = 100  # a result measured before these has the whole history judged again
# Default tolerances, in halves of the 95 % interval. A laboratory value differs by the model's own error too.
OF_BASELINE, OF_REFERENCE = 1.0, 1.5

Moment = tuple[float, float]  # the time, then the measurement's number, since a table's rows may share one time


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
    period: int  # how many of the instrument's events came before it


@dataclass(frozen=True)
class CheckSeries:
    """One property of one check sample."""

    instrument: str
    product: str
    sample_id: str
    property: str
    unit: str
    points: list[CheckPoint] = field(default_factory=list)  # oldest first


def check_rules(instrument: "Instrument") -> CheckRules:
    """Those of a configured instrument."""
    tolerances = {
        product.name: {name: each.check_tolerance for name, each in product.properties.items()}
        for product in instrument.products_by_key().values()
    }
    return CheckRules(instrument.checks.every_hours if instrument.checks else None, tolerances)


def check_series(store: StoreReader, config: "Config") -> list[CheckSeries]:
    """A chart's worth for each instrument, product, check sample and property."""
    histories = [CheckHistory(store, name, check_rules(each)) for name, each in config.instruments.items()]
    return [series for history in histories for series in history.series.values()]


def findings_now(store: StoreReader, instrument: str, rules: CheckRules) -> list[Finding]:
    """What would stand against a scan at this moment."""
    now = (time.time(), inf)
    history = CheckHistory(store, instrument, rules, since=(inf, inf))
    # An instrument's clock may be ahead.
    return history.findings_at(max(now, history.latest or now))


def moment_of(entry: Entry) -> Moment:
    """When it was measured."""
    return datetime.fromisoformat(entry.result.measured_at).timestamp(), entry.measurement


class CheckHistory:
    """An instrument's check scans, judged in the order measured. `new` ones are about to be stored.

    With `since`, the earliest moment that will be asked about, it goes on from the saved state if that still
    holds. `series` then lacks the stored scans.
    """

    def __init__(
        self,
        store: StoreReader,
        instrument: str,
        rules: CheckRules,
        new: Sequence[Entry] = (),
        since: Moment | None = None,
    ) -> None:
        self._store, self._instrument, self._rules = store, instrument, rules
        events = stored_events(store, instrument)
        self._events = sorted(datetime.fromisoformat(event.at).timestamp() for event in events)
        self._references: dict[tuple[str, str, str], float | None] = {}
        self._baselines: dict[tuple[object, ...], list[float]] = {}
        self._moments: list[Moment] = []
        self._failures: list[list[Finding]] = []  # those that stand after each of the moments
        self.series: dict[tuple[str, str, str], CheckSeries] = {}
        self._standing: dict[tuple[str, str], Finding] = {}
        self._known: set[tuple[str, str]] = set()
        resumed = since is not None and self._resume(since, new)
        self._saved = resumed and not new
        self._follow(new if resumed else [*check_entries(store, instrument), *new])

    def save(self, ledger: Ledger) -> None:
        """Within the transaction that stored the new scans, and after them."""
        if self._saved:
            return
        state = {
            "inputs": self._inputs(),
            "references": list(self._references.items()),
            "baselines": list(self._baselines.items()),
            "standing": list(self._standing.items()),
            "known": list(self._known),
            "moments": self._moments[-SAVED_SCANS:],
            "failures": self._failures[-SAVED_SCANS:],
        }
        save_check_state(ledger, self._instrument, json.dumps(state))

    def _inputs(self) -> list[object]:
        return [STATE_FORMAT, last_check_sequence(self._store, self._instrument), self._events, self._rules.tolerances]

    def _resume(self, since: Moment, new: Sequence[Entry]) -> bool:
        saved = saved_check_state(self._store, self._instrument)
        if not saved:
            return False
        state = json.loads(saved)
        moments = list(map(tuple, state["moments"]))
        if (
            state["inputs"] != self._inputs()
            or (len(moments) == SAVED_SCANS and since < moments[0])
            or (moments and any(moment_of(entry) <= moments[-1] for entry in new))
            or any(self._reference(tuple(key)) != value for key, value in state["references"])
        ):
            return False
        self._moments = moments
        self._failures = [list(map(Finding._make, failures)) for failures in state["failures"]]
        self._known = set(map(tuple, state["known"]))
        self._baselines = {tuple(key): values for key, values in state["baselines"]}
        self._standing = {tuple(key): Finding._make(finding) for key, finding in state["standing"]}
        return True

    def _follow(self, entries: Sequence[Entry]) -> None:
        standing, known = self._standing, self._known
        for moment, scan in groupby(sorted(entries, key=moment_of), moment_of):
            results = [entry.result for entry in scan]
            sample, period = (
                (results[0].product, results[0].sample_id.casefold()),
                bisect_right(self._events, moment[0]),
            )
            if self._moments and period != bisect_right(self._events, self._moments[-1][0]):
                standing = {}
            failures = [failure for result in results if (failure := self._judge(result, period))]
            if any(result.status != "invalid" for result in results):
                known.add(sample)
            if failures:
                standing[sample] = CHECK_FAILED.finding(
                    "warning", sample_id=results[0].sample_id, measured_at=results[0].measured_at, failure=failures[0]
                )
            else:
                # An ID that never gave a value may be a slip of the keyboard, which nobody will scan again.
                standing = {other: text for other, text in standing.items() if other != sample and other in known}
            self._moments.append(moment)
            self._failures.append(list(standing.values()))
        self._standing = standing

    def findings_at(self, moment: Moment) -> list[Finding]:
        """What stands against a result that was measured then."""
        index, hours = bisect_right(self._moments, moment), self._rules.every_hours
        problems = list(self._failures[index - 1]) if index else []
        if hours and not index:
            problems.append(CHECK_OVERDUE.finding("warning", since="none has been scanned"))
        elif hours and moment[0] - self._moments[index - 1][0] > 3600 * hours:
            problems.append(CHECK_OVERDUE.finding("warning", since=f"none was scanned for over {hours:g} h"))
        return problems

    @property
    def latest(self) -> Moment | None:
        """When the last check sample was scanned."""
        return self._moments[-1] if self._moments else None

    def _judge(self, result: Result, period: int) -> str | None:
        """Add the result to its series. Return why it fails, if it does."""
        value, key = result.estimate, (result.product, result.sample_id.casefold(), result.property)
        if isinstance(value, str):
            return f"{result.property} is invalid" if result.status == "invalid" else None
        baseline = self._baselines.setdefault((*key, period, result.model, result.transfer, result.correction), [])
        expected, factor = self._reference(key), OF_REFERENCE
        if expected is None:
            expected, factor = fmean(baseline) if baseline else None, OF_BASELINE
        tolerance = self._rules.tolerances.get(result.product, {}).get(result.property)
        if tolerance is None and (half := half_width(result)):
            tolerance = factor * half
        failure = None
        if value is None or result.status == "invalid":
            value, failure = None, f"{result.property} is invalid"
        elif expected is not None and tolerance is not None and abs(value - expected) > tolerance:
            failure = f"{result.property} is {value:.4g}, not {expected:.4g} +/- {tolerance:.2g}"
        elif len(baseline) < BASELINE_SCANS:
            baseline.append(value)
        expected = value if expected is None else expected
        if key not in self.series:
            self.series[key] = CheckSeries(
                result.instrument, result.product, result.sample_id, result.property, result.unit
            )
        point = CheckPoint(result.result_id, result.measured_at, value, expected, tolerance, bool(failure), period)
        self.series[key].points.append(point)
        return failure

    def _reference(self, key: tuple[str, str, str]) -> float | None:
        if key not in self._references:
            self._references[key] = check_sample_value(self._store, *key)
        return self._references[key]

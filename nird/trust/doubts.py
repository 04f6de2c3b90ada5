"""What a doubt means for a result: whether it covers it, and the finding that it gives."""

from collections.abc import Iterable
from math import inf

from nird.data import findings as causes
from nird.data.findings import Finding, Level, describe_bias, worst_of_each_doubt
from nird.data.results import Result
from nird.monitoring.joins import seconds
from nird.prediction.batch_watch import change_finding
from nird.prediction.changes import Change
from nird.store import Ledger, StoreReader
from nird.store.doubts import Doubt, Ending, save_doubt
from nird.store.measurements import last_measurement_id
from nird.store.result_rows import Entry
from nird.store.results import last_measured_at

CHANGE_REMEDY = "ten scans show it gone, a correction, a new transfer or `nird baseline accept`"
LOST_REMEDY = "new laboratory values, a new transfer or `nird baseline accept`"


def concerns(doubt: Doubt, result: Result) -> bool:
    """Whether it is against the result's series. A failed check sample is against all of an instrument's."""
    return doubt.code == causes.CHECK_FAILED.code or doubt.is_against(result.product, result.property)


def covers(doubt: Doubt, time: float, scan: int) -> bool:
    """Whether a scan, measured at this time, falls in the doubt's period."""
    since = seconds(doubt.since)
    until = inf if doubt.until is None else doubt.until
    end_scan = inf if doubt.end_scan is None else doubt.end_scan
    if doubt.code == causes.CHECK_FAILED.code:
        return (since, doubt.first_scan or 0) <= (time, scan) < (until, end_scan)
    if doubt.first_scan is None:
        return since <= time and (scan < end_scan or time < until)
    # By arrival, since a clock may be wrong, and by time for a file that comes after the doubt has ended.
    return doubt.first_scan <= scan and (scan < end_scan or since < time < until)


def findings_against(entry: Entry, doubts: Iterable[Doubt]) -> list[Finding]:
    """One for each kind of doubt that covers the entry."""
    result = entry.result
    time = seconds(result.measured_at)
    covering = [doubt for doubt in doubts if concerns(doubt, result) and covers(doubt, time, entry.measurement)]
    # That of the result's own series first, since it says how far this number is off.
    series = (result.product, result.property)
    covering.sort(key=lambda doubt: not doubt.is_against(*series))
    findings = [finding_of(doubt, entry.half_width(), doubt.is_against(*series)) for doubt in covering]
    return worst_of_each_doubt(findings)


def finding_of(doubt: Doubt, half_width: float | None = None, is_own_series: bool = True) -> Finding:
    """A warning, or invalid if the bias exceeds the `half_width` of the result, or else of a typical one."""
    limit = half_width or doubt.half_width or inf
    bias = doubt.bias if is_own_series else None
    level: Level = "invalid" if bias is not None and abs(bias) > limit else "warning"
    effect = "may be off by an unknown amount" if bias is None else describe_bias(bias, doubt.unit)
    since = to_the_minute(doubt.since)
    facts = doubt.facts
    match doubt.code:
        case causes.INSTRUMENT_CHANGED.code:
            return change_finding(Change(**facts), doubt.unit, limit, since, CHANGE_REMEDY)
        case causes.CHECK_FAILED.code:
            return causes.CHECK_FAILED.finding(level, measured_at=doubt.since, **facts)
        case causes.UNVERIFIED_EVENT.code:
            return causes.UNVERIFIED_EVENT.finding(level, since=since, **facts)
        case causes.LABORATORY_ALARM.code:
            return causes.LABORATORY_ALARM.finding(level, since=since, effect=effect, **facts)
        case _:
            return causes.CORRECTION_LOST.finding(level, since=since, effect=effect, remedy=LOST_REMEDY, **facts)


def end_doubt(store: Ledger, doubt: Doubt, ending: Ending, ended_by: int | None = None) -> None:
    """End it after the last scan that is stored."""
    last_scan, last_time = present_of(store, doubt.instrument)
    save_doubt(store, doubt._replace(ending=ending, until=last_time, end_scan=last_scan + 1, ended_by=ended_by))


def present_of(store: StoreReader, instrument: str) -> tuple[int, float]:
    """The last scan's number, and the instrument's last time. The machine's clock may not be the instrument's."""
    measured_at = last_measured_at(store, instrument)
    return last_measurement_id(store), seconds(measured_at) if measured_at else 0.0


def to_the_minute(time: str) -> str:
    """An ISO time as people write it."""
    return time[:16].replace("T", " ")

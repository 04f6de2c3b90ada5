"""Laboratory values and check samples in one form of control chart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from nird.config import Config
from nird.monitoring.check_samples import CheckPoint, CheckSeries, check_series
from nird.monitoring.drift import Proposal
from nird.monitoring.joins import seconds
from nird.monitoring.series import POINTS, Series, series
from nird.store import StoreReader
from nird.store.checks import check_chart_version
from nird.store.decisions import stored_corrections, stored_events

MOST_MARKS = 5  # the latest events and corrections


@dataclass(frozen=True)
class Dot:
    """A sample on a chart, with the rules that it breaks."""

    time: str
    sample_id: str
    result_id: str
    error: float | None  # expected minus predicted; None for an invalid check scan
    violations: tuple[str, ...]


@dataclass(frozen=True)
class Mark:
    """An event or a correction, drawn as an upright line."""

    time: str
    kind: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Chart:
    """The control chart of one property. `/api/charts` gives its fields under these names."""

    instrument: str
    product: str
    property: str
    unit: str
    check_sample: str = ""
    state: str
    alarms: list[str]
    warnings: list[str]
    figures: dict[str, float]
    proposal: Proposal | None = None
    offset_on: str = ""
    warning_limit: float | None = None
    action_limit: float | None
    points: list[Dot]
    marks: list[Mark]


class ChartReader:
    """Judging check samples takes an instrument's whole history, so their charts are kept until it changes."""

    def __init__(self) -> None:
        self._checks: dict[str, tuple[object, list[Chart]]] = {}

    def read(self, store: StoreReader, config: Config) -> Iterator[Chart]:
        """The charts of laboratory values, then those of check samples, for the configured instruments."""
        for errors in series(store):
            if errors.instrument in config.instruments:
                yield _reference_chart(errors, _marks(store, errors))
        for name in config.instruments:
            yield from self._check_charts(store, config, name)

    def _check_charts(self, store: StoreReader, config: Config, name: str) -> list[Chart]:
        instrument = config.instruments[name]
        inputs = (store.path, instrument, check_chart_version(store, name))
        if name in self._checks:
            kept_inputs, kept_charts = self._checks[name]
            if kept_inputs == inputs:
                return kept_charts
        only_this = replace(config, instruments={name: instrument})
        charts = [_check_chart(checks, _marks(store, checks)) for checks in check_series(store, only_this)]
        self._checks[name] = (inputs, charts)
        return charts


def _reference_chart(source: Series, marks: list[Mark]) -> Chart:
    tests = {"bias": source.bias, "sep": source.sep, "slope": source.slope}
    return Chart(
        instrument=source.instrument,
        product=source.product,
        property=source.property,
        unit=source.unit,
        state=source.state,
        alarms=[finding.text for finding in source.findings if finding.level == "alarm"],
        warnings=[finding.text for finding in source.findings if finding.level == "warning"],
        figures={"tested": source.n} | {name: test.value for name, test in tests.items() if test},
        proposal=source.proposal,
        offset_on=source.offset_on,
        warning_limit=source.limits.warning if source.limits else None,
        action_limit=source.limits.action if source.limits else None,
        points=[
            Dot(point.time, point.sample_id, point.result_id, point.error, point.violations) for point in source.points
        ],
        marks=marks,
    )


def _check_chart(source: CheckSeries, marks: list[Mark]) -> Chart:
    last = source.points[-1]
    points = [_check_dot(point, source.sample_id) for point in source.points[-POINTS:]]
    figures = {"latest": last.value, "expected": last.expected, "tolerance": last.tolerance}
    return Chart(
        instrument=source.instrument,
        product=source.product,
        property=source.property,
        unit=source.unit,
        check_sample=source.sample_id,
        state="alarm" if last.failed else "ok",
        alarms=[f"its latest scan is {violation}" for violation in points[-1].violations],
        warnings=[],
        figures={name: value for name, value in figures.items() if value is not None},
        action_limit=last.tolerance,
        points=points,
        marks=marks,
    )


def _check_dot(point: CheckPoint, sample_id: str) -> Dot:
    error = None
    if point.value is not None and point.expected is not None:
        error = point.expected - point.value
    violations: tuple[str, ...] = ()
    if point.failed:
        violations = ("invalid",) if point.value is None else ("beyond its tolerance",)
    return Dot(
        time=point.measured_at, sample_id=sample_id, result_id=point.result_id, error=error, violations=violations
    )


def _marks(store: StoreReader, source: Series | CheckSeries) -> list[Mark]:
    marks = [Mark(event.at, "event", event.text) for event in stored_events(store, source.instrument)]
    for correction in stored_corrections(store, source.instrument):
        if (correction.product, correction.property) == (source.product, source.property):
            text = f"number {correction.id}: slope {correction.slope:.4g}, bias {correction.bias:+.4g}"
            marks.append(Mark(correction.accepted_at, "correction", text))
    return sorted(marks, key=lambda mark: seconds(mark.time))[-MOST_MARKS:]

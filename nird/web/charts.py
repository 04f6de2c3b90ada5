"""Laboratory values and check samples in one form of control chart, and where its parts go."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from nird.config import Config
from nird.monitoring.check_samples import CheckSeries, check_series
from nird.monitoring.drift import Proposal
from nird.monitoring.joins import seconds
from nird.monitoring.series import POINTS, Series, series
from nird.store import StoreReader
from nird.store.checks import check_chart_version
from nird.store.decisions import stored_corrections, stored_events
from nird.web.geometry import Scale, Tick, upward

MARKS = 5  # the latest events and corrections
DATES = 4


@dataclass(frozen=True)
class Dot:
    time: str
    sample_id: str
    result_id: str
    error: float | None  # expected minus predicted; None for an invalid check scan
    violations: tuple[str, ...]


@dataclass(frozen=True)
class Mark:
    time: str
    kind: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Chart:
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


class Layout(NamedTuple):
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[tuple[str, float]]
    dots: list[tuple[Dot, float, float]]
    marks: list[tuple[Mark, float]]
    vertices: str


class ChartReader:
    """Judging check samples takes an instrument's whole history, so their charts are kept until it changes."""

    def __init__(self) -> None:
        self._checks: dict[str, tuple[object, list[Chart]]] = {}

    def read(self, store: StoreReader, config: Config) -> Iterator[Chart]:
        for each in series(store):
            if each.instrument in config.instruments:
                yield _of_references(each, _marks(store, each))
        for name, instrument in config.instruments.items():
            inputs = (store.path, instrument, check_chart_version(store, name))
            if name not in self._checks or self._checks[name][0] != inputs:
                found = check_series(store, replace(config, instruments={name: instrument}))
                self._checks[name] = inputs, [_of_check(each, _marks(store, each)) for each in found]
            yield from self._checks[name][1]


def lay_out(chart: Chart) -> Layout:
    """Points are evenly spaced in their order, since laboratory values come in bursts."""
    limits = {"warn": chart.warning_limit, "action": chart.action_limit}
    lines = [("centre", 0.0), *((kind, sign * at) for kind, at in limits.items() if at for sign in (1, -1))]
    count = max(len(chart.points), 1)
    across, up = Scale(-0.5, count - 0.5), upward([at for _, at in lines] + [each.error or 0 for each in chart.points])
    dots = [(each, across(n), 0 if each.error is None else up(each.error)) for n, each in enumerate(chart.points)]
    dated = dots[count // (2 * DATES) :: -(-count // DATES)]
    times = [seconds(each.time) for each in chart.points]
    return Layout(
        [Tick(x, f"{(day := datetime.fromisoformat(each.time)).day} {day:%b}") for each, x, _ in dated],
        up.ticks(),
        [(kind, up(at)) for kind, at in lines],
        dots,
        [(each, across(bisect_left(times, seconds(each.time)) - 0.5)) for each in chart.marks],
        " ".join(f"{x},{y}" for each, x, y in dots if each.error is not None),
    )


def _of_references(found: Series, marks: list[Mark]) -> Chart:
    tests = {"bias": found.bias, "sep": found.sep, "slope": found.slope}
    return Chart(
        instrument=found.instrument,
        product=found.product,
        property=found.property,
        unit=found.unit,
        state=found.state,
        alarms=[each.text for each in found.findings if each.level == "alarm"],
        warnings=[each.text for each in found.findings if each.level == "warning"],
        figures={"tested": found.n} | {name: test.value for name, test in tests.items() if test},
        proposal=found.proposal,
        offset_on=found.offset_on,
        warning_limit=found.limits.warning if found.limits else None,
        action_limit=found.limits.action if found.limits else None,
        points=[Dot(each.time, each.sample_id, each.result_id, each.error, each.violations) for each in found.points],
        marks=marks,
    )


def _of_check(found: CheckSeries, marks: list[Mark]) -> Chart:
    last = found.points[-1]
    points = [
        Dot(
            each.measured_at,
            found.sample_id,
            each.result_id,
            None if each.value is None or each.expected is None else each.expected - each.value,
            ("invalid" if each.value is None else "beyond its tolerance",) if each.failed else (),
        )
        for each in found.points[-POINTS:]
    ]
    figures = {"latest": last.value, "expected": last.expected, "tolerance": last.tolerance}
    return Chart(
        instrument=found.instrument,
        product=found.product,
        property=found.property,
        unit=found.unit,
        check_sample=found.sample_id,
        state="alarm" if last.failed else "ok",
        alarms=[f"its latest scan is {each}" for each in points[-1].violations],
        warnings=[],
        figures={name: value for name, value in figures.items() if value is not None},
        action_limit=last.tolerance,
        points=points,
        marks=marks,
    )


def _marks(store: StoreReader, of: Series | CheckSeries) -> list[Mark]:
    marks = [Mark(event.at, "event", event.text) for event in stored_events(store, of.instrument)]
    for correction in stored_corrections(store, of.instrument):
        if (correction.product, correction.property) == (of.product, of.property):
            text = f"number {correction.id}: slope {correction.slope:.4g}, bias {correction.bias:+.4g}"
            marks.append(Mark(correction.accepted_at, "correction", text))
    return sorted(marks, key=lambda each: seconds(each.time))[-MARKS:]

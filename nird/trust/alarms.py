"""Laboratory values as a source of doubt, and as evidence against one."""

from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from nird.data.findings import CHECK_FAILED, CORRECTION_LOST, LABORATORY_ALARM, UNVERIFIED_EVENT
from nird.data.results import PRODUCTION
from nird.monitoring.drift import Judgement
from nird.monitoring.joins import seconds
from nird.monitoring.series import Series, charts_under
from nird.monitoring.statistics import WARNING_LINE_SEPS, last_shift
from nird.prediction.changes import MATERIAL_BIAS
from nird.store import Ledger
from nird.store.doubts import Doubt, open_doubts, save_doubt
from nird.store.references import referenced_spellings
from nird.store.result_rows import Entry
from nird.store.series import SeriesSetup, series_setups
from nird.trust.doubts import end_doubt
from nird.trust.uses import uses_of

# A change explains an alarm whose bias has its sign and is larger by at most this share of the half-width.
EXPLAINED_WITHIN = 0.5


class Alarm(NamedTuple):
    """What some laboratory values say against a series."""

    judgement: Judgement
    since: str
    first_scan: int
    scans: list[int]  # that were tested
    bias: float
    half_width: float | None


def judge_laboratory_values(store: Ledger, instrument: str) -> list[Series]:
    """Raise or end doubts by the charts of the setups in use, and return those charts."""
    uses = {use.product: use for use in uses_of(store, instrument)}
    setups = {
        key: SeriesSetup(setup.unit, uses[key[1]].model, uses[key[1]].transfer)
        for key, setup in series_setups(store).items()
        if key[0] == instrument and key[1] in uses
    }
    doubts = open_doubts(store, instrument)
    charts = charts_under(store, setups)
    for chart in charts:
        own = [doubt for doubt in doubts if doubt.is_against(chart.product, chart.property)]
        if chart.state == "alarm":
            raise_alarm(store, chart, _alarm_of(chart))
        elif chart.points:
            _end_disproved(store, chart, own)
    return charts


def judge_waiting_values(store: Ledger, instrument: str, entries: Sequence[Entry]) -> None:
    """The same, if any of these results, which have just been inserted, has a value that came before its scan."""
    sample_ids = {entry.result.sample_id for entry in entries if entry.result.kind in PRODUCTION}
    if sample_ids and referenced_spellings(store, sample_ids):
        judge_laboratory_values(store, instrument)


def raise_alarm(store: Ledger, chart: Series, alarm: Alarm) -> None:
    """Doubt the chart's series, or bring its standing doubt up to date."""
    signal = next(signal for signal in alarm.judgement.findings if signal.level == "alarm")
    doubt = Doubt(
        code=LABORATORY_ALARM.code,
        instrument=chart.instrument,
        product=chart.product,
        property=chart.property,
        model=chart.model,
        transfer=chart.transfer,
        correction=chart.correction,
        since=alarm.since,
        first_scan=alarm.first_scan,
        bias=alarm.bias,
        half_width=alarm.half_width,
        unit=chart.unit,
        facts={"alarm": signal.text.partition(": results read")[0], "scans": alarm.scans},
    )
    for standing in open_doubts(store, chart.instrument, LABORATORY_ALARM.code):
        if standing.is_against(chart.product, chart.property):
            doubt = doubt._replace(id=standing.id, since=standing.since, first_scan=standing.first_scan)
    save_doubt(store, doubt)


def end_alarms_explained_by(store: Ledger, change: Doubt) -> None:
    """A change that the watch or a check sample saw is gone, and with it the alarms that its bias had caused."""
    for alarm in open_doubts(store, change.instrument, LABORATORY_ALARM.code):
        if not alarm.is_against(change.product, change.property) or not (alarm.bias and change.bias):
            continue
        most_explained = abs(change.bias) + EXPLAINED_WITHIN * (change.half_width or 0)
        scans = alarm.facts["scans"]
        is_within = max(scans) >= (change.first_scan or 0)
        if change.code == CHECK_FAILED.code:
            # One failure may be a badly packed cell, so it explains only an alarm that lies wholly in its time.
            is_within = change.facts["last_pass"] < min(scans) and max(scans) < (change.end_scan or 0)
        if is_within and alarm.bias * change.bias > 0 and abs(alarm.bias) < most_explained:
            save_doubt(store, alarm._replace(ending="gone", until=change.until, end_scan=change.end_scan))


def agrees(chart: Series) -> bool:
    """Whether enough values are in no alarm, and show no bias that matters."""
    return chart.bias is not None and chart.state != "alarm" and _has_small_bias(chart)


def _has_small_bias(chart: Series) -> bool:
    return chart.state == "ok" or abs(_mean_error(chart)) < MATERIAL_BIAS * (_half_width(chart) or 0)


def _alarm_of(chart: Series) -> Alarm:
    first = chart.tested_points()[0]
    if chart.bias and chart.bias.level == "alarm":
        # A bias may have begun before the points that were tested: at the step in the errors, if they have one.
        step = last_shift(np.array([point.error for point in chart.points]))
        first = chart.points[min(step, len(chart.points) - chart.n)]
    scans = chart.tested_scans()
    return Alarm(chart, first.time, min(first.measurements), scans, _mean_error(chart), _half_width(chart))


def _end_disproved(store: Ledger, chart: Series, doubts: Sequence[Doubt]) -> None:
    points = chart.tested_points()
    tested_scans = set(chart.tested_scans())
    for doubt in doubts:
        if doubt.code == LABORATORY_ALARM.code:
            # The very values that raised it no longer do, as when a mistyped one is corrected.
            is_retracted = tested_scans >= set(doubt.facts["scans"]) and _has_small_bias(chart)
            if is_retracted or agrees(chart):
                end_doubt(store, doubt, "refuted" if is_retracted else "gone")
        elif doubt.code in (UNVERIFIED_EVENT.code, CORRECTION_LOST.code):
            is_since = doubt.code == CORRECTION_LOST.code or seconds(points[0].time) >= seconds(doubt.since) - 1
            if is_since and agrees(chart):
                end_doubt(store, doubt, "refuted")


def _mean_error(chart: Series) -> float:
    return fmean(point.error for point in chart.tested_points())


def _half_width(chart: Series) -> float | None:
    return WARNING_LINE_SEPS * chart.limits.sep if chart.limits else None

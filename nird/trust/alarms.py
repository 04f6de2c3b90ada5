"""Laboratory values as a source of doubt, and as evidence against one."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from nird.data.findings import CORRECTION_LOST, LABORATORY_ALARM, UNVERIFIED_EVENT
from nird.data.results import PRODUCTION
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
        own = [doubt for doubt in doubts if (doubt.product, doubt.property) == (chart.product, chart.property)]
        if chart.state == "alarm":
            _raise_alarm(store, chart, own)
        elif chart.points:
            _end_disproved(store, chart, own)
    return charts


def judge_waiting_values(store: Ledger, instrument: str, entries: Sequence[Entry]) -> None:
    """The same, if any of these results, which have just been inserted, has a value that came before its scan."""
    sample_ids = {entry.result.sample_id for entry in entries if entry.result.kind in PRODUCTION}
    if sample_ids and referenced_spellings(store, sample_ids):
        judge_laboratory_values(store, instrument)


def end_alarms_explained_by(store: Ledger, change: Doubt) -> None:
    """A change of the instrument is gone, and with it the doubts that its bias had caused."""
    for alarm in open_doubts(store, change.instrument, LABORATORY_ALARM.code):
        if (alarm.product, alarm.property) != (change.product, change.property) or not (alarm.bias and change.bias):
            continue
        most_explained = abs(change.bias) + EXPLAINED_WITHIN * (change.half_width or 0)
        is_within = max(alarm.facts["scans"]) >= (change.first_scan or 0)
        if is_within and alarm.bias * change.bias > 0 and abs(alarm.bias) < most_explained:
            save_doubt(store, alarm._replace(ending="gone", until=change.until, end_scan=change.end_scan))


def agrees(chart: Series) -> bool:
    """Whether enough values are in no alarm, and show no bias that matters."""
    return chart.bias is not None and chart.state != "alarm" and _has_small_bias(chart)


def _has_small_bias(chart: Series) -> bool:
    return chart.state == "ok" or abs(_mean_error(chart)) < MATERIAL_BIAS * (_half_width(chart) or 0)


def _raise_alarm(store: Ledger, chart: Series, doubts: Sequence[Doubt]) -> None:
    points = chart.tested_points()
    # A bias may have begun before the points that were tested: at the step in the errors, if they have one.
    step = last_shift(np.array([point.error for point in chart.points]))
    is_biased = chart.bias is not None and chart.bias.level == "alarm"
    first = chart.points[min(step, len(chart.points) - chart.n)] if is_biased else points[0]
    signal = next(signal for signal in chart.findings if signal.level == "alarm")
    alarm = Doubt(
        code=LABORATORY_ALARM.code,
        instrument=chart.instrument,
        product=chart.product,
        property=chart.property,
        model=chart.model,
        transfer=chart.transfer,
        correction=chart.correction,
        since=first.time,
        first_scan=min(first.measurements),
        bias=_mean_error(chart),
        half_width=_half_width(chart),
        unit=chart.unit,
        facts={
            "alarm": signal.text.partition(": results read")[0],
            "scans": [measurement for point in points for measurement in point.measurements],
        },
    )
    for standing in doubts:
        if standing.code == LABORATORY_ALARM.code:
            alarm = alarm._replace(id=standing.id, since=standing.since, first_scan=standing.first_scan)
    save_doubt(store, alarm)


def _end_disproved(store: Ledger, chart: Series, doubts: Sequence[Doubt]) -> None:
    points = chart.tested_points()
    tested_scans = {measurement for point in points for measurement in point.measurements}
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

"""Laboratory values that no chart shows: of scans from before an event, a new model or a correction.

Had they come in time they could have raised an alarm, so coming late they still can.
"""

from collections.abc import Sequence

import numpy as np

from nird.monitoring.archive import Archive
from nird.monitoring.drift import TESTED_SAMPLES, judge
from nird.monitoring.joins import join, seconds
from nird.monitoring.periods import Periods
from nird.monitoring.series import NEWEST_VALUES, POINTS, Series
from nird.monitoring.statistics import FEWEST, WARNING_LINE_SEPS, run_rules
from nird.prediction.changes import MATERIAL_BIAS
from nird.store import Ledger, StoreReader
from nird.store.baselines import stored_baselines
from nird.store.decisions import NO_CHANGE, Correction, correction_scans, latest_corrections
from nird.store.references import Reference, references_for_charts
from nird.store.series import Scanned
from nird.trust.alarms import Alarm, raise_alarm
from nird.trust.stored_scans import compare
from nird.trust.succession import half_width_of


def judge_late_values(store: Ledger, archive: Archive, charts: Sequence[Series], imported_since: float) -> None:
    """For each of an instrument's charts that is too short for a test, try the values before it, if any is new."""
    short = {(chart.instrument, chart.product, chart.property): chart for chart in charts if chart.n < FEWEST}
    pairs: dict[tuple[str, str, str], list[tuple[Reference, Scanned]]] = {key: [] for key in short}
    values = references_for_charts(store, list(short), each_series=POINTS, newest=NEWEST_VALUES) if short else []
    for joined in join(store, [value for value in values if value.value is not None]):
        for scan in joined.scans:
            pairs.get((scan.instrument, scan.product, scan.property), []).append((joined.reference, scan))
    for key, chart in short.items():
        if chart.state != "alarm" and any(seconds(value.imported_at) >= imported_since for value, _ in pairs[key]):
            _judge(store, archive, chart, pairs[key], imported_since)


def _judge(
    store: Ledger, archive: Archive, chart: Series, pairs: Sequence[tuple[Reference, Scanned]], imported_since: float
) -> None:
    use = chart.use()
    correction = latest_corrections(store, chart.instrument).get(use.scope(chart.property))

    # Step 1: the newest scans that the present setup and correction should be right for.
    periods = Periods(store, chart.instrument)
    first_scan = _first_scan_of_state(store, chart, correction)
    usable = [pair for pair in pairs if pair[1].is_usable and periods.is_of_no_other_state(pair[1])]
    usable = [pair for pair in usable if pair[1].measurement >= first_scan]
    newest = sorted(usable, key=lambda pair: pair[1].measurement)[-TESTED_SAMPLES:]
    charted = {measurement for point in chart.points for measurement in point.measurements}
    if not any(
        seconds(value.imported_at) >= imported_since and scan.measurement not in charted for value, scan in newest
    ):
        return

    # Step 2: predict them again, and test them as a chart would.
    pipeline = archive.pipeline(use.model, use.transfer)
    if chart.property not in pipeline.model.names:
        return
    scans = [scan for _, scan in newest]
    comparison = compare(archive, [scan.measurement for scan in scans], chart.property, pipeline)
    slope, bias = correction.line() if correction else NO_CHANGE
    predicted = slope * comparison.predicted + bias
    errors = comparison.reference - predicted
    half_width = half_width_of(pipeline, chart.property)
    expected = half_width / WARNING_LINE_SEPS
    judgement = judge(comparison.reference, predicted, expected, 0, run_rules(errors, expected))

    # Step 3: only a bias that matters, since no newer value may come to overrule a chance alarm.
    tested = max(judgement.n, 1)
    mean_error = float(np.sum(errors[-tested:])) / tested
    if judgement.state == "alarm" and abs(mean_error) > MATERIAL_BIAS * half_width:
        first = scans[-tested:][0]
        measurements = [scan.measurement for scan in scans[-tested:]]
        alarm = Alarm(judgement, first.measured_at, first.measurement, measurements, mean_error, half_width)
        raise_alarm(store, chart, alarm)


def _first_scan_of_state(store: StoreReader, chart: Series, correction: Correction | None) -> int:
    """Earlier scans may be of the instrument as it was before new standards, a correction or its withdrawal."""
    if correction and correction.number_in_force():
        return min(correction_scans(store, correction.root()), default=0)
    series = (chart.product, chart.property)
    bounds = [
        each.after_scan + 1
        for each in stored_baselines(store, chart.instrument)
        if (each.product, each.property) == series
    ]
    return max(bounds, default=0)

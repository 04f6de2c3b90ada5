"""Each instrument, product and property beside the laboratory's values."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nird.files.artifacts import load_model
from nird.model.model import Model
from nird.monitoring.drift import Judgement, judge
from nird.monitoring.joins import join, seconds
from nird.monitoring.statistics import FEWEST, WARNING_CHANCE, run_rules, student
from nird.store import StoreReader
from nird.store.decisions import NO_CHANGE, stored_corrections, stored_events
from nird.store.references import Reference, references_for_charts
from nird.store.series import Scanned, SeriesKey, SeriesSetup, series_setups
from nird.store.setups import artifact_bytes

POINTS = 60  # of a chart
NEWEST_VALUES = 1000  # always joined afresh, since their scans may have come after the last import

Pairs = dict[int, tuple[Reference, Scanned]]  # by measurement
Scope = Literal["", "this instrument", "several instruments", "all instruments", "unknown"]


@dataclass(frozen=True)
class Point:
    """One sample. `predicted` is the mean of its scans."""

    time: str
    sample_id: str
    result_id: str
    reference: float
    predicted: float
    error: float
    violations: tuple[str, ...]


@dataclass(frozen=True)
class Limits:
    """The chart's lines lie at plus and minus `warning` and `action`."""

    sep: float
    warning: float
    action: float


@dataclass(frozen=True)
class Series(Judgement):
    instrument: str
    product: str
    property: str
    unit: str
    model: str
    transfer: str
    correction: str  # the number of the one in force
    since: str  # the event that began the period, if any
    event: str
    points: list[Point]  # oldest first
    limits: Limits | None
    offset_on: Scope = ""


def series(store: StoreReader, instrument: str | None = None) -> list[Series]:
    """Every series that has results, over its current model, transfer, correction and period."""
    currents = series_setups(store)
    pairs = _pairs(store, list(currents))
    models = {each: load_model(artifact_bytes(store, each)) for each in {currents[key].model for key in pairs}}
    every = [_series(store, key, now, pairs.get(key, {}), models.get(now.model)) for key, now in currents.items()]
    return [replace(each, offset_on=_scope(each, every)) for each in every if instrument in (None, each.instrument)]


def _pairs(store: StoreReader, keys: Sequence[SeriesKey]) -> dict[SeriesKey, Pairs]:
    values = references_for_charts(store, keys, each_series=POINTS, newest=NEWEST_VALUES)
    pairs: dict[SeriesKey, Pairs] = {key: {} for key in keys}
    for joined in join(store, values):
        for scan in joined.scans:
            # Where two values claim a scan, the later stands. A series may have begun since `keys` were read.
            pairs.get((scan.instrument, scan.product, scan.property), {})[scan.measurement] = joined.reference, scan
    return {key: found for key, found in pairs.items() if found}


def _series(store: StoreReader, key: SeriesKey, current: SeriesSetup, pairs: Pairs, model: Model | None) -> Series:
    scope = (*key, current.model, current.transfer)
    corrections = [correction for correction in stored_corrections(store, key[0]) if correction.scope() == scope]
    lines = {"": NO_CHANGE} | {str(correction.id): correction.line() for correction in corrections}
    number, applied = list(lines.items())[-1]
    past_events = [event for event in stored_events(store, key[0]) if seconds(event.at) <= time.time()]
    since = past_events[-1].at if past_events else ""
    event = past_events[-1].text if past_events else ""
    start = seconds(since) - 0.0005 if since else -np.inf  # SQLite's times are good to a millisecond
    learned = set(model.calibration_ids if model else ())
    samples: dict[Reference, list[Scanned]] = {}
    for value, scan in sorted(pairs.values(), key=lambda pair: (pair[1].measured, pair[1].measurement)):
        if (
            value.value is not None
            and scan.status != "invalid"
            and isinstance(scan.estimate, float | int)
            and (scan.model, scan.transfer, lines.get(scan.correction)) == (current.model, current.transfer, applied)
            and scan.measured >= start
            and not (scan.revision and scan.sample_id in learned)  # replayed through a model that was fitted to it
        ):
            samples.setdefault(value, []).append(scan)
    charted = list(samples.items())[-POINTS:]
    reference = np.array([value.value for value, _ in charted], float)
    predicted = np.array([sum(float(each.estimate or 0) for each in scans) / len(scans) for _, scans in charted])
    errors = reference - predicted
    expected, degrees = _expected_error(model, key[2], [scans[0] for _, scans in charted])
    if not expected and len(errors) >= FEWEST:
        expected = float(errors.std(ddof=1))
    violations = run_rules(errors, expected) if expected else [()] * len(errors)
    return Series(
        **vars(judge(reference, predicted, expected, degrees, violations, applied)),
        instrument=key[0],
        product=key[1],
        property=key[2],
        **current._asdict(),
        correction="" if applied == NO_CHANGE else number,
        since=since,
        event=event,
        points=list(_points([scans[0] for _, scans in charted], reference.tolist(), predicted.tolist(), violations)),
        limits=Limits(expected, 2 * expected, 3 * expected) if expected else None,
    )


def _points(
    scans: list[Scanned], reference: list[float], predicted: list[float], violations: Sequence[tuple[str, ...]]
) -> Iterator[Point]:
    for scan, value, estimate, broken in zip(scans, reference, predicted, violations, strict=True):
        yield Point(scan.measured_at, scan.sample_id, scan.result_id, value, estimate, value - estimate, broken)


def _expected_error(model: Model | None, name: str, scans: Sequence[Scanned]) -> tuple[float, int]:
    """What the results' own intervals promise, which counts the transfer in, and its degrees of freedom."""
    for each in model.properties if model and scans else ():
        if each.name == name and each.degrees_of_freedom:
            degrees = each.degrees_of_freedom
            half_width = float(np.mean([scan.half_width or 0 for scan in scans]))
            return max(each.error, half_width / student(WARNING_CHANCE, degrees)), degrees
    return 0.0, 0


def _scope(own: Series, every: Sequence[Series]) -> Scope:
    if not own.bias or own.bias.level == "ok":
        return ""
    peers = [each for each in every if each is not own and (each.product, each.property) == (own.product, own.property)]
    # Nearer to this offset than to none. Another's failed test alone may be chance, or a far smaller offset.
    shared = [each.bias.value / own.bias.value > 0.5 for each in peers if each.bias]
    if not shared:
        return "unknown"
    return "all instruments" if all(shared) else "several instruments" if any(shared) else "this instrument"

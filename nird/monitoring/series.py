"""Each instrument, product and property beside the laboratory's values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from nird.files.artifacts import load_model
from nird.model.model import Model
from nird.monitoring.drift import Judgement, judge
from nird.monitoring.joins import join
from nird.monitoring.periods import Periods
from nird.monitoring.statistics import ACTION_LINE_SEPS, FEWEST, WARNING_CHANCE, WARNING_LINE_SEPS, run_rules, student
from nird.store import StoreReader
from nird.store.decisions import NO_CHANGE, stored_corrections
from nird.store.references import Reference, references_for_charts
from nird.store.series import Scanned, SeriesKey, SeriesSetup, series_setups
from nird.store.setups import artifact_bytes
from nird.store.watches import Use

POINTS = 60  # of a chart
NEWEST_VALUES = 1000  # always joined afresh, since their scans may have come after the last import

Pairs = dict[int, tuple[Reference, Scanned]]  # by measurement
Line = tuple[float, float]  # a correction's slope and bias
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
    measurements: tuple[int, ...]  # of its scans


@dataclass(frozen=True)
class Limits:
    """The chart's lines lie at plus and minus `warning` and `action`."""

    sep: float
    warning: float
    action: float


@dataclass(frozen=True)
class Series(Judgement):
    """One instrument's chart for one product and property, and the judgement of it."""

    instrument: str
    product: str
    property: str
    unit: str
    model: str
    transfer: str
    correction: str  # the number of the one in force
    since: str  # the event or the accepted baseline that began the period, if any
    event: str
    points: list[Point]  # oldest first
    limits: Limits | None
    offset_on: Scope = ""  # which instruments share its bias, if that fails its test

    def tested_points(self) -> list[Point]:
        """Those that the tests and the proposal are of."""
        return self.points[len(self.points) - self.n :]

    def tested_scans(self) -> list[int]:
        """The measurements behind those points."""
        return [measurement for point in self.tested_points() for measurement in point.measurements]

    def use(self) -> Use:
        """The model and transfer that it is charted under."""
        return Use(self.instrument, self.product, self.model, self.transfer)


def series(store: StoreReader, instrument: str | None = None) -> list[Series]:
    """Every series that has results, over its current model, transfer, correction and period."""
    charts = charts_under(store, series_setups(store))
    # Other instruments are judged too, since they show whose offset it is.
    wanted = [chart for chart in charts if instrument in (None, chart.instrument)]
    return [replace(chart, offset_on=_offset_scope(chart, charts)) for chart in wanted]


def charts_under(store: StoreReader, setups: Mapping[SeriesKey, SeriesSetup]) -> list[Series]:
    """These series, each over the results of the setup that is given."""
    pairs = _pairs(store, list(setups))
    fingerprints = {setups[key].model for key in pairs}
    models = {fingerprint: load_model(artifact_bytes(store, fingerprint)) for fingerprint in fingerprints}
    periods = {instrument: Periods(store, instrument) for instrument in {key[0] for key in setups}}
    return [
        _series(store, key, setup, pairs.get(key, {}), models.get(setup.model), periods[key[0]])
        for key, setup in setups.items()
    ]


def _pairs(store: StoreReader, keys: Sequence[SeriesKey]) -> dict[SeriesKey, Pairs]:
    """The laboratory values and scans of each series that has any."""
    values = references_for_charts(store, keys, each_series=POINTS, newest=NEWEST_VALUES)
    pairs: dict[SeriesKey, Pairs] = {key: {} for key in keys}
    for joined in join(store, values):
        for scan in joined.scans:
            key = (scan.instrument, scan.product, scan.property)
            if key in pairs:  # a series may have begun since `keys` were read
                # Where two values claim a scan, the later stands.
                pairs[key][scan.measurement] = (joined.reference, scan)
    return {key: found for key, found in pairs.items() if found}


def _series(
    store: StoreReader, key: SeriesKey, setup: SeriesSetup, pairs: Pairs, model: Model | None, periods: Periods
) -> Series:
    instrument, product, name = key

    # Step 1: the correction in force, and the event that began the period.
    lines = _correction_lines(store, key, setup)
    correction_number, applied = list(lines.items())[-1]
    since, event = periods.start()

    # Step 2: the newest samples that were scanned under these.
    same_corrections = {number for number, line in lines.items() if line == applied}
    in_period = {number: pair for number, pair in pairs.items() if periods.counts(pair[1])}
    samples = _comparable_samples(in_period, setup, same_corrections, model)
    charted = list(samples.items())[-POINTS:]
    first_scans = [scans[0] for _, scans in charted]
    reference = np.array([value.value for value, _ in charted], float)
    predicted = np.array([_mean_estimate(scans) for _, scans in charted])
    errors = reference - predicted

    # Step 3: the error to expect. If the model states none, the chart's own spread stands in.
    expected, degrees = _expected_error(model, name, first_scans)
    if not expected and len(errors) >= FEWEST:
        expected = float(errors.std(ddof=1))

    # Step 4: the chart's lines, the run rules and the tests.
    limits = None
    violations: list[tuple[str, ...]] = [()] * len(errors)
    if expected:
        limits = Limits(sep=expected, warning=WARNING_LINE_SEPS * expected, action=ACTION_LINE_SEPS * expected)
        violations = run_rules(errors, expected)
    judgement = judge(reference, predicted, expected, degrees, violations, applied)

    return Series(
        **vars(judgement),
        instrument=instrument,
        product=product,
        property=name,
        unit=setup.unit,
        model=setup.model,
        transfer=setup.transfer,
        correction="" if applied == NO_CHANGE else correction_number,
        since=since,
        event=event,
        points=list(_points([scans for _, scans in charted], reference.tolist(), predicted.tolist(), violations)),
        limits=limits,
    )


def _correction_lines(store: StoreReader, key: SeriesKey, setup: SeriesSetup) -> dict[str, Line]:
    """The line of each correction that this setup has had, oldest first, by the number that results carry."""
    instrument, _, _ = key
    scope = (*key, setup.model, setup.transfer)
    lines: dict[str, Line] = {"": NO_CHANGE}
    for correction in stored_corrections(store, instrument):
        if correction.scope() == scope:
            lines[str(correction.id)] = correction.line()
    return lines


def _comparable_samples(
    pairs: Pairs, setup: SeriesSetup, corrections: set[str], model: Model | None
) -> dict[Reference, list[Scanned]]:
    """Each laboratory value with those of its scans that show how the instrument does now, oldest first."""
    calibration_ids = set(model.calibration_ids if model else ())
    samples: dict[Reference, list[Scanned]] = {}
    for value, scan in sorted(pairs.values(), key=lambda pair: (pair[1].measured, pair[1].measurement)):
        has_numbers = value.value is not None and scan.is_usable and isinstance(scan.estimate, float | int)
        has_setup = scan.model == setup.model and scan.transfer == setup.transfer and scan.correction in corrections
        # A scan that was replayed through a model fitted to it would flatter that model.
        was_fitted = scan.revision and scan.sample_id in calibration_ids
        if has_numbers and has_setup and not was_fitted:
            samples.setdefault(value, []).append(scan)
    return samples


def _mean_estimate(scans: Sequence[Scanned]) -> float:
    return sum(float(scan.estimate or 0) for scan in scans) / len(scans)


def _points(
    samples: list[list[Scanned]], reference: list[float], predicted: list[float], violations: Sequence[tuple[str, ...]]
) -> Iterator[Point]:
    for scans, value, estimate, broken in zip(samples, reference, predicted, violations, strict=True):
        scan = scans[0]
        yield Point(
            time=scan.measured_at,
            sample_id=scan.sample_id,
            result_id=scan.result_id,
            reference=value,
            predicted=estimate,
            error=value - estimate,
            violations=broken,
            measurements=tuple(each.measurement for each in scans),
        )


def _expected_error(model: Model | None, name: str, scans: Sequence[Scanned]) -> tuple[float, int]:
    """What the results' own intervals promise, which counts the transfer in, and its degrees of freedom."""
    if not model or not scans:
        return 0.0, 0
    for stated in model.properties:
        if stated.name == name and stated.degrees_of_freedom:
            degrees = stated.degrees_of_freedom
            # A 95 % interval's half width is t(0.975; degrees) times the error.
            half_width = float(np.mean([scan.half_width or 0 for scan in scans]))
            interval_error = half_width / student(WARNING_CHANCE, degrees)
            return max(stated.error, interval_error), degrees
    return 0.0, 0


def _offset_scope(own: Series, charts: Sequence[Series]) -> Scope:
    """Which instruments share a series' bias. Empty if it passes its test."""
    if not own.bias or own.bias.level == "ok":
        return ""
    peers = [
        chart
        for chart in charts
        if chart is not own and chart.product == own.product and chart.property == own.property
    ]
    # Nearer to this offset than to none. Another's failed test alone may be chance, or a far smaller offset.
    shares_offset = [peer.bias.value / own.bias.value > 0.5 for peer in peers if peer.bias]
    if not shares_offset:
        return "unknown"
    if all(shares_offset):
        return "all instruments"
    return "several instruments" if any(shares_offset) else "this instrument"

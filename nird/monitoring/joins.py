"""Which stored results a laboratory value belongs to. It is decided when read, so either may come first."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from nird.data.pairing import respellings
from nird.data.units import same_unit
from nird.errors import listed
from nird.store import StoreReader
from nird.store.references import Reference, referenced_spellings
from nird.store.series import Scanned, scans_like

SECONDS_PER_DAY = 86400
SAME_SAMPLE_DAYS = 7  # scans of one ID that span more are taken for different samples
NEAR_DATE_DAYS = 14  # between a value's date and its scan
WAITING_DAYS = 30  # for the scan of a value without a date

_ANY_PROPERTY = ""


class Joined(NamedTuple):
    """A laboratory value with its scans, oldest first, or with the reason why it has none."""

    reference: Reference
    state: Literal["joined", "unmatched", "ambiguous"]
    scans: Sequence[Scanned] = ()
    why: str = ""


def join(store: StoreReader, values: Sequence[Reference], *, any_property: bool = False) -> Iterator[Joined]:
    """Each value with the current revisions of its sample's results: of its own property, or of any."""
    sample_ids = {value.sample_id for value in values}
    latest_scans = _latest_revisions(scans_like(store, sample_ids), any_property)
    scanned_ids = {sample_id for sample_id, _ in latest_scans}

    respelled: dict[str, str] = {}
    spellings: dict[str, list[str]] = {}
    unscanned_ids = sample_ids - scanned_ids
    if unscanned_ids:
        respelled = respellings(referenced_spellings(store, unscanned_ids), scanned_ids)
        for sample_id in sorted(scanned_ids):
            spellings.setdefault(_loose_id(sample_id), []).append(sample_id)

    for value in values:
        sample_id = respelled.get(value.sample_id, value.sample_id)
        name = _ANY_PROPERTY if any_property else value.property.casefold()
        scans = latest_scans.get((sample_id, name))
        if scans:
            yield _narrowed(value, list(scans.values()), any_property)
        elif sample_id in scanned_ids:
            yield Joined(value, "unmatched", why=f"its scans have no {value.property}")
        elif _loose_id(sample_id) in spellings:
            candidates = listed(spellings[_loose_id(sample_id)])
            yield Joined(value, "ambiguous", why=f"it may be {candidates}; write the ID as it was scanned")
        else:
            yield Joined(value, "unmatched", why="no scan yet")


@lru_cache(4096)
def seconds(time: str) -> float:
    """An ISO 8601 time as seconds since 1970."""
    return datetime.fromisoformat(time).timestamp()


def day_of(scan: Scanned) -> str:
    """The day on which it was measured, as 2026-03-01."""
    return scan.measured_at[:10]


def end_of_waiting(value: Reference) -> float:
    """The time after which no scan belongs to a value without a date, in seconds since 1970."""
    return seconds(value.imported_at) + WAITING_DAYS * SECONDS_PER_DAY


def _loose_id(sample_id: str) -> str:
    return sample_id.casefold().lstrip("0")


def _latest_revisions(scans: Sequence[Scanned], any_property: bool) -> dict[tuple[str, str], dict[int, Scanned]]:
    """By sample ID and property, and then by measurement."""
    latest: dict[tuple[str, str], dict[int, Scanned]] = {}
    for scan in scans:
        name = _ANY_PROPERTY if any_property else scan.property.casefold()
        by_measurement = latest.setdefault((scan.sample_id, name), {})
        known = by_measurement.get(scan.measurement)
        if known is None or known.revision <= scan.revision:
            by_measurement[scan.measurement] = scan
    return latest


def _narrowed(value: Reference, scans: list[Scanned], any_property: bool) -> Joined:
    """Of the scans with a value's ID, keep those that its product and date allow, if they are of one sample."""
    if value.product:
        scans = [scan for scan in scans if scan.product.casefold() in ("", value.product.casefold())]
        if not scans:
            return Joined(value, "unmatched", why=f"no scan as {value.product}")

    if value.sampled_on:
        scans = _near_day(value.sampled_on, scans)
        if not scans:
            return Joined(value, "unmatched", why=f"no scan within {NEAR_DATE_DAYS} days of its date")
    else:
        deadline = end_of_waiting(value)
        scans = [scan for scan in scans if scan.measured <= deadline]
        if not scans:
            return Joined(value, "unmatched", why=f"no scan within {WAITING_DAYS} days of its import")

    if len(scans) > 1:
        products = {scan.product for scan in scans if scan.product}
        if len(products) > 1:
            return Joined(value, "ambiguous", why=f"scanned as {listed(sorted(products))}; add a product column")
        scans.sort(key=lambda scan: scan.measured)
        span_seconds = scans[-1].measured - scans[0].measured
        if span_seconds > SAME_SAMPLE_DAYS * SECONDS_PER_DAY or _disagree(scans):
            days = f"{day_of(scans[0])} and {day_of(scans[-1])}"
            return Joined(value, "ambiguous", why=f"scanned on {days}; give the day of its scan in a date column")

    if not any_property and not all(same_unit(value.unit, scan.unit) for scan in scans):
        return Joined(value, "unmatched", why=f"its results are not in {value.unit}")
    return Joined(value, "joined", scans)


def _disagree(scans: list[Scanned]) -> bool:
    """Whether an instrument's intervals on different days exclude each other, as when IDs start again each day."""
    firsts: dict[tuple[str, ...], tuple[str, float, float]] = {}
    for scan in scans:
        if not scan.half_width or not isinstance(scan.estimate, float):
            continue
        setup = (scan.instrument, scan.property, scan.model, scan.correction)
        day = day_of(scan)
        first_day, first_estimate, first_half_width = firsts.setdefault(setup, (day, scan.estimate, scan.half_width))
        if day != first_day and abs(scan.estimate - first_estimate) > scan.half_width + first_half_width:
            return True
    return False


def _near_day(day: str, scans: list[Scanned]) -> list[Scanned]:
    stated = date.fromisoformat(day)
    near = [scan for scan in scans if abs((date.fromisoformat(day_of(scan)) - stated).days) <= NEAR_DATE_DAYS]
    on_the_day = [scan for scan in near if scan.measured_at.startswith(day)]
    # An ID that comes back on one instrument may be a daily counter.
    instruments = {scan.instrument for scan in near}
    instrument_days = {(scan.instrument, day_of(scan)) for scan in near}
    id_recurs = len(instrument_days) > len(instruments)
    return on_the_day if on_the_day and id_recurs else near

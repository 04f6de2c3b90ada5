"""Which stored results a laboratory value belongs to. It is decided when read, so either may come first."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Literal, NamedTuple

from nird.data.pairing import respellings
from nird.errors import listed
from nird.store import StoreReader
from nird.store.references import Reference, referenced_spellings
from nird.store.series import Scanned, scans_like

DAY = 86400
SAME_SAMPLE_DAYS = 7  # scans of one ID that span more are taken for different samples
NEAR_DATE_DAYS = 14  # between a value's date and its scan
WAITING_DAYS = 30  # for the scan of a value without a date


class Joined(NamedTuple):
    reference: Reference
    state: Literal["joined", "unmatched", "ambiguous"]
    scans: Sequence[Scanned] = ()
    why: str = ""


def join(store: StoreReader, values: Sequence[Reference], *, any_property: bool = False) -> Iterator[Joined]:
    """Each value with the current revisions of its sample's results: of its own property, or of any."""
    ids = {each.sample_id for each in values}
    found: dict[tuple[str, str], dict[int, Scanned]] = {}
    for scan in scans_like(store, ids):
        scans = found.setdefault((scan.sample_id, "" if any_property else scan.property.casefold()), {})
        if scan.measurement not in scans or scans[scan.measurement].revision <= scan.revision:
            scans[scan.measurement] = scan
    scanned = {sample_id for sample_id, _ in found}
    respelled: dict[str, str] = {}
    alike: dict[str, list[str]] = {}
    if strangers := ids - scanned:
        respelled = respellings(referenced_spellings(store, strangers), scanned)
        for each in sorted(scanned):
            alike.setdefault(each.casefold().lstrip("0"), []).append(each)
    for value in values:
        sample_id = respelled.get(value.sample_id, value.sample_id)
        if scans := found.get((sample_id, "" if any_property else value.property.casefold()), {}):
            yield _narrowed(value, list(scans.values()), any_property)
        elif sample_id in scanned:
            yield Joined(value, "unmatched", why=f"its scans have no {value.property}")
        elif spellings := alike.get(sample_id.casefold().lstrip("0")):
            yield Joined(value, "ambiguous", why=f"it may be {listed(spellings)}; write the ID as it was scanned")
        else:
            yield Joined(value, "unmatched", why="no scan yet")


def same_unit(one: str, other: str) -> bool:
    """True also where either is not stated."""
    return one == other or not (one and other) or _plain_unit(one) == _plain_unit(other)


@lru_cache(4096)
def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def _plain_unit(unit: str) -> str:
    plain = unit.casefold().replace(" ", "")
    return {"percent": "%", "pct": "%", "g/100g": "%", "%w/w": "%", "%m/m": "%", "ppm": "mg/kg"}.get(plain, plain)


def _narrowed(value: Reference, scans: list[Scanned], any_property: bool) -> Joined:
    if value.product and not (
        scans := [each for each in scans if each.product.casefold() in ("", value.product.casefold())]
    ):
        return Joined(value, "unmatched", why=f"no scan as {value.product}")
    if value.sampled_on:
        if not (scans := _near(value.sampled_on, scans)):
            return Joined(value, "unmatched", why=f"no scan within {NEAR_DATE_DAYS} days of its date")
    else:
        latest = seconds(value.imported_at) + WAITING_DAYS * DAY
        if not (scans := [each for each in scans if each.measured <= latest]):
            return Joined(value, "unmatched", why=f"no scan within {WAITING_DAYS} days of its import")
    if len(scans) > 1:
        if len(products := {each.product for each in scans} - {""}) > 1:
            return Joined(value, "ambiguous", why=f"scanned as {listed(sorted(products))}; add a product column")
        scans.sort(key=lambda each: each.measured)
        if scans[-1].measured - scans[0].measured > SAME_SAMPLE_DAYS * DAY or _disagree(scans):
            days = f"{scans[0].measured_at[:10]} and {scans[-1].measured_at[:10]}"
            return Joined(value, "ambiguous", why=f"scanned on {days}; give the day of its scan in a date column")
    if not any_property and not all(same_unit(value.unit, each.unit) for each in scans):
        return Joined(value, "unmatched", why=f"its results are not in {value.unit}")
    return Joined(value, "joined", scans)


def _disagree(scans: list[Scanned]) -> bool:
    """Whether an instrument's intervals on different days exclude each other, as when IDs start again each day."""
    firsts: dict[tuple[str, ...], tuple[str, float, float]] = {}
    for each in scans:
        if each.half_width and isinstance(each.estimate, float):
            key, today = (each.instrument, each.property, each.model, each.correction), each.measured_at[:10]
            day, estimate, half_width = firsts.setdefault(key, (today, each.estimate, each.half_width))
            if day != today and abs(each.estimate - estimate) > each.half_width + half_width:
                return True
    return False


def _near(day: str, scans: list[Scanned]) -> list[Scanned]:
    stated = date.fromisoformat(day)
    near = [each for each in scans if abs((date.fromisoformat(each.measured_at[:10]) - stated).days) <= NEAR_DATE_DAYS]
    on_the_day = [each for each in near if each.measured_at.startswith(day)]
    # An ID that comes back on one instrument may be a daily counter.
    recurs = len({(each.instrument, each.measured_at[:10]) for each in near}) > len({each.instrument for each in near})
    return on_the_day if on_the_day and recurs else near

"""Importing laboratory values. Nothing is overwritten: a changed value leaves the old one as history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nird.config import Config
from nird.data.pairing import respellings
from nird.data.spectra import References
from nird.errors import listed
from nird.files.artifacts import load_model
from nird.monitoring.joins import DAY, SAME_SAMPLE_DAYS, WAITING_DAYS, Joined, join, seconds
from nird.monitoring.sheets import Entry, read_sheet
from nird.store import Ledger, StoreReader
from nird.store.references import (
    ChartedReference,
    Reference,
    chart_references,
    insert_reference,
    references_imported_since,
    references_like,
    retire_reference,
)
from nird.store.series import scanned_spellings, series_setups

LATE_DAYS = SAME_SAMPLE_DAYS  # a value for a scan older than this may be meant for a later one with the same ID


@dataclass
class Imported:
    added: int = 0
    unchanged: int = 0
    changed: list[str] = field(default_factory=list)
    joined: int = 0
    unmatched: dict[str, str] = field(default_factory=dict)  # by sample ID, with the reason
    ambiguous: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def known_units(store: StoreReader, config: Config) -> dict[str, set[str]]:
    """The units of each property that has results, or that a configured model predicts."""
    units: dict[str, set[str]] = {}
    for key, current in series_setups(store).items():
        units.setdefault(key[2], set()).add(current.unit)
    for path in {product.model for each in config.instruments.values() for product in each.products_by_key().values()}:
        for each in load_model(path).properties:
            units.setdefault(each.name, set()).add(each.unit)
    return units


def import_references(store: Ledger, table: References, file: str, units: Mapping[str, set[str]]) -> Imported:
    sheet, now = read_sheet(table, units), datetime.now().astimezone()
    report = Imported(notes=sheet.notes, refused=sheet.refused)
    with store.transaction():
        values = list(_record(store, sheet.entries, file, now, report))
    joins = list(join(store, [each for each in values if each.property in units]))
    _describe(joins, now, report)
    _chart(store, joins, now)
    return report


def _record(store: Ledger, entries: Sequence[Entry], file: str, now: datetime, report: Imported) -> Iterator[Reference]:
    """Store what is new, and give the row that stands for each entry."""
    ids, stamp = {each.sample_id for each in entries}, now.isoformat(timespec="seconds")
    stored = [each for each in references_like(store, ids) if each.current]
    scanned = scanned_spellings(store, ids)
    # "7" corrects "007", unless both were scanned.
    respelled = respellings(ids, {each.sample_id for each in stored})
    respelled = {ours: theirs for ours, theirs in respelled.items() if not {ours, theirs} <= scanned}
    earlier: dict[tuple[str, str], list[Reference]] = {}
    for each in stored:
        earlier.setdefault((each.sample_id, each.property.casefold()), []).append(each)
    # Those that say most go first, so that one without a product or date cannot take another's row.
    for entry in sorted(entries, key=lambda each: (not each.product) + (not each.sampled_on)):
        candidates = earlier.get((respelled.get(entry.sample_id, entry.sample_id), entry.property.casefold()), [])
        if old := _replaced(entry, candidates):
            candidates.remove(old)
            entry = entry._replace(
                sample_id=entry.sample_id if entry.sample_id in scanned else old.sample_id,
                product=entry.product or old.product,
                sampled_on=entry.sampled_on or old.sampled_on,
                unit=entry.unit or old.unit,
            )
            same_value = entry.value == old.value and (entry.value is not None or entry.text == old.text)
            if same_value and entry._replace(text=old.text) == old[1 : 1 + len(entry)]:
                report.unchanged += 1
                yield old
                continue
            retire_reference(store, old)
            change = f"{old.text} -> {entry.text}" if not same_value else "its details"
            report.changed.append(f"{entry.sample_id} {entry.property}: {change}")
        else:
            report.added += 1
        yield insert_reference(store, Reference(id=0, **entry._asdict(), imported_at=stamp, file=file, current=1))


def _replaced(entry: Entry, candidates: Sequence[Reference]) -> Reference | None:
    """The value of the same sample: by its product and date, or the only one that they do not rule out."""
    possible = []
    for each in candidates:
        same_product, same_day = (
            entry.product.casefold() == each.product.casefold(),
            entry.sampled_on == each.sampled_on,
        )
        if same_product and same_day:
            return each
        if entry.sampled_on and not each.sampled_on:
            same_day = seconds(entry.sampled_on) <= seconds(each.imported_at) + WAITING_DAYS * DAY
        if (same_product or not (entry.product and each.product)) and (same_day or not entry.sampled_on):
            possible.append(each)
    return possible[0] if len(possible) == 1 else None


def _describe(joins: Sequence[Joined], now: datetime, report: Imported) -> None:
    respelled, old, invalid = {}, {}, {}
    for value, state, scans, why in joins:
        if state != "joined":
            (report.ambiguous if state == "ambiguous" else report.unmatched)[value.sample_id] = why
            continue
        report.joined += 1
        if scans[0].sample_id != value.sample_id:
            respelled[value.sample_id] = f"{value.sample_id} = {scans[0].sample_id}"
        if (
            not value.sampled_on
            and scans[-1].measured < min(now.timestamp(), seconds(value.imported_at)) - LATE_DAYS * DAY
        ):
            old[value.sample_id] = f"{value.sample_id} ({scans[-1].measured_at[:10]})"
        if all(each.status == "invalid" for each in scans):
            invalid[value.sample_id] = value.sample_id
    for text, found in (
        ("joined IDs that differ only in letter case or leading zeros", respelled),
        (f"joined to scans more than {LATE_DAYS} days old; if the IDs were reused, add a date column", old),
        ("joined to invalid results, which no statistic counts", invalid),
    ):
        if found:
            report.notes.append(f"{text}: {listed(list(found.values()), 20)}")


def _chart(store: Ledger, joins: Sequence[Joined], now: datetime) -> None:
    """Note which charts these values belong to, and those of earlier imports whose scans may have come since."""
    recent = references_imported_since(store, now - timedelta(days=2 * WAITING_DAYS))
    done = {each.reference.id for each in joins}
    rows = [
        ChartedReference(scan.instrument, scan.product, scan.property, scan.measured, value.id)
        for value, _, scans, _ in (*joins, *join(store, [each for each in recent if each.id not in done]))
        if value.value is not None
        for scan in {each.instrument: each for each in scans if each.status != "invalid"}.values()
    ]
    chart_references(store, rows)

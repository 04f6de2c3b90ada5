"""Importing laboratory values. Nothing is overwritten: a changed value leaves the old one as history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from nird.config import Config
from nird.data.pairing import respellings
from nird.data.spectra import References
from nird.errors import listed
from nird.files.artifacts import load_model
from nird.monitoring.joins import (
    SAME_SAMPLE_DAYS,
    SECONDS_PER_DAY,
    WAITING_DAYS,
    Joined,
    day_of,
    end_of_waiting,
    join,
    seconds,
)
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
from nird.store.series import Scanned, scanned_spellings, series_setups

LATE_DAYS = SAME_SAMPLE_DAYS  # a value for a scan older than this may be meant for a later one with the same ID
_MOST_LISTED_IDS = 20


@dataclass
class Imported:
    """The report of an import: what it stored, and which values have found their scans."""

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
    for (_, _, name), setup in series_setups(store).items():
        units.setdefault(name, set()).add(setup.unit)
    model_paths = {
        product.model for instrument in config.instruments.values() for product in instrument.products_by_key().values()
    }
    for path in model_paths:
        for predicted in load_model(path).properties:
            units.setdefault(predicted.name, set()).add(predicted.unit)
    return units


def import_references(store: Ledger, table: References, file: str, units: Mapping[str, set[str]]) -> Imported:
    """Store the values of a `table` that was read from `file`, and join them to scans. `units` are `known_units`."""
    sheet = read_sheet(table, units)
    now = datetime.now().astimezone()
    report = Imported(notes=sheet.notes, refused=sheet.refused)
    with store.transaction():
        values = list(_record(store, sheet.entries, file, now, report))
    monitored = [value for value in values if value.property in units]
    joins = list(join(store, monitored))
    _count_joins(joins, report)
    report.notes += _notes_on_doubtful_joins(joins, now)
    _chart(store, joins, now)
    return report


def _record(store: Ledger, entries: Sequence[Entry], file: str, now: datetime, report: Imported) -> Iterator[Reference]:
    """Store what is new, and give the row that stands for each entry."""
    imported_at = now.isoformat(timespec="seconds")
    sample_ids = {entry.sample_id for entry in entries}
    stored = [value for value in references_like(store, sample_ids) if value.current]
    scanned_ids = scanned_spellings(store, sample_ids)
    # "7" corrects "007", unless both were scanned.
    respelled = respellings(sample_ids, {value.sample_id for value in stored})
    respelled = {ours: theirs for ours, theirs in respelled.items() if not {ours, theirs} <= scanned_ids}
    unclaimed: dict[tuple[str, str], list[Reference]] = {}
    for value in stored:
        unclaimed.setdefault((value.sample_id, value.property.casefold()), []).append(value)

    # Those that say most go first, so that one without a product or date cannot take another's row.
    for entry in sorted(entries, key=_count_missing_details):
        stored_id = respelled.get(entry.sample_id, entry.sample_id)
        candidates = unclaimed.get((stored_id, entry.property.casefold()), [])
        old = _replaced(entry, candidates)
        if old:
            candidates.remove(old)
            entry = _completed(entry, old, scanned_ids)
            change = _change(entry, old)
            if not change:
                report.unchanged += 1
                yield old
                continue
            retire_reference(store, old)
            report.changed.append(f"{entry.sample_id} {entry.property}: {change}")
        else:
            report.added += 1
        yield insert_reference(store, Reference(id=0, **entry._asdict(), imported_at=imported_at, file=file, current=1))


def _count_missing_details(entry: Entry) -> int:
    return (entry.product, entry.sampled_on).count("")


def _replaced(entry: Entry, candidates: Sequence[Reference]) -> Reference | None:
    """The value of the same sample: by its product and date, or the only one that they do not rule out."""
    possible = []
    for old in candidates:
        same_product = entry.product.casefold() == old.product.casefold()
        if same_product and entry.sampled_on == old.sampled_on:
            return old
        may_be_same_product = same_product or not entry.product or not old.product
        if _may_be_same_day(entry, old) and may_be_same_product:
            possible.append(old)
    return possible[0] if len(possible) == 1 else None


def _may_be_same_day(entry: Entry, old: Reference) -> bool:
    if not entry.sampled_on:
        return True
    if not old.sampled_on:
        return seconds(entry.sampled_on) <= end_of_waiting(old)
    return entry.sampled_on == old.sampled_on


def _completed(entry: Entry, old: Reference, scanned_ids: set[str]) -> Entry:
    """An entry with the details that it lacks from the value that it replaces."""
    return entry._replace(
        sample_id=entry.sample_id if entry.sample_id in scanned_ids else old.sample_id,
        product=entry.product or old.product,
        sampled_on=entry.sampled_on or old.sampled_on,
        unit=entry.unit or old.unit,
    )


def _change(entry: Entry, old: Reference) -> str | None:
    """What an entry changes, for the report. A number that is only written differently is no change."""
    if entry.value != old.value or (entry.value is None and entry.text != old.text):
        return f"{old.text} -> {entry.text}"
    if _details(entry) != _details(old):
        return "its details"
    return None


def _details(value: Entry | Reference) -> tuple[str, ...]:
    return value.sample_id, value.product, value.property, value.unit, value.sampled_on


def _count_joins(joins: Sequence[Joined], report: Imported) -> None:
    for value, state, _, why in joins:
        if state == "joined":
            report.joined += 1
        elif state == "ambiguous":
            report.ambiguous[value.sample_id] = why
        else:
            report.unmatched[value.sample_id] = why


def _notes_on_doubtful_joins(joins: Sequence[Joined], now: datetime) -> Iterator[str]:
    # By sample ID, so that a sample with several properties is named once.
    respelled = {}
    late = {}
    invalid = {}
    for value, state, scans, _ in joins:
        if state != "joined":
            continue
        sample_id = value.sample_id
        if scans[0].sample_id != sample_id:
            respelled[sample_id] = f"{sample_id} = {scans[0].sample_id}"
        if _is_late(value, scans[-1], now):
            late[sample_id] = f"{sample_id} ({day_of(scans[-1])})"
        if not any(scan.is_usable for scan in scans):
            invalid[sample_id] = sample_id
    for text, samples in (
        ("joined IDs that differ only in letter case or leading zeros", respelled),
        (f"joined to scans more than {LATE_DAYS} days old; if the IDs were reused, add a date column", late),
        ("joined to invalid results, which no statistic counts", invalid),
    ):
        if samples:
            yield f"{text}: {listed(list(samples.values()), _MOST_LISTED_IDS)}"


def _is_late(value: Reference, scan: Scanned, now: datetime) -> bool:
    """Whether a value without a date came long after its scan."""
    if value.sampled_on:
        return False
    imported = min(now.timestamp(), seconds(value.imported_at))
    return scan.measured < imported - LATE_DAYS * SECONDS_PER_DAY


def _chart(store: Ledger, joins: Sequence[Joined], now: datetime) -> None:
    """Note which charts these values belong to, and those of earlier imports whose scans may have come since."""
    recent = references_imported_since(store, now - timedelta(days=2 * WAITING_DAYS))
    done_ids = {joined.reference.id for joined in joins}
    earlier_joins = join(store, [value for value in recent if value.id not in done_ids])
    rows = []
    for value, _, scans, _ in (*joins, *earlier_joins):
        if value.value is None:
            continue
        latest_by_instrument = {scan.instrument: scan for scan in scans if scan.is_usable}
        for scan in latest_by_instrument.values():
            rows.append(ChartedReference(scan.instrument, scan.product, scan.property, scan.measured, value.id))
    chart_references(store, rows)

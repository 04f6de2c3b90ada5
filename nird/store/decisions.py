"""What people decided: corrections and events. Rows are only ever added."""

from collections.abc import Iterable
from typing import NamedTuple

from nird.data.results import Result
from nird.store.connection import Ledger, StoreReader, placeholders
from nird.store.result_rows import selected

NO_CHANGE = (1.0, 0.0)  # the slope and bias of a withdrawal

Scope = tuple[str, str, str, str, str]  # instrument, product, property, model and transfer


class Correction(NamedTuple):
    """corrected = slope * uncorrected + bias. The latest for a model and transfer holds."""

    id: int
    instrument: str
    product: str
    property: str
    model: str
    transfer: str  # as in results
    slope: float
    bias: float
    accepted_at: str
    note: str
    origin: int | None = None  # the accepted correction that it was worked out again from

    def root(self) -> int:
        """The number of the correction that a person accepted."""
        return self.origin or self.id

    def line(self) -> tuple[float, float]:
        """The slope and the bias."""
        return self.slope, self.bias

    def number_in_force(self) -> str:
        """Its number as results carry it, or empty for a withdrawal."""
        return "" if self.line() == NO_CHANGE else str(self.id)

    def scope(self) -> Scope:
        """The results that it is for: their instrument, product, property, model and transfer."""
        return self.instrument, self.product, self.property, self.model, self.transfer


class Event(NamedTuple):
    """Something that was done to an instrument, such as a lamp change."""

    instrument: str
    at: str
    text: str


def scope_of(result: Result) -> Scope:
    """That of the corrections which a result can take."""
    return result.instrument, result.product, result.property, result.model, result.transfer


def stored_corrections(store: StoreReader, instrument: str | None = None) -> list[Correction]:
    """Those of one instrument or of all, oldest first."""
    columns = selected(store, Correction._fields)
    sql = f"SELECT {columns} FROM corrections WHERE ?1 IS NULL OR instrument = ?1 ORDER BY id"
    return list(map(Correction._make, store.query(sql, instrument)))


def insert_correction(store: Ledger, correction: Correction) -> Correction:
    """Add it under the next number, and return it with that."""
    cells = correction[1:]
    number = store.insert(f"INSERT INTO corrections VALUES (NULL, {placeholders(cells)})", *cells)
    return correction._replace(id=number)


def latest_corrections(store: StoreReader, instrument: str | None = None) -> dict[Scope, Correction]:
    """The one that holds for each scope, which may be a withdrawal."""
    return {correction.scope(): correction for correction in stored_corrections(store, instrument)}


def note_correction_scans(store: Ledger, correction: int, measurements: Iterable[int]) -> None:
    """Record the scans behind an accepted correction, which are then never pruned."""
    rows = [(correction, measurement) for measurement in measurements]
    store.execute_many("INSERT OR IGNORE INTO correction_scans VALUES (?, ?)", rows)


def correction_scans(store: StoreReader, correction: int) -> list[int]:
    """The measurements behind an accepted correction. Release 0.1.0 recorded none."""
    if not store.knows_trust:
        return []
    return store.query_column("SELECT measurement FROM correction_scans WHERE correction = ? ORDER BY 1", correction)


def stored_events(store: StoreReader, instrument: str | None = None) -> list[Event]:
    """Those of one instrument or of all, in the order that they happened."""
    sql = "SELECT instrument, at, text FROM events WHERE ?1 IS NULL OR instrument = ?1 ORDER BY julianday(at), id"
    return list(map(Event._make, store.query(sql, instrument)))


def insert_event(store: Ledger, event: Event) -> None:
    """Add it."""
    store.query("INSERT INTO events (instrument, at, text) VALUES (?, ?, ?)", *event)

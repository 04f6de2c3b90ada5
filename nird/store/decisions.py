"""What people decided: corrections and events. Rows are only ever added."""

from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader, placeholders

NO_CHANGE = (1.0, 0.0)  # the slope and bias of a withdrawal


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

    def line(self) -> tuple[float, float]:
        """The slope and the bias."""
        return self.slope, self.bias

    def scope(self) -> tuple[str, str, str, str, str]:
        """The results that it is for: their instrument, product, property, model and transfer."""
        return self.instrument, self.product, self.property, self.model, self.transfer


class Event(NamedTuple):
    """Something that was done to an instrument, such as a lamp change."""

    instrument: str
    at: str
    text: str


def stored_corrections(store: StoreReader, instrument: str | None = None) -> list[Correction]:
    """Those of one instrument or of all, oldest first."""
    sql = f"SELECT {', '.join(Correction._fields)} FROM corrections WHERE ?1 IS NULL OR instrument = ?1 ORDER BY id"
    return list(map(Correction._make, store.query(sql, instrument)))


def insert_correction(store: Ledger, correction: Correction) -> Correction:
    """Add it under the next number, and return it with that."""
    cells = correction[1:]
    number = store.insert(f"INSERT INTO corrections VALUES (NULL, {placeholders(cells)})", *cells)
    return correction._replace(id=number)


def stored_events(store: StoreReader, instrument: str | None = None) -> list[Event]:
    """Those of one instrument or of all, in the order that they happened."""
    sql = "SELECT instrument, at, text FROM events WHERE ?1 IS NULL OR instrument = ?1 ORDER BY julianday(at), id"
    return list(map(Event._make, store.query(sql, instrument)))


def insert_event(store: Ledger, event: Event) -> None:
    """Add it."""
    store.query("INSERT INTO events (instrument, at, text) VALUES (?, ?, ?)", *event)

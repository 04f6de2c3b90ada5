"""What people decide: corrections accepted or withdrawn, and events."""

from datetime import datetime
from typing import Literal, NamedTuple

from nird.errors import DataError, UsageError, listed, unknown
from nird.monitoring.series import Series, current_setups, series
from nird.store import Ledger, StoreReader


class Correction(NamedTuple):
    id: int
    instrument: str
    product: str
    property: str
    model: str
    transfer: str
    slope: float
    bias: float
    accepted_at: str
    note: str
    state: Literal["in force", "replaced", "ended", "withdrawal"]


class Event(NamedTuple):
    instrument: str
    at: str
    text: str


def corrections(store: StoreReader) -> list[Correction]:
    rows = store.query(f"SELECT {', '.join(Correction._fields[:-1])} FROM corrections ORDER BY id")
    latest, currents = {row[1:6]: row[0] for row in rows}, current_setups(store)
    applied = {(*key, each.model, each.transfer) for key, each in currents.items()}

    def state(number: int, key: tuple[str, ...], line: tuple[float, ...]) -> str:
        if line == (1, 0):
            return "withdrawal"
        return "replaced" if latest[key] != number else "in force" if key in applied else "ended"

    return [Correction._make((*row, state(row[0], row[1:6], row[6:8]))) for row in rows]


def accept(store: Ledger, instrument: str, product: str | None, name: str, note: str) -> Correction:
    """Put the present proposal in force."""
    with store.transaction():
        chosen = _one_series(store, instrument, product, name)
        if not chosen.proposal:
            raise DataError(f"no correction is proposed for {chosen.property} on {instrument}; see nird monitor")
        return _add(store, chosen, chosen.proposal.slope, chosen.proposal.bias, note)


def withdraw(store: Ledger, instrument: str, product: str | None, name: str, note: str) -> Correction:
    with store.transaction():
        chosen = _one_series(store, instrument, product, name)
        if not chosen.correction:
            raise DataError(f"no correction is in force for {chosen.property} on {instrument}")
        return _add(store, chosen, 1, 0, note)


def add_event(store: Ledger, instrument: str, text: str, at: datetime | None = None) -> Event:
    now = datetime.now().astimezone()
    if not text.strip():
        raise UsageError('say what happened, such as "lamp changed"')
    if at and at > now:
        raise UsageError(f"{at:%Y-%m-%d %H:%M} is in the future; add the event when it has happened")
    event = Event(instrument, (at or now).isoformat(timespec="milliseconds"), text.strip())
    with store.transaction():
        if event not in events(store):
            store.query("INSERT INTO events (instrument, at, text) VALUES (?, ?, ?)", *event)
    return event


def events(store: StoreReader) -> list[Event]:
    return list(map(Event._make, store.query("SELECT instrument, at, text FROM events ORDER BY julianday(at), id")))


def _one_series(store: StoreReader, instrument: str, product: str | None, name: str) -> Series:
    found = series(store)
    for what, wanted in (("instrument", instrument), ("product", product), ("property", name)):
        if wanted is not None:
            names = {getattr(each, what) for each in found}
            alike = {wanted} & names or {each for each in names if each.casefold() == wanted.casefold()}
            if len(alike) != 1:
                raise UsageError(unknown(what, wanted, names))
            found = [each for each in found if getattr(each, what) in alike]
    if len(found) > 1:
        raise UsageError(f"{instrument} has {name} for {listed([each.product for each in found])}; give --product")
    return found[0]


def _add(store: Ledger, to: Series, slope: float, bias: float, note: str) -> Correction:
    now = datetime.now().astimezone().isoformat(timespec="milliseconds")
    row = (to.instrument, to.product, to.property, to.model, to.transfer, slope, bias, now, note)
    store.query(
        f"INSERT INTO corrections ({', '.join(Correction._fields[1:-1])}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *row
    )
    return corrections(store)[-1]

"""What people decide: corrections accepted or withdrawn, and events."""

from datetime import datetime
from typing import Literal

from nird.errors import DataError, UsageError, listed, unknown
from nird.monitoring.series import Series, series
from nird.store import Ledger, StoreReader
from nird.store.decisions import (
    NO_CHANGE,
    Correction,
    Event,
    insert_correction,
    insert_event,
    stored_corrections,
    stored_events,
)
from nird.store.series import series_setups

Fate = Literal["in force", "replaced", "ended", "withdrawal"]


def correction_fates(store: StoreReader) -> dict[Correction, Fate]:
    """Every correction, oldest first, and what has become of it."""
    corrections = stored_corrections(store)
    latest = {correction.scope(): correction for correction in corrections}
    in_use = {(*key, setup.model, setup.transfer) for key, setup in series_setups(store).items()}

    def fate_of(correction: Correction) -> Fate:
        if correction.line() == NO_CHANGE:
            return "withdrawal"
        if latest[correction.scope()] != correction:
            return "replaced"
        return "in force" if correction.scope() in in_use else "ended"

    return {correction: fate_of(correction) for correction in corrections}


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
        return _add(store, chosen, *NO_CHANGE, note)


def add_event(store: Ledger, instrument: str, text: str, at: datetime | None = None) -> Event:
    now = datetime.now().astimezone()
    if not text.strip():
        raise UsageError('say what happened, such as "lamp changed"')
    if at and at > now:
        raise UsageError(f"{at:%Y-%m-%d %H:%M} is in the future; add the event when it has happened")
    event = Event(instrument, (at or now).isoformat(timespec="milliseconds"), text.strip())
    with store.transaction():
        if event not in stored_events(store, instrument):
            insert_event(store, event)
    return event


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
    correction = Correction(0, to.instrument, to.product, to.property, to.model, to.transfer, slope, bias, now, note)
    return insert_correction(store, correction)

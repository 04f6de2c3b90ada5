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
    """Put the present proposal for the property `name` in force. `product` may be None if there is only one."""
    with store.transaction():
        chosen = _one_series(store, instrument, product, name)
        if not chosen.proposal:
            raise DataError(f"no correction is proposed for {chosen.property} on {instrument}; see nird monitor")
        return _add_correction(store, chosen, chosen.proposal.slope, chosen.proposal.bias, note)


def withdraw(store: Ledger, instrument: str, product: str | None, name: str, note: str) -> Correction:
    """End the correction in force, by adding one that changes nothing. The arguments are those of `accept`."""
    with store.transaction():
        chosen = _one_series(store, instrument, product, name)
        if not chosen.correction:
            raise DataError(f"no correction is in force for {chosen.property} on {instrument}")
        return _add_correction(store, chosen, *NO_CHANGE, note)


def add_event(store: Ledger, instrument: str, text: str, at: datetime | None = None) -> Event:
    """Record what happened to an instrument, now or `at` an earlier time. Its charts start afresh from then."""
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
    charts = _charts_with(series(store), "instrument", instrument)
    if product is not None:
        charts = _charts_with(charts, "product", product)
    charts = _charts_with(charts, "property", name)
    if len(charts) > 1:
        products = listed([chart.product for chart in charts])
        raise UsageError(f"{instrument} has {name} for {products}; give --product")
    return charts[0]


def _charts_with(charts: list[Series], field: str, wanted: str) -> list[Series]:
    """Those whose `field` is `wanted`. Letter case may differ, if that leaves only one name."""
    names = {getattr(chart, field) for chart in charts}
    matches = [wanted] if wanted in names else [name for name in names if name.casefold() == wanted.casefold()]
    if len(matches) != 1:
        raise UsageError(unknown(field, wanted, names))
    return [chart for chart in charts if getattr(chart, field) == matches[0]]


def _add_correction(store: Ledger, chart: Series, slope: float, bias: float, note: str) -> Correction:
    correction = Correction(
        id=0,
        instrument=chart.instrument,
        product=chart.product,
        property=chart.property,
        model=chart.model,
        transfer=chart.transfer,
        slope=slope,
        bias=bias,
        accepted_at=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        note=note,
    )
    return insert_correction(store, correction)

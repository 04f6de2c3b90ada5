"""The doubt that an event raises, and the scans that end it."""

from collections.abc import Sequence
from datetime import datetime

from nird.data.findings import INSTRUMENT_CHANGED, UNVERIFIED_EVENT
from nird.errors import UsageError
from nird.monitoring.archive import Archive
from nird.monitoring.check_samples import Pass
from nird.monitoring.joins import seconds
from nird.prediction.changes import Spell
from nird.prediction.watch import RUN
from nird.store import Ledger
from nird.store.baselines import stored_baselines
from nird.store.decisions import Event
from nird.store.doubts import Doubt, all_doubts, open_doubts, save_doubt
from nird.store.watches import Use, WatchedScan, watched_scans


def new_event(instrument: str, text: str, at: datetime | None) -> Event:
    """One that happened now or `at` an earlier time."""
    now = datetime.now().astimezone()
    if not text.strip():
        raise UsageError('say what happened, such as "lamp changed"')
    if at and at > now:
        raise UsageError(f"{at:%Y-%m-%d %H:%M} is in the future; add the event when it has happened")
    return Event(instrument, (at or now).isoformat(timespec="milliseconds"), text.strip())


def doubt_event(store: Ledger, archive: Archive, use: Use, event: Event, first_scan: int | None = None) -> None:
    """Doubt each of the use's properties that has had neither this doubt nor a baseline since the event."""
    doubted = [doubt for doubt in all_doubts(store, use.instrument) if doubt.code == UNVERIFIED_EVENT.code]
    baselines = [each for each in stored_baselines(store, use.instrument) if each.kind != "reworked"]
    settled = {(doubt.product, doubt.property) for doubt in doubted if doubt.since == event.at}
    settled |= {(each.product, each.property) for each in baselines if seconds(each.at) > seconds(event.at)}
    for predictor in archive.model(use.model).predictors:
        if (use.product, predictor.name) not in settled:
            doubt = Doubt(
                code=UNVERIFIED_EVENT.code,
                **use._asdict(),
                property=predictor.name,
                correction="",
                since=event.at,
                first_scan=first_scan,
                bias=None,
                half_width=None,
                unit=predictor.unit,
                facts={"text": event.text},
            )
            save_doubt(store, doubt)


def verify_by_run(
    store: Ledger, doubts: Sequence[Doubt], scans: Sequence[WatchedScan], start: int, spells: Sequence[Spell]
) -> None:
    """End the event doubts among one series' `doubts` at the first whole run since the event that shows no change."""
    for doubt in doubts:
        if doubt.code != UNVERIFIED_EVENT.code:
            continue
        changed_rows = {row for spell in spells for row in spell.states}
        scans_since = 0
        for row, scan in enumerate(scans):
            is_since = seconds(scan.measured_at) >= seconds(doubt.since) and scan.measurement >= (doubt.first_scan or 0)
            scans_since = scans_since + 1 if is_since else 0
            if row >= start and scans_since >= RUN and row not in changed_rows:
                _refute(store, doubt, seconds(scan.measured_at), scan.measurement)
                break


def verify_by_stored_run(store: Ledger, use: Use) -> None:
    """The same from the scans that have come already, for an event that is noted late."""
    scans = watched_scans(store, use)
    doubts = [doubt for doubt in open_doubts(store, use.instrument) if doubt.product == use.product]
    changed = {doubt.property for doubt in doubts if doubt.code == INSTRUMENT_CHANGED.code}
    verify_by_run(store, [doubt for doubt in doubts if doubt.property not in changed], scans, start=0, spells=())


def verify_by_checks(store: Ledger, instrument: str, passes: Sequence[Pass]) -> None:
    """End each event doubt at the first check scan since that met a value from before the event."""
    for doubt in open_doubts(store, instrument, UNVERIFIED_EVENT.code):
        for (time, scan), known_since in passes:
            if known_since < seconds(doubt.since) <= time:
                _refute(store, doubt, time, scan)
                break


def _refute(store: Ledger, doubt: Doubt, time: float, scan: int) -> None:
    save_doubt(store, doubt._replace(ending="refuted", until=time, end_scan=scan))

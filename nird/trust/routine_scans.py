"""The instrument watch over the scans that the daemon stores: it raises, follows and ends doubts."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import numpy as np

from nird.data.findings import INSTRUMENT_CHANGED
from nird.data.spectra import Matrix
from nird.monitoring.joins import seconds
from nird.prediction.changes import Change, Spell, follow
from nird.prediction.pipeline import Pipeline
from nird.prediction.watch import RUN, Watch
from nird.store import Ledger
from nird.store.baselines import Baseline, latest_baselines, save_baseline
from nird.store.decisions import stored_events
from nird.store.doubts import Doubt, open_doubts, save_doubt
from nird.store.watches import Use, WatchedScan, keep_scans, watched_scans
from nird.trust.alarms import end_alarms_explained_by
from nird.trust.events import verify_by_run
from nird.trust.uses import corrections_in_force

ChangesByScan = dict[tuple[int, str], Change]  # by measurement and property, as known when the scan came


def watch_scans(store: Ledger, watch: Watch, use: Use, new_scans: Sequence[WatchedScan]) -> ChangesByScan:
    """Take an instrument's next usable scans of one product, within the transaction that stores them."""
    scans = [*watched_scans(store, use)[1 - RUN :], *new_scans]
    start = len(scans) - len(new_scans)
    keep_scans(store, use, new_scans[-RUN:], first_kept=scans[-RUN:][0].measurement)
    spectra = spectra_in(scans)
    doubts = [doubt for doubt in open_doubts(store, use.instrument) if doubt.product == use.product]
    corrections = corrections_in_force(store, use)

    changes: ChangesByScan = {}
    for baseline_spectrum, places in _group_by_baseline(store, watch, use, corrections, spectra[start:]).items():
        standing = {place: _change_doubt(doubts, use, watch.names[place]) for place in places}
        standing_changes = {place: Change(**doubt.facts) if doubt else None for place, doubt in standing.items()}
        relative_spectra = relative_to(baseline_spectrum, spectra, watch)
        for place, spells in follow(watch, relative_spectra, start, standing_changes).items():
            name = watch.names[place]
            for spell in spells:
                doubt = standing[place]
                if spell.first is not None:
                    doubt = change_doubt(watch, use, place, corrections.get(name, ""), scans[spell.first], spell.last)
                assert doubt
                _record(store, doubt, spell, scans)
                changes |= {(scans[row].measurement, name): change for row, change in spell.states.items()}
            verify_by_run(store, [doubt for doubt in doubts if doubt.property == name], scans, start, spells)
    return changes


def rewatch(store: Ledger, pipeline: Pipeline, use: Use, name: str, scans: Sequence[WatchedScan]) -> None:
    """Look at stored scans again for one property whose baseline has just changed, and that is in no doubt."""
    watch = pipeline.watch
    if not (watch and scans):
        return
    place = watch.names.index(name)
    correction = corrections_in_force(store, use).get(name, "")
    baseline = latest_baselines(store, use).get((name, correction))
    relative_spectra = relative_to(baseline.spectrum if baseline else b"", spectra_in(scans), watch)
    for spell in follow(watch, relative_spectra, 0, {place: None})[place]:
        _record(store, change_doubt(watch, use, place, correction, scans[spell.first or 0], spell.last), spell, scans)


def spectra_in(scans: Sequence[WatchedScan]) -> Matrix:
    """Shape (scans, points)."""
    values = np.frombuffer(b"".join([scan.spectrum for scan in scans]), np.float32)
    return values.reshape(len(scans), -1).astype(np.float64)


def relative_to(baseline_spectrum: bytes, spectra: Matrix, watch: Watch) -> Matrix:
    """The spectra, to be held against a baseline's. Without one, the model's or transfer's own scans are that."""
    return watch.relative_to(np.frombuffer(baseline_spectrum), spectra) if baseline_spectrum else spectra


def change_doubt(watch: Watch, use: Use, place: int, correction: str, first: WatchedScan, change: Change) -> Doubt:
    """A new doubt of the property at this place, from its first scan on."""
    return Doubt(
        code=INSTRUMENT_CHANGED.code,
        **use._asdict(),
        property=watch.names[place],
        correction=correction,
        since=first.measured_at,
        first_scan=first.measurement,
        bias=change.signed_bias,
        half_width=float(watch.half_widths[place]),
        unit=watch.units[place],
        facts=asdict(change),
    )


def _group_by_baseline(
    store: Ledger, watch: Watch, use: Use, corrections: Mapping[str, str], new_spectra: Matrix
) -> dict[bytes, list[int]]:
    """The places of the properties, by their baseline's spectrum. One whose baseline is not complete is left out."""
    baselines = latest_baselines(store, use)
    groups: dict[bytes, list[int]] = {}
    for place, name in enumerate(watch.names):
        baseline = baselines.get((name, corrections.get(name, "")))
        if baseline and baseline.kind == "accepted" and baseline.scans < RUN and not _has_event_since(store, baseline):
            baseline = _filled(baseline, new_spectra[: RUN - baseline.scans])
            save_baseline(store, baseline)
            if baseline.scans < RUN:
                continue
        groups.setdefault(baseline.spectrum if baseline else b"", []).append(place)
    return groups


def _has_event_since(store: Ledger, baseline: Baseline) -> bool:
    """A person's word is not for the instrument as a later event has left it."""
    return any(seconds(event.at) > seconds(baseline.at) for event in stored_events(store, baseline.instrument))


def _filled(baseline: Baseline, spectra: Matrix) -> Baseline:
    """A baseline that was accepted on too few scans takes in the next ones."""
    total = spectra.sum(axis=0)
    if baseline.scans:
        total += baseline.scans * np.frombuffer(baseline.spectrum)
    scans = baseline.scans + len(spectra)
    return baseline._replace(scans=scans, spectrum=(total / scans).tobytes())


def _change_doubt(doubts: Sequence[Doubt], use: Use, name: str) -> Doubt | None:
    for doubt in doubts:
        has_setup = doubt.model == use.model and doubt.transfer == use.transfer
        if doubt.code == INSTRUMENT_CHANGED.code and doubt.property == name and has_setup:
            return doubt
    return None


def _record(store: Ledger, doubt: Doubt, spell: Spell, scans: Sequence[WatchedScan]) -> None:
    doubt = doubt._replace(bias=spell.last.signed_bias, facts=asdict(spell.last))
    if spell.end is not None:
        first_sound = scans[spell.end]
        doubt = doubt._replace(ending="gone", until=seconds(first_sound.measured_at), end_scan=first_sound.measurement)
        end_alarms_explained_by(store, doubt)
    save_doubt(store, doubt)

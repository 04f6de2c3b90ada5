"""Making baselines, and the changes of the instrument that they answer for."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

import numpy as np

from nird.data.spectra import Matrix
from nird.prediction.pipeline import Pipeline, timestamp
from nird.store import Ledger, StoreReader
from nird.store.baselines import Baseline, BaselineKind, latest_baselines, save_baseline
from nird.store.watches import Use
from nird.trust.doubts import present_of
from nird.trust.uses import corrections_in_force


def add_baseline(
    store: Ledger,
    kind: BaselineKind,
    use: Use,
    name: str,
    correction: str,
    spectra: Matrix | None = None,
    note: str = "",
) -> None:
    """From now on, compare one property's scans with these `spectra`, or else with the model's or transfer's own."""
    after_scan, after_time = present_of(store, use.instrument)
    scans = 0 if spectra is None else len(spectra)
    baseline = Baseline(
        kind=kind,
        **use._asdict(),
        property=name,
        correction=correction,
        at=timestamp(datetime.now().astimezone()),
        note=note,
        after_scan=after_scan,
        after_time=after_time,
        scans=scans,
        spectrum=spectra.mean(axis=0).tobytes() if spectra is not None and scans else b"",
    )
    save_baseline(store, baseline)


def present_changes(store: StoreReader, use: Use, pipeline: Pipeline) -> dict[int, bytes]:
    """The `known_changes` of the baselines that are now in force."""
    baselines = latest_baselines(store, use)
    if not baselines:
        return {}
    corrections = corrections_in_force(store, use)
    in_force = [baseline for (name, number), baseline in baselines.items() if number == corrections.get(name, "")]
    return known_changes(in_force, pipeline)


def known_changes(baselines: Iterable[Baseline], pipeline: Pipeline) -> dict[int, bytes]:
    """By the property's place, what the instrument had added to the scans of its baseline."""
    changes = {}
    for baseline in baselines:
        change = _change_in(baseline.spectrum, baseline.scans, pipeline) if baseline.scans else b""
        if change:
            changes[pipeline.model.names.index(baseline.property)] = change
    return changes


@lru_cache(16)
def _change_in(mean_spectrum: bytes, scans: int, pipeline: Pipeline) -> bytes:
    change = pipeline.watch.change_in(np.frombuffer(mean_spectrum), scans) if pipeline.watch else None
    return b"" if change is None else change.tobytes()

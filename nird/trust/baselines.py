"""Making baselines."""

from datetime import datetime

from nird.data.spectra import Matrix
from nird.prediction.pipeline import timestamp
from nird.store import Ledger
from nird.store.baselines import Baseline, BaselineKind, save_baseline
from nird.store.watches import Use
from nird.trust.doubts import present_of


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

"""The results that went out with a value while the instrument was, as is now known, not to be trusted."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nird.config import load_config
from nird.data.findings import INSTRUMENT_CHANGED
from nird.data.results import PRODUCTION, Result
from nird.data.signatures import type_checked
from nird.monitoring.joins import seconds
from nird.store import StoreReader
from nird.store.decisions import stored_corrections
from nird.store.doubts import Doubt, all_doubts
from nird.store.result_search import ResultFilter, passing_entries
from nird.trust.doubts import concerns, covers


class Recalled(NamedTuple):
    """A result, and the doubts against it."""

    result: Result
    doubts: list[str]  # their codes
    since: str  # when the first of them began
    bias: float | None  # the largest estimate of true minus reported


@type_checked
def recall(
    config: str | Path, *, instrument: str | None = None, product: str | None = None, since: datetime | None = None
) -> list[Recalled]:
    """The results that went out with a value while their instrument was changed or in doubt.

    Parameters
    ----------
    config
        The lab's configuration file. A daemon may be running on it.
    instrument, product
        Only those of this one.
    since
        Only those measured from this time on.

    Returns
    -------
    list
        By instrument, in the order sent. Each has its `result`, the codes of its `doubts`, `since` when they stood,
        and the estimated `bias`, true minus reported.
    """
    loaded = load_config(Path(config))
    if instrument is not None:
        loaded.require_instrument(instrument)
    wanted = ResultFilter(product=product, since=since and since.astimezone())
    names = [instrument] if instrument else loaded.instruments
    with StoreReader(loaded.state_dir) as store:
        store.require_existing()
        return [recalled for name in names for recalled in results_to_recall(store, name, wanted)]


def results_to_recall(store: StoreReader, instrument: str, wanted: ResultFilter) -> Iterator[Recalled]:
    """Those that pass the filter, in the order sent. One that a replay has since judged afresh is left out."""
    record = DoubtRecord(store, instrument)
    if not record.doubts:
        return
    for entry in passing_entries(store, wanted._replace(instrument=instrument, kinds=PRODUCTION, current=True)):
        recalled = record.against(entry.result, entry.measurement)
        if recalled:
            yield recalled


class DoubtRecord:
    """All of an instrument's doubts that were not refuted."""

    def __init__(self, store: StoreReader, instrument: str) -> None:
        self.doubts = [doubt for doubt in all_doubts(store, instrument) if doubt.ending != "refuted"]
        self._numbers = {str(each.id): each.number_in_force() for each in stored_corrections(store, instrument)}

    def against(self, result: Result, measurement: int) -> Recalled | None:
        """None unless the result has a value, and a doubt covers it."""
        time = seconds(result.measured_at)
        applied = (result.model, result.transfer, self._numbers.get(result.correction, ""))
        against = [
            doubt
            for doubt in self.doubts
            if concerns(doubt, result) and covers(doubt, time, measurement) and _holds_for(doubt, result, applied)
        ]
        if not against or result.value is None:
            return None
        own = [doubt for doubt in against if doubt.is_against(result.product, result.property)]
        return Recalled(
            result=result,
            doubts=list(dict.fromkeys(doubt.code for doubt in against)),
            since=min((doubt.since for doubt in against), key=seconds),
            bias=max((doubt.bias for doubt in own if doubt.bias is not None), key=abs, default=None),
        )


def _holds_for(doubt: Doubt, result: Result, applied: tuple[str, str, str]) -> bool:
    is_same_setup = applied == (doubt.model, doubt.transfer, doubt.correction)
    if doubt.code == INSTRUMENT_CHANGED.code:
        return is_same_setup
    return is_same_setup or not result.revision or doubt.code in result.codes.split()

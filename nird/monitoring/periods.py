"""Which of an instrument's scans still show how it does now."""

import time

from nird.data.findings import CHECK_FAILED, INSTRUMENT_CHANGED
from nird.monitoring.joins import seconds
from nird.store import StoreReader
from nird.store.baselines import stored_baselines
from nird.store.decisions import stored_events
from nird.store.doubts import Doubt, all_doubts
from nird.store.series import Scanned

_TIME_ROUNDING_SECONDS = 0.0005  # SQLite's times are good to a millisecond


class Periods:
    """An instrument's last event, its last accepted baseline, and the changes that have been seen to come and go."""

    def __init__(self, store: StoreReader, instrument: str) -> None:
        events = [event for event in stored_events(store, instrument) if seconds(event.at) <= time.time()]
        accepted = [baseline for baseline in stored_baselines(store, instrument) if baseline.kind == "accepted"]
        self._event = events[-1] if events else None
        self._accepted = accepted[-1] if accepted else None
        self._ended_changes = [
            doubt for doubt in all_doubts(store, instrument) if doubt.bias is not None and _has_ended(doubt)
        ]

    def start(self) -> tuple[str, str]:
        """The time and text of what began the period. Both are empty if nothing has happened yet."""
        starts = [(self._event.at, self._event.text)] if self._event else []
        if self._accepted:
            starts.append((self._accepted.at, "baseline accepted"))
        return max(starts, key=lambda start: seconds(start[0]), default=("", ""))

    def counts(self, scan: Scanned) -> bool:
        """Whether the scan is of the instrument as it now is."""
        if self._event and scan.measured < seconds(self._event.at) - _TIME_ROUNDING_SECONDS:
            return False
        return self.is_of_no_other_state(scan)

    def is_of_no_other_state(self, scan: Scanned) -> bool:
        """The same but for events, which may or may not have changed anything."""
        if self._accepted and scan.measurement <= self._accepted.after_scan:
            return False
        for change in self._ended_changes:
            if (change.product, change.property) != (scan.product, scan.property):
                continue
            # A check sample shows a change only at its next scan.
            is_before = scan.measurement < change.facts.get("last_pass", change.first_scan or 0)
            is_during = not is_before and scan.measurement < (change.end_scan or 0)
            # A change that is gone leaves the scans before it as they were. One that stayed leaves them behind.
            if is_during if change.ending == "gone" else is_before:
                return False
        return True


def _has_ended(doubt: Doubt) -> bool:
    if doubt.code == CHECK_FAILED.code:
        return doubt.ending == "gone"
    return doubt.code == INSTRUMENT_CHANGED.code and bool(doubt.ending)

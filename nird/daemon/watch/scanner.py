"""Comparing a folder with the store, a piece at a time and no more often than is cheap."""

import heapq
import time
from collections.abc import Callable, Iterator
from itertools import islice

from nird.daemon.watch.folder import Entry, Folder, signature_of

ENTRIES_PER_STEP = 500
MOST_FILES_AT_ONCE = 20_000
LEAST_PAUSE_SECONDS = 2
MOST_PAUSE_SECONDS = 1800
IDLE_SHARE = 0.002  # of one core, for the scans of all instruments together
BUSY_SHARE = 0.1  # for an instrument whose files only scans can find, while they arrive
NEWEST_PROBED = 8  # so many files, and as many subfolders


class Scanner:
    """Finds a folder's new and changed files. `handled_signatures` gives, by path, those that need no reading."""

    def __init__(
        self, folder: Folder, handled_signatures: Callable[[list[bytes]], dict[bytes, bytes]], instrument_count: int
    ) -> None:
        self._folder = folder
        self._handled_signatures = handled_signatures
        self._instrument_count = instrument_count
        self._steps: Iterator[list[Entry]] | None = None  # the scan in progress
        self._probed_signatures: dict[bytes, bytes] = {}
        self._earliest_due = 0.0  # a probe brings the next scan no further forward
        self._requested = False
        self.due = 0.0  # on the monotonic clock
        self.error: OSError | None = None  # the first of the last scan

    def request(self) -> None:
        """Scan now, or again after the scan in progress."""
        self.due = 0
        self._requested = True

    def probe(self) -> None:
        """Bring the next scan forward if the folder or its newest subfolders or files have changed."""
        try:
            changed = any(
                signature_of(self._folder.status(path)) != signature
                for path, signature in self._probed_signatures.items()
            )
        except OSError:
            changed = True
        if changed:
            self.due = min(self.due, self._earliest_due)

    def step(self) -> list[Entry]:
        """Scan a little further. New and changed files come in large lots, to be put in order."""
        steps = self._steps
        if steps is None:
            steps = self._scan()
            self._requested = False
        self._steps = None  # a scan that raises is over
        files = next(steps, None)
        if files is not None:
            self._steps = steps
        # Some may have been handled since they were seen.
        return self._unhandled(files) if files else []

    def _unhandled(self, files: list[Entry]) -> list[Entry]:
        handled = self._handled_signatures([path for path, _ in files])
        return [(path, status) for path, status in files if handled.get(path) != signature_of(status)]

    def _scan(self) -> Iterator[list[Entry]]:
        """One pass over the folder, which yields after each step. Only the time within steps is counted."""
        errors: list[OSError] = []
        root_signature = signature_of(self._folder.status(b""))
        walk = self._folder.walk(errors.append)
        found: list[Entry] = []
        newest_files: list[Entry] = []
        newest_subfolders: list[Entry] = []
        elapsed_seconds = 0.0
        cpu_seconds = 0.0
        while True:
            started = time.monotonic()
            cpu_started = time.thread_time()
            entries = list(islice(walk, ENTRIES_PER_STEP))
            if not entries:
                break
            files = [entry for entry in entries if not entry[0].endswith(b"/")]
            subfolders = [entry for entry in entries if entry[0].endswith(b"/")]
            found += self._unhandled(files)
            newest_files = _newest(newest_files + files)
            newest_subfolders = _newest(newest_subfolders + subfolders)
            elapsed_seconds += time.monotonic() - started
            cpu_seconds += time.thread_time() - cpu_started
            if len(found) >= MOST_FILES_AT_ONCE:
                yield found
                found = []
            else:
                yield []
        yield found
        self.error = errors[0] if errors else None
        newest_signatures = {path: signature_of(status) for path, status in newest_files + newest_subfolders}
        self._probed_signatures = {b"": root_signature} | newest_signatures
        self._schedule_next(elapsed_seconds, cpu_seconds)

    def _schedule_next(self, elapsed_seconds: float, cpu_seconds: float) -> None:
        """Space the scans by what the last one cost."""
        self._earliest_due = time.monotonic() + elapsed_seconds / BUSY_SHARE
        if self._requested:
            self.due = 0
        elif self.error:
            self.due = self._earliest_due + LEAST_PAUSE_SECONDS
        else:
            pause_seconds = cpu_seconds * self._instrument_count / IDLE_SHARE
            self.due = self._earliest_due + min(max(pause_seconds, LEAST_PAUSE_SECONDS), MOST_PAUSE_SECONDS)


def _newest(entries: list[Entry]) -> list[Entry]:
    return heapq.nlargest(NEWEST_PROBED, entries, key=lambda entry: entry[1].st_mtime)

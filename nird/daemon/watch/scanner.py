"""Comparing a folder with the store, a piece at a time and no more often than is cheap."""

import heapq
import os
import time
from collections.abc import Callable, Iterator
from itertools import islice

from nird.daemon.watch.folder import Folder, signature_of

CHUNK = 500
MOST_AT_ONCE = 20_000
LEAST_PAUSE_SECONDS = 2
MOST_PAUSE_SECONDS = 1800
IDLE_SHARE = 0.002  # of one core, for the scans of all instruments together
BUSY_SHARE = 0.1  # for an instrument whose files only scans can find, while they arrive
PROBED = 8

Files = list[tuple[bytes, os.stat_result]]


class Scanner:
    def __init__(self, folder: Folder, handled: Callable[[list[bytes]], dict[bytes, bytes]], instruments: int):
        self._folder, self._handled, self._instruments = folder, handled, instruments
        self._steps: Iterator[Files] | None = None
        self._probed: dict[bytes, bytes] = {}
        self._earliest = 0.0
        self._requested = False
        self.due = 0.0
        self.error: OSError | None = None

    def request(self) -> None:
        """Scan now, or again after the scan in progress."""
        self.due, self._requested = 0, True

    def probe(self) -> None:
        """Bring the next scan forward if the folder or its newest subfolders or files have changed."""
        try:
            unchanged = all(signature_of(self._folder.status(path)) == was for path, was in self._probed.items())
        except OSError:
            unchanged = False
        if not unchanged:
            self.due = min(self.due, self._earliest)

    def step(self) -> Files:
        """Scan a little further. New and changed files come in large lots, to be put in order."""
        if self._steps is None:
            self._steps, self._requested = self._scan(), False
        steps, self._steps = self._steps, None
        files = next(steps, None)
        if files is not None:
            self._steps = steps
        # Some may have been handled since they were seen.
        return self._unhandled(files) if files else []

    def _unhandled(self, files: Files) -> Files:
        handled = self._handled([path for path, _ in files])
        return [(path, status) for path, status in files if handled.get(path) != signature_of(status)]

    def _scan(self) -> Iterator[Files]:
        errors: list[OSError] = []
        root, walk = signature_of(self._folder.status(b"")), self._folder.walk(errors.append)
        found: Files = []
        newest: tuple[Files, Files] = ([], [])
        busy = cost = 0.0
        while True:
            started, cpu = time.monotonic(), time.thread_time()
            if not (chunk := list(islice(walk, CHUNK))):
                break
            files = [each for each in chunk if not each[0].endswith(b"/")]
            found += self._unhandled(files)
            for kept, seen in zip(newest, (files, [each for each in chunk if each[0].endswith(b"/")]), strict=True):
                kept[:] = heapq.nlargest(PROBED, kept + seen, key=lambda each: each[1].st_mtime)
            busy, cost = busy + time.monotonic() - started, cost + time.thread_time() - cpu
            if len(found) >= MOST_AT_ONCE:
                yield found
                found = []
            else:
                yield []
        yield found
        self.error = errors[0] if errors else None
        self._probed = {b"": root} | {path: signature_of(status) for kept in newest for path, status in kept}
        self._earliest = time.monotonic() + busy / BUSY_SHARE
        pause = min(max(cost * self._instruments / IDLE_SHARE, LEAST_PAUSE_SECONDS), MOST_PAUSE_SECONDS)
        self.due = 0 if self._requested else self._earliest + (LEAST_PAUSE_SECONDS if errors else pause)

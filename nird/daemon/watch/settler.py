"""Deciding when a file is complete. The rules are listed in docs/daemon.md."""

import heapq
import os
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from nird.daemon.watch.completeness import continues, ends_alike, ends_in_a_spectrum, may_be_cut
from nird.daemon.watch.folder import Folder, Unreadable, signature_of
from nird.daemon.watch.listener import Capture, Change
from nird.store import Outcome, Snapshot

CUT_SECONDS = 30
CUT_SETTLE_TIMES = 10
OPEN_SECONDS = 5  # the least wait while a writer is known to have the file open
DOUBT_SECONDS = 0.5  # the least wait when nothing is known of the writer
RECHECK_SECONDS = 1
MOST_BACK_OFF_SECONDS = 30

Ready = tuple[Snapshot, Outcome | None]  # with an outcome if it was refused unread


@dataclass(slots=True)
class Pending:
    changed: float = 0  # on the monotonic clock
    due: float = 0
    signature: bytes | None = None  # as of `changed`, where known
    moved: bool = False
    cut: bool = False
    open: bool = False  # a write was seen, and no close since
    failures: int = 0
    captures: tuple[Capture, ...] = ()  # closed contents that may prove to be complete and overwritten


class Settler:
    """The files that are waiting. With `once`, one that changes or cannot be read is given up."""

    def __init__(self, folder: Folder, settle_seconds: float, report: Callable[[bytes, str], None], once: bool):
        self._folder, self._settle, self._report, self._once = folder, settle_seconds, report, once
        self._cut_wait = max(CUT_SECONDS, CUT_SETTLE_TIMES * settle_seconds)
        self._queue: list[tuple[float, int, bytes]] = []
        self._order = count()
        self.pending: dict[bytes, Pending] = {}
        self.failing: set[bytes] = set()
        self.ready: deque[Ready] = deque()

    @property
    def next_due(self) -> float:
        return self._queue[0][0] if self._queue else float("inf")

    def found(self, files: Iterable[tuple[bytes, os.stat_result]]) -> None:
        """Start the wait of files that a scan found, oldest first."""
        now = time.monotonic()
        for path, status in sorted(files, key=lambda file: file[1].st_mtime_ns):
            if path not in self.pending:
                changed = time.monotonic() - self._folder.quiet_seconds(status)
                self.pending[path] = Pending(changed, signature=signature_of(status))
                self._schedule(path, max(now, changed + max(self._settle, DOUBT_SECONDS)))

    def changed(self, change: Change) -> None:
        """Restart a file's wait."""
        kind, path, capture, moved_from = change
        now, file = time.monotonic(), self.pending.setdefault(path, Pending())
        if source := self.pending.get(moved_from):
            source.captures = ()  # that content is read under its new name
        file.changed, file.moved, file.cut = now, kind == "moved", False
        file.open = kind == "written" or (file.open and kind == "seen")
        file.signature = capture.snapshot.signature if capture else None
        if capture:
            self._release_overwritten(file, capture.snapshot, final=False)
            if file.moved and not may_be_cut(capture.snapshot.data):
                self._finish(path, capture.snapshot)
                return
            file.captures += (capture,)
        least = {"written": OPEN_SECONDS, "seen": DOUBT_SECONDS}.get(kind, 0)
        self._schedule(path, now if file.moved else now + max(self._settle, least))

    def forget_writers(self) -> None:
        """Events were lost, and a close may have been among them."""
        for file in self.pending.values():
            file.open = False

    def settle(self, most_files: int, most_bytes: int) -> None:
        """Look at files that are due, until a batch is ready."""
        now, size = time.monotonic(), sum(len(snapshot.data) for snapshot, _ in self.ready)
        for _ in range(4 * most_files):
            if self.next_due > now or len(self.ready) >= most_files or size >= most_bytes:
                return
            due, _, path = heapq.heappop(self._queue)
            if (file := self.pending.get(path)) and file.due == due:
                size += self._attempt(path, file, now)

    def _attempt(self, path: bytes, file: Pending, now: float) -> int:
        try:
            if snapshot := self._if_complete(path, file, now):
                self._finish(path, snapshot)
                return len(snapshot.data)
        except Unreadable as refusal:
            self._forget(path)
            self.ready.append(refusal.handled)
        except (FileNotFoundError, NotADirectoryError):
            self._forget(path)
        except OSError as error:
            file.failures += 1
            self._fail(path, f"it cannot be read: {error.strerror}")
            if self._once:
                self._forget(path)
            else:
                self._schedule(path, now + min(0.25 * 2 ** min(file.failures, 10), MOST_BACK_OFF_SECONDS))
        return 0

    def _if_complete(self, path: bytes, file: Pending, now: float) -> Snapshot | None:
        """The content if it is complete. Otherwise the file's next look is scheduled."""
        complete_at = file.changed + (DOUBT_SECONDS if file.moved else self._cut_wait)
        if not (file.cut and now < complete_at and signature_of(self._folder.status(path)) == file.signature):
            snapshot = self._folder.read(path)
            if snapshot is None or not self._unchanged(path, file, snapshot):
                self._restart(path, file)
                return None
            cut, held_open = may_be_cut(snapshot.data), self._held_open(path, file, snapshot)
            doubtful = cut or (held_open and not ends_in_a_spectrum(snapshot.data))
            if not doubtful or (now >= complete_at and not (cut and held_open)):
                return snapshot
            file.cut, file.signature = True, snapshot.signature
            if now >= complete_at:  # a writer's buffer can hold back the end of a line for hours
                self._fail(path, "its last line is unfinished, and its writer still has it open")
                self._schedule(path, now + self._cut_wait)
                return None
        self._schedule(path, min(complete_at, now + RECHECK_SECONDS))
        return None

    def _held_open(self, path: bytes, file: Pending, snapshot: Snapshot) -> bool:
        # Setting a file's mode or times sends the same event as a write, and no close follows.
        if not file.open or any(capture.snapshot.data == snapshot.data for capture in file.captures):
            return False
        status = self._folder.status(path)
        return status.st_mtime_ns == status.st_ctime_ns

    def _fail(self, path: bytes, reason: str) -> None:
        if path not in self.failing:
            self.failing.add(path)
            self._report(path, reason)

    def _unchanged(self, path: bytes, file: Pending, snapshot: Snapshot) -> bool:
        if file.signature is not None:
            return file.signature == snapshot.signature
        # After a bare event there is nothing to compare with, and the next event may still be on its way.
        status = self._folder.status(path)
        if signature_of(status) != snapshot.signature:
            return False
        return file.moved or self._folder.quiet_seconds(status) >= max(self._settle, DOUBT_SECONDS)

    def _restart(self, path: bytes, file: Pending) -> None:
        if self._once:
            self._report(path, "it is still being written")
            self._forget(path)
            return
        status = self._folder.status(path)
        file.changed = time.monotonic() - self._folder.quiet_seconds(status)
        file.signature, file.moved, file.cut = signature_of(status), False, False
        wait = max(self._settle, DOUBT_SECONDS)
        self._schedule(path, max(file.changed + wait, time.monotonic() + 0.01))

    def _release_overwritten(self, file: Pending, later: Snapshot, *, final: bool) -> None:
        """Sort earlier contents into drafts of `later`, whole ones that it replaced, and those in doubt."""
        undecided = []
        for capture in file.captures:
            data = capture.snapshot.data
            if continues(later.data, data):
                continue
            if not final and continues(data, later.data):  # the same content may be on its way again
                undecided.append(capture)
            elif not may_be_cut(data) or ends_alike(data, later.data):
                self.ready.append((capture.snapshot, None))
            elif final:
                self._report(later.path, "a content whose last line was cut short has been overwritten")
            else:
                undecided.append(capture)
        file.captures = tuple(undecided)

    def _finish(self, path: bytes, snapshot: Snapshot) -> None:
        self._release_overwritten(self.pending[path], snapshot, final=True)
        self._forget(path)
        self.ready.append((snapshot, None))

    def _schedule(self, path: bytes, due: float) -> None:
        self.pending[path].due = due
        heapq.heappush(self._queue, (due, next(self._order), path))

    def _forget(self, path: bytes) -> None:
        del self.pending[path]
        self.failing.discard(path)

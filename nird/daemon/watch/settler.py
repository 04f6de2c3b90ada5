"""Deciding when a file is complete. The rules are listed in docs/daemon.md."""

import heapq
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count

from nird.daemon.watch.completeness import continues, ends_alike, ends_in_a_spectrum, may_be_cut
from nird.daemon.watch.folder import Entry, Folder, Unreadable, signature_of
from nird.daemon.watch.listener import Capture, Change
from nird.lab.outcomes import Outcome, Snapshot

# A content that may be cut short waits for the longer of these two.
CUT_SECONDS = 30
CUT_SETTLE_TIMES = 10
OPEN_SECONDS = 5  # the least wait while a writer is known to have the file open
DOUBT_SECONDS = 0.5  # the least wait when nothing is known of the writer
LEAST_WAIT_SECONDS = {"written": OPEN_SECONDS, "seen": DOUBT_SECONDS, "closed": 0}  # by the kind of change
RECHECK_SECONDS = 1
LEAST_RESTART_SECONDS = 0.01
MOST_BACK_OFF_SECONDS = 30

Ready = tuple[Snapshot, Outcome | None]  # with an outcome if it was refused unread


@dataclass(slots=True)
class Pending:
    """What is known of a file that is waiting. Times are on the monotonic clock."""

    changed_at: float = 0
    due: float = 0  # its next look
    signature: bytes | None = None  # as of `changed_at`, where known
    moved: bool = False
    cut: bool = False  # it was read, and may be cut short
    open: bool = False  # a write was seen, and no close since
    failures: int = 0
    captures: tuple[Capture, ...] = ()  # closed contents that may prove to be complete and overwritten


class Settler:
    """The files that are waiting, each until it goes to `ready`.

    `report` is told the path of a file that is not read, and why. With `once`, a file that changes or cannot be read
    is given up.
    """

    def __init__(self, folder: Folder, settle_seconds: float, report: Callable[[bytes, str], None], once: bool) -> None:
        self._folder = folder
        self._settle_seconds = settle_seconds
        self._report = report
        self._once = once
        self._doubt_seconds = max(settle_seconds, DOUBT_SECONDS)
        self._cut_seconds = max(CUT_SECONDS, CUT_SETTLE_TIMES * settle_seconds)
        # A heap of (due, order, path). An item whose time is no longer its file's is skipped.
        self._queue: list[tuple[float, int, bytes]] = []
        self._order = count()
        self.pending: dict[bytes, Pending] = {}
        self.failing: set[bytes] = set()  # pending, and reported
        self.ready: deque[Ready] = deque()

    @property
    def next_due(self) -> float:
        """When `settle` next has a file to look at, on the monotonic clock."""
        return self._queue[0][0] if self._queue else float("inf")

    def found(self, files: Iterable[Entry]) -> None:
        """Start the wait of files that a scan found, oldest first."""
        now = time.monotonic()
        for path, status in sorted(files, key=lambda file: file[1].st_mtime_ns):
            if path not in self.pending:
                changed_at = time.monotonic() - self._folder.quiet_seconds(status)
                self.pending[path] = Pending(changed_at, signature=signature_of(status))
                self._schedule(path, max(now, changed_at + self._doubt_seconds))

    def changed(self, change: Change) -> None:
        """Restart a file's wait. One that was moved and looks whole is ready at once."""
        kind, path, capture, moved_from = change
        now = time.monotonic()
        file = self.pending.setdefault(path, Pending())
        if moved_from in self.pending:
            self.pending[moved_from].captures = ()  # that content is read under its new name
        file.changed_at = now
        file.moved = kind == "moved"
        file.cut = False
        file.open = kind == "written" or (file.open and kind == "seen")
        file.signature = capture.snapshot.signature if capture else None
        if capture:
            self._release_overwritten(file, capture.snapshot, final=False)
            if file.moved and not may_be_cut(capture.snapshot.data):
                self._finish(path, capture.snapshot)
                return
            file.captures += (capture,)
        wait_seconds = 0 if file.moved else max(self._settle_seconds, LEAST_WAIT_SECONDS[kind])
        self._schedule(path, now + wait_seconds)

    def forget_writers(self) -> None:
        """Events were lost, and a close may have been among them."""
        for file in self.pending.values():
            file.open = False

    def settle(self, most_files: int, most_bytes: int) -> None:
        """Look at files that are due, until a batch is ready."""
        now = time.monotonic()
        ready_bytes = sum(len(snapshot.data) for snapshot, _ in self.ready)
        for _ in range(4 * most_files):  # bounded, since looks that find nothing must not hold up other work
            if self.next_due > now or len(self.ready) >= most_files or ready_bytes >= most_bytes:
                return
            due, _, path = heapq.heappop(self._queue)
            file = self.pending.get(path)
            if file and file.due == due:
                ready_bytes += self._look_at(path, file, now)

    def _look_at(self, path: bytes, file: Pending, now: float) -> int:
        """Finish, drop or reschedule a file. Return its size if it was complete, else 0."""
        try:
            snapshot = self._read_if_complete(path, file, now)
            if snapshot:
                self._finish(path, snapshot)
                return len(snapshot.data)
        except Unreadable as refusal:
            self._forget(path)
            self.ready.append((refusal.snapshot, refusal.outcome))
        except (FileNotFoundError, NotADirectoryError):
            self._forget(path)
        except OSError as error:
            file.failures += 1
            self._report_failing(path, f"it cannot be read: {error.strerror}")
            if self._once:
                self._forget(path)
            else:
                back_off_seconds = min(0.25 * 2 ** min(file.failures, 10), MOST_BACK_OFF_SECONDS)
                self._schedule(path, now + back_off_seconds)
        return 0

    def _read_if_complete(self, path: bytes, file: Pending, now: float) -> Snapshot | None:
        """The content if it is complete. Otherwise the file's next look is scheduled."""
        trusted_at = file.changed_at + (DOUBT_SECONDS if file.moved else self._cut_seconds)
        recheck_at = min(trusted_at, now + RECHECK_SECONDS)
        if file.cut and now < trusted_at and signature_of(self._folder.status(path)) == file.signature:
            self._schedule(path, recheck_at)
            return None

        snapshot = self._folder.read(path)
        if snapshot is None or not self._is_unchanged(path, file, snapshot):
            self._restart(path, file)
            return None

        cut = may_be_cut(snapshot.data)
        held_open = self._is_held_open(path, file, snapshot)
        doubtful = cut or (held_open and not ends_in_a_spectrum(snapshot.data))
        if not doubtful:
            return snapshot
        if now >= trusted_at and not (cut and held_open):
            return snapshot

        file.cut = True
        file.signature = snapshot.signature
        if now >= trusted_at:  # a writer's buffer can hold back the end of a line for hours
            self._report_failing(path, "its last line is unfinished, and its writer still has it open")
            self._schedule(path, now + self._cut_seconds)
        else:
            self._schedule(path, recheck_at)
        return None

    def _is_held_open(self, path: bytes, file: Pending, snapshot: Snapshot) -> bool:
        # Setting a file's mode or times sends the same event as a write, and no close follows.
        if not file.open or any(capture.snapshot.data == snapshot.data for capture in file.captures):
            return False
        status = self._folder.status(path)
        return status.st_mtime_ns == status.st_ctime_ns

    def _report_failing(self, path: bytes, reason: str) -> None:
        if path not in self.failing:
            self.failing.add(path)
            self._report(path, reason)

    def _is_unchanged(self, path: bytes, file: Pending, snapshot: Snapshot) -> bool:
        if file.signature is not None:
            return file.signature == snapshot.signature
        # After a bare event there is nothing to compare with, and the next event may still be on its way.
        status = self._folder.status(path)
        if signature_of(status) != snapshot.signature:
            return False
        return file.moved or self._folder.quiet_seconds(status) >= self._doubt_seconds

    def _restart(self, path: bytes, file: Pending) -> None:
        """Begin the wait again, for a file that has changed."""
        if self._once:
            self._report(path, "it is still being written")
            self._forget(path)
            return
        status = self._folder.status(path)
        file.changed_at = time.monotonic() - self._folder.quiet_seconds(status)
        file.signature = signature_of(status)
        file.moved = False
        file.cut = False
        self._schedule(path, max(file.changed_at + self._doubt_seconds, time.monotonic() + LEAST_RESTART_SECONDS))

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

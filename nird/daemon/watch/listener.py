"""File system events. They make the daemon prompt; scans make it right."""

import os
import sys
from collections import deque
from collections.abc import Callable
from typing import Literal, NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from nird.daemon.watch.folder import Folder, Unreadable, is_ignored_path
from nird.lab.outcomes import Snapshot

MOST_CHANGES = 100_000  # waiting to be taken; further events count as lost
MOST_CAPTURED_BYTES = 32 * 2**20

Kind = Literal["seen", "written", "closed", "moved"]
KINDS: dict[type[events.FileSystemEvent], Kind] = {
    events.FileCreatedEvent: "seen",
    events.FileModifiedEvent: "written",
    events.FileClosedEvent: "closed",
    events.FileMovedEvent: "moved",
}
WANTED_EVENTS = [*KINDS, events.FileDeletedEvent, events.DirDeletedEvent, events.EventsLostEvent]


class Capture:
    """A content read as its writer let go of it. When it is dropped, its size goes to `freed_bytes`."""

    def __init__(self, snapshot: Snapshot, freed_bytes: deque[int]) -> None:
        self.snapshot = snapshot
        self._freed_bytes = freed_bytes

    def __del__(self) -> None:
        self._freed_bytes.append(len(self.snapshot.data))


class Change(NamedTuple):
    """What an event says of a file. Only one that was closed or moved can have a capture."""

    kind: Kind
    path: bytes
    capture: Capture | None = None
    moved_from: bytes = b""


class Listener(events.FileSystemEventHandler):
    """Turns a folder's events into `changes`, for the instrument's thread to take.

    Each instrument has its own observer, so that one hung share cannot block another's events.
    """

    def __init__(self, folder: Folder, wake: Callable[[], None]) -> None:
        self._folder = folder
        self._wake = wake
        self._observer: BaseObserver | None = None
        self._open_files: dict[bytes, bool] = {}  # written and not yet closed; true if last of all it was renamed
        self._freed_bytes: deque[int] = deque()
        self._captured_bytes = 0
        self.changes: deque[Change] = deque()
        self.events_lost = False
        self.root_deleted = False  # no event will come until the next `start`

    @property
    def active(self) -> bool:
        """Whether it was started and not stopped since."""
        return self._observer is not None

    def start(self) -> None:
        """Watch the folder that stands at the path now. Raises `OSError` if the system refuses."""
        self.stop()
        root = self._folder.root.removesuffix(b"/") or b"/"
        observer = _new_observer()
        observer.start()
        try:
            observer.schedule(self, root, recursive=True, event_filter=WANTED_EVENTS)  # type: ignore[arg-type]
        except OSError:
            observer.stop()
            raise
        self._observer = observer

    def stop(self) -> None:
        """Stop watching. The changes that were already noted stay."""
        if self._observer:
            self._observer.stop()
        self._observer = None
        self.root_deleted = False
        self._open_files.clear()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Note what an event means. This runs in the observer's thread."""
        root = self._folder.root
        source = os.fsencode(event.src_path).removeprefix(root)
        target = os.fsencode(event.dest_path).removeprefix(root)
        kind = KINDS.get(type(event))
        if isinstance(event, events.EventsLostEvent) or len(self.changes) > MOST_CHANGES:
            self._open_files.clear()
            self.events_lost = True
        elif isinstance(event, events.DirDeletedEvent):
            if source + b"/" == root:
                self.root_deleted = True
        elif kind is None or (kind == "moved" and not target):  # deleted, or moved out
            self._open_files.pop(source, None)
            return
        elif event.is_synthetic:  # its folder was moved, which says nothing of the file's writer
            self._note("seen", target or source)
        elif kind == "moved":
            self._note_move(source, target)
        elif kind == "closed":
            renamed_while_open = self._open_files.pop(source, False)
            self._note("moved" if renamed_while_open else "closed", source)
        elif kind == "written":
            self._open_files[source] = False
            self._note("written", source)
        else:
            self._note("seen", source)
        self._wake()

    def _note_move(self, source: bytes, target: bytes) -> None:
        """A file that is still open counts as moved only when it is closed."""
        self._open_files.pop(target, None)
        still_open = self._open_files.pop(source, None) is not None
        if still_open:
            self._open_files[target] = True
        self._note("written" if still_open else "moved", target, moved_from=source)

    def _note(self, kind: Kind, path: bytes, moved_from: bytes = b"") -> None:
        if is_ignored_path(path):
            return
        capture = self._capture(path) if kind in ("closed", "moved") else None
        self.changes.append(Change(kind, path, capture, moved_from))

    def _capture(self, path: bytes) -> Capture | None:
        """The file's content now, if it can be read and there is room for it."""
        while self._freed_bytes:
            self._captured_bytes -= self._freed_bytes.popleft()
        try:
            snapshot = self._folder.read(path, MOST_CAPTURED_BYTES - self._captured_bytes)
        except (OSError, Unreadable):
            return None
        if snapshot is None:
            return None
        self._captured_bytes += len(snapshot.data)
        return Capture(snapshot, self._freed_bytes)


def _new_observer() -> BaseObserver:
    if sys.platform != "linux":
        return Observer()
    from nird.daemon.watch.renames import PromptObserver  # cannot be imported without inotify

    return PromptObserver()

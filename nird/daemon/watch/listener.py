"""File system events. They make the daemon prompt; scans make it right."""

import os
import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, NamedTuple

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver

from nird.daemon.watch.folder import Folder, Unreadable, ignored
from nird.store import Snapshot

MOST_CHANGES = 100_000
MOST_SNAPSHOT_BYTES = 32 * 2**20

Kind = Literal["seen", "written", "closed", "moved"]
KINDS: dict[type[events.FileSystemEvent], Kind] = {
    events.FileCreatedEvent: "seen",
    events.FileModifiedEvent: "written",
    events.FileClosedEvent: "closed",
    events.FileMovedEvent: "moved",
}


class Capture:
    """A content read as its writer let go of it. When it is dropped, its size goes to `freed`."""

    def __init__(self, snapshot: Snapshot, freed: deque[int]) -> None:
        self.snapshot, self._freed = snapshot, freed

    def __del__(self) -> None:
        self._freed.append(len(self.snapshot.data))


class Change(NamedTuple):
    kind: Kind
    path: bytes
    capture: Capture | None = None
    moved_from: bytes = b""


class Listener(events.FileSystemEventHandler):
    """Each instrument has its own observer, so that one hung share cannot block another's events."""

    def __init__(self, folder: Folder, wake: Callable[[], None]) -> None:
        self._folder, self._wake = folder, wake
        self._observer: BaseObserver | None = None
        self._open: dict[bytes, bool] = {}  # written and not yet closed; true if last of all it was renamed
        self._freed: deque[int] = deque()
        self._captured_bytes = 0
        self.changes: deque[Change] = deque()
        self.events_lost = self.root_deleted = False

    @property
    def active(self) -> bool:
        return self._observer is not None

    def start(self) -> None:
        self.stop()
        observer = _new_observer()
        wanted = [*KINDS, events.FileDeletedEvent, events.DirDeletedEvent, events.EventsLostEvent]
        observer.start()
        try:
            observer.schedule(self, self._folder.root[:-1] or b"/", recursive=True, event_filter=wanted)  # type: ignore[arg-type]
        except OSError:
            observer.stop()
            raise
        self._observer = observer

    def stop(self) -> None:
        if self._observer:
            self._observer.stop()
        self._observer, self.root_deleted = None, False
        self._open.clear()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        root = self._folder.root
        source, target = (os.fsencode(path).removeprefix(root) for path in (event.src_path, event.dest_path))
        kind = KINDS.get(type(event))
        if isinstance(event, events.EventsLostEvent) or len(self.changes) > MOST_CHANGES:
            self._open.clear()
            self.events_lost = True
        elif isinstance(event, events.DirDeletedEvent):
            self.root_deleted |= source + b"/" == root
        elif kind is None or (kind == "moved" and not target):
            self._open.pop(source, None)
            return
        elif event.is_synthetic:  # its folder was moved, which says nothing of the file's writer
            self._note("seen", target or source)
        elif kind == "moved":
            self._open.pop(target, None)
            if self._open.pop(source, None) is not None:
                self._open[target] = True
            self._note("written" if target in self._open else kind, target, source)
        elif kind == "closed":
            self._note("moved" if self._open.pop(source, False) else kind, source)
        else:
            if kind == "written":
                self._open[source] = False
            self._note(kind, source)
        self._wake()

    def _note(self, kind: Kind, path: bytes, moved_from: bytes = b"") -> None:
        if not ignored(path):
            capture = self._capture(path) if kind in ("closed", "moved") else None
            self.changes.append(Change(kind, path, capture, moved_from))

    def _capture(self, path: bytes) -> Capture | None:
        while self._freed:
            self._captured_bytes -= self._freed.popleft()
        with suppress(OSError, Unreadable):
            if snapshot := self._folder.read(path, MOST_SNAPSHOT_BYTES - self._captured_bytes):
                self._captured_bytes += len(snapshot.data)
                return Capture(snapshot, self._freed)
        return None


def _new_observer() -> BaseObserver:
    if sys.platform != "linux":
        return Observer()
    from nird.daemon.watch.renames import PromptObserver  # cannot be imported without inotify

    return PromptObserver()

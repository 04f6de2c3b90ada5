"""An inotify observer that reports a rename as soon as both of its halves are in. Linux only.

watchdog holds the first half of a rename for half a second, to pair it with the second. If its emitter comes upon a
held half, it sleeps through all of that time even when the second follows at once, and every later event waits behind
it. A shorter hold would split renames on a busy machine, and a file that is renamed while still open would then pass
for complete.

So a notice is queued ahead of each first half. The emitter waits at the notice, where the second half can wake it.
The pairing, and the watches of folders that move, are left to watchdog.
"""

import time
from dataclasses import dataclass, field
from threading import Event
from weakref import WeakValueDictionary

from watchdog.observers.api import BaseObserver
from watchdog.observers.inotify import InotifyFullEmitter
from watchdog.observers.inotify_c import InotifyEvent, InotifyFD, Mask
from watchdog.observers.inotify_move_event_grouper import (
    GroupedInotifyEvent,
    InotifyMoveEventGrouper,
    PathedInotifyEvent,
)

NO_CHANGE = Mask(0)  # watchdog queues an event with this mask in its turn, and does nothing else about it


@dataclass(frozen=True)
class RenameNotice(InotifyEvent):
    """Says that the next event in the queue is the first half of a rename."""

    held_until: float  # on the monotonic clock
    paired: Event = field(default_factory=Event)

    def wait(self) -> None:
        """Wait for the second half. None comes for what was moved out of the watched folder."""
        self.paired.wait(max(0, self.held_until - time.monotonic()))


class NoticeReader(InotifyFD):
    """Reads the kernel's events, and puts a notice ahead of each rename."""

    def __init__(self) -> None:
        super().__init__()
        # By the cookie that both halves carry. Weak, so that a notice that is never paired is forgotten too.
        self._notices: WeakValueDictionary[int, RenameNotice] = WeakValueDictionary()

    def handle_event(self, event: InotifyEvent) -> None:
        """Pass the event on: a first half after its notice, a second half before its notice is released."""
        if event.is_moved_from:
            self._announce(event)
        super().handle_event(event)
        if event.is_moved_to:
            self._release(event)

    def _announce(self, first_half: InotifyEvent) -> None:
        notice = RenameNotice(
            wd=first_half.wd,
            mask=NO_CHANGE,
            cookie=first_half.cookie,
            name=first_half.name,
            held_until=time.monotonic() + InotifyMoveEventGrouper.delay,
        )
        self._notices[notice.cookie] = notice
        super().handle_event(notice)

    def _release(self, second_half: InotifyEvent) -> None:
        notice = self._notices.get(second_half.cookie)
        if notice is not None:
            notice.paired.set()


class NoticeEmitter(InotifyFullEmitter):
    """Waits at notices. Being a full emitter, it tells a file that was moved in from one that was created."""

    def build_and_queue_event(self, event: GroupedInotifyEvent, *, full_events: bool = True) -> None:
        """Wait at a notice, and emit any other event."""
        if isinstance(event, PathedInotifyEvent) and isinstance(event.ev, RenameNotice):
            event.ev.wait()
        else:
            super().build_and_queue_event(event, full_events=full_events)


class PromptObserver(BaseObserver):
    """An observer with an inotify instance of its own, which `stop` frees. Raises `OSError` if none is left."""

    def __init__(self) -> None:
        self._reader = NoticeReader()
        self._reader.start()
        super().__init__(NoticeEmitter, inotify_fd=self._reader)

    def on_thread_stop(self) -> None:
        """Stop the emitters, and then the reader."""
        super().on_thread_stop()
        self._reader.stop()
        self._reader.join()

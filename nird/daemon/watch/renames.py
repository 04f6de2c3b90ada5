"""Waking watchdog as soon as both halves of a rename are in.

watchdog holds the first half for half a second to pair it. Its reader sleeps through all of that time even when the
second half follows at once, and every later event waits behind it. A shorter hold would split renames on a busy
machine, and a file that is renamed while still open would then pass for complete.
"""

import time
from typing import TypeVar

from watchdog.observers import inotify_move_event_grouper
from watchdog.utils.delayed_queue import DelayedQueue

T = TypeVar("T")


class PromptQueue(DelayedQueue[T]):
    def get(self) -> T | None:
        with self._not_empty:
            while not self._closed:
                left = None
                if self._queue:
                    element, since, held = self._queue[0]
                    if not held or (left := since + self.delay - time.monotonic()) <= 0:
                        self._queue.popleft()
                        return element
                self._not_empty.wait(left)
        return None


def pair_renames_promptly() -> None:
    """Applies to the observers scheduled from now on. watchdog has no setting for its queue."""
    vars(inotify_move_event_grouper)["DelayedQueue"] = PromptQueue

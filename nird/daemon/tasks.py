"""What the threads of instruments and outputs have in common."""

import os
import time
from threading import Event, Thread

import structlog

from nird.errors import NirdError

MOST_BACK_OFF_SECONDS = 10
STUCK_SECONDS = 30


class Task(Thread):
    """A loop that outlives every error. It is a daemon thread, as a hung share may never let it end."""

    def __init__(self, kind: str, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.log = structlog.get_logger(**{kind: name})
        self.problem: str | None = None
        self.stopping = False
        self._woken = Event()
        self._failures = 0
        self.started = time.time()
        self.busy_since: float | None = time.monotonic()  # None while it sleeps
        self.stuck_seconds: float = STUCK_SECONDS

    def problems(self) -> list[str]:
        """For other threads to ask, since one that hangs cannot say so."""
        # Each is read once, as the task's own thread may change it meanwhile.
        problem = self.problem
        busy_since = self.busy_since
        if not self.is_alive():
            return [problem or "its thread has ended"]
        if busy_since is not None and time.monotonic() - busy_since > self.stuck_seconds:
            return [f"stuck for over {self.stuck_seconds:g} s: a share, disk or server does not answer"]
        return [problem] if problem else []

    def wake(self) -> None:
        """End its sleep, or the next one if it is busy. Safe from any thread."""
        self._woken.set()

    def stop(self) -> None:
        """Ask it to finish what it has begun and end. This does not wait."""
        self.stopping = True
        self.wake()

    def sleep(self, seconds: float | None) -> None:
        """Wait until woken, at most so long."""
        self.busy_since = None
        self._woken.wait(seconds)
        self._woken.clear()
        self.busy_since = time.monotonic()

    def failed(self, error: Exception) -> float:
        """Note a problem, which is logged once. Return the seconds to wait before trying again."""
        problem = describe(error)
        if problem != self.problem:
            expected = isinstance(error, NirdError | OSError)
            self.log.error("degraded", reason=problem, exc_info=None if expected else error)
        self.problem = problem
        self._failures = min(self._failures + 1, 10)
        return float(min(0.125 * 2**self._failures, MOST_BACK_OFF_SECONDS))

    def recovered(self) -> None:
        """Clear the problem, if there was one, and start the back-off afresh."""
        if self.problem:
            self.log.info("recovered")
        self.problem = None
        self._failures = 0


def describe(error: Exception) -> str:
    """An error in words for the log and the status. One that nird did not expect is given with its type."""
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, NirdError):
        return str(error)
    return f"{type(error).__name__}: {error}"

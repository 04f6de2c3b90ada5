"""What the threads of instruments and outputs have in common."""

import os
from threading import Event, Thread

import structlog

from nird.errors import NirdError

MOST_BACK_OFF_SECONDS = 10


class Task(Thread):
    """A loop that outlives every error. It is a daemon thread, as a hung share may never let it end."""

    def __init__(self, kind: str, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.log = structlog.get_logger(**{kind: name})
        self.problem: str | None = None
        self.stopping = False
        self._woken = Event()
        self._failures = 0

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self.stopping = True
        self.wake()

    def sleep(self, seconds: float | None) -> None:
        """Wait until woken, at most so long."""
        self._woken.wait(seconds)
        self._woken.clear()

    def failed(self, error: Exception) -> float:
        """Note a problem, which is logged once. Return the seconds to wait before trying again."""
        expected = isinstance(error, NirdError | OSError)
        if (problem := describe(error)) != self.problem:
            self.log.error("degraded", reason=problem, exc_info=None if expected else error)
        self.problem, self._failures = problem, min(self._failures + 1, 10)
        return float(min(0.125 * 2**self._failures, MOST_BACK_OFF_SECONDS))

    def recovered(self) -> None:
        if self.problem:
            self.log.info("recovered")
        self.problem, self._failures = None, 0


def describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, NirdError) else f"{type(error).__name__}: {error}"

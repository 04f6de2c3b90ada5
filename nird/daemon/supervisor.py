"""The daemon's main thread: starting, watching over and stopping the others."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence

import structlog

from nird.daemon.delivery import Delivery
from nird.daemon.intake import Intake
from nird.daemon.journal import notify
from nird.daemon.pool import Pool
from nird.daemon.preparing import Lab
from nird.daemon.tasks import Task
from nird.errors import DataError, listed
from nird.store import Store

TICK_SECONDS = 0.25
READY_SECONDS = 15
STOP_SECONDS = 5
STALLED_OUTPUT_SECONDS = 60

log = structlog.get_logger()


class Daemon:
    def __init__(self, lab: Lab, *, once: bool) -> None:
        self._once = once
        self._stop_asked = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        self._store = Store(lab.config.state_dir)
        self._pool = Pool(lab.config.state_dir, lab.registry.plugin_dirs)
        self._deliveries = [Delivery(name, output, self._store) for name, output in lab.outputs.items()]
        self._intakes = [
            Intake(name, lab, self._store, self._pool, self._wake_outputs, once) for name in lab.config.instruments
        ]
        self._tasks: list[Task] = [*self._intakes, *self._deliveries]
        self._status, self._fed_at = "", 0.0
        self._feed_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6

    def run(self) -> None:
        """Work until a signal comes or, with `once`, until all is done. Raises if `once` left work undone."""
        gc.freeze()
        # A thread that returns from the disk should not wait 5 ms for one that is computing.
        sys.setswitchinterval(0.0005)
        for task in self._tasks:
            task.start()
        if self._once:
            self._wait(lambda: not any(intake.is_alive() for intake in self._intakes), tick=0.01)
        else:
            started = [self._pool.warm, *(intake.listening for intake in self._intakes)]
            self._wait(lambda: all(event.is_set() for event in started), READY_SECONDS, tick=0.01)
            notify("READY=1")
            log.info("ready", instruments=[intake.name for intake in self._intakes])
            self._wait(lambda: False)
        notify("STOPPING=1")
        self._stop(self._intakes, STOP_SECONDS)
        self._flush_outputs()
        if not any(task.is_alive() for task in self._tasks):
            self._pool.close()
            self._store.close()
        log.info("stopped")
        if self._once and not self._stop_asked and (undone := self._undone()):
            raise DataError("\n".join(undone))

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _wake_outputs(self) -> None:
        for delivery in self._deliveries:
            delivery.wake()

    def _wait(self, done: Callable[[], bool], seconds: float = float("inf"), tick: float = TICK_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not (self._stop_asked or done()) and time.monotonic() < deadline:
            time.sleep(tick)
            self._pool.tend()
            self._report()

    def _report(self) -> None:
        troubled = [task.name for task in self._tasks if task.problem]
        status = f"Instruments: {len(self._intakes)}" + (f"; degraded: {listed(troubled)}" if troubled else "")
        if status != self._status:
            self._status = status
            notify(f"STATUS={status}")
        if self._feed_seconds and time.monotonic() - self._fed_at > self._feed_seconds:
            # All work passes through the store's lock, and no share or output is touched while it is held.
            with self._store.lock:
                self._fed_at = time.monotonic()
            if all(task.is_alive() or (isinstance(task, Intake) and task.refused) for task in self._tasks):
                notify("WATCHDOG=1")

    def _flush_outputs(self) -> None:
        """Wait for as long as outputs make headway, unless a stop was asked for."""
        while True:
            positions = [delivery.position for delivery in self._deliveries]
            self._stop(self._deliveries, STOP_SECONDS if self._stop_asked else STALLED_OUTPUT_SECONDS)
            if self._stop_asked or positions == [delivery.position for delivery in self._deliveries]:
                return

    def _stop(self, tasks: Sequence[Task], seconds: float) -> None:
        for task in tasks:
            task.stop()
        deadline = time.monotonic() + seconds
        for task in tasks:
            task.join(max(0, deadline - time.monotonic()))

    def _undone(self) -> list[str]:
        undone = [f"{intake.name}: {file}" for intake in self._intakes for file in intake.unread]
        undone += [f"{intake.name}: {intake.problem}" for intake in self._intakes if intake.problem]
        behind = [delivery for delivery in self._deliveries if not delivery.caught_up]
        return undone + [f"output {each.name}: {each.problem or 'it does not answer'}" for each in behind]

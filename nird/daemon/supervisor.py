"""The daemon's main thread: starting, watching over and stopping the others."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from threading import Lock, Thread
from typing import Any

import structlog

from nird.daemon.control.sockets import CONTROL, STATUS, Server
from nird.daemon.intake import Intake
from nird.daemon.journal import notify
from nird.daemon.tasks import STUCK_SECONDS, Task, describe
from nird.daemon.threads import Threads
from nird.errors import DataError, NirdError, UsageError, listed
from nird.lab.loader import Lab
from nird.store import Store

TICK_SECONDS = 0.25
SHORT_TICK_SECONDS = 0.01  # while someone waits for the start, or for the end of `--once`
READY_SECONDS = 15
STOP_SECONDS = 5
STALLED_OUTPUT_SECONDS = 60
FEEDS_PER_WATCHDOG_TIMEOUT = 4

log = structlog.get_logger()


class Daemon:
    """A lab's daemon. Making one takes over the process's signals, the store and the sockets."""

    def __init__(self, lab: Lab, *, once: bool) -> None:
        self._once = once
        self._stop_asked = False
        self._reload_asked = False
        signal.signal(signal.SIGTERM, self._ask_to_stop)
        signal.signal(signal.SIGINT, self._ask_to_stop)
        signal.signal(signal.SIGHUP, self._ask_to_reload)

        self._store = Store(lab.config.state_dir)
        # Connecting takes the right to write, which goes to whoever may read the store.
        read_bits = self._store.path.stat().st_mode & 0o444
        write_bits = read_bits >> 1
        self._servers = [
            Server(lab.config.state_dir / CONTROL, 0o600, self._run_command),
            Server(lab.config.state_dir / STATUS, read_bits | write_bits, self._live_status),
        ]
        self._threads = Threads(lab, self._store, once)
        self._changing = Lock()  # held while starting, reloading and stopping
        self._failed_reload: str | None = None
        self._started = time.time()
        self._store_answered_at = time.monotonic()
        self._sent_status = ""
        self._watchdog_fed_at = 0.0
        watchdog_timeout_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._feed_seconds = watchdog_timeout_seconds / FEEDS_PER_WATCHDOG_TIMEOUT

    def run(self) -> None:
        """Work until a signal comes or, with `once`, until all is done. Raises if `once` left work undone."""
        gc.freeze()
        # A thread that returns from the disk should not wait 5 ms for one that is computing.
        sys.setswitchinterval(0.0005)
        self._start_up()
        if self._once:
            self._supervise(until=self._intakes_have_ended, tick_seconds=SHORT_TICK_SECONDS)
        else:
            self._supervise(until=lambda: False)
        self._shut_down()
        if self._once and not self._stop_asked:
            undone = self._undone()
            if undone:
                raise DataError("\n".join(undone))

    def _start_up(self) -> None:
        with self._changing:
            for task in self._threads.tasks:
                task.start()
            for server in self._servers:
                server.start()
            if not self._once:
                self._supervise(until=self._is_ready, most_seconds=READY_SECONDS, tick_seconds=SHORT_TICK_SECONDS)
                notify("READY=1")
                log.info("ready", instruments=list(self._threads.intakes))

    def _is_ready(self) -> bool:
        intakes = self._threads.intakes.values()
        return self._threads.pool.warm.is_set() and all(intake.started_up for intake in intakes)

    def _intakes_have_ended(self) -> bool:
        return not any(intake.is_alive() for intake in self._threads.intakes.values())

    def _shut_down(self) -> None:
        notify("STOPPING=1")
        for server in self._servers:
            server.close()
        no_reload_runs = self._changing.acquire(timeout=STOP_SECONDS)
        _stop_tasks(self._threads.intakes.values(), STOP_SECONDS)
        self._flush_outputs()
        # A thread that hangs may yet come back and use them.
        if no_reload_runs and not self._threads.any_alive:
            self._threads.pool.close()
            self._store.close()
        log.info("stopped")

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _ask_to_reload(self, *_: object) -> None:
        self._reload_asked = not self._once

    def _run_command(self, question: dict[str, Any]) -> list[str]:
        """Retry or reload, as the control socket was asked to. Return a line for each change."""
        if question["command"] == "retry":
            self._threads.retry(question["files"])
            return []
        if self._once:
            raise DataError("the daemon runs with --once, which does not reload")
        config_path = self._threads.lab.path
        if question["config"] != os.path.realpath(config_path):
            raise UsageError(f"the daemon on this state runs {config_path}, not {question['config']}")
        return self._reload()

    def _reload(self) -> list[str]:
        with self._changing:
            notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                lab, plans = self._threads.validate()
                if self._stop_asked:
                    raise DataError("the daemon is stopping")
                changes = self._threads.switch(lab, plans)
            except Exception as error:
                self._failed_reload = describe(error)
                expected = isinstance(error, NirdError)
                log.error("reload failed", reason=self._failed_reload, exc_info=None if expected else error)
                if expected:
                    raise
                raise DataError(self._failed_reload) from None
            finally:
                if not self._stop_asked:
                    notify("READY=1")
            self._failed_reload = None
            log.info("reloaded", changes=changes)
            return changes

    def _reload_on_signal(self) -> None:
        with suppress(NirdError):  # it is in the log and the status
            self._reload()

    def _live_status(self, _: object) -> dict[str, Any]:
        """The status socket's answer."""
        instruments = {name: self._instrument_status(name, intake) for name, intake in self._threads.intakes.items()}
        outputs = {name: {"problems": delivery.problems()} for name, delivery in self._threads.deliveries.items()}
        stuck = time.monotonic() - self._store_answered_at > STUCK_SECONDS
        return {
            "pid": os.getpid(),
            "started": self._started,
            "problems": ["the store or the daemon's main thread is stuck"] if stuck else [],
            "failed_reload": self._failed_reload,
            "instruments": instruments,
            "outputs": outputs,
        }

    def _instrument_status(self, name: str, intake: Intake) -> dict[str, Any]:
        settings = self._threads.lab.config.instruments.get(name)  # None while a reload removes it
        return {
            "problems": intake.problems(),
            "refused": intake.refused,
            "backlog": intake.backlog,
            "started": intake.started,
            "silent_after_minutes": settings.silent_after_minutes if settings else None,
            "check_hours": settings.checks.every_hours if settings and settings.checks else None,
        }

    def _supervise(
        self, until: Callable[[], bool], most_seconds: float = float("inf"), tick_seconds: float = TICK_SECONDS
    ) -> None:
        """Do the main thread's rounds until the condition holds, the time is up or a stop is asked for."""
        deadline = time.monotonic() + most_seconds
        while not (self._stop_asked or until()) and time.monotonic() < deadline:
            time.sleep(tick_seconds)
            if self._reload_asked:
                self._reload_asked = False
                Thread(target=self._reload_on_signal, name="reload", daemon=True).start()
            self._threads.maintain_pools()
            self._send_status()
            self._feed_watchdog()

    def _send_status(self) -> None:
        """Give systemd the line that `systemctl status` shows, if it has changed."""
        degraded = [task.name for task in self._threads.tasks if task.problems()]
        status = f"Instruments: {len(self._threads.intakes)}"
        if degraded:
            status += f"; degraded: {listed(degraded)}"
        if self._failed_reload:
            status += f"; reload failed: {self._failed_reload.splitlines()[0]}"
        if status != self._sent_status and notify(f"STATUS={status}"):
            self._sent_status = status

    def _feed_watchdog(self) -> None:
        """Tell systemd that all is well, if the store answers and no thread has died."""
        # All work passes through the store's lock, and no share or output is touched while it is held.
        if not self._store.lock.acquire(timeout=TICK_SECONDS):
            return
        self._store.lock.release()
        now = time.monotonic()
        self._store_answered_at = now
        if self._feed_seconds and now - self._watchdog_fed_at > self._feed_seconds:
            self._watchdog_fed_at = now
            if not any(_has_died(task) for task in self._threads.tasks):
                notify("WATCHDOG=1")

    def _flush_outputs(self) -> None:
        """Wait for as long as outputs make headway, unless a stop was asked for."""
        deliveries = self._threads.deliveries.values()
        while True:
            positions = [delivery.position for delivery in deliveries]
            _stop_tasks(deliveries, STOP_SECONDS if self._stop_asked else STALLED_OUTPUT_SECONDS)
            if self._stop_asked or positions == [delivery.position for delivery in deliveries]:
                return

    def _undone(self) -> list[str]:
        """A line for each file, instrument and output that `once` could not finish."""
        intakes = self._threads.intakes.values()
        undone = [f"{intake.name}: {file}" for intake in intakes for file in intake.unread]
        undone += [f"{intake.name}: {intake.problem}" for intake in intakes if intake.problem]
        for delivery in self._threads.deliveries.values():
            if not delivery.caught_up:
                undone.append(f"output {delivery.name}: {delivery.problem or 'it does not answer'}")
        return undone


def _has_died(task: Task) -> bool:
    """Whether it has ended, other than as a refused instrument, which a restart would not help."""
    if task.is_alive():
        return False
    return not (isinstance(task, Intake) and task.refused)


def _stop_tasks(tasks: Collection[Task], most_seconds: float) -> None:
    """Stop the tasks and wait for them, at most so long in all."""
    for task in tasks:
        task.stop()
    deadline = time.monotonic() + most_seconds
    for task in tasks:
        task.join(max(0, deadline - time.monotonic()))

"""The daemon's main thread: starting, watching over and stopping the others."""

import gc
import os
import signal
import sys
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import asdict
from threading import Lock, Thread
from typing import Any

import structlog

from nird.daemon.control.sockets import CONTROL, STATUS, Server
from nird.daemon.intake import Intake
from nird.daemon.journal import notify
from nird.daemon.tasks import STUCK_SECONDS, Task, describe
from nird.daemon.threads import Crew
from nird.errors import DataError, NirdError, UsageError, listed
from nird.lab.loader import Lab
from nird.monitoring.check_samples import check_rules
from nird.store import Store

TICK_SECONDS = 0.25
READY_SECONDS = 15
STOP_SECONDS = 5
STALLED_OUTPUT_SECONDS = 60

log = structlog.get_logger()


class Daemon:
    def __init__(self, lab: Lab, *, once: bool) -> None:
        self._once = once
        self._stop_asked = self._reload_asked = False
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        signal.signal(signal.SIGHUP, self._ask_to_reload)
        self._store = Store(lab.config.state_dir)
        # Connecting takes the right to write, which goes to whoever may read the store.
        readers = self._store.path.stat().st_mode & 0o444
        self._servers = [
            Server(lab.config.state_dir / CONTROL, 0o600, self._obey),
            Server(lab.config.state_dir / STATUS, readers | readers >> 1, self._live_status),
        ]
        self._crew = Crew(lab, self._store, once)
        self._changing = Lock()  # held while starting, reloading and stopping
        self._failed_reload: str | None = None
        self._started, self._sound_at = time.time(), time.monotonic()
        self._status, self._fed_at = "", 0.0
        self._feed_seconds = int(os.environ.get("WATCHDOG_USEC", 0)) / 4e6

    def run(self) -> None:
        """Work until a signal comes or, with `once`, until all is done. Raises if `once` left work undone."""
        gc.freeze()
        # A thread that returns from the disk should not wait 5 ms for one that is computing.
        sys.setswitchinterval(0.0005)
        crew = self._crew
        with self._changing:
            for task in crew.tasks:
                task.start()
            for server in self._servers:
                server.start()
            if not self._once:
                intakes, warm = crew.intakes.values(), crew.pool.warm
                self._wait(lambda: warm.is_set() and all(each.under_way for each in intakes), READY_SECONDS, tick=0.01)
                notify("READY=1")
                log.info("ready", instruments=list(crew.intakes))
        if self._once:
            self._wait(lambda: not any(intake.is_alive() for intake in crew.intakes.values()), tick=0.01)
        else:
            self._wait(lambda: False)
        notify("STOPPING=1")
        for server in self._servers:
            server.close()
        settled = self._changing.acquire(timeout=STOP_SECONDS)
        self._stop(crew.intakes.values(), STOP_SECONDS)
        self._flush_outputs()
        if settled and not crew.at_work:
            crew.pool.close()
            self._store.close()
        log.info("stopped")
        if self._once and not self._stop_asked and (undone := self._undone()):
            raise DataError("\n".join(undone))

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _ask_to_reload(self, *_: object) -> None:
        self._reload_asked = not self._once

    def _obey(self, question: dict[str, Any]) -> list[str]:
        if question["command"] == "retry":
            self._crew.retry(question["files"])
            return []
        if self._once:
            raise DataError("the daemon runs with --once, which does not reload")
        if question["config"] != os.path.realpath(path := self._crew.lab.path):
            raise UsageError(f"the daemon on this state runs {path}, not {question['config']}")
        return self._reload()

    def _reload(self) -> list[str]:
        with self._changing:
            notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
            try:
                validated = self._crew.validate()
                if self._stop_asked:
                    raise DataError("the daemon is stopping")
                changes = self._crew.switch(*validated)
            except Exception as error:
                self._failed_reload, expected = describe(error), isinstance(error, NirdError)
                log.error("reload failed", reason=self._failed_reload, exc_info=None if expected else error)
                raise error if expected else DataError(self._failed_reload) from None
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
        crew, instruments = self._crew, {}
        for name, intake in crew.intakes.items():
            settings = crew.lab.config.instruments.get(name)
            instruments[name] = {
                "problems": intake.problems(),
                "refused": intake.refused,
                "backlog": intake.backlog,
                "started": intake.started,
                "silent_after_minutes": settings and settings.silent_after_minutes,
                "checks": asdict(check_rules(settings)) if settings and settings.checks else None,
            }
        stuck = time.monotonic() - self._sound_at > STUCK_SECONDS
        return {
            "pid": os.getpid(),
            "started": self._started,
            "problems": ["the store or the daemon's main thread is stuck"] if stuck else [],
            "failed_reload": self._failed_reload,
            "instruments": instruments,
            "outputs": {name: {"problems": each.problems()} for name, each in crew.deliveries.items()},
        }

    def _wait(self, done: Callable[[], bool], seconds: float = float("inf"), tick: float = TICK_SECONDS) -> None:
        deadline = time.monotonic() + seconds
        while not (self._stop_asked or done()) and time.monotonic() < deadline:
            time.sleep(tick)
            if self._reload_asked:
                self._reload_asked = False
                Thread(target=self._reload_on_signal, name="reload", daemon=True).start()
            self._crew.tend()
            self._report()
            self._feed_watchdog()

    def _report(self) -> None:
        troubled = [task.name for task in self._crew.tasks if task.problems()]
        status = f"Instruments: {len(self._crew.intakes)}" + (f"; degraded: {listed(troubled)}" if troubled else "")
        if self._failed_reload:
            status += f"; reload failed: {self._failed_reload.splitlines()[0]}"
        if status != self._status and notify(f"STATUS={status}"):
            self._status = status

    def _feed_watchdog(self) -> None:
        # All work passes through the store's lock, and no share or output is touched while it is held.
        if not self._store.lock.acquire(timeout=TICK_SECONDS):
            return
        self._store.lock.release()
        self._sound_at = time.monotonic()
        if self._feed_seconds and self._sound_at - self._fed_at > self._feed_seconds:
            self._fed_at = self._sound_at
            if all(task.is_alive() or (isinstance(task, Intake) and task.refused) for task in self._crew.tasks):
                notify("WATCHDOG=1")

    def _flush_outputs(self) -> None:
        """Wait for as long as outputs make headway, unless a stop was asked for."""
        deliveries = self._crew.deliveries.values()
        while True:
            positions = [delivery.position for delivery in deliveries]
            self._stop(deliveries, STOP_SECONDS if self._stop_asked else STALLED_OUTPUT_SECONDS)
            if self._stop_asked or positions == [delivery.position for delivery in deliveries]:
                return

    def _stop(self, tasks: Collection[Task], seconds: float) -> None:
        for task in tasks:
            task.stop()
        deadline = time.monotonic() + seconds
        for task in tasks:
            task.join(max(0, deadline - time.monotonic()))

    def _undone(self) -> list[str]:
        intakes = self._crew.intakes.values()
        undone = [f"{intake.name}: {file}" for intake in intakes for file in intake.unread]
        undone += [f"{intake.name}: {intake.problem}" for intake in intakes if intake.problem]
        behind = [delivery for delivery in self._crew.deliveries.values() if not delivery.caught_up]
        return undone + [f"output {each.name}: {each.problem or 'it does not answer'}" for each in behind]

"""One instrument's thread. All that touches its folder happens here, so a hung share blocks only it."""

import time
from collections import deque
from collections.abc import Callable
from itertools import chain
from threading import Event

from nird.daemon.batches import BATCH_BYTES, BATCH_FILES, Batch, Batches
from nird.daemon.tasks import STUCK_SECONDS, Task, describe
from nird.daemon.watch.folder import Folder
from nird.daemon.watch.listener import Listener
from nird.daemon.watch.scanner import MOST_AT_ONCE, Scanner
from nird.daemon.watch.settler import Settler
from nird.daemon.workers.pool import Pool
from nird.errors import listed
from nird.files.paths import escaped_name
from nird.lab.loader import Lab
from nird.lab.planner import make_plan, settings_digest
from nird.lab.plans import Plan
from nird.store import Store

PROBE_SECONDS = 1
FIRST_ANSWER_SECONDS = 2
NEVER = float("inf")


class Intake(Task):
    def __init__(self, name: str, lab: Lab, store: Store, pool: Pool, stored: Callable[[], None], once: bool):
        super().__init__("instrument", name)
        instrument = lab.config.instruments[name]
        self._lab, self._store, self._pool, self._stored, self._once = lab, store, pool, stored, once
        self._folder = Folder(instrument.watch, instrument.max_file_mb)
        self._listener = Listener(self._folder, self.wake)
        self._scanner = Scanner(self._folder, self._handled, len(lab.config.instruments))
        self._settler = Settler(self._folder, instrument.settle_seconds, self._not_read, once)
        self._probe_due = 0.0
        self._folder_error: OSError | None = None
        self._store_error: Exception | None = None
        self._store_due = 0.0
        self.listening = Event()
        self._first_asked = NEVER
        self.refused = False
        self.unread: list[str] = []  # with `once`, the files that were given up, and why
        self.plan: Plan | None = None
        self.backlog = 0
        self._switches: deque[tuple[Lab, Plan, Pool]] = deque()
        self._adopting: tuple[str, Batch | None] | None = None  # new settings, and the last batch under the old
        self._rescan = False

    @property
    def switching(self) -> bool:
        return bool(self._switches or self._adopting)

    @property
    def unanswered(self) -> bool:
        """Whether the first look at the folder is overdue."""
        return not self.listening.is_set() and time.monotonic() - self._first_asked > FIRST_ANSWER_SECONDS

    @property
    def under_way(self) -> bool:
        """Whether a start or a reload has no more reason to wait for it."""
        return (self.listening.is_set() and not self.switching) or self.unanswered

    def switch(self, lab: Lab, plan: Plan, pool: Pool) -> None:
        """Apply this plan from the next batch on. Safe from any thread, like `rescan` and `problems`."""
        self.plan = plan
        self._switches.append((lab, plan, pool))
        self.wake()

    def rescan(self) -> None:
        self._rescan = True
        self.wake()

    def problems(self) -> list[str]:
        if self.unanswered:
            return ["its folder has not answered since the start"]
        failing = [escaped_name(path) for path in sorted(self._settler.failing.copy())]
        return super().problems() + ([f"cannot be read yet: {listed(failing, 3)}"] if failing else [])

    def run(self) -> None:
        try:
            plan = self.plan or make_plan(self._lab, self.name, self._store)
        except Exception as error:
            self.problem, self.refused = describe(error), True
            self.log.error("instrument stopped", reason=self.problem)
            self.listening.set()
            return
        self._batches = Batches(self, plan, self._pool, self._store, self._stored)
        self._switches.appendleft((self._lab, plan, self._pool))
        self.plan = self.plan or plan
        self._first_asked = time.monotonic()
        while not self._finished():
            try:
                self._follow_requests()
                due = self._turn()
                self.listening.set()
                if not self._finished():
                    self.sleep(max(0, min(due - time.monotonic(), PROBE_SECONDS)))
            except Exception as error:
                pause = self.failed(error)
                if self._once or self.stopping:
                    return
                self.listening.set()
                self.sleep(pause)

    def _follow_requests(self) -> None:
        under_way = self._batches.under_way
        while self._switches:
            lab, plan, pool = self._switches[0]
            self._batches = Batches(self, plan, pool, self._store, self._stored)
            self._batches.under_way = under_way
            self._adopting = (settings_digest(lab, plan), under_way[-1] if under_way else None)
            self.stuck_seconds = min(max(plan.timeout_seconds, 2 * PROBE_SECONDS), STUCK_SECONDS)
            self._switches.popleft()
        # What the old settings reject is tried again, so their batches must be stored first.
        if self._adopting and not any(batch is self._adopting[1] for batch in under_way):
            self._store.adopt(self.name, self._adopting[0])
            self._adopting, self._rescan = None, True
        if self._rescan:
            self._rescan = False
            self._scanner.request()

    def _finished(self) -> bool:
        if self._batches.under_way or self._settler.ready:
            return bool(self._store_error) and (self._once or self.stopping)
        if self.stopping:
            return not self._listener.changes
        return self._once and not self._settler.pending and (self._scanner.due > 0 or bool(self._folder_error))

    def _turn(self) -> float:
        """Do a little of everything that is due. Return when there will be more."""
        listener, scanner, settler, batches = self._listener, self._scanner, self._settler, self._batches
        now = time.monotonic()
        for _ in range(len(listener.changes)):
            settler.changed(listener.changes.popleft())
        if now >= self._probe_due or listener.root_deleted or listener.events_lost:
            self._probe()
            self._probe_due = NEVER if self._once else now + PROBE_SECONDS
        reading = not (self.stopping or self._folder_error)
        if batches.has_room:
            if reading:
                settler.settle(BATCH_FILES, BATCH_BYTES)
            if settler.ready:
                batches.submit(settler.ready)
        stored = now >= self._store_due and self._store_next()
        scanning = reading and len(settler.pending) - len(settler.failing) < MOST_AT_ONCE
        if scanning and now >= scanner.due:
            settler.found(scanner.step())
            if self._once and scanner.due:
                scanner.due = NEVER

        self.backlog = len(settler.pending) + len(settler.ready) + sum(len(each.files) for each in batches.under_way)
        # Only when all that the folder holds is stored, since the rest of a set may be among it.
        if reading and not self.backlog and scanner.due > now and not scanner.error:
            batches.close_sets(last_chance=self._once)
        if error := self._store_error or self._folder_error or scanner.error:
            self.failed(error)
        else:
            self.recovered()
        if stored or (batches.has_room and settler.ready):
            return now
        return min(
            self._probe_due,
            self._store_due if self._store_due > now else NEVER,
            scanner.due if scanning else NEVER,
            settler.next_due if reading and batches.has_room else NEVER,
        )

    def _handled(self, paths: list[bytes]) -> dict[bytes, bytes]:
        """The signatures of files that are in the store or on their way there."""
        under_way = chain(*(batch.files for batch in self._batches.under_way), self._settler.ready)
        return self._store.signatures(self.name, paths) | {file.path: file.signature for file, _ in under_way}

    def _store_next(self) -> bool:
        try:
            stored = self._batches.store_next()
        except Exception as error:
            self._store_error, self._store_due = error, time.monotonic() + self.failed(error)
            return False
        if stored:
            self._store_error = None
        return stored

    def _probe(self) -> None:
        events_lost, self._listener.events_lost = self._listener.events_lost, False
        try:
            replaced = self._folder.was_replaced()
        except OSError as error:
            self._folder_error = error
            self._listener.stop()
            return
        self._folder_error = None
        if replaced or self._listener.root_deleted or events_lost:
            self._settler.forget_writers()
        if replaced or self._listener.root_deleted:
            self._listen()
            self._scanner.request()
        elif events_lost:
            self._scanner.request()
        elif not (self._listener.active and self._folder.is_local):
            self._scanner.probe()

    def _listen(self) -> None:
        try:
            if not self._once:
                self._listener.start()
        except OSError as error:
            self.log.warning("no events, only scans", reason=describe(error))

    def _not_read(self, path: bytes, reason: str) -> None:
        self.log.warning("not read", file=escaped_name(path), reason=reason)
        if self._once:
            self.unread.append(f"{escaped_name(path)}: {reason}")

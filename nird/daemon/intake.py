"""One instrument's thread. All that touches its folder happens here, so a hung share blocks only it."""

import time
from collections import deque
from collections.abc import Callable
from itertools import chain
from threading import Event
from typing import NamedTuple

from nird.daemon.batches import BATCH_BYTES, BATCH_FILES, Batch, Batches
from nird.daemon.tasks import STUCK_SECONDS, Task, describe
from nird.daemon.watch.folder import Folder
from nird.daemon.watch.listener import Listener
from nird.daemon.watch.scanner import MOST_FILES_AT_ONCE, Scanner
from nird.daemon.watch.settler import Settler
from nird.daemon.workers.pool import Pool
from nird.errors import listed
from nird.files.paths import escaped_name
from nird.lab.loader import Lab
from nird.lab.planner import make_plan, settings_digest
from nird.lab.plans import Plan
from nird.store import Store
from nird.store.files import adopt_settings, file_signatures

PROBE_SECONDS = 1
FIRST_ANSWER_SECONDS = 2
NEVER = float("inf")


class Adoption(NamedTuple):
    """New settings that the store has yet to be told of."""

    digest: str
    last_old_batch: Batch | None  # the last under the old settings


class Intake(Task):
    """Takes an instrument's files from its folder to the store, and calls `stored` after new results.

    With `once` it ends when the files that it found are done. Times are on the monotonic clock.
    """

    def __init__(self, name: str, lab: Lab, store: Store, pool: Pool, stored: Callable[[], None], once: bool) -> None:
        super().__init__("instrument", name)
        self._lab = lab
        self._store = store
        self._pool = pool
        self._stored = stored
        self._once = once

        instrument = lab.config.instruments[name]
        self._folder = Folder(instrument.watch, instrument.max_file_mb)
        self._listener = Listener(self._folder, self.wake)
        self._scanner = Scanner(self._folder, self._handled_signatures, len(lab.config.instruments))
        self._settler = Settler(self._folder, instrument.settle_seconds, self._report_unread, once)

        self._probe_due = 0.0
        self._store_due = 0.0
        self._folder_error: OSError | None = None
        self._store_error: Exception | None = None
        self._first_turn_at = NEVER
        self._first_turn_over = Event()
        self._switches: deque[tuple[Lab, Plan, Pool]] = deque()
        self._adopting: Adoption | None = None
        self._rescan_asked = False

        self.plan: Plan | None = None
        self.refused = False  # no plan could be made, and the thread has ended
        self.unread: list[str] = []  # with `once`, the files that were given up, and why
        self.backlog = 0  # files that are known and not yet stored

    @property
    def switching(self) -> bool:
        """Whether a change of plan is not yet complete."""
        return bool(self._switches or self._adopting)

    @property
    def unanswered(self) -> bool:
        """Whether the first look at the folder is overdue."""
        return not self._first_turn_over.is_set() and time.monotonic() - self._first_turn_at > FIRST_ANSWER_SECONDS

    @property
    def started_up(self) -> bool:
        """Whether a start or a reload has no more reason to wait for it."""
        return (self._first_turn_over.is_set() and not self.switching) or self.unanswered

    def switch(self, lab: Lab, plan: Plan, pool: Pool) -> None:
        """Apply this plan from the next batch on. Safe from any thread, like `rescan` and `problems`."""
        self.plan = plan
        self._switches.append((lab, plan, pool))
        self.wake()

    def rescan(self) -> None:
        """Ask for a scan of the folder."""
        self._rescan_asked = True
        self.wake()

    def problems(self) -> list[str]:
        """Those of any task, a folder that has never answered, and files that cannot be read yet."""
        if self.unanswered:
            return ["its folder has not answered since the start"]
        failing = [escaped_name(path) for path in sorted(self._settler.failing.copy())]
        problems = super().problems()
        if failing:
            problems.append(f"cannot be read yet: {listed(failing, 3)}")
        return problems

    def run(self) -> None:
        """Make the plan unless one was given, then work until finished."""
        try:
            plan = self.plan or make_plan(self._lab, self.name, self._store)
        except Exception as error:
            self.problem = describe(error)
            self.refused = True
            self.log.error("instrument stopped", reason=self.problem)
            self._first_turn_over.set()
            return
        self._batches = Batches(self, plan, self._pool, self._store, self._lab.registry, self._stored)
        self._switches.appendleft((self._lab, plan, self._pool))
        if not self.plan:
            self.plan = plan
        self._first_turn_at = time.monotonic()
        self._work()

    def _work(self) -> None:
        while not self._finished():
            try:
                self._follow_requests()
                due = self._turn()
                self._first_turn_over.set()
                if not self._finished():
                    self.sleep(max(0, min(due - time.monotonic(), PROBE_SECONDS)))
            except Exception as error:
                pause_seconds = self.failed(error)
                if self._once or self.stopping:
                    return
                self._first_turn_over.set()
                self.sleep(pause_seconds)

    def _follow_requests(self) -> None:
        """Carry out the switches and the rescan that other threads asked for."""
        under_way = self._batches.under_way
        while self._switches:
            lab, plan, pool = self._switches[0]
            self._batches = Batches(self, plan, pool, self._store, lab.registry, self._stored)
            self._batches.under_way = under_way
            self._adopting = Adoption(settings_digest(lab, plan), under_way[-1] if under_way else None)
            self.stuck_seconds = min(max(plan.timeout_seconds, 2 * PROBE_SECONDS), STUCK_SECONDS)
            self._switches.popleft()  # only now, so that `switching` stays true throughout
        # What the old settings reject is tried again, so their batches must be stored first.
        if self._adopting and not any(batch is self._adopting.last_old_batch for batch in under_way):
            self._batches.take_over()
            adopt_settings(self._store, self.name, self._adopting.digest)
            self._adopting = None
            self._rescan_asked = True
        if self._rescan_asked:
            self._rescan_asked = False
            self._scanner.request()

    def _finished(self) -> bool:
        if self._batches.under_way or self._settler.ready:
            return bool(self._store_error) and (self._once or self.stopping)
        if self.stopping:
            return not self._listener.changes
        if not self._once or self._settler.pending:
            return False
        scan_is_over = self._scanner.due > 0
        return scan_is_over or bool(self._folder_error)

    def _turn(self) -> float:
        """Do a little of everything that is due. Return when there will be more."""
        now = time.monotonic()
        self._take_changes()
        if now >= self._probe_due or self._listener.root_deleted or self._listener.events_lost:
            self._probe()
            self._probe_due = NEVER if self._once else now + PROBE_SECONDS

        reading = not (self.stopping or self._folder_error)
        if self._batches.has_room:
            if reading:
                self._settler.settle(BATCH_FILES, BATCH_BYTES)
            if self._settler.ready:
                self._batches.submit(self._settler.ready)
        stored = self._store_next(now)

        waiting_files = len(self._settler.pending) - len(self._settler.failing)
        scanning = reading and waiting_files < MOST_FILES_AT_ONCE
        if scanning and now >= self._scanner.due:
            self._scan_further()

        self.backlog = self._count_backlog()
        # Only when all that the folder holds is stored, since the rest of a set may be among it.
        if reading and not self.backlog and self._scanner.due > now and not self._scanner.error:
            self._batches.close_sets(last_chance=self._once)
        self._update_problem()
        return now if stored else self._next_due(now, reading=reading, scanning=scanning)

    def _take_changes(self) -> None:
        """Take only those that are there now, since more may keep coming."""
        changes = self._listener.changes
        for _ in range(len(changes)):
            self._settler.changed(changes.popleft())

    def _scan_further(self) -> None:
        self._settler.found(self._scanner.step())
        if self._once and self._scanner.due:
            self._scanner.due = NEVER

    def _count_backlog(self) -> int:
        in_batches = sum(len(batch.files) for batch in self._batches.under_way)
        return len(self._settler.pending) + len(self._settler.ready) + in_batches

    def _update_problem(self) -> None:
        error = self._store_error or self._folder_error or self._scanner.error
        if error:
            self.failed(error)
        else:
            self.recovered()

    def _next_due(self, now: float, *, reading: bool, scanning: bool) -> float:
        has_room = self._batches.has_room
        if has_room and self._settler.ready:
            return now
        return min(
            self._probe_due,
            self._store_due if self._store_due > now else NEVER,
            self._scanner.due if scanning else NEVER,
            self._settler.next_due if reading and has_room else NEVER,
        )

    def _handled_signatures(self, paths: list[bytes]) -> dict[bytes, bytes]:
        """The signatures of files that are in the store or on their way there."""
        under_way = chain(*(batch.files for batch in self._batches.under_way), self._settler.ready)
        return file_signatures(self._store, self.name, paths) | {file.path: file.signature for file, _ in under_way}

    def _store_next(self, now: float) -> bool:
        """Store a batch if one is computed, unless backing off after an error. Return whether one was stored."""
        if now < self._store_due:
            return False
        try:
            stored = self._batches.store_next()
        except Exception as error:
            self._store_due = time.monotonic() + self.failed(error)
            self._store_error = error
            return False
        if stored:
            self._store_error = None
        return stored

    def _probe(self) -> None:
        """Check that the same folder is still there, and make up for events that were lost or never sent."""
        events_lost = self._listener.events_lost
        self._listener.events_lost = False
        try:
            replaced = self._folder.was_replaced()
        except OSError as error:
            self._folder_error = error
            self._listener.stop()
            return
        self._folder_error = None
        if replaced or self._listener.root_deleted:
            self._settler.forget_writers()
            self._listen()
            self._scanner.request()
        elif events_lost:
            self._settler.forget_writers()
            self._scanner.request()
        elif not (self._listener.active and self._folder.is_local):
            self._scanner.probe()

    def _listen(self) -> None:
        if self._once:
            return
        try:
            self._listener.start()
        except OSError as error:
            self.log.warning("no events, only scans", reason=describe(error))

    def _report_unread(self, path: bytes, reason: str) -> None:
        self.log.warning("not read", file=escaped_name(path), reason=reason)
        if self._once:
            self.unread.append(f"{escaped_name(path)}: {reason}")

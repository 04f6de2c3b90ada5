"""One instrument's complete files on their way through the workers into the store, in order."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nird.daemon.tasks import Task
from nird.daemon.watch.settler import Ready
from nird.daemon.workers.pool import BUSY_WORKERS, Pool
from nird.files.paths import escaped_name
from nird.lab.flow import Processing, process_files
from nird.lab.plans import Plan, uses_of_routes
from nird.lab.replicate_sets import average_overdue_sets
from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.store import Store
from nird.store.replicates import open_sets
from nird.store.result_rows import Entry
from nird.trust.handover import hand_over

BATCH_FILES = 128
BATCH_BYTES = 2 * 2**20


@dataclass
class Batch:
    """Files that are predicted and stored together."""

    files: list[Ready]
    processing: Processing


class Batches:
    """The batches of one plan. `stored` is called after new results."""

    def __init__(
        self, task: Task, plan: Plan, pool: Pool, store: Store, registry: Registry, stored: Callable[[], None]
    ) -> None:
        self._task = task
        self._plan = plan
        self._pool = pool
        self._store = store
        self._archive = Archive(store, registry)
        self._stored = stored
        self._may_have_open_sets = True  # an earlier run may have left some
        self.under_way: deque[Batch] = deque()

    @property
    def has_room(self) -> bool:
        """One batch more than there are workers keeps them busy; a large file goes alone."""
        size = sum(len(snapshot.data) for batch in self.under_way for snapshot, _ in batch.files)
        return len(self.under_way) <= BUSY_WORKERS and size < 16 * BATCH_BYTES

    def take_over(self) -> None:
        """Carry the instrument's state of trust over to this plan, before its first batch is stored."""
        plan = self._plan
        uses = uses_of_routes(plan.instrument, plan.folder, plan.every_route)
        hand_over(self._store, self._archive, plan.instrument, uses, plan.check_rules())

    def submit(self, ready: deque[Ready]) -> None:
        """Take one batch from `ready`."""
        files: list[Ready] = []
        size = 0
        while ready and len(files) < BATCH_FILES and size < BATCH_BYTES:
            files.append(ready.popleft())
            size += len(files[-1][0].data)
        if self.under_way and (len(files) == BATCH_FILES or size >= BATCH_BYTES):
            self._pool.grow()
        self.under_way.append(Batch(files, self._start(files)))

    def store_next(self) -> bool:
        """Store the oldest batch if it is predicted. After an error it stays first in line."""
        if not self.under_way or not self.under_way[0].processing.job.done():
            return False
        batch = self.under_way[0]
        error = batch.processing.job.exception()
        if error:
            batch.processing = self._start(batch.files)
            raise error
        handled, entries = batch.processing.complete()
        self.under_way.popleft()

        for snapshot, outcome in handled:
            if outcome.state in ("rejected", "unmatched"):
                self._task.log.warning(outcome.state, file=escaped_name(snapshot.path), reason=outcome.reason)
        if any(entry.result.kind == "replicate" for entry in entries):
            self._may_have_open_sets = True
        if len(handled) == 1:
            self._report(entries, file=escaped_name(handled[0][0].path))
        else:
            self._report(entries, files=len(handled))
        return True

    def close_sets(self, *, last_chance: bool = False) -> None:
        """Average the replicates that have waited long enough for the rest of their set."""
        if not self._may_have_open_sets:
            return
        sets = open_sets(self._store, self._plan.instrument)
        self._may_have_open_sets = bool(sets)
        averages = average_overdue_sets(self._store, self._plan, sets, last_chance=last_chance)
        self._report(averages, averages=len(averages))

    def _start(self, files: list[Ready]) -> Processing:
        processing = process_files(self._plan, files, self._pool.submit, self._store, self._archive)
        processing.job.add_done_callback(lambda _: self._task.wake())
        return processing

    def _report(self, entries: Sequence[Entry], **origin: object) -> None:
        if entries:
            self._stored()
            statuses = Counter(str(entry.result.status) for entry in entries)
            self._task.log.info("stored", **origin, **statuses)

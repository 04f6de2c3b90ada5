"""One instrument's complete files on their way through the workers into the store, in order."""

from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from nird.daemon.tasks import Task
from nird.daemon.watch.settler import Ready
from nird.daemon.workers.pool import BUSY_WORKERS, Pool
from nird.files.paths import escaped_name
from nird.lab.finish import Finisher
from nird.lab.plans import Plan
from nird.store import Outcome, Store

BATCH_FILES = 128
BATCH_BYTES = 2 * 2**20


@dataclass
class Batch:
    files: list[Ready]
    outcomes: Future[list[Outcome]]


class Batches:
    def __init__(self, task: Task, plan: Plan, pool: Pool, store: Store, stored: Callable[[], None]) -> None:
        self._task, self._plan, self._pool, self._store, self._stored = task, plan, pool, store, stored
        self.under_way: deque[Batch] = deque()
        self._finisher = Finisher(plan, store)

    @property
    def has_room(self) -> bool:
        """One batch more than there are workers keeps them busy; a large file goes alone."""
        size = sum(len(snapshot.data) for batch in self.under_way for snapshot, _ in batch.files)
        return len(self.under_way) <= BUSY_WORKERS and size < 16 * BATCH_BYTES

    def submit(self, ready: deque[Ready]) -> None:
        """Take one batch from `ready`."""
        files, size = list[Ready](), 0
        while ready and len(files) < BATCH_FILES and size < BATCH_BYTES:
            files.append(ready.popleft())
            size += len(files[-1][0].data)
        if self.under_way and (len(files) == BATCH_FILES or size >= BATCH_BYTES):
            self._pool.grow()
        self.under_way.append(Batch(files, self._compute(files)))

    def store_next(self) -> bool:
        """Store the oldest batch if it is computed. After an error it stays first in line."""
        if not (self.under_way and (batch := self.under_way[0]).outcomes.done()):
            return False
        try:
            computed = iter(batch.outcomes.result())
        except Exception:
            batch.outcomes = self._compute(batch.files)
            raise
        handled = [(snapshot, refusal or next(computed)) for snapshot, refusal in batch.files]
        results = self._store.record(self._plan.instrument, handled, self._finisher.add)
        self.under_way.popleft()
        for snapshot, outcome in handled:
            if outcome.state in ("rejected", "unmatched"):
                self._task.log.warning(outcome.state, file=escaped_name(snapshot.path), reason=outcome.reason)
        if results:
            self._stored()
            files = {"file": escaped_name(handled[0][0].path)} if len(handled) == 1 else {"files": len(handled)}
            self._task.log.info("stored", **files, **Counter(str(result.status) for result in results))
        return True

    def close_sets(self, *, last_chance: bool = False) -> None:
        """Average the replicates that have waited long enough for the rest of their set."""
        if results := self._finisher.close_sets(last_chance=last_chance):
            self._stored()
            self._task.log.info("stored", averages=len(results), **Counter(str(result.status) for result in results))

    def _compute(self, files: list[Ready]) -> Future[list[Outcome]]:
        future = self._pool.submit(self._plan, [snapshot for snapshot, refusal in files if not refusal])
        future.add_done_callback(lambda _: self._task.wake())
        return future

"""Worker processes, so that a plugin that hangs, crashes or eats memory costs only its file."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from multiprocessing import Pipe
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Event, Lock, Thread
from typing import Any

from nird.daemon.workers.orders import Order
from nird.errors import DataError, NirdError
from nird.lab.flow import Job
from nird.lab.outcomes import Outcome, Snapshot
from nird.lab.plans import Plan

BUSY_WORKERS = min(os.cpu_count() or 1, 4)
MOST_WORKERS = 8
START_SECONDS = 60
STALL_SECONDS = 0.5
IDLE_SECONDS = 10
GRACE_SECONDS = 2
BYTES_A_SECOND = 2**20  # the time that a large file gets on top of its timeout


class Lost(Exception):
    """A worker died or had to be killed."""


class Worker:
    """One process, started when needed and again after it is lost."""

    def __init__(self, state_dir: Path, plugin_dirs: Sequence[Path]) -> None:
        self._arguments = (state_dir, plugin_dirs)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        """Start the process unless it runs, and wait until it has loaded the plugins."""
        if self._process and self._process.poll() is None:
            return
        self.stop()
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "nird.daemon.workers.process", str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
                process_group=0,  # out of reach of Ctrl-C
            )
        try:
            self._ask(self._arguments, START_SECONDS)
        except Lost as lost:
            raise DataError(f"a worker process did not start: it {lost.args[0]}") from None

    def kill(self) -> None:
        """Safe from any thread."""
        process = self._process
        if process:
            process.kill()
            process.wait()

    def stop(self) -> None:
        """End the process, from the thread that uses it."""
        if self._process:
            self.kill()
            self._process = None
            self._connection.close()

    def outcomes(self, job: Job, plan: Plan, files: Sequence[Snapshot]) -> list[Outcome]:
        """Raises only if the fault lies with the machine and not with the files."""
        seconds = plan.timeout_seconds + sum(len(file.data) for file in files) / BYTES_A_SECOND
        if len(files) > 1:
            try:
                return self._compute(Order(job, plan, files, timeout_seconds=0), seconds / 3)
            except Lost:
                return [self.outcomes(job, plan, [file])[0] for file in files]
        order = Order(job, plan, files, seconds)
        # The worker may have been killed from outside, so only a second loss counts against the file.
        with suppress(Lost):
            return self._compute(order, seconds + GRACE_SECONDS)
        try:
            return self._compute(order._replace(announce=True), seconds + GRACE_SECONDS)
        except Lost as lost:
            how, plugin = lost.args
            culprit = f'plugin "{plugin}"' if plugin else "the worker process"
            return [Outcome("rejected", f"{culprit} {how}")]

    def _compute(self, order: Order, seconds: float) -> list[Outcome]:
        self.start()
        answer: list[Outcome] | NirdError = self._ask(order, seconds)
        if isinstance(answer, NirdError):
            self.stop()
            raise answer
        return answer

    def _ask(self, question: object, seconds: float) -> Any:
        plugin = ""
        how = f"gave no answer in {seconds:.0f} s"
        try:
            self._connection.send(question)
            while self._connection.poll(seconds):
                answer = self._connection.recv()
                if not isinstance(answer, str):
                    return answer
                plugin = answer
        except (EOFError, OSError):
            how = "crashed"
        self.stop()
        raise Lost(how, plugin)


class Pool:
    """One worker stays warm. More start for a backlog or behind a stuck job, and leave when idle."""

    def __init__(self, state_dir: Path, plugin_dirs: Sequence[Path]) -> None:
        self._arguments = (state_dir, plugin_dirs)
        self._jobs: SimpleQueue[tuple[Future[list[Outcome]], Job, Plan, Sequence[Snapshot]] | None] = SimpleQueue()
        self._closed = False
        self._lock = Lock()
        self._workers: set[Worker] = set()
        self._starting: set[Worker] = set()
        self._last_taken = time.monotonic()
        self.warm = Event()
        self.grow()

    def submit(self, job: Job, plan: Plan, files: Sequence[Snapshot]) -> Future[list[Outcome]]:
        """Have the next free worker do a job on these files."""
        future: Future[list[Outcome]] = Future()
        with self._lock:
            self._jobs.put((future, job, plan, files))
            if self._closed:  # an instrument that a reload replaced is finishing its files
                self._jobs.put(None)
                self._add_worker()
        return future

    def grow(self, most: int = BUSY_WORKERS) -> None:
        """Start one more worker, up to `most`, unless one is starting."""
        with self._lock:
            if len(self._workers) < most and not (self._starting or self._closed):
                self._add_worker()

    def _add_worker(self) -> None:
        worker = Worker(*self._arguments)
        self._workers.add(worker)
        self._starting.add(worker)
        Thread(target=self._serve, args=(worker,), name="worker", daemon=True).start()

    def grow_if_stalled(self) -> None:
        """Start one more worker if jobs wait behind a stuck one."""
        if not self._jobs.empty() and time.monotonic() - self._last_taken > STALL_SECONDS:
            self.grow(MOST_WORKERS)

    def close(self) -> None:
        """Each thread ends when it takes a None, after the jobs that are waiting."""
        with self._lock:
            self._closed = True
            workers = list(self._workers)
            for _ in workers:
                self._jobs.put(None)
        for worker in workers:
            worker.kill()

    def _serve(self, worker: Worker) -> None:
        # The kernel kills the process when this thread ends, be it with the daemon.
        try:
            worker.start()
        except (NirdError, OSError):
            worker.stop()  # its first job tries again, and reports the error
        self._starting.discard(worker)
        self.warm.set()
        while self._take_job(worker):
            pass
        worker.stop()

    def _take_job(self, worker: Worker) -> bool:
        try:
            waiting = self._jobs.get(timeout=IDLE_SECONDS)
        except Empty:
            with self._lock:
                if len(self._workers) > 1 and not self._closed:
                    self._workers.remove(worker)
                return worker in self._workers
        if waiting is None:
            return False
        future, job, plan, files = waiting
        self._last_taken = time.monotonic()
        try:
            future.set_result(worker.outcomes(job, plan, files))
        except Exception as error:
            future.set_exception(error)
        return True

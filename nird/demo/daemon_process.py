"""The demo's daemon: a real `nird run` in a process of its own."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nird.data.results import Result
from nird.errors import DataError
from nird.store import StoreReader
from nird.store.result_search import result_page

PATIENCE_SECONDS = 60
POLL_SECONDS = 0.004


class Daemon:
    """A running `nird run`, seen through its store."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path, store: StoreReader) -> None:
        self._process = process
        self._log = log
        self._last_sequence = 0
        self.store = store

    def await_results(self, count: int) -> list[Result]:
        """Wait until so many more are stored, and return them."""
        results: list[Result] = []
        deadline = time.monotonic() + PATIENCE_SECONDS
        while len(results) < count:
            _pause(self._process, self._log, deadline)
            page, self._last_sequence = result_page(self.store, after=self._last_sequence)
            results += page
        return results


@contextmanager
def running_daemon(folder: Path) -> Iterator[Daemon]:
    """Start the lab's daemon and wait until it is ready. Stop it at the end."""
    log = folder / "daemon.log"
    command = [sys.executable, "-P", "-m", "nird", "run", "--config", str(folder / "nird.yaml")]
    with log.open("wb") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            # A store that is opened before the daemon has made it stays empty.
            deadline = time.monotonic() + PATIENCE_SECONDS
            while b'"ready"' not in log.read_bytes():
                _pause(process, log, deadline)
            with StoreReader(folder / "state") as store:
                yield Daemon(process, log, store)
        finally:
            process.terminate()


def _pause(daemon: subprocess.Popen[bytes], log: Path, deadline: float) -> None:
    if daemon.poll() is not None or time.monotonic() > deadline:
        raise DataError(f"the daemon did not deliver its results; see {log}")
    time.sleep(POLL_SECONDS)

"""A worker process. It keeps no state, so the daemon may kill it at any moment.

It answers each job with a list of outcomes, or with an error if it cannot work at all. On request it first
sends the name of each plugin that it enters.
"""

import ctypes
import gc
import resource
import signal
import sys
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from nird.daemon.workers.orders import Order
from nird.errors import DataError
from nird.lab.outcomes import reason_for
from nird.lab.workbench import workbench_for
from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.store import StoreReader

MEMORY_BYTES = 4 * 2**30
PR_SET_PDEATHSIG = 1


def serve(connection: Connection) -> None:
    """Answer orders until the connection ends."""
    state_dir, plugin_dirs = connection.recv()
    archive = Archive(StoreReader(state_dir), Registry(plugin_dirs))
    gc.freeze()
    connection.send(None)
    while True:
        order: Order = connection.recv()
        try:
            workbench = workbench_for(order.plan, archive)
        except Exception as error:
            connection.send(DataError(reason_for(error)))
            continue
        if order.announce:
            workbench = workbench._replace(announce=connection.send)
        signal.setitimer(signal.ITIMER_REAL, order.timeout_seconds)
        outcomes = order.job(order.plan, order.files, workbench)
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.send(outcomes)


def _time_out(*_: object) -> None:
    # Raised inside whichever plugin is running, so the reason names it.
    raise TimeoutError("it did not finish within timeout_seconds")


def _confine() -> None:
    signal.signal(signal.SIGALRM, _time_out)
    # A stop reaches every process of the service; the daemon ends its workers when their jobs are stored.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    with suppress(ValueError, OSError):
        limit = resource.getrlimit(resource.RLIMIT_DATA)[0]
        if not 0 <= limit <= MEMORY_BYTES:
            resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")


if __name__ == "__main__":
    _confine()
    with suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))

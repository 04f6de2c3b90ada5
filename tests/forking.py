"""The command line in a process of its own, forked from one that has imported the slow libraries already.

Importing them takes longer than most commands do. nird itself is still imported afresh each time.
"""

import multiprocessing
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        *("click", "jinja2", "orjson", "pluggy", "pydantic.type_adapter", "rich.table", "structlog", "yaml"),
        *("matplotlib.backends.backend_agg", "matplotlib.figure", "scipy.io", "scipy.optimize", "scipy.special"),
    ]
)


class Forked:
    """As much of subprocess.Popen as the tests use. `stdout` and `stderr` are paths."""

    def __init__(self, arguments, *, stderr, stdout=os.devnull, cwd=".", env=None):
        self.args = list(map(str, arguments))
        self._process = _FORKS.Process(target=_nird, args=(self.args, cwd, env or dict(os.environ), stdout, stderr))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def run_forked(arguments, *, timeout, **options):
    with tempfile.TemporaryDirectory() as folder:
        stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
        process = Forked(arguments, stdout=stdout, stderr=stderr, **options)
        try:
            status = process.wait(timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(process.args, status, stdout.read_text(), stderr.read_text())


def _nird(arguments, cwd, environment, *streams):
    for descriptor, path in enumerate(streams, 1):
        with Path(path).open("wb") as file:
            os.dup2(file.fileno(), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    runpy.run_module("nird", run_name="__main__")

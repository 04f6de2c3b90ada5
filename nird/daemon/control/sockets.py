"""The daemon's two sockets in state_dir. A question and its answer are one line of JSON each."""

import json
import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Any

from nird.errors import ConfigError, DataError, NirdError, UsageError, about

CONTROL = "control.sock"  # changes things, so only for the daemon's user and root
STATUS = "status.sock"  # takes no input, and is for all who may read the store
MOST_ADDRESS_BYTES = 100
MOST_QUESTION_BYTES = 2**24
PATIENCE_SECONDS = 2
ERRORS = {kind.exit_code: kind for kind in (DataError, UsageError, ConfigError)}


class NotRunning(DataError):
    """No daemon listens."""


class Server:
    """Only the holder of the store may make one, since it replaces the socket that it finds."""

    def __init__(self, path: Path, mode: int, answer: Callable[[Any], object]) -> None:
        self._path, self._answer = path, answer
        self._socket = socket.socket(socket.AF_UNIX)
        with about(path), _address(path) as address:
            path.unlink(missing_ok=True)
            self._socket.bind(address)
            path.chmod(mode)  # nobody can connect before it listens
            self._socket.listen(128)

    def start(self) -> None:
        Thread(target=self._serve, name=self._path.name, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def _serve(self) -> None:
        while True:
            try:
                connection, _ = self._socket.accept()
            except OSError:
                time.sleep(PATIENCE_SECONDS)  # out of file descriptors
                continue
            if self._path.name == STATUS:
                self._reply(connection)
            else:
                Thread(target=self._reply, args=(connection,), name="command", daemon=True).start()

    def _reply(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as lines:
            connection.settimeout(PATIENCE_SECONDS)
            question = None if self._path.name == STATUS else json.loads(lines.readline(MOST_QUESTION_BYTES))
            try:
                reply = {"answer": self._answer(question)}
            except NirdError as error:
                reply = {"error": str(error), "code": error.exit_code}
            connection.sendall(json.dumps(reply).encode() + b"\n")


def ask(path: Path, question: object, seconds: float) -> Any:
    """The daemon's answer. An error of the daemon's is raised here."""
    try:
        with socket.socket(socket.AF_UNIX) as channel, _address(path) as address, channel.makefile("rb") as lines:
            channel.settimeout(seconds)
            channel.connect(address)
            if question is not None:
                channel.sendall(json.dumps(question).encode() + b"\n")
            reply = json.loads(lines.readline())
    except (FileNotFoundError, ConnectionRefusedError):
        raise NotRunning(f"no daemon is running on {path.parent}") from None
    except PermissionError:
        raise DataError(f"{path}: permission denied; run this as the daemon's user or as root") from None
    except (TimeoutError, BlockingIOError):
        raise DataError(f"the daemon did not answer within {seconds:g} s") from None
    except (ConnectionError, ValueError):
        raise DataError("the daemon hung up without an answer") from None
    if "error" in reply:
        raise ERRORS[reply["code"]](reply["error"])
    return reply["answer"]


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A name for the socket that fits the kernel's 108 bytes, however deep its folder lies."""
    if len(os.fsencode(path)) <= MOST_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)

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
MOST_WAITING_CONNECTIONS = 128
MOST_QUESTION_BYTES = 2**24
PATIENCE_SECONDS = 2
ERRORS_BY_EXIT_CODE = {error_class.exit_code: error_class for error_class in (DataError, UsageError, ConfigError)}


class NotRunning(DataError):
    """No daemon listens."""


class Server:
    """A socket that replies with what `answer` returns or raises.

    Only the holder of the store may make one, since it replaces the socket that it finds.
    """

    def __init__(self, path: Path, mode: int, answer: Callable[[Any], object]) -> None:
        self._path = path
        self._answer = answer
        self._takes_questions = path.name != STATUS
        self._socket = socket.socket(socket.AF_UNIX)
        with about(path), _address(path) as address:
            path.unlink(missing_ok=True)
            self._socket.bind(address)
            path.chmod(mode)  # nobody can connect before it listens
            self._socket.listen(MOST_WAITING_CONNECTIONS)

    def start(self) -> None:
        """Begin to answer, in a thread that runs until the process ends."""
        Thread(target=self._serve, name=self._path.name, daemon=True).start()

    def close(self) -> None:
        """Remove the socket's file, so that nobody new can connect."""
        with suppress(OSError):
            self._path.unlink()

    def _serve(self) -> None:
        while True:
            try:
                connection, _ = self._socket.accept()
            except OSError:
                time.sleep(PATIENCE_SECONDS)  # out of file descriptors
                continue
            if self._takes_questions:  # a command may take long
                Thread(target=self._reply, args=(connection,), name="command", daemon=True).start()
            else:
                self._reply(connection)

    def _reply(self, connection: socket.socket) -> None:
        with suppress(OSError, ValueError), connection, connection.makefile("rb") as lines:
            connection.settimeout(PATIENCE_SECONDS)
            question = json.loads(lines.readline(MOST_QUESTION_BYTES)) if self._takes_questions else None
            try:
                reply = {"answer": self._answer(question)}
            except NirdError as error:
                reply = {"error": str(error), "code": error.exit_code}
            connection.sendall(_json_line(reply))


def ask(path: Path, question: object, seconds: float) -> Any:
    """The daemon's answer. An error of the daemon's is raised here."""
    try:
        with socket.socket(socket.AF_UNIX) as channel, _address(path) as address, channel.makefile("rb") as lines:
            channel.settimeout(seconds)
            channel.connect(address)
            if question is not None:
                channel.sendall(_json_line(question))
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
        raise ERRORS_BY_EXIT_CODE[reply["code"]](reply["error"])
    return reply["answer"]


def _json_line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A name for the socket that fits the kernel's 108 bytes, however deep its folder lies."""
    if len(os.fsencode(path)) <= MOST_ADDRESS_BYTES:
        yield str(path)
        return
    folder_descriptor = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder_descriptor}/{path.name}"
    finally:
        os.close(folder_descriptor)

"""Talking to the outside: log lines on stderr, and notifications to systemd."""

import logging
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

PRIORITIES = {"error": 3, "warning": 4, "info": 6}
NOTIFY_SECONDS = 1


def configure_logging() -> None:
    """Readable on a terminal and JSON elsewhere, with priorities where the journal reads it."""
    as_json, to_journal = structlog.processors.JSONRenderer(), _stderr_is_journal()

    def line(logger: Any, method: str, event: EventDict) -> str:
        return f"{f'<{PRIORITIES[method]}>' if to_journal else ''}{as_json(logger, method, event)!s}"

    renderer: Processor = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else line
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: Stderr(),
        cache_logger_on_first_use=True,
    )
    logging.getLogger("watchdog").addHandler(logging.NullHandler())


class Stderr:
    def info(self, line: str) -> None:
        # A full disk or a closed pipe under the log must not stop the results.
        with suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="backslashreplace"))

    warning = error = info


def notify(message: str) -> bool:
    """Tell systemd, if it started this process. Return False if its queue was too full to take the message."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.settimeout(NOTIFY_SECONDS)
            channel.connect("\0" + address[1:] if address[0] == "@" else address)
            try:
                channel.send(message.encode(errors="replace"))
            except TimeoutError:
                return False
    return True


def _stderr_is_journal() -> bool:
    status = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"

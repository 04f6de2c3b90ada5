"""Talking to the outside: log lines on stderr, and notifications to systemd."""

import logging
import os
import socket
import sys
from contextlib import suppress
from typing import Any

import structlog
from structlog.typing import EventDict, Processor

SYSLOG_PRIORITIES = {"error": 3, "warning": 4, "info": 6}
NOTIFY_SECONDS = 1


def configure_logging() -> None:
    """Readable on a terminal and JSON elsewhere, with priorities where the journal reads it."""
    render_json = structlog.processors.JSONRenderer()
    to_journal = _stderr_is_journal()

    def json_line(logger: Any, method: str, event: EventDict) -> str:
        prefix = f"<{SYSLOG_PRIORITIES[method]}>" if to_journal else ""
        return prefix + str(render_json(logger, method, event))

    renderer: Processor = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else json_line
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: StderrLogger(),
        cache_logger_on_first_use=True,
    )
    logging.getLogger("watchdog").addHandler(logging.NullHandler())


class StderrLogger:
    """Where structlog's finished lines go, each in one write."""

    def info(self, line: str) -> None:
        """Write a line, or drop it if that fails."""
        # A full disk or a closed pipe under the log must not stop the results.
        with suppress(OSError):
            os.write(2, f"{line}\n".encode(errors="backslashreplace"))

    warning = info
    error = info


def notify(message: str) -> bool:
    """Tell systemd, if it started this process. Return False if its queue was too full to take the message."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return True
    if address.startswith("@"):  # an abstract socket
        address = "\0" + address[1:]
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.settimeout(NOTIFY_SECONDS)
        channel.connect(address)
        try:
            channel.send(message.encode(errors="replace"))
        except TimeoutError:
            return False
    return True


def _stderr_is_journal() -> bool:
    status = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"

"""Appending each result to a text file exactly once, with no state but the file itself."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nird.data.results import Result
from nird.errors import DataError, UsageError
from nird.plugin_api.outputs import DATE, Output, path_on_day

HEAD_BYTES = 4096


@dataclass
class FileOutput(Output):
    """A base for outputs that append lines to a file. Define `lines`, and `header` if the format has one.

    It syncs each write, finishes a line that a crash cut short, repeats none, and takes back one that a full disk cut.

    Parameters
    ----------
    path
        The file. `{date}` in it starts a new file each day.
    """

    path: Path

    def __post_init__(self) -> None:
        if "{" in self.path.name.replace(DATE, ""):
            raise UsageError(f"the only placeholder in a path is {DATE}; got {self.path.name}")

    def header(self) -> bytes:
        """What a new file starts with."""
        return b""

    def lines(self, results: Sequence[Result], first_line: bytes) -> list[str]:
        """A line without its end for each of the `results`, the same each time.

        `first_line` is that of the file, which the lines must suit. Raise `DataError` if it shows a foreign file.
        """
        raise NotImplementedError

    def as_written(self, lines: list[str], tail: bytes) -> list[str]:
        """The `lines`, with each that the file's `tail` holds in an earlier form put in that form.

        Define it when `lines` changes between versions, so that a crash before the upgrade repeats no result.
        """
        return lines

    def write(self, results: Sequence[Result]) -> None:
        """Append those of the `results` that the file does not end with already."""
        # The result's own date, not today's, so that a batch that comes again meets the same file.
        by_day: dict[str, list[Result]] = {}
        rolls = DATE in str(self.path)
        for result in results:
            by_day.setdefault(result.processed_at[:10] if rolls else "", []).append(result)
        for day, batch in by_day.items():
            path = path_on_day(self.path, day)
            path.parent.mkdir(parents=True, exist_ok=True)
            file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
            try:
                self._append(file, path, batch)
            except DataError as error:
                raise DataError(f"{path}: {error}; move it away or choose another path") from None
            finally:
                os.close(file)

    def _append(self, file: int, path: Path, results: Sequence[Result]) -> None:
        reserved = os.fstat(file).st_size
        size = _written_size(file, reserved)
        head = os.pread(file, min(size, HEAD_BYTES), 0)
        header = self.header()
        lead = b""
        if header.startswith(head):  # new, or cut short inside its header
            lead = header[size:]
            head = header
            _sync_folder(path.parent)
        first_line = head.partition(b"\n")[0]
        line_end = "\r\n" if first_line.endswith(b"\r") else "\n"

        lines = self.lines(results, first_line)
        payload = _joined(lines, line_end)
        tail = _tail(file, size, len(payload))
        lines_as_written = self.as_written(lines, tail)
        if lines_as_written != lines:
            payload = _joined(lines_as_written, line_end)
        done = 0 if lead else _already_written(tail, payload)
        if not (lead or done or tail.endswith(b"\n")):  # someone else's last line has no end
            lead = line_end.encode()

        try:
            if size < reserved:
                os.ftruncate(file, size)
            rest = memoryview(lead + payload[done:])
            while rest:
                rest = rest[os.write(file, rest) :]
            os.fsync(file)
        except OSError:
            whole_lines_done = payload.rfind(b"\n", 0, done) + 1
            with suppress(OSError):
                os.ftruncate(file, size - done + whole_lines_done)
            raise


def _joined(lines: Sequence[str], line_end: str) -> bytes:
    return (line_end.join(lines) + line_end).encode()


def _tail(file: int, size: int, length: int) -> bytes:
    """The last `length` bytes and the one before them, which at the file's start is taken to be a line end."""
    start = max(0, size - length - 1)
    tail = os.pread(file, size - start, start)
    return tail if start else b"\n" + tail


def _already_written(tail: bytes, payload: bytes) -> int:
    """The length of the longest start of the payload that ends the tail and begins a line in it."""
    start = 0
    while start := tail.find(b"\n" + payload[:1], start) + 1:
        if payload.startswith(memoryview(tail)[start:]):
            return len(tail) - start
    return 0


def _written_size(file: int, size: int) -> int:
    """The size without the zeros that a power cut leaves where an append had not reached the disk."""
    while size:
        start = max(0, size - HEAD_BYTES)
        kept = len(os.pread(file, size - start, start).rstrip(b"\0"))
        if kept:
            return start + kept
        size = start
    return 0


def _sync_folder(folder: Path) -> None:
    # Some shares cannot sync a folder.
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)

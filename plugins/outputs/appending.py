"""Appending each result to a text file exactly once, with no state but the file itself."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from nird import DataError, Output, Result, UsageError

HEAD_BYTES = 4096


@dataclass
class FileOutput(Output):
    path: Path

    def __post_init__(self) -> None:
        if "{" in self.path.name.replace("{date}", ""):
            raise UsageError(f"the only placeholder in a path is {{date}}; got {self.path.name}")

    def header(self) -> bytes:
        """What a new file starts with."""
        return b""

    def lines(self, results: Sequence[Result], first_line: bytes) -> list[str]:
        """A line for each result, to suit a file that starts so. Raise `DataError` if it is foreign."""
        raise NotImplementedError

    def write(self, results: Sequence[Result]) -> None:
        # The result's own date, not today's, so that a batch that comes again meets the same file.
        by_day: dict[str, list[Result]] = {}
        rolls = "{date}" in str(self.path)
        for result in results:
            by_day.setdefault(result.processed_at[:10] if rolls else "", []).append(result)
        for day, batch in by_day.items():
            path = Path(str(self.path).replace("{date}", day))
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
        head, header = os.pread(file, min(size, HEAD_BYTES), 0), self.header()
        if header.startswith(head):  # new, or cut short inside its header
            lead, head = header[size:], header
            _sync_folder(path.parent)
        else:
            lead = b""
        first_line = head.partition(b"\n")[0]
        line_end = "\r\n" if first_line.endswith(b"\r") else "\n"
        payload = (line_end.join(self.lines(results, first_line)) + line_end).encode()
        start = max(0, size - len(payload) - 1)
        tail = (b"" if start else b"\n") + os.pread(file, size - start, start)
        done = 0 if lead else already_written(tail, payload)
        if not (lead or done or tail.endswith(b"\n")):
            lead = line_end.encode()
        try:
            if size < reserved:
                os.ftruncate(file, size)
            rest = memoryview(lead + payload[done:])
            while rest:
                rest = rest[os.write(file, rest) :]
            os.fsync(file)
        except OSError:
            with suppress(OSError):
                os.ftruncate(file, size - done + payload.rfind(b"\n", 0, done) + 1)
            raise


def already_written(tail: bytes, payload: bytes) -> int:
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
        if kept := len(os.pread(file, size - start, start).rstrip(b"\0")):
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

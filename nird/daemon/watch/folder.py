"""An export folder: listing and reading its files. Paths are bytes, relative to the folder."""
# ruff: noqa: PTH116  (pathlib takes no bytes)

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from nird.files.paths import is_ignored
from nird.store import Outcome, Snapshot
from nird.store.mounts import LOCAL, file_system


class Unreadable(Exception):
    """It is not a file that nird will read."""

    def __init__(self, snapshot: Snapshot, outcome: Outcome) -> None:
        self.handled = (snapshot, outcome)


def signature_of(status: os.stat_result) -> bytes:
    # A copy can keep the size and the modification time, but not the change time.
    return b"%x %x %x" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def ignored(path: bytes) -> bool:
    return any(map(is_ignored, os.fsdecode(path).split("/")))


class Folder:
    def __init__(self, path: Path, max_file_mb: float) -> None:
        self._path, self._max_file_mb = os.fsencode(path), max_file_mb
        self.root = self._path + b"/"
        self.identity: tuple[int, int] | None = None
        self.is_local = False
        self._device: int | None = None

    def was_replaced(self) -> bool:
        """Whether another folder stands at the path now. Raises `OSError` if none does."""
        before, self.identity = self.identity, None
        status = os.stat(self._path + b"/")
        if self._device not in (None, status.st_dev) and self._is_bare_mount_point():
            raise OSError(errno.ENODEV, "it is empty and its file system is no longer mounted", self._path)
        self._device = status.st_dev
        if (identity := (status.st_dev, status.st_ino)) != before:
            self.root = os.path.realpath(self._path).rstrip(b"/") + b"/"
            self.is_local = file_system(self.root) in LOCAL
        self.identity = identity
        return identity != before

    def _is_bare_mount_point(self) -> bool:
        with os.scandir(self._path) as entries:
            return not any(entries) and not os.path.ismount(os.path.realpath(self._path))

    def status(self, path: bytes) -> os.stat_result:
        return os.lstat(self.root + path)

    def quiet_seconds(self, status: os.stat_result) -> float:
        """How long the file has surely been unchanged. Only this machine's own change times prove that."""
        if self.is_local and self.identity and status.st_dev == self.identity[0]:
            return max(0, time.time() - max(status.st_ctime, status.st_mtime))
        return 0

    def walk(self, failed: Callable[[OSError], None]) -> Iterator[tuple[bytes, os.stat_result]]:
        """Everything that is not ignored. The paths of subfolders end in a slash."""
        folders = [b""]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(self.root + folder) as entries:
                    for entry in entries:
                        if is_ignored(os.fsdecode(entry.name)):
                            continue
                        try:
                            status = entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        except OSError as error:  # one bad entry must not hide those after it
                            failed(error)
                            continue
                        path = folder + entry.name
                        if stat.S_ISDIR(status.st_mode):
                            folders.append(path := path + b"/")
                        yield path, status
            except FileNotFoundError:
                continue
            except OSError as error:
                failed(error)

    def read(self, path: bytes, most_bytes: float = float("inf")) -> Snapshot | None:
        """The content, or None if it changed meanwhile or is larger than `most_bytes`."""
        self._vet(path, self.status(path))
        file = os.open(self.root + path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        try:
            before = os.fstat(file)
            self._vet(path, before)
            if before.st_size > most_bytes:
                return None
            data = os.read(file, before.st_size + 1)
            while len(data) < before.st_size and (more := os.read(file, before.st_size + 1 - len(data))):
                data += more
            signature = signature_of(os.fstat(file))
        finally:
            os.close(file)
        if signature != signature_of(before) or len(data) != before.st_size:
            return None
        return Snapshot(path, signature, before.st_mtime, data)

    def _vet(self, path: bytes, status: os.stat_result) -> None:
        if stat.S_ISREG(status.st_mode):
            if status.st_size <= self._max_file_mb * 2**20:
                return
            outcome = Outcome("rejected", f"it is larger than max_file_mb, {self._max_file_mb:g} MB")
        elif stat.S_ISDIR(status.st_mode):
            raise FileNotFoundError(errno.ENOENT, "a folder has taken its name")
        elif not stat.S_ISLNK(status.st_mode):
            outcome = Outcome("rejected", "it is not a regular file")
        elif (os.path.realpath(self.root + path) + b"/").startswith(self.root):
            outcome = Outcome("ignored", "it is a link to something that is read under its own name")
        else:
            outcome = Outcome("rejected", "it is a link that leaves the watched folder")
        raise Unreadable(Snapshot(path, signature_of(status), status.st_mtime, b""), outcome)

"""An export folder: listing and reading its files. Paths are bytes, relative to the folder."""
# ruff: noqa: PTH116  (pathlib takes no bytes)

import errno
import os
import stat
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from nird.files.paths import is_ignored
from nird.lab.outcomes import Outcome, Snapshot
from nird.store.mounts import LOCAL, file_system

Entry = tuple[bytes, os.stat_result]  # a path and its status


class Unreadable(Exception):
    """It is not a file that nird will read. The snapshot has no data, and the outcome says why."""

    def __init__(self, snapshot: Snapshot, outcome: Outcome) -> None:
        self.snapshot = snapshot
        self.outcome = outcome


def signature_of(status: os.stat_result) -> bytes:
    """A value that changes whenever the file does."""
    # A copy can keep the size and the modification time, but not the change time.
    return b"%x %x %x" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def is_ignored_path(path: bytes) -> bool:
    """Whether the file, or a subfolder above it, has a name that is never read."""
    return any(map(is_ignored, os.fsdecode(path).split("/")))


class Folder:
    """A watched path and the folder that stands there. `was_replaced` looks it up, and must be called first."""

    def __init__(self, path: Path, max_file_mb: float) -> None:
        self._path = os.fsencode(path)
        self._max_file_mb = max_file_mb
        self.root = self._path + b"/"  # with links resolved, once it is looked up
        self.identity: tuple[int, int] | None = None  # device and inode; None while it is missing
        self.is_local = False
        self._last_device: int | None = None

    def was_replaced(self) -> bool:
        """Whether another folder stands at the path now. Raises `OSError` if none does."""
        identity_before = self.identity
        self.identity = None
        status = os.stat(self._path + b"/")
        if self._last_device not in (None, status.st_dev) and self._is_bare_mount_point():
            raise OSError(errno.ENODEV, "it is empty and its file system is no longer mounted", self._path)
        self._last_device = status.st_dev
        identity = (status.st_dev, status.st_ino)
        replaced = identity != identity_before
        if replaced:
            self.root = os.path.realpath(self._path).rstrip(b"/") + b"/"
            self.is_local = file_system(self.root) in LOCAL
        self.identity = identity
        return replaced

    def _is_bare_mount_point(self) -> bool:
        with os.scandir(self._path) as entries:
            return not any(entries) and not os.path.ismount(os.path.realpath(self._path))

    def status(self, path: bytes) -> os.stat_result:
        """The status of a file or subfolder; of a link, its own."""
        return os.lstat(self.root + path)

    def quiet_seconds(self, status: os.stat_result) -> float:
        """How long the file has surely been unchanged. Only this machine's own change times prove that."""
        if self.is_local and self.identity and status.st_dev == self.identity[0]:
            return max(0, time.time() - max(status.st_ctime, status.st_mtime))
        return 0

    def walk(self, on_error: Callable[[OSError], None]) -> Iterator[Entry]:
        """Everything that is not ignored. The paths of subfolders end in a slash."""
        subfolders = [b""]
        while subfolders:
            subfolder = subfolders.pop()
            try:
                with os.scandir(self.root + subfolder) as entries:
                    for entry in entries:
                        if is_ignored(os.fsdecode(entry.name)):
                            continue
                        try:
                            status = entry.stat(follow_symlinks=False)
                        except FileNotFoundError:
                            continue
                        except OSError as error:  # one bad entry must not hide those after it
                            on_error(error)
                            continue
                        path = subfolder + entry.name
                        if stat.S_ISDIR(status.st_mode):
                            path += b"/"
                            subfolders.append(path)
                        yield path, status
            except FileNotFoundError:
                continue
            except OSError as error:
                on_error(error)

    def read(self, path: bytes, most_bytes: float = float("inf")) -> Snapshot | None:
        """The content, or None if it changed meanwhile or is larger than `most_bytes`. Can raise `Unreadable`."""
        self._require_readable(path, self.status(path))
        descriptor = os.open(self.root + path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW | os.O_NOCTTY)
        try:
            before = os.fstat(descriptor)
            self._require_readable(path, before)  # something else may have taken the name
            if before.st_size > most_bytes:
                return None
            data = _read_expecting(descriptor, before.st_size)
            signature = signature_of(os.fstat(descriptor))
        finally:
            os.close(descriptor)
        if signature != signature_of(before) or len(data) != before.st_size:
            return None
        return Snapshot(path, signature, before.st_mtime, data)

    def _require_readable(self, path: bytes, status: os.stat_result) -> None:
        """Raise unless it is a regular file within the limit on size."""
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


def _read_expecting(descriptor: int, size_bytes: int) -> bytes:
    """Read a file of this size. One byte more is asked for, which shows if it has grown."""
    data = os.read(descriptor, size_bytes + 1)
    while len(data) < size_bytes:
        more = os.read(descriptor, size_bytes + 1 - len(data))
        if not more:
            break
        data += more
    return data

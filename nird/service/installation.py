"""Writing a starting configuration, and installing the service."""

import os
import pwd
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

from nird.errors import ConfigError, DataError, UsageError
from nird.service.units import STATE, Layout, render, shipped, writable

USER = "nird"
DESTINATIONS = {
    "nird.sysusers": Path("/etc/sysusers.d/nird.conf"),
    "nird.service": Path("/etc/systemd/system/nird.service"),
    "nird-web.service": Path("/etc/systemd/system/nird-web.service"),
}
OWN_FILE_MARK = b"# nird's "  # how each of these files starts
MOST_ERROR_LINES = 20


def write_starting_config(path: Path) -> bool:
    """Write the example configuration, or return False if the file exists.

    Outside /etc the state goes beside it, where the same user can write.
    """
    if os.path.lexists(path):
        return False
    text = shipped("starter", "config", "nird.yaml")
    if not path.is_relative_to("/etc"):
        state_dir = f"{STATE} "
        text = text.replace(state_dir, "state".ljust(len(state_dir)))  # padded, to keep the comments in line
        text = text.replace(f"{STATE}/", "")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x") as file:
        file.write(text)
    return True


def cautions(layout: Layout) -> Iterator[str]:
    """A sentence for each thing that the administrator must see to before the service starts."""
    for folder in closed_folders(layout):
        yield f"{folder} is closed to other users; the user {USER} must be let through it."
    for folder in writable(layout):
        if any(folder in watched.parents for watched in layout.watched):
            yield f"{folder} is writable for an output and holds an export folder; mount any export share there ro."


def closed_folders(layout: Layout) -> list[Path]:
    """Folders on the way to the service's files that other users cannot enter, such as a home folder."""
    folders: set[Path] = set()
    for path in layout.read:
        folders.update(path.parents, path.resolve().parents)
    return sorted(folder for folder in folders if _is_closed(folder))


def _is_closed(folder: Path) -> bool:
    return os.access(folder, os.F_OK) and not folder.stat().st_mode & stat.S_IXOTH


def install(layout: Layout) -> Iterator[str]:
    """Make the user and the folders and, if that user can run the configuration, the unit. Yields what it did."""
    if os.geteuid() != 0:
        raise UsageError("--install needs root; without it, nird init prints the unit")
    texts = {path: render(name, layout) for name, path in DESTINATIONS.items()}
    for path in texts:
        if path.is_symlink() or (path.exists() and not path.read_bytes().startswith(OWN_FILE_MARK)):
            raise DataError(f"{path} was not written by nird init; move it away first")
    os.umask(0o022)
    users = DESTINATIONS["nird.sysusers"]
    yield _write(users, texts.pop(users))
    _run("systemd-sysusers", users)
    _check_as_user(layout)
    for folder in layout.written:
        # systemd makes the state directory, and the daemon what lies in it.
        if not folder.is_relative_to(STATE):
            _provide_folder(folder)
    for path, text in texts.items():
        yield _write(path, text)
    if Path("/run/systemd/system").is_dir():
        _run("systemctl", "daemon-reload")


def _check_as_user(layout: Layout) -> None:
    done = _as_user(layout.program, "check", "--config", layout.config)
    if done.returncode:
        closed = [f"{folder} is closed to other users" for folder in closed_folders(layout)]
        problems = "\n".join([*done.stderr.splitlines()[-MOST_ERROR_LINES:], *closed])
        raise ConfigError(f"the unit was not installed, since this fails for the user {USER}:\n{problems}")


def _provide_folder(folder: Path) -> None:
    """A new folder goes to the user. One that exists keeps its owner."""
    if not folder.exists():
        folder.mkdir(parents=True)
        if not _user_can_write(folder):
            user = pwd.getpwnam(USER)
            os.chown(folder, user.pw_uid, user.pw_gid)
    if not _user_can_write(folder):
        raise ConfigError(f"the unit was not installed, since the user {USER} cannot write to {folder}; allow that")


def _user_can_write(folder: Path) -> bool:
    return _as_user("test", "-w", folder).returncode == 0


def _as_user(*command: str | Path) -> subprocess.CompletedProcess[str]:
    switch = ["setpriv", f"--reuid={USER}", f"--regid={USER}", "--init-groups"]
    return subprocess.run([*switch, *command], cwd="/", capture_output=True, text=True, errors="replace")


def _run(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise DataError(f"{command[0]} failed: {done.stderr.strip()}")


def _write(path: Path, text: str) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
    return f"Wrote {path}."

"""systemd's files, with the paths of this installation and of one configuration."""

import os
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from nird.config import Product, Recipe, load_config
from nird.config.schema import absolute
from nird.errors import ConfigError, UsageError
from nird.plugin_api.outputs import configured_path, lasting_folder
from nird.store.mounts import NETWORK, file_system

PACKAGE = Path(__file__).parent.parent
STATE = Path("/var/lib/nird")
TEMPORARY = (Path("/tmp"), Path("/var/tmp"))


@dataclass(frozen=True)
class Layout:
    """Where the service reads and writes."""

    program: Path
    config: Path
    watched: list[Path]
    read: list[Path]
    written: list[Path]  # folders, state_dir first


def shipped(in_wheel: str, in_checkout: str, name: str) -> str:
    """The text of a file that comes with nird. Its folder has one name in a wheel, and another in a checkout."""
    folder = PACKAGE / in_wheel
    if not folder.is_dir():
        folder = PACKAGE.parent / in_checkout
    return (folder / name).read_text()


def layout_of(path: Path) -> Layout:
    """The layout for a configuration file. No model is opened, so that a unit can be had before the models are."""
    config = load_config(path)
    program = _program()
    read = [Path(sys.executable), program, PACKAGE, path, *config.plugin_dirs]
    for instrument in config.instruments.values():
        for product in instrument.products_by_key().values():
            read += _files_of(product)
    written = [config.state_dir]
    for output in config.outputs:
        file = configured_path(output)
        if file:
            written.append(lasting_folder(absolute(file, path.parent)))
    return Layout(
        program=program,
        config=path,
        watched=[instrument.watch for instrument in config.instruments.values()],
        read=read,
        written=list(dict.fromkeys(written)),
    )


def _files_of(product: Product) -> list[Path]:
    transfer = product.transfer
    files = [product.model]
    if isinstance(transfer, Path):
        files.append(transfer)
    elif isinstance(transfer, Recipe):
        files += [transfer.master, transfer.slave]
        if transfer.reference:
            files.append(transfer.reference)
    return files


def render(name: str, layout: Layout) -> str:
    """The shipped systemd file of this name, fitted to the layout."""
    text = shipped("systemd", "systemd", name)
    if not name.endswith(".service"):
        return text
    places = {
        "/opt/nird/bin/python": _executable(Path(sys.executable)),
        "/opt/nird/bin/nird": _executable(layout.program),
        "/etc/nird/nird.yaml": _word(str(layout.config).replace("$", "$$")),
    }
    # In one pass, since a new path may contain an old one.
    text = re.sub("|".join(places), lambda found: places[found[0]], text)
    lines = _daemon_lines(layout) if name == "nird.service" else _dashboard_lines(layout)
    lines += _python_path_lines()
    if not lines:
        return text
    additions = "\n".join(["# For this installation.", *lines])
    return text.replace("\n[Install]\n", f"\n{additions}\n\n[Install]\n")


def writable(layout: Layout) -> list[Path]:
    """The folders that the unit opens for writing, besides its state directory."""
    folders = {_above_shares(folder) for folder in layout.written}
    if Path("/") in folders:
        raise ConfigError(f"{layout.config}: an output or state_dir would make all of / writable; use a deeper folder")
    opened = {STATE, *folders}
    return sorted(folder for folder in folders - {STATE} if not _lies_under(folder, opened))


def _lies_under(path: Path, folders: set[Path]) -> bool:
    return not folders.isdisjoint(path.parents)


def _daemon_lines(layout: Layout) -> list[str]:
    folders = writable(layout)
    lines = [_path_line("ReadWritePaths", folder) for folder in folders]
    for watched in dict.fromkeys(layout.watched):
        if _lies_under(_real(watched), {STATE, *folders}):
            lines.append(_path_line("ReadOnlyPaths", watched))
    if any(_is_temporary(path) for path in (*layout.watched, *layout.read, *layout.written)):
        lines += ["PrivateTmp=no", "CacheDirectory=nird", "Environment=TMPDIR=/var/cache/nird"]
    return lines


def _dashboard_lines(layout: Layout) -> list[str]:
    """A dynamic user always has a private /tmp, so what it needs of the real one is brought in."""
    state_dir = layout.written[0]
    return [_path_line("BindReadOnlyPaths", path) for path in (*layout.read, state_dir) if _is_temporary(path)]


def _path_line(directive: str, path: Path) -> str:
    # The dash: a missing folder must not stop the instruments.
    return f"{directive}={_word(f'-{path}')}"


def _is_temporary(path: Path) -> bool:
    return any(path.is_relative_to(top) or _real(path).is_relative_to(top) for top in TEMPORARY)


def _python_path_lines() -> list[str]:
    """Where nird was found through PYTHONPATH, the service needs that too."""
    entries = [_real(Path(entry)) for entry in os.environ.get("PYTHONPATH", "").split(os.pathsep) if entry]
    if _real(PACKAGE.parent) not in entries:
        return []
    return [f"Environment={_word(f'PYTHONPATH={PACKAGE.parent}')}"]


def _above_shares(folder: Path) -> Path:
    """Leave to write on a share would end when it is mounted again, so it is given to the folder around it."""
    real = _real(folder)
    for candidate in (real, *real.parents):
        kind = file_system(candidate)
        if kind != "autofs" and not NETWORK.fullmatch(kind):
            return candidate
    return real


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _program() -> Path:
    for candidate in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts")) / "nird"):
        if candidate.name == "nird" and candidate.is_file():
            return _real(candidate)
    raise UsageError("this installation has no nird command for the unit to start; install it with pip")


def _executable(path: Path) -> str:
    if set(str(path)) & set("\"'\\$"):
        raise UsageError(f"systemd cannot start {path}, for its quote, backslash or $; install nird in /opt/nird")
    return _word(str(path))


def _word(text: str) -> str:
    """The text as one word of a unit file."""
    if not text.isprintable():
        raise UsageError(f"a unit cannot hold the path {text!a}, which is not printable text; rename it")
    if re.fullmatch(r"[\w/.=-]+", text):
        return text
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")
    return f'"{escaped}"'

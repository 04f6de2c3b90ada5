"""systemd's files, with the paths of this installation and of one configuration."""

import os
import re
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from nird.config import Recipe, load_config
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
    folder = PACKAGE / in_wheel
    return ((folder if folder.is_dir() else PACKAGE.parent / in_checkout) / name).read_text()


def layout_of(path: Path) -> Layout:
    """No model is opened, so that a unit can be had before the models are."""
    config, program = load_config(path), _program()
    read = [Path(sys.executable), program, PACKAGE, path, *config.plugin_dirs]
    for instrument in config.instruments.values():
        for product in instrument.products_by_key().values():
            given = product.transfer
            files = (given.master, given.slave, given.reference) if isinstance(given, Recipe) else (given,)
            read += [each for each in (product.model, *files) if isinstance(each, Path)]
    written = [config.state_dir]
    for output in config.outputs:
        file = configured_path(output)
        if file:
            written.append(lasting_folder(absolute(file, path.parent)))
    watched = [instrument.watch for instrument in config.instruments.values()]
    return Layout(program, path, watched, read, list(dict.fromkeys(written)))


def render(name: str, layout: Layout) -> str:
    text = shipped("systemd", "systemd", name)
    if not name.endswith(".service"):
        return text
    places = {
        "/opt/nird/bin/python": _executable(Path(sys.executable)),
        "/opt/nird/bin/nird": _executable(layout.program),
        "/etc/nird/nird.yaml": _word(str(layout.config).replace("$", "$$")),
    }
    text = re.sub("|".join(places), lambda found: places[found[0]], text)
    if lines := [*(_additions if name == "nird.service" else _readers_additions)(layout), *_python_path()]:
        text = text.replace("\n[Install]\n", "\n".join(["\n# For this installation.", *lines, "\n[Install]\n"]))
    return text


def writable(layout: Layout) -> list[Path]:
    """The folders that the unit opens for writing, besides its state directory."""
    folders = {_above_shares(each) for each in layout.written}
    if Path("/") in folders:
        raise ConfigError(f"{layout.config}: an output or state_dir would make all of / writable; use a deeper folder")
    return sorted(each for each in folders - {STATE} if not (folders | {STATE}).intersection(each.parents))


def _additions(layout: Layout) -> list[str]:
    folders = writable(layout)
    # The dash: a missing output folder must not stop the instruments.
    lines = [f"ReadWritePaths={_word(f'-{each}')}" for each in folders]
    exposed = [each for each in layout.watched if {STATE, *folders}.intersection(_real(each).parents)]
    lines += [f"ReadOnlyPaths={_word(f'-{each}')}" for each in dict.fromkeys(exposed)]
    if _temporary([*layout.watched, *layout.read, *layout.written]):
        lines += ["PrivateTmp=no", "CacheDirectory=nird", "Environment=TMPDIR=/var/cache/nird"]
    return lines


def _readers_additions(layout: Layout) -> list[str]:
    """A dynamic user always has a private /tmp, so what it needs of the real one is brought in."""
    return [f"BindReadOnlyPaths={_word(f'-{each}')}" for each in _temporary([*layout.read, layout.written[0]])]


def _temporary(paths: list[Path]) -> list[Path]:
    return [
        each for each in paths if any(form.is_relative_to(top) for form in (each, _real(each)) for top in TEMPORARY)
    ]


def _python_path() -> list[str]:
    entries = [_real(Path(each)) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    return [f"Environment={_word(f'PYTHONPATH={PACKAGE.parent}')}"] if _real(PACKAGE.parent) in entries else []


def _above_shares(folder: Path) -> Path:
    """Leave to write on a share would end when it is mounted again, so it is given to the folder around it."""
    real = _real(folder)
    kinds = ((each, file_system(each)) for each in (real, *real.parents))
    return next((each for each, kind in kinds if kind != "autofs" and not NETWORK.fullmatch(kind)), real)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _program() -> Path:
    for each in (Path(sys.argv[0]), Path(sysconfig.get_path("scripts")) / "nird"):
        if each.name == "nird" and each.is_file():
            return _real(each)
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
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text).replace("%", "%%") + '"'

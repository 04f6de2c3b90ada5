"""The contract of outputs, and all that the rest of nird may know about where one writes."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from nird.data.results import Result

PATH_OPTION = "path"  # an output declares its file by having this option
DATE = "{date}"  # in that path, the day on which a result was processed

_RESULT_ID = re.compile(rb"\b[0-9a-f]{24}\b")
_CHUNK_BYTES = 2**20


class Output:
    """Delivers results. Options of type `Path` start at the configuration file's folder.

    One that writes a file declares it as the option `path`, which may hold `{date}`. nird then knows the output by
    that file, keeps it out of watched folders, and lets the service write there.

    Attributes
    ----------
    name
        Its `type` in the configuration.
    """

    name: ClassVar[str]

    def write(self, results: Sequence[Result]) -> None:
        """Deliver the `results` durably and in order, or raise.

        After a failure or a crash the next call starts with the same results, perhaps followed by more.
        """
        raise NotImplementedError

    def destination(self) -> str | None:
        """Where results go, for an output with no `path` option. By default every option counts.

        An output that has no `name` in the configuration gets every result again when this changes.
        """
        return None

    def held_result_ids(self) -> Iterable[str]:
        """The IDs that the destination holds already. By default, those that stand as text in the file at `path`.

        nird asks once for a new output and once after a restore from a backup, and does not deliver these again.
        """
        path = declared_path(self)
        return _ids_in_files(path) if path else ()

    def close(self) -> None:
        """Release whatever `write` keeps open."""


def declared_path(output: Output) -> Path | None:
    """The file that an output writes, if it declares one."""
    path = getattr(output, PATH_OPTION, None)
    return path if isinstance(path, Path) else None


def configured_path(options: Mapping[str, object]) -> Path | None:
    """The same from its entry in the configuration, for an installer, which must not run plugins as root."""
    path = options.get(PATH_OPTION)
    return Path(path) if isinstance(path, str | Path) else None


def path_on_day(path: Path, day: str) -> Path:
    """The file for a day, given as 2026-03-01."""
    return Path(str(path).replace(DATE, day))


def lasting_folder(path: Path) -> Path:
    """The deepest folder above an absolute path that is the same on every day."""
    return next(folder for folder in (*path.parents, Path("/")) if DATE not in str(folder))


def _ids_in_files(path: Path) -> Iterator[str]:
    pattern = glob.escape(str(path)).replace(DATE, "????-??-??")
    for found in map(Path, glob.glob(pattern)):  # noqa: PTH207  (it is absolute)
        if not found.is_file():
            continue
        with found.open("rb") as file:
            while lines := file.readlines(_CHUNK_BYTES):
                whole_lines = b"".join(line for line in lines if line.endswith(b"\n"))
                yield from map(bytes.decode, _RESULT_ID.findall(whole_lines))

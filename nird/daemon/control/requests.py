"""What an administrator's commands ask of the daemon."""

import os
from collections.abc import Sequence
from pathlib import Path

from nird.config import Config
from nird.config.loader import load_state_dir
from nird.daemon.control.sockets import CONTROL, NotRunning, ask
from nird.errors import UsageError
from nird.store import Store, StoreReader
from nird.store.files import files_without_results, forget_signatures

RELOAD_SECONDS = 85  # just under what systemd gives ExecReload=
RETRY_SECONDS = 60


def reload(path: Path) -> list[str]:
    """Have the daemon read its configuration again. Return what changed."""
    question = {"command": "reload", "config": os.path.realpath(path)}
    changes: list[str] = ask(load_state_dir(path) / CONTROL, question, RELOAD_SECONDS)
    return changes


def retry(config: Config, instrument: str | None, files: Sequence[str]) -> tuple[int, bool]:
    """Have files that gave no result read again. Return how many, and whether a daemon is there to do it."""
    if instrument:
        config.require_instrument(instrument)
    chosen: dict[str, list[str]] = {}
    unknown_files = set(files)
    with StoreReader(config.state_dir) as reader:
        for name in [instrument] if instrument else config.instruments:
            records = files_without_results(reader, name)
            failed = {os.fsdecode(each.path) for each in records if each.state != "ignored"}
            named = {file: failed & _spellings(file, config.instruments[name].watch) for file in files}
            unknown_files -= {file for file, paths in named.items() if paths}
            chosen[name] = sorted(set().union(*named.values()) if files else failed)
    if unknown_files:
        raise UsageError(f"{min(unknown_files)} is not a rejected or unmatched file; nird status lists those")
    count = sum(map(len, chosen.values()))
    try:
        ask(config.state_dir / CONTROL, {"command": "retry", "files": chosen}, RETRY_SECONDS)
    except NotRunning:
        if count:
            with Store(config.state_dir) as store:
                for name, paths in chosen.items():
                    forget_signatures(store, name, list(map(os.fsencode, paths)))
        return count, False
    return count, True


def _spellings(file: str, watch: Path) -> set[str]:
    """The paths under the watched folder that a name may mean: as status shows it, or as the shell does."""
    return {os.path.normpath(file), os.path.relpath(file, watch)}

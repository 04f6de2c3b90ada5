"""Decisions about the instruments of a configured lab."""

import getpass
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from nird.config import Config, load_config
from nird.data.signatures import type_checked
from nird.errors import UsageError, unknown
from nird.lab.plugins import registry_of
from nird.monitoring.check_samples import check_rules
from nird.store import Ledger
from nird.trust.decisions import Decisions
from nird.trust.doubts import finding_of


@contextmanager
def open_decisions(config: Path, instrument: str, plugin_dirs: Sequence[Path] = ()) -> Iterator[Decisions]:
    """For one instrument, named in any letter case. A daemon may be running."""
    loaded = load_config(config)
    names = [name for name in loaded.instruments if name.casefold() == instrument.casefold()]
    if instrument not in names and len(names) != 1:
        raise UsageError(unknown("instrument", instrument, loaded.instruments))
    name = instrument if instrument in names else names[0]
    with Ledger(loaded.state_dir) as store:
        yield Decisions(store, registry_of(loaded, plugin_dirs), name, check_rules(loaded.instruments[name]))


def reassess_all(
    store: Ledger, config: Config, plugin_dirs: Sequence[Path] = (), imported_since: datetime | None = None
) -> None:
    """Judge every instrument again, after revisions have been stored, or laboratory values since this time."""
    registry = registry_of(config, plugin_dirs)
    for name, instrument in config.instruments.items():
        Decisions(store, registry, name, check_rules(instrument)).reassess(imported_since)


@type_checked
def accept_baseline(
    config: str | Path, instrument: str, *, note: str = "", plugin_dirs: Sequence[Path] = ()
) -> list[str]:
    """Declare an instrument right as it now is, which ends every doubt of it.

    Parameters
    ----------
    config
        The lab's configuration file. A daemon may be running on it.
    instrument
        Its name there.
    note
        Why. It is kept with the time and the user's name.
    plugin_dirs
        Plugin folders beyond those of the configuration.

    Returns
    -------
    list of str
        A sentence for each doubt that was overruled.
    """
    with open_decisions(Path(config), instrument, plugin_dirs) as decisions:
        doubts = decisions.accept_baseline(f"{_user()}: {note}" if note else _user())
    sentences = []
    for doubt in doubts:
        series = f"{doubt.product} {doubt.property}".strip()
        sentence, _, _ = finding_of(doubt).sentence.rpartition(", until ")
        sentences.append(f"{series}: {sentence}")
    return sentences


def _user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"

"""What the commands that change an instrument's state of trust share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from nird.cli.terminal import printable

if TYPE_CHECKING:
    from nird.config import Config
    from nird.store import Ledger, StoreReader
    from nird.trust.decisions import Decisions


@contextmanager
def deciding(config: Path, instrument: str, plugin_dirs: Sequence[Path]) -> Iterator["Decisions"]:
    """Open the store for decisions about one instrument. Afterwards, print the doubts that stand against it."""
    from nird.config import load_config
    from nird.errors import UsageError, unknown
    from nird.store import Ledger

    loaded = load_config(config)
    names = [name for name in loaded.instruments if name.casefold() == instrument.casefold()]
    if instrument not in names and len(names) != 1:
        raise UsageError(unknown("instrument", instrument, loaded.instruments))
    name = instrument if instrument in names else names[0]
    with Ledger(loaded.state_dir) as store:
        [decisions] = decisions_for(store, loaded, [name], plugin_dirs)
        yield decisions
        for line in doubt_lines(store, [name]):
            print(printable(line))


def decisions_for(
    store: "Ledger", config: "Config", instruments: Sequence[str], plugin_dirs: Sequence[Path]
) -> list["Decisions"]:
    """For each of these configured instruments."""
    from nird.lab.plugins import registry_of
    from nird.monitoring.check_samples import check_rules
    from nird.trust.decisions import Decisions

    registry = registry_of(config, plugin_dirs)
    return [Decisions(store, registry, name, check_rules(config.instruments[name])) for name in instruments]


def doubt_lines(store: "StoreReader", instruments: Sequence[str]) -> Iterator[str]:
    """A line for each doubt that stands against these instruments."""
    from nird.store.series import series_setups
    from nird.trust.state import describe_doubts, trust_in

    series_keys = list(series_setups(store))
    for instrument in instruments:
        for doubt in describe_doubts(trust_in(store, instrument, series_keys)):
            yield f"in doubt: {instrument}: {doubt}"

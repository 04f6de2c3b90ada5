"""nird baseline"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.decisions import deciding
from nird.cli.terminal import print_records, printable


@click.group()
def command() -> None:
    """Declare an instrument right as it now is, and list who did."""


@command.command()
@arg.config
@click.option("--instrument", required=True, metavar="NAME")
@click.option("--note", default="", metavar="TEXT", help="Why. It is kept with the time and the user's name.")
@arg.plugin_dirs
def accept(config: Path, instrument: str, note: str, plugin_dirs: tuple[Path, ...]) -> None:
    """End every doubt of an instrument, and compare its later scans and check samples with the present ones."""
    from nird.trust.doubts import finding_of

    with deciding(config, instrument, plugin_dirs) as decisions:
        doubts = decisions.accept_baseline(printable(f"{_user()}: {note}" if note else _user()))
        print(printable(f"{instrument} is taken to be right as it now is."))
        for doubt in doubts:
            sentence = finding_of(doubt).sentence.rpartition(", until ")[0]
            print(printable(f"overruled: {f'{doubt.product} {doubt.property}'.strip()}: {sentence}"))


@command.command("list")
@arg.config
@arg.as_json
def list_(config: Path, as_json: bool) -> None:
    """Show every accepted baseline, oldest first."""
    from nird.config import load_config
    from nird.store import StoreReader
    from nird.store.baselines import stored_baselines

    with StoreReader(load_config(config).state_dir) as store:
        accepted = [baseline for baseline in stored_baselines(store) if baseline.kind == "accepted"]
    # One acceptance has a row for each product and property.
    rows = {(each.instrument, each.after_scan, each.note): (each.instrument, each.at, each.note) for each in accepted}
    print_records(("instrument", "at", "note"), rows.values(), as_json)


def _user() -> str:
    import getpass
    import os

    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"

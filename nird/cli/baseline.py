"""nird baseline"""

from pathlib import Path

import click

import nird
from nird.cli import arguments as arg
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
    overruled = nird.accept_baseline(config, instrument, note=printable(note), plugin_dirs=plugin_dirs)
    print(printable(f"{instrument} is taken to be right as it now is."))
    for sentence in overruled:
        print(printable(f"overruled: {sentence}"))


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

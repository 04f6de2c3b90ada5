"""nird event"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_records, printable


@click.group()
def command() -> None:
    """Note and list events, such as a lamp change."""


@command.command()
@click.argument("text")
@arg.config
@click.option("--instrument", required=True, metavar="NAME")
@click.option("--at", metavar="TIME", help="When it happened, as 2026-03-01 or 2026-03-01T14:00. Default: now.")
def add(text: str, config: Path, instrument: str, at: str | None) -> None:
    """Note an event. The instrument's charts begin a new period with it."""
    from nird.config import load_config
    from nird.monitoring.decisions import add_event, correction_fates
    from nird.store import Ledger

    loaded = load_config(config)
    loaded.require_instrument(instrument)
    with Ledger(loaded.state_dir) as store:
        happened_at = arg.moment("--at", at) if at is not None else None
        event = add_event(store, instrument, printable(text), happened_at)
        fates = correction_fates(store)
    print(f"A new period of {instrument} begins at {event.at[:19]}.")
    for correction, fate in fates.items():
        if correction.instrument == instrument and fate == "in force":
            subject = f"Correction {correction.id} of {correction.property}"
            print(printable(f"{subject} stays in force; withdraw it if this cured its cause."))


@command.command("list")
@arg.config
@arg.as_json
def list_(config: Path, as_json: bool) -> None:
    """Show every event, oldest first."""
    from nird.config import load_config
    from nird.store import StoreReader
    from nird.store.decisions import Event, stored_events

    with StoreReader(load_config(config).state_dir) as store:
        events = stored_events(store)
    print_records(Event._fields, events, as_json)

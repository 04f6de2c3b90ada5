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
@arg.plugin_dirs
def add(text: str, config: Path, instrument: str, at: str | None, plugin_dirs: tuple[Path, ...]) -> None:
    """Note an event. The instrument is unverified from then on, and its charts begin a new period."""
    from nird.lab.decisions import open_decisions

    happened_at = arg.moment("--at", at) if at is not None else None
    with open_decisions(config, instrument, plugin_dirs) as decisions:
        event = decisions.add_event(printable(text), happened_at)
        print(f"A new period of {event.instrument} begins at {event.at[:19]}.")
        for correction in decisions.corrections_in_force():
            subject = f"Correction {correction.id} of {correction.property}"
            print(printable(f"{subject} stays in force; withdraw it if this cured its cause."))
        for line in decisions.doubt_lines():
            print(printable(line))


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

"""nird replay"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, printable, tell

if TYPE_CHECKING:
    from nird.audit.replay import Change

SHOWN = ("result_id", "value", "status", "in_spec")
HEADER = ("instrument", "product", "sample_id", "property", "kind", "measured_at", "revision", *SHOWN, "reasons")
SHOWN_SKIPPED = 10


@click.command()
@arg.config
@click.option("--instrument", metavar="NAME", help="Only this instrument's.")
@click.option("--product", metavar="NAME", help="Only this product's.")
@click.option("--sample", metavar="ID", help="Only this sample's.")
@click.option("--since", metavar="TIME", help="Only those measured since, as 2026-03-01 or 2026-03-01T14:00.")
@click.option("--until", metavar="TIME", help="Only those measured before.")
@click.option("--model", type=arg.PATH, metavar="FILE", help="Default: the configured one.")
@click.option("--transfer", type=arg.PATH, metavar="FILE", help="Default: the configured one.")
@click.option("--latest-correction", is_flag=True, help="Apply the latest correction to older scans too.")
@click.option("--commit", is_flag=True, help="Store the changes as revisions, which the outputs then receive.")
@arg.jsonl
@arg.plugin_dirs
def command(
    config: Path, latest_correction: bool, commit: bool, jsonl: bool, plugin_dirs: tuple[Path, ...], **given: Any
) -> None:
    """Put stored spectra through a new model or transfer, and print the results that change."""
    from nird.audit.replay import Filters, Replay
    from nird.audit.replay_routes import Overrides
    from nird.lab.loader import prepare
    from nird.store import Ledger, StoreReader

    overrides = Overrides(given.pop("model"), given.pop("transfer"))
    given |= {name: arg.moment(f"--{name}", given[name]) for name in ("since", "until") if given[name]}
    lab, changed = prepare(config, plugin_dirs), 0
    with StoreReader(lab.config.state_dir) as reader:
        reader.require_existing()
    with (Ledger if commit else StoreReader)(lab.config.state_dir) as store:
        replay = Replay(lab, store, Filters(**given), overrides, latest_correction)
        if not jsonl:
            print_lines([",".join([*HEADER, *(f"old_{name}" for name in SHOWN)])])
        for changes in filter(None, replay.changes()):
            print_lines([_line(each, jsonl) for each in changes])
            changed += len(changes)
    tell(*(printable(f"not replayed: {reason}") for reason in replay.skipped[:SHOWN_SKIPPED]))
    counts = f"{changed} results {'revised' if commit else 'would change'}, {replay.unchanged} unchanged"
    counts += f", {len(replay.skipped)} spectra not replayed." if replay.skipped else "."
    tell(counts + (" To store them, add --commit." if changed and not commit else ""))
    sys.exit(1 if replay.skipped else 0)


def _line(change: "Change", jsonl: bool) -> str:
    import orjson

    from nird.data.results import csv_cell

    old = {f"old_{name}": getattr(change.old, name, None) for name in SHOWN}
    if jsonl:
        return orjson.dumps(change.new._asdict() | old).decode()
    cells = [*(getattr(change.new, name) for name in HEADER), *old.values()]
    return ",".join(csv_cell(each) if isinstance(each, str) else "" if each is None else str(each) for each in cells)

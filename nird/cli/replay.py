"""nird replay"""

import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, printable, tell

if TYPE_CHECKING:
    from nird.audit.replay import Change

SHOWN = ("result_id", "value", "status", "in_spec")
CSV_COLUMNS = (
    *("instrument", "product", "sample_id", "property", "kind", "measured_at", "revision"),
    *SHOWN,
    "reasons",
    *(f"old_{name}" for name in SHOWN),
    "codes",
)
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
    from nird.audit.replay import Replay
    from nird.audit.replay_routes import Overrides
    from nird.lab.loader import prepare
    from nird.store import Ledger, StoreReader
    from nird.store.result_search import ResultFilter

    overrides = Overrides(given.pop("model"), given.pop("transfer"))
    given |= {name: arg.moment(f"--{name}", given[name]) for name in ("since", "until") if given[name]}
    wanted = ResultFilter(**given)
    lab = prepare(config, plugin_dirs)
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(lab.config.state_dir)) if commit else None
        store = ledger or stack.enter_context(StoreReader(lab.config.state_dir))
        replay = Replay(lab, store, wanted, overrides, latest_correction)
        changed = _print(replay.commit(ledger) if ledger else replay.preview(), jsonl)
    tell(*(printable(f"not replayed: {reason}") for reason in replay.skipped[:SHOWN_SKIPPED]))
    counts = f"{changed} results {'revised' if commit else 'would change'}, {replay.unchanged} unchanged"
    counts += f", {len(replay.skipped)} spectra not replayed." if replay.skipped else "."
    tell(counts + (" To store them, add --commit." if changed and not commit else ""))
    sys.exit(1 if replay.skipped else 0)


def _print(chunks: Iterable[list["Change"]], jsonl: bool) -> int:
    """Return how many changes there were."""
    if not jsonl:
        print_lines([",".join(CSV_COLUMNS)])
    count = 0
    for changes in chunks:
        if changes:
            print_lines([_line(change, jsonl) for change in changes])
        count += len(changes)
    return count


def _line(change: "Change", jsonl: bool) -> str:
    import orjson

    from nird.data.results import csv_cell

    fields = change.new.result._asdict() | {f"old_{name}": getattr(change.old, name, None) for name in SHOWN}
    if jsonl:
        return orjson.dumps(fields).decode()
    cells = []
    for name in CSV_COLUMNS:
        cell = "" if fields[name] is None else fields[name]
        cells.append(csv_cell(cell) if isinstance(cell, str) else str(cell))
    return ",".join(cells)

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

COMPARED_FIELDS = ("result_id", "value", "status", "in_spec")
CSV_COLUMNS = (
    *("instrument", "product", "sample_id", "property", "kind", "measured_at", "revision"),
    *COMPARED_FIELDS,
    "reasons",
    *(f"old_{name}" for name in COMPARED_FIELDS),
    "codes",
)
MOST_SKIPPED_SHOWN = 10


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
    config: Path,
    model: Path | None,
    transfer: Path | None,
    latest_correction: bool,
    commit: bool,
    jsonl: bool,
    plugin_dirs: tuple[Path, ...],
    **filters: Any,
) -> None:
    """Put stored spectra through a new model or transfer, and print the results that change."""
    from nird.audit.replay import Replay
    from nird.audit.replay_routes import Overrides
    from nird.lab.decisions import reassess_all
    from nird.lab.loader import prepare
    from nird.store import Ledger, StoreReader
    from nird.store.result_search import ResultFilter

    overrides = Overrides(model, transfer)
    for name in ("since", "until"):
        if filters[name] is not None:
            filters[name] = arg.moment(f"--{name}", filters[name])
    wanted = ResultFilter(**filters)
    lab = prepare(config, plugin_dirs)
    with ExitStack() as stack:
        ledger = stack.enter_context(Ledger(lab.config.state_dir)) if commit else None
        store = ledger or stack.enter_context(StoreReader(lab.config.state_dir))
        replay = Replay(lab, store, wanted, overrides, latest_correction)
        chunks = replay.commit(ledger) if ledger else replay.preview()
        changed = _print_changes(chunks, jsonl)
        if ledger and changed:
            reassess_all(ledger, lab.config, plugin_dirs)
    for reason in replay.skipped[:MOST_SKIPPED_SHOWN]:
        tell(printable(f"not replayed: {reason}"))
    tell(_summary(changed, replay.unchanged, len(replay.skipped), commit))
    sys.exit(1 if replay.skipped else 0)


def _summary(changed: int, unchanged: int, skipped: int, committed: bool) -> str:
    outcome = "revised" if committed else "would change"
    counts = f"{changed} results {outcome}, {unchanged} unchanged"
    if skipped:
        counts += f", {skipped} spectra not replayed"
    if changed and not committed:
        return f"{counts}. To store them, add --commit."
    return f"{counts}."


def _print_changes(chunks: Iterable[list["Change"]], jsonl: bool) -> int:
    """Print the changes as they come, and return how many there were."""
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

    from nird.data.results import csv_row

    fields = change.new.result._asdict()
    for name in COMPARED_FIELDS:
        fields[f"old_{name}"] = getattr(change.old, name, None)
    if jsonl:
        return orjson.dumps(fields).decode()
    return csv_row(fields[name] for name in CSV_COLUMNS)

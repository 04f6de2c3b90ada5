"""nird reference"""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_table, printable, tell
from nird.errors import DataError, about

if TYPE_CHECKING:
    from nird.monitoring.reference_import import Imported


@click.group()
def command() -> None:
    """Import and list the laboratory's values."""


@command.command("import")
@click.argument("file")
@arg.config
@click.option("--encoding", metavar="NAME", help="The encoding of a text file.")
@click.option("--block", metavar="NAME", help="The sheet, where a workbook holds several.")
@arg.as_json
def import_(file: str, config: Path, encoding: str | None, block: str | None, as_json: bool) -> None:
    """Join a table of laboratory values to the stored results, by sample ID. It is safe to repeat."""
    from nird.config import load_config
    from nird.files.paths import escaped_name
    from nird.lab.plugins import registry_of
    from nird.monitoring.reference_import import import_references, known_units
    from nird.store import Ledger

    loaded = load_config(config)
    table = nird.read_references(file, registry=registry_of(loaded), encoding=encoding, block=block)
    name = escaped_name(Path(file).absolute())
    with Ledger(loaded.state_dir) as store:
        units = known_units(store, loaded)
        with about(name):
            report = import_references(store, table, name, units)
    if as_json:
        print_json(asdict(report))
    else:
        print(*map(printable, _lines(report)), sep="\n")
    if report.refused:
        tell(*(printable(f"not imported: {each}") for each in report.refused))
        raise DataError(f"{name} was not imported in full")


@command.command("list")
@arg.config
@click.option("--sample", metavar="ID", help="Only this sample's.")
@arg.as_json
def list_(config: Path, sample: str | None, as_json: bool) -> None:
    """Show every value, whether it has joined a result, and those that were superseded."""
    from nird.config import load_config
    from nird.monitoring.joins import join
    from nird.store import StoreReader
    from nird.store.references import all_references, references_like

    with StoreReader(load_config(config).state_dir) as store:
        values = references_like(store, [sample]) if sample else all_references(store)
        joins = {each.reference.id: each for each in join(store, [each for each in values if each.current])}
    rows = [
        each._asdict()
        | {"current": bool(each.current), "state": "superseded", "why": ""}
        | ({"state": found.state, "why": found.why} if (found := joins.get(each.id)) else {})
        for each in values
    ]
    if as_json:
        print_json(rows)
    else:
        shown = ["sample_id", "product", "sampled_on", "property", "text", "unit", "imported_at", "state", "why"]
        print_table(["value" if key == "text" else key for key in shown], ([row[key] for key in shown] for row in rows))


def _lines(report: "Imported") -> Iterator[str]:
    yield (
        f"{report.added} new values, {len(report.changed)} changed, {report.unchanged} unchanged;"
        f" {report.joined} joined to results"
    )
    yield from (f"changed: {each}" for each in report.changed)
    for state, reasons in (("unmatched", report.unmatched), ("ambiguous", report.ambiguous)):
        by_reason: dict[str, list[str]] = {}
        for sample_id, why in reasons.items():
            by_reason.setdefault(why, []).append(sample_id)
        yield from (f"{state}: {', '.join(ids)} ({why})" for why, ids in by_reason.items())
    yield from report.notes

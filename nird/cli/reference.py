"""nird reference"""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_table, printable, tell
from nird.errors import DataError, about

if TYPE_CHECKING:
    from nird.monitoring.joins import Joined
    from nird.monitoring.reference_import import Imported
    from nird.store.references import Reference

_LISTED_FIELDS = ["sample_id", "product", "sampled_on", "property", "text", "unit", "imported_at", "state", "why"]


@click.group()
def command() -> None:
    """Import and list the laboratory's values."""


@command.command("import")
@click.argument("file")
@arg.config
@click.option("--encoding", metavar="NAME", help="The encoding of a text file.")
@click.option("--block", metavar="NAME", help="The sheet, where a workbook holds several.")
@arg.as_json
@arg.plugin_dirs
def import_(
    file: str, config: Path, encoding: str | None, block: str | None, as_json: bool, plugin_dirs: tuple[Path, ...]
) -> None:
    """Join a table of laboratory values to the stored results, by sample ID. It is safe to repeat."""
    from nird.config import load_config
    from nird.files.paths import escaped_name
    from nird.lab.decisions import reassess_all
    from nird.lab.plugins import registry_of
    from nird.monitoring.reference_import import import_references, known_units
    from nird.store import Ledger
    from nird.trust.state import doubt_lines

    loaded = load_config(config)
    table = nird.read_references(file, registry=registry_of(loaded, plugin_dirs), encoding=encoding, block=block)
    name = escaped_name(Path(file).absolute())
    started = datetime.now().astimezone()
    with Ledger(loaded.state_dir) as store:
        units = known_units(store, loaded)
        with about(name):
            report = import_references(store, table, name, units)
        reassess_all(store, loaded, plugin_dirs, imported_since=started)
        report.notes += doubt_lines(store, list(loaded.instruments))
    if as_json:
        print_json(asdict(report))
    else:
        for line in _report_lines(report):
            print(printable(line))
    if report.refused:
        for refusal in report.refused:
            tell(printable(f"not imported: {refusal}"))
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
        current = [value for value in values if value.current]
        joins = {joined.reference.id: joined for joined in join(store, current)}
    records = [_record(value, joins.get(value.id)) for value in values]
    if as_json:
        print_json(records)
    else:
        header = ["value" if field == "text" else field for field in _LISTED_FIELDS]
        rows = [[record[field] for field in _LISTED_FIELDS] for record in records]
        print_table(header, rows)


def _record(value: "Reference", joined: "Joined | None") -> dict[str, Any]:
    record = value._asdict()
    record["current"] = bool(value.current)
    record["state"] = joined.state if joined else "superseded"
    record["why"] = joined.why if joined else ""
    return record


def _report_lines(report: "Imported") -> Iterator[str]:
    yield (
        f"{report.added} new values, {len(report.changed)} changed, {report.unchanged} unchanged;"
        f" {report.joined} joined to results"
    )
    for change in report.changed:
        yield f"changed: {change}"
    for state, reasons in (("unmatched", report.unmatched), ("ambiguous", report.ambiguous)):
        by_reason: dict[str, list[str]] = {}
        for sample_id, why in reasons.items():
            by_reason.setdefault(why, []).append(sample_id)
        for why, ids in by_reason.items():
            yield f"{state}: {', '.join(ids)} ({why})"
    yield from report.notes

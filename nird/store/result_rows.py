"""A result as a row of its table, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from nird.data.findings import Finding
from nird.data.results import COLUMNS, Result, codes_of
from nird.store.connection import StoreReader
from nird.store.schema_1_findings import findings_in

# A condition on `results`: no later revision stands in for the row.
CURRENT = """NOT EXISTS (SELECT 1 FROM results AS later INDEXED BY revisions WHERE later.revision > 0
    AND later.measurement = results.measurement AND later.property = results.property
    AND later.revision > results.revision)"""

ENTRY_COLUMNS = ("measurement", "setup", *COLUMNS, "findings")
_ADDED_IN_SCHEMA_2 = ("codes", "findings")


class Entry(NamedTuple):
    """A result, the measurement that it is of, the setup that made it, and the findings behind its status."""

    measurement: int
    setup: int
    result: Result
    findings: tuple[Finding, ...] = ()


def selected(store: StoreReader, columns: Sequence[str]) -> str:
    """These columns for a SELECT, in a store of any schema."""
    if store.schema < 2:
        columns = ["''" if name in _ADDED_IN_SCHEMA_2 else name for name in columns]
    return ", ".join(columns)


def row_of(entry: Entry) -> tuple[Any, ...]:
    """The cells of `ENTRY_COLUMNS`."""
    findings = orjson.dumps(entry.findings, default=tuple).decode() if entry.findings else ""
    return (entry.measurement, entry.setup, *entry.result, findings)


def result_of(cells: Sequence[Any]) -> Result:
    """From the cells of `COLUMNS`."""
    result = Result._make(cells)
    if result.reasons and not result.codes:
        return result._replace(codes=codes_of(findings_in(result.reasons, result.status)))
    return result


def entry_of(cells: Sequence[Any]) -> Entry:
    """From the cells of `ENTRY_COLUMNS`."""
    result = result_of(cells[2:-1])
    if cells[-1]:
        findings = tuple(map(Finding._make, orjson.loads(cells[-1])))
    else:
        findings = findings_in(result.reasons, result.status)
    return Entry(cells[0], cells[1], result, findings)


def entries_where(store: StoreReader, condition: str, *parameters: object) -> list[Entry]:
    """The entries that meet an SQL condition, in the order stored."""
    sql = f"SELECT {selected(store, ENTRY_COLUMNS)} FROM results WHERE {condition} ORDER BY +sequence"
    return list(map(entry_of, store.query(sql, *parameters)))

"""A result as a row of its table, and back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import orjson

from nird.data.findings import Finding, is_usable
from nird.data.results import COLUMNS, Result, codes_of, half_width
from nird.store.connection import StoreReader
from nird.store.schema_1_findings import findings_in

# A condition on `results`: no later revision stands in for the row.
CURRENT = """NOT EXISTS (SELECT 1 FROM results AS later INDEXED BY revisions WHERE later.revision > 0
    AND later.measurement = results.measurement AND later.property = results.property
    AND later.revision > results.revision)"""

ENTRY_COLUMNS = ("measurement", "setup", *COLUMNS, "findings", "half_width")
_IN_SCHEMA_1 = {"codes": "''", "findings": "''", "half_width": "NULL", "origin": "NULL"}


class Entry(NamedTuple):
    """A result, the measurement that it is of, the setup that made it, and the findings behind its status."""

    measurement: int
    setup: int
    result: Result
    findings: tuple[Finding, ...] = ()
    kept_half_width: float | None = None  # of an interval that a verdict took away

    def is_usable(self) -> bool:
        """Whether its estimate counts in charts, checks, averages and corrections."""
        return is_usable(self.findings, self.result.input_q)

    def half_width(self) -> float | None:
        """That of the result's interval, even if a doubt has taken it away."""
        return self.kept_half_width or half_width(self.result)


def selected(store: StoreReader, columns: Sequence[str]) -> str:
    """These columns for a SELECT, in a store of any schema."""
    if not store.knows_trust:
        columns = [_IN_SCHEMA_1.get(name, name) for name in columns]
    return ", ".join(columns)


def row_of(entry: Entry) -> tuple[Any, ...]:
    """The cells of `ENTRY_COLUMNS`."""
    findings = orjson.dumps(entry.findings, default=tuple).decode() if entry.findings else ""
    return (entry.measurement, entry.setup, *entry.result, findings, entry.kept_half_width)


def result_of(cells: Sequence[Any]) -> Result:
    """From the cells of `COLUMNS`."""
    result = Result._make(cells)
    if result.reasons and not result.codes:
        return result._replace(codes=codes_of(findings_in(result.reasons, result.status)))
    return result


def entry_of(cells: Sequence[Any]) -> Entry:
    """From the cells of `ENTRY_COLUMNS`."""
    result = result_of(cells[2:-2])
    stored_findings, kept_half_width = cells[-2:]
    findings = findings_of(stored_findings) or findings_in(result.reasons, result.status)
    return Entry(cells[0], cells[1], result, findings, kept_half_width)


def findings_of(cell: str) -> tuple[Finding, ...]:
    """From the column `findings`."""
    return tuple(map(Finding._make, orjson.loads(cell))) if cell else ()


def entries_where(store: StoreReader, condition: str, *parameters: object) -> list[Entry]:
    """The entries that meet an SQL condition, in the order stored."""
    sql = f"SELECT {selected(store, ENTRY_COLUMNS)} FROM results WHERE {condition} ORDER BY +sequence"
    return list(map(entry_of, store.query(sql, *parameters)))

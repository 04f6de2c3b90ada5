"""The PostgreSQL table of results: its columns, its creation, and the insert."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from typing import TYPE_CHECKING, Any, get_args, get_type_hints
from zlib import crc32

from nird import DataError, Result

if TYPE_CHECKING:
    from psycopg import Connection

KEY = ("site", "result_id")
TIMES = ("measured_at", "processed_at")
# A class's name goes beside the number's column, so that sums and comparisons still work on that.
LABELS = {"value": "value_label", "estimate": "estimate_label"}
# A row without one of these would mislead.
NEEDED = ("instrument", "sample_id", "property", "value", "value_label", "status", "revision")


def insert(connection: "Connection[Any]", name: Sequence[str], site: str, results: Sequence[Result]) -> None:
    """Add the results that the table lacks, in order, within the caller's transaction."""
    import orjson
    from psycopg.sql import Identifier, Literal

    rows = Literal(orjson.dumps([_row(site, result) for result in results]).decode()).as_string(connection)
    table = Identifier(*name).as_string(connection)
    # One site at a time: no two create the table, and rows become visible in the order of their `sequence`.
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [crc32(f"nird {name[-1]}".encode())])
    columns = _quoted(_prepare(connection, table))
    # The rows are a quoted literal, not a parameter, because psycopg would then read a % in the table's name.
    connection.execute(
        f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, {rows})"
        f" WITH ORDINALITY ORDER BY ordinality ON CONFLICT ({_quoted(KEY)}) DO NOTHING"
    )


@cache
def column_types() -> dict[str, str]:
    """The table's columns in order, apart from `sequence`."""
    types = {"site": "text"}
    for name, hint in get_type_hints(Result).items():
        kinds = (hint, *get_args(hint))
        types[name] = "double precision" if float in kinds else "bigint" if int in kinds else "text"
    types |= dict.fromkeys(TIMES, "timestamptz")
    # Result's newer fields go after the labels, where they stand in a table that has had them added.
    names = list(types)
    place = names.index("revision") + 1
    names[place:place] = LABELS.values()
    return {name: types.get(name, "text") for name in names}


def _prepare(connection: "Connection[Any]", table: str) -> list[str]:
    """Create the table or add what it lacks. Return the columns to fill."""
    from psycopg.errors import InsufficientPrivilege

    definitions = {name: f'"{name}" {kind}' for name, kind in column_types().items()}
    query = "SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(%s) AND NOT attisdropped"
    present = {name for (name,) in connection.execute(query, [table])}
    if not present:
        connection.execute(
            f"CREATE TABLE {table} (sequence bigint GENERATED ALWAYS AS IDENTITY UNIQUE,"
            f" {', '.join(definitions.values())}, PRIMARY KEY ({_quoted(KEY)}))"
        )
        # A B-tree would refuse a very long ID, and so hold up every result after it.
        connection.execute(f"CREATE INDEX ON {table} USING hash (sample_id)")
    elif lacking := [name for name in KEY if name not in present]:
        raise DataError(f"the table {table} has no column {lacking[0]}, so it is not nird's; choose another table")
    elif missing := [name for name in definitions if name not in present]:
        try:
            with connection.transaction():
                connection.execute(f"ALTER TABLE {table} " + ", ".join(f"ADD {definitions[name]}" for name in missing))
        except InsufficientPrivilege:
            if needed := [definitions[name] for name in missing if name in NEEDED]:
                raise DataError(f"the owner of the table {table} must add {', '.join(needed)}") from None
            return [name for name in definitions if name in present]
    return list(definitions)


def _row(site: str, result: Result) -> dict[str, Any]:
    # PostgreSQL's text cannot hold NUL.
    cells = (each.replace("\0", "\ufffd") if isinstance(each, str) else each for each in result)
    row: dict[str, Any] = dict(zip(result._fields, cells, strict=True), site=site)
    for number, label in LABELS.items():
        if isinstance(row[number], str):
            row[number], row[label] = None, row[number]
    for name in TIMES:
        # A file may state an offset beyond the 16 hours that PostgreSQL accepts.
        with suppress(OverflowError):
            row[name] = datetime.fromisoformat(row[name]).astimezone(UTC)
    return row


def _quoted(columns: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in columns)

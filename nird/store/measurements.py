"""Every spectrum that was ever taken in. These rows are never pruned, so each is processed once."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nird.data.exports import Export
from nird.store.connection import Ledger, StoreReader


class StoredMeasurement(NamedTuple):
    """One spectrum, and where it stands in its source."""

    id: int
    values_digest: bytes
    identity: bytes
    instrument: str
    sample_id: str
    measured_at: str
    source: int
    position: int  # from 0


_COLUMNS = ", ".join(f"measurements.{name}" for name in StoredMeasurement._fields)


def last_measurement_id(store: StoreReader) -> int:
    """The highest that was ever used."""
    return int(store.query_value("SELECT seq FROM sqlite_sequence WHERE name = 'measurements'") or 0)


def insert_measurements(store: Ledger, measurements: Iterable[StoredMeasurement]) -> None:
    """Add them, within the caller's transaction."""
    store.execute_many("INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?)", measurements)


def measurement_by_id(store: StoreReader, measurement: int) -> StoredMeasurement:
    """One that a result refers to."""
    [row] = store.query(f"SELECT {_COLUMNS} FROM measurements WHERE id = ?", measurement)
    return StoredMeasurement._make(row)


def measurements_with_values(
    store: StoreReader, instrument: str, digests: Sequence[bytes]
) -> list[tuple[StoredMeasurement, bytes | None]]:
    """An instrument's measurements with any of these values, oldest first. Each has its file's path, unless pruned."""
    sql = f"""SELECT {_COLUMNS}, path FROM measurements LEFT JOIN sources ON sources.id = source
        WHERE instrument = ? AND values_digest IN"""
    rows = sorted(store.query_among(sql, instrument, keys=digests))
    return [(StoredMeasurement._make(row[:-1]), row[-1]) for row in rows]


def note_exports(store: Ledger, instrument: str, exports: Iterable[Export]) -> None:
    """Record the latest usable scan under each file name, within the caller's transaction."""
    rows = [(instrument, *export) for export in exports]
    store.execute_many("INSERT OR REPLACE INTO exports VALUES (?, ?, ?, ?)", rows)


def exports_with_stems(store: StoreReader, instrument: str, stems: Sequence[str]) -> list[Export]:
    """The latest usable scans under file names with these stems."""
    sql = "SELECT stem, variant, sketch FROM exports WHERE instrument = ? AND stem IN"
    return list(map(Export._make, store.query_among(sql, instrument, keys=stems)))

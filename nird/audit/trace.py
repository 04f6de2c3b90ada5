"""From a stored result back to all that made it, and the number again from that."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256
from math import isclose
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from nird.config.schema import MOST_DECIMALS
from nird.data.results import Result
from nird.data.source import ReadSettings, Source
from nird.data.spectra import Spectra
from nird.errors import DataError, UsageError, about
from nird.files.artifacts import load_model, load_transfer
from nird.files.content import read_source
from nird.files.paths import escaped_name
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Pipeline
from nird.store import Entry, StoreReader

CORRECTION_FIELDS = ("id", "slope", "bias", "accepted_at", "note")


class Setup(NamedTuple):
    model: str
    transfer: str
    settings: ReadSettings
    versions: dict[str, str]


@dataclass(frozen=True)
class Origin:
    """One scan behind a result."""

    result_id: str
    source: int
    file: str  # under the watched folder
    size: int
    sha256: str
    position: int  # of the spectrum in the file, from 0
    model: str
    transfer: str
    settings: dict[str, Any]
    versions: dict[str, str]
    correction: dict[str, Any] | None
    recomputed: float | str | None


@dataclass(frozen=True)
class Trace:
    result: Result
    current: str  # the ID of the highest revision
    scans: list[Origin]  # of an average, its replicates
    recomputed: float | str | None
    matches: bool


class Archive:
    """The stored spectra, read as they were the first time."""

    def __init__(self, store: StoreReader, registry: Registry) -> None:
        self._store, self._registry = store, registry
        self.setup = lru_cache(None)(self._setup)
        self._file = lru_cache(4)(self._read)

    def spectrum(self, entry: Entry) -> Spectra:
        sql = "SELECT source, position, values_digest FROM measurements WHERE id = ?"
        [(source, position, digest)] = self._store.query(sql, entry.measurement)
        spectra = self._file(source, self.setup(entry.setup).settings)
        if position >= len(spectra) or sha256(spectra.y[position].data).digest()[:16] != digest:
            raise DataError(f"{entry.result.file}: the stored file no longer reads as it did; has its reader changed?")
        return spectra if len(spectra) == 1 else spectra.take([position])

    def _setup(self, number: int) -> Setup:
        sql = "SELECT model, transfer, settings, versions FROM setups WHERE id = ?"
        [(model, transfer, settings, versions)] = self._store.query(sql, number)
        return Setup(model, transfer, ReadSettings(**json.loads(settings)), json.loads(versions))

    def _read(self, source: int, settings: ReadSettings) -> Spectra:
        rows = self._store.query("SELECT path, modified, sha256 FROM sources WHERE id = ?", source)
        if not rows:
            raise DataError("its file is no longer in the store")
        [(path, modified, digest)], data = rows, self._store.source(source)
        name = escaped_name(path)
        if sha256(data).digest() != digest:
            raise DataError(f"{name}: the stored bytes do not match their SHA-256")
        modified_at = datetime.fromtimestamp(modified, UTC).astimezone()
        return read_source(Source(name, data, settings, modified_at), self._registry)


def stored_spectrum(store: StoreReader, registry: Registry, result_id: str) -> Spectra:
    """The one spectrum behind a result, as its file holds it. Of an average, that of its first replicate."""
    return Archive(store, registry).spectrum(_scans(store, _entry(store, result_id))[0])


def trace(store: StoreReader, registry: Registry, result_id: str) -> Trace:
    entry, archive = _entry(store, result_id), Archive(store, registry)
    result, scans = entry.result, _scans(store, entry)
    origins = [_origin(store, registry, archive, each) for each in scans]
    recomputed = origins[0].recomputed
    if result.kind == "average":
        usable = [new.recomputed for new, old in zip(origins, scans, strict=True) if old.result.status != "invalid"]
        numbers = [each for each in usable if isinstance(each, float)]
        recomputed = fmean(numbers) if numbers else usable[-1] if usable else None
    allowed: list[float | str | None] = [None] if result.status == "invalid" else [result.estimate]
    if isinstance(estimate := allowed[0], float):
        allowed += [round(estimate, decimals) for decimals in range(MOST_DECIMALS + 1)]
    current = next(each for each in store.current(entry.measurement) if each.result.property == result.property)
    matches = same_number(recomputed, result.estimate) and result.value in allowed
    return Trace(result, current.result.result_id, origins, recomputed, matches)


def save(store: StoreReader, traced: Trace, folder: Path) -> None:
    """Write the source files, models and transfers into a new or empty folder."""
    with about(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError("it is not empty; save to a new folder")
        for number, scan in enumerate(traced.scans, 1):
            # A folder each keeps the file's name, from which the sample ID may come.
            (its := folder / f"scan-{number}").mkdir()
            (its / Path(scan.file).name).write_bytes(store.source(scan.source))
            (folder / f"model-{scan.model}.nird").write_bytes(store.artifact(scan.model))
            if scan.transfer != "none":
                (folder / f"transfer-{scan.transfer}.nird").write_bytes(store.artifact(scan.transfer))


def same_number(one: object, other: object) -> bool:
    """Apart from the last digits, which depend on how many spectra were multiplied at once."""
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
    return one == other


def _entry(store: StoreReader, result_id: str) -> Entry:
    if not (found := store.entries("result_id = ?", result_id.strip().lower())):
        raise DataError(f'the store holds no result "{result_id}"; it may have been pruned')
    return found[-1]


def _scans(store: StoreReader, entry: Entry) -> list[Entry]:
    """The entry itself or, of an average, its replicates in the revisions that it was made from."""
    if (result := entry.result).kind != "average":
        return [entry]
    where = """sample_id = ? AND +property = ?
        AND +measurement IN (SELECT measurement FROM replicates WHERE average = ?)
        AND +sequence < (SELECT max(sequence) FROM results WHERE result_id = ?)"""
    found = store.entries(where, result.sample_id, result.property, entry.measurement, result.result_id)
    if not found:
        raise DataError(f"the replicates of {result.result_id} are no longer in the store")
    return sorted({each.measurement: each for each in found}.values())


def _origin(store: StoreReader, registry: Registry, archive: Archive, entry: Entry) -> Origin:
    result, setup = entry.result, archive.setup(entry.setup)
    model = load_model(store.artifact(setup.model))
    transfer = load_transfer(store.artifact(setup.transfer), model, registry) if setup.transfer else None
    pipeline = Pipeline(model, transfer)
    [again] = pipeline.results(pipeline.measurements(archive.spectrum(entry)))
    number = next((each.estimate for each in again if each.property == result.property), None)
    correction = None
    for row in store.query(f"SELECT {', '.join(CORRECTION_FIELDS)} FROM corrections WHERE id = ?", result.correction):
        correction = dict(zip(CORRECTION_FIELDS, row, strict=True))
        number = None if number is None else correction["slope"] * number + correction["bias"]
    sql = """SELECT source, path, size, sha256, position FROM measurements JOIN sources ON sources.id = source
        WHERE measurements.id = ?"""
    [(source, path, size, digest, position)] = store.query(sql, entry.measurement)
    file = (source, escaped_name(path), size, digest.hex(), position)
    applied = (setup.model, setup.transfer or "none", vars(setup.settings), setup.versions)
    return Origin(result.result_id, *file, *applied, correction, number)

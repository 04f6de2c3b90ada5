"""From a stored result back to all that made it, and the number again from that."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import isclose
from pathlib import Path
from typing import Any

from nird.audit.drafts import redraft
from nird.audit.recorded_state import RecordedState
from nird.config.schema import MOST_DECIMALS
from nird.data.findings import Finding
from nird.data.results import Result
from nird.data.spectra import Spectra
from nird.errors import DataError, UsageError, about
from nird.files.paths import escaped_name
from nird.lab.averages import finish_average
from nird.lab.finish import finish
from nird.lab.plans import Route
from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.store import StoreReader
from nird.store.decisions import stored_corrections
from nird.store.measurements import measurement_by_id
from nird.store.result_rows import Entry
from nird.store.results import current_entries, entries_behind, entry_by_id
from nird.store.setups import artifact_bytes
from nird.store.sources import source_by_id, source_bytes

CORRECTION_FIELDS = ("id", "slope", "bias", "accepted_at", "note")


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
    """A result, its scans, and whether they give its number again."""

    result: Result
    current: str  # the ID of the highest revision
    scans: list[Origin]  # of an average, its replicates
    recomputed: float | str | None
    matches: bool
    findings: Sequence[Finding]


def trace(store: StoreReader, registry: Registry, result_id: str) -> Trace:
    """Compute a stored result again, from the stored bytes, model, transfer and correction."""
    entry = _entry(store, result_id)
    result = entry.result
    archive = Archive(store, registry)
    scans = _scans(store, entry)
    estimates = [_estimate_again(store, archive, scan) for scan in scans]
    recomputed = _average_again(scans, estimates) if result.kind == "average" else estimates[0]
    current = {each.result.property: each.result for each in current_entries(store, entry.measurement)}
    return Trace(
        result=result,
        current=current[result.property].result_id,
        scans=[_origin(store, archive, scan, estimate) for scan, estimate in zip(scans, estimates, strict=True)],
        recomputed=recomputed,
        matches=same_number(recomputed, result.estimate) and _value_fits_estimate(result),
        findings=entry.findings,
    )


def stored_spectrum(store: StoreReader, registry: Registry, result_id: str) -> Spectra:
    """The one spectrum behind a result, as its file holds it. Of an average, that of its first replicate."""
    scans = _scans(store, _entry(store, result_id))
    return Archive(store, registry).spectrum(scans[0])


def save(store: StoreReader, traced: Trace, folder: Path) -> None:
    """Write the source files, models and transfers into a new or empty folder."""
    with about(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise UsageError("it is not empty; save to a new folder")
        for number, scan in enumerate(traced.scans, 1):
            # A folder each keeps the file's name, from which the sample ID may come.
            scan_folder = folder / f"scan-{number}"
            scan_folder.mkdir()
            (scan_folder / Path(scan.file).name).write_bytes(source_bytes(store, scan.source))
            (folder / f"model-{scan.model}.nird").write_bytes(artifact_bytes(store, scan.model))
            if scan.transfer != "none":
                (folder / f"transfer-{scan.transfer}.nird").write_bytes(artifact_bytes(store, scan.transfer))


def same_number(one: object, other: object) -> bool:
    """Apart from the last digits, which depend on how many spectra were multiplied at once."""
    if isinstance(one, float) and isinstance(other, float):
        return isclose(one, other, rel_tol=1e-9, abs_tol=1e-9)
    return one == other


def _entry(store: StoreReader, result_id: str) -> Entry:
    entry = entry_by_id(store, result_id.strip().lower())
    if not entry:
        raise DataError(f'the store holds no result "{result_id}"; it may have been pruned')
    return entry


def _scans(store: StoreReader, entry: Entry) -> list[Entry]:
    if entry.result.kind != "average":
        return [entry]
    replicates = entries_behind(store, entry)
    if not replicates:
        raise DataError(f"the replicates of {entry.result.result_id} are no longer in the store")
    return replicates


def _estimate_again(store: StoreReader, archive: Archive, scan: Entry) -> float | str | None:
    result = scan.result
    setup = archive.setup(scan.setup)
    pipeline = archive.pipeline(setup.model, setup.transfer)
    [prediction] = pipeline.predict(pipeline.align(archive.spectrum(scan), result.instrument, result.product))
    route = Route(product=result.product, model=setup.model, transfer=setup.transfer)
    finished = finish([redraft(scan, route, prediction)], RecordedState(store, [scan]))
    return {entry.result.property: entry.result.estimate for entry in finished}.get(result.property)


def _average_again(scans: Sequence[Entry], estimates: Sequence[float | str | None]) -> float | str | None:
    # With the verdicts on record, which decided what was left out.
    replicates = [
        scan._replace(result=scan.result._replace(estimate=estimate))
        for scan, estimate in zip(scans, estimates, strict=True)
    ]
    [average] = finish_average(0, replicates, len(replicates), rules={})
    return average.result.estimate


def _value_fits_estimate(result: Result) -> bool:
    """The decimals that were configured then are not on record, so any will do."""
    if result.status == "invalid":
        return result.value is None
    if isinstance(result.estimate, float):
        roundings = [round(result.estimate, decimals) for decimals in range(MOST_DECIMALS + 1)]
        return result.value in (result.estimate, *roundings)
    return result.value == result.estimate


def _origin(store: StoreReader, archive: Archive, scan: Entry, recomputed: float | str | None) -> Origin:
    setup = archive.setup(scan.setup)
    measurement = measurement_by_id(store, scan.measurement)
    source = source_by_id(store, measurement.source)
    assert source  # it has just been read
    applied = [each for each in stored_corrections(store) if str(each.id) == scan.result.correction]
    return Origin(
        result_id=scan.result.result_id,
        source=source.id,
        file=escaped_name(source.path),
        size=source.size,
        sha256=source.sha256.hex(),
        position=measurement.position,
        model=setup.model,
        transfer=setup.transfer or "none",
        settings=asdict(setup.settings),
        versions=dict(setup.versions),
        correction={name: getattr(applied[0], name) for name in CORRECTION_FIELDS} if applied else None,
        recomputed=recomputed,
    )

"""Admit: which spectra of some files are new. The store is told of every file, content and measurement."""

import time
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from nird.data.exports import Export, Exports
from nird.data.findings import REPEATED_VALUES, REPLACES_RESULT, Finding
from nird.lab.finish import Draft
from nird.lab.outcomes import Outcome, Predicted, Snapshot
from nird.store import Ledger
from nird.store.files import HandledFile, note_files
from nird.store.measurements import (
    StoredMeasurement,
    exports_with_stems,
    insert_measurements,
    last_measurement_id,
    measurements_with_values,
    note_exports,
)
from nird.store.sources import StoredSource, insert_sources, last_source_id, last_sources


class _Known(NamedTuple):
    measurement: StoredMeasurement
    path: bytes | None  # None once its file has been pruned


def admit(store: Ledger, instrument: str, handled: Sequence[tuple[Snapshot, Outcome]]) -> list[Draft]:
    """A draft for each spectrum that is to get results. Within the transaction that stores those."""
    admission = _Admission(store, instrument, handled)
    drafts = [draft for file, outcome in handled for draft in admission.take(file, outcome)]
    admission.save()
    return drafts


class _Admission:
    """The store is asked once before and written once after, which is far faster than file by file."""

    def __init__(self, store: Ledger, instrument: str, handled: Sequence[tuple[Snapshot, Outcome]]) -> None:
        self._store = store
        self._instrument = instrument
        self._last_source_id = last_source_id(store)
        self._last_measurement_id = last_measurement_id(store)
        self._last_sources = last_sources(store, instrument, [file.path for file, _ in handled])

        digests = {spectrum.values_digest for _, outcome in handled for spectrum in outcome.spectra}
        self._known_by_values: dict[bytes, list[_Known]] = {digest: [] for digest in digests}
        for measurement, path in measurements_with_values(store, instrument, list(digests)):
            self._known_by_values[measurement.values_digest].append(_Known(measurement, path))

        stems = [outcome.export.stem for _, outcome in handled if outcome.export]
        self._exports = Exports()
        for export in exports_with_stems(store, instrument, stems):
            self._exports.add(export)

        self._new_files: list[HandledFile] = []
        self._new_sources: list[tuple[StoredSource, bytes]] = []
        self._new_measurements: list[StoredMeasurement] = []
        self._new_exports: list[Export] = []

    def take(self, file: Snapshot, outcome: Outcome) -> Iterator[Draft]:
        """The drafts of one file."""
        parent = self._parent_of(file)
        has_new_spectra = False
        for spectrum in outcome.spectra:
            same_values = self._known_by_values[spectrum.values_digest]
            if same_values and _is_known(spectrum, same_values, file.path if parent else None):
                continue
            has_new_spectra = True
            findings = spectrum.findings + _check_repeat(same_values)
            measurement = self._add_measurement(spectrum, file)
            if outcome.export and not self._add_export(outcome.export, spectrum, findings):
                continue
            if parent and outcome.seen:  # one spectrum, written further
                if outcome.seen == parent.seen:
                    continue
                findings += (REPLACES_RESULT.finding("warning"),)
            yield Draft(measurement, spectrum.route, spectrum.prediction, findings, spectrum.spectrum)
        if has_new_spectra:
            self._add_source(file, outcome, parent)
        self._add_file(file, outcome)

    def save(self) -> None:
        """Write all that was taken."""
        insert_sources(self._store, self._new_sources)
        insert_measurements(self._store, self._new_measurements)
        note_exports(self._store, self._instrument, self._new_exports)
        note_files(self._store, self._new_files)

    def _parent_of(self, file: Snapshot) -> StoredSource | None:
        """The content last stored under this name, if the file has only grown since."""
        last = self._last_sources.get(file.path)
        if last and sha256(memoryview(file.data)[: last.size]).digest() == last.sha256:
            return last
        return None

    def _add_measurement(self, spectrum: Predicted, file: Snapshot) -> int:
        self._last_measurement_id += 1
        result = spectrum.prediction.results[0]
        measurement = StoredMeasurement(
            id=self._last_measurement_id,
            values_digest=spectrum.values_digest,
            identity=spectrum.identity,
            instrument=self._instrument,
            sample_id=result.sample_id,
            measured_at=result.measured_at,
            source=self._last_source_id + 1,  # added once the whole file is taken
            position=spectrum.position,
        )
        self._new_measurements.append(measurement)
        self._known_by_values[spectrum.values_digest].append(_Known(measurement, file.path))
        return measurement.id

    def _add_export(self, export: Export, spectrum: Predicted, findings: Sequence[Finding]) -> bool:
        """False if the scan has come before, in another format."""
        if self._exports.has_scan_of(export):
            return False
        # An export that gives no value must not keep a better one of the same scan out.
        scan_is_sound = all(finding.level != "invalid" for finding in findings)
        if scan_is_sound and any(result.status != "invalid" for result in spectrum.prediction.results):
            self._exports.add(export)
            self._new_exports.append(export)
        return True

    def _add_source(self, file: Snapshot, outcome: Outcome, parent: StoredSource | None) -> None:
        self._last_source_id += 1
        source = StoredSource(
            id=self._last_source_id,
            path=file.path,
            modified=file.modified,
            size=len(file.data),
            sha256=sha256(file.data).digest(),
            parent=parent.id if parent else None,
            seen=outcome.seen,
        )
        added_bytes = file.data[parent.size :] if parent else file.data
        self._new_sources.append((source, added_bytes))
        self._last_sources[file.path] = source

    def _add_file(self, file: Snapshot, outcome: Outcome) -> None:
        source = self._last_sources.get(file.path)
        handled = HandledFile(
            instrument=self._instrument,
            path=file.path,
            signature=file.signature,
            state=outcome.state,
            reason=outcome.reason,
            handled=time.time(),
            source=source.id if source else None,
        )
        self._new_files.append(handled)


def _is_known(spectrum: Predicted, same_values: Sequence[_Known], grown_path: bytes | None) -> bool:
    for measurement, path in same_values:
        if measurement.identity == spectrum.identity:
            return True
        # A table without IDs names its only row after the file, and numbers it once a second arrives.
        if grown_path is not None and path == grown_path and measurement.position == spectrum.position:
            return True
    return False


def _check_repeat(same_values: Sequence[_Known]) -> tuple[Finding, ...]:
    if not same_values:
        return ()
    first = same_values[0].measurement
    return (REPEATED_VALUES.finding("invalid", sample_id=first.sample_id, measured_at=first.measured_at),)

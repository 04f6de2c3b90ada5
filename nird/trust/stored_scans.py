"""Stored scans read again, to see what another model or transfer makes of them."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from nird.data.findings import CAUSES, is_usable
from nird.data.spectra import Matrix, Vector
from nird.errors import NirdError
from nird.monitoring.archive import Archive
from nird.monitoring.joins import join
from nird.prediction.pipeline import Measurement, Pipeline, spectra_of
from nird.store.references import Reference, references_like
from nird.store.replicates import replicates_of
from nird.store.result_rows import Entry
from nird.store.results import current_entries
from nird.store.watches import WatchedScan


class Comparison(NamedTuple):
    """Samples with laboratory values, through one pipeline and with no correction."""

    reference: Vector
    predicted: Vector
    spectra: Matrix  # a mean for each sample, on the model's axis

    def errors(self) -> Vector:
        """Reference minus predicted."""
        return self.reference - self.predicted


def read_again(archive: Archive, entries: Iterable[Entry], pipeline: Pipeline) -> list[tuple[Entry, Measurement]]:
    """Each entry's scan on the pipeline's axis. One that can no longer be read or aligned is left out."""
    pairs = []
    for entry in entries:
        with suppress(NirdError):
            [measurement] = pipeline.align(archive.spectrum(entry))
            pairs.append((entry, measurement))
    return pairs


def watch_again(archive: Archive, entries: Iterable[Entry], pipeline: Pipeline) -> list[WatchedScan]:
    """The scans among these that the watch would take under this pipeline."""
    # What the spectrum shows is judged again. What stood against the file, such as another serial number, stays.
    sound = [entry for entry in entries if is_usable([each for each in entry.findings if CAUSES[each.code].is_kept])]
    pairs = read_again(archive, sound, pipeline)
    predictions = pipeline.predict([measurement for _, measurement in pairs])
    return [
        WatchedScan(entry.measurement, entry.result.measured_at, measurement.compact_spectrum())
        for (entry, measurement), prediction in zip(pairs, predictions, strict=True)
        if prediction.is_watched()
    ]


def compare(archive: Archive, measurements: Sequence[int], name: str, pipeline: Pipeline) -> Comparison:
    """Those of the measurements that can still be read, and still have a laboratory value of the property."""
    place = pipeline.model.names.index(name)
    rows = []
    for reference, scans in _scans_by_value(archive, measurements, name).items():
        aligned = [measurement for _, measurement in read_again(archive, scans, pipeline)]
        estimates = [prediction.results[place].estimate for prediction in pipeline.predict(aligned)]
        numbers = [estimate for estimate in estimates if isinstance(estimate, float)]
        if numbers and len(numbers) == len(aligned):
            rows.append((reference.value, np.mean(numbers), spectra_of(aligned).mean(axis=0)))
    return Comparison(
        reference=np.array([row[0] for row in rows], float),
        predicted=np.array([row[1] for row in rows], float),
        spectra=np.array([row[2] for row in rows], float),
    )


def implied_bias(comparison: Comparison, name: str, pipeline: Pipeline) -> float:
    """What the watch says of these scans as one run. 0 if it sees no change."""
    watch = pipeline.watch
    if not watch or not len(comparison.spectra):
        return 0.0
    run = watch.observe(comparison.spectra)
    explanation = watch.explain(run.mean(), np.array([len(comparison.spectra)])).get(0)
    return float(explanation.biases[watch.names.index(name)]) if explanation else 0.0


def _scans_by_value(archive: Archive, measurements: Sequence[int], name: str) -> dict[Reference, list[Entry]]:
    """An average stands for its usable replicates."""
    store = archive.store
    reported = {number: entries[0] for number in measurements if (entries := current_entries(store, number))}
    sample_ids = {entry.result.sample_id for entry in reported.values()}
    values = [value for value in references_like(store, sample_ids) if value.current and value.value is not None]
    scans: dict[Reference, list[Entry]] = {}
    for joined in join(store, [value for value in values if value.property.casefold() == name.casefold()]):
        for scan in joined.scans:
            if scan.measurement in reported:
                members = [replicate.measurement for replicate in replicates_of(store, scan.measurement)]
                entries = [entry for member in members for entry in current_entries(store, member)[:1]]
                usable = [entry for entry in entries if entry.is_usable()]
                scans.setdefault(joined.reference, []).extend(usable if members else [reported[scan.measurement]])
    return dict(sorted(scans.items(), key=lambda item: [entry.measurement for entry in item[1]]))

"""Spectra in, results out: the one path that `nird predict`, the daemon and the Python API share."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import numpy as np

from nird.data.alignment import align
from nird.data.findings import Finding
from nird.data.results import Result, with_verdict
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, Scan, Spectra, Vector
from nird.errors import NirdError, about
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.prediction.assessment import Assessment, assess, assess_changed
from nird.prediction.batch_watch import BatchWatch, is_watched
from nird.prediction.changes import FEWEST_SCANS
from nird.prediction.watch import Watch, watch_of

# Spectra assessed together: enough to share the overhead, few enough to stay in the processor's cache.
BATCH = 256


class Measurement(NamedTuple):
    """One spectrum on the model's axis. `identity` is the same wherever and whenever it is read again."""

    instrument: str
    product: str
    sample_id: str
    scan: Scan
    identity: bytes
    values_digest: bytes
    spectrum: Vector

    def compact_spectrum(self) -> bytes:
        """As float32, which is ample for the instrument watch."""
        with np.errstate(over="ignore"):
            return self.spectrum.astype(np.float32).tobytes()


class Prediction(NamedTuple):
    """What a model gives for one spectrum: for each property, a result and the findings behind its status."""

    results: Sequence[Result]
    findings: Sequence[tuple[Finding, ...]]

    def is_watched(self) -> bool:
        """Whether the spectrum is sound enough for the instrument watch."""
        return is_watched(self.findings, self.results[0].input_q)


class Pipeline:
    """A model, and the transfer of one slave or None for the master."""

    def __init__(self, model: Model, transfer: Transfer | None) -> None:
        if transfer:
            transfer.require_model(model)
        self.model = model
        self.transfer = transfer
        self.fingerprints = (model.fingerprint, transfer.fingerprint if transfer else "none")

    @cached_property
    def watch(self) -> Watch | None:
        """The instrument watch, if this model can have one."""
        return watch_of(self.model, self.transfer)

    def align(self, spectra: Spectra, instrument: str = "", product: str = "") -> list[Measurement]:
        """Bring spectra onto the model's axis, or raise `DataError` if they do not cover it."""
        y_kind = (self.transfer or self.model).y_kind
        aligned = align(spectra, self.model.x, self.model.x_unit, y_kind)
        measurements = []
        for sample_id, scan, values, spectrum in zip(spectra.ids, spectra.scans, spectra.y, aligned, strict=True):
            digest = digest_of(values)
            # As the file states it, so that setting a time zone makes no measurement new.
            stated_time = scan.measured_at.replace(tzinfo=None).isoformat() if scan.measured_at else ""
            identity = sha256(ascii((instrument, sample_id, stated_time)).encode() + digest).digest()[:16]
            measurements.append(Measurement(instrument, product, sample_id, scan, identity, digest, spectrum))
        return measurements

    def predict(
        self, measurements: Sequence[Measurement], known_changes: Mapping[int, bytes] | None = None
    ) -> list[Prediction]:
        """Check, transfer and predict each measurement. `known_changes` are those of `assess_changed`."""
        if not measurements:
            return []
        assessments = assess_changed(self.model, self.transfer, spectra_of(measurements), known_changes or {})
        results = self._results(measurements, assessments)
        rows = range(len(measurements))
        findings_by_property = [[assessment.findings.get(row, ()) for row in rows] for assessment in assessments]
        return list(map(Prediction, results, zip(*findings_by_property, strict=True)))

    def results(self, measurements: Sequence[Measurement]) -> list[Result]:
        """A result for each measurement and property. The measurements are watched as one series of scans."""
        return list(chain.from_iterable(self._batches(measurements, self._batch_watch(len(measurements)))))

    def stream(self, files: Iterable[Spectra | NirdError], instrument: str = "") -> Iterator[list[Result] | NirdError]:
        """The same in batches, and an error in place of each file that cannot be used."""
        waiting: list[Measurement] = []
        watch = None
        for spectra in files:
            try:
                if isinstance(spectra, NirdError):
                    raise spectra
                with about(spectra.scans[0].file):
                    waiting += self.align(spectra, instrument)
            except NirdError as error:
                yield error
            if len(waiting) >= BATCH:
                watch = watch or self._batch_watch(len(waiting))
                yield from self._batches(waiting, watch)
                waiting = []
        yield from self._batches(waiting, watch or self._batch_watch(len(waiting)))

    def _batch_watch(self, scans: int) -> BatchWatch | None:
        watch = self.watch if scans >= FEWEST_SCANS else None
        return BatchWatch(watch) if watch else None

    def _batches(self, measurements: Sequence[Measurement], watch: BatchWatch | None) -> Iterator[list[Result]]:
        for first in range(0, len(measurements), BATCH):
            batch = measurements[first : first + BATCH]
            spectra = spectra_of(batch)
            assessments = assess(self.model, self.transfer, spectra)
            if watch:
                watch.add_findings(spectra, [measurement.sample_id for measurement in batch], assessments)
            yield list(chain.from_iterable(self._results(batch, assessments)))

    def _results(
        self, measurements: Sequence[Measurement], assessments: Sequence[Assessment]
    ) -> Iterator[tuple[Result, ...]]:
        """For each measurement, a result for each property. They are built by columns, which is faster."""
        count = len(measurements)
        now = datetime.now().astimezone()
        instruments, products, sample_ids, scans, identities, _, _ = zip(*measurements, strict=True)
        times = [scan.measured_at or scan.modified_at or now for scan in scans]
        timestamps = {time: timestamp(time) for time in set(times)}
        measured_at = [timestamps[time] for time in times]
        processed_at = [timestamp(now)] * count
        files = [scan.file for scan in scans]

        by_property = []
        for predictor, assessment in zip(self.model.predictors, assessments, strict=True):
            applied = ascii((predictor.name, *self.fingerprints)).encode()
            estimates, lower, upper = assessment.estimate_columns()
            columns = (
                [sha256(identity + applied).hexdigest()[:24] for identity in identities],
                instruments,
                products,
                sample_ids,
                [predictor.name] * count,
                [predictor.unit] * count,
                estimates,  # as the value
                estimates,
                lower,
                upper,
                ["ok"] * count,
                [""] * count,
                measured_at,
                processed_at,
                files,
                *([fingerprint] * count for fingerprint in self.fingerprints),
                *assessment.diagnostic_columns(),
                *([default] * count for default in Result._field_defaults.values()),
            )
            results = list(map(Result._make, zip(*columns, strict=True)))
            for row, findings in assessment.findings.items():
                results[row] = with_verdict(results[row], findings)
            by_property.append(results)
        return zip(*by_property, strict=True)


@type_checked
def predict(model: Model, spectra: Spectra, *, transfer: Transfer | None, instrument: str = "") -> list[Result]:
    """A result, with its interval and verdict, for each spectrum and property.

    The spectra are taken for one instrument's, in the order measured, and are watched for a change of it.

    Parameters
    ----------
    model
        The master's model.
    spectra
        Scans from one instrument, on any axis that covers the model's.
    transfer
        That instrument's transfer. `None` says that the spectra are the master's.
    instrument
        Fills the `instrument` column. With the daemon's name for it, the result IDs are the daemon's.
    """
    pipeline = Pipeline(model, transfer)
    measurements = pipeline.align(spectra, instrument)
    return pipeline.results(measurements)


def spectra_of(measurements: Sequence[Measurement]) -> Matrix:
    """Shape (measurements, points)."""
    return np.array([measurement.spectrum for measurement in measurements])


def digest_of(values: Vector) -> bytes:
    """Stands for a spectrum's values, exactly as they were read."""
    return sha256(values.data).digest()[:16]


def timestamp(time: datetime) -> str:
    """A time as results state it. One without a zone is taken to be local."""
    zoned = time if time.tzinfo else time.astimezone()
    return zoned.isoformat(timespec="milliseconds")

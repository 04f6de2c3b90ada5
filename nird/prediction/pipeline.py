"""Spectra in, results out: the one path that `nird predict`, the daemon and the Python API share."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from itertools import chain
from typing import NamedTuple

import numpy as np

from nird.data.alignment import align
from nird.data.results import Result
from nird.data.signatures import type_checked
from nird.data.spectra import Scan, Spectra, Vector
from nird.errors import NirdError, about
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.prediction.verdicts import assess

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


class Pipeline:
    """A model, and the transfer of one slave or None for the master."""

    def __init__(self, model: Model, transfer: Transfer | None) -> None:
        if transfer:
            transfer.require_model(model)
        self.model, self.transfer = model, transfer
        self._applied = (model.fingerprint, transfer.fingerprint if transfer else "none")

    def measurements(self, spectra: Spectra, instrument: str = "", product: str = "") -> list[Measurement]:
        """Bring spectra onto the model's axis, or raise `DataError` if they do not cover it."""
        aligned = align(spectra, self.model.x, self.model.x_unit, (self.transfer or self.model).y_kind)
        measurements = []
        for sample_id, scan, values, spectrum in zip(spectra.ids, spectra.scans, spectra.y, aligned, strict=True):
            digest = sha256(values.data).digest()[:16]
            # As the file states it, so that setting a time zone makes no measurement new.
            time = scan.measured_at.replace(tzinfo=None).isoformat() if scan.measured_at else ""
            identity = sha256(ascii((instrument, sample_id, time)).encode() + digest).digest()[:16]
            measurements.append(Measurement(instrument, product, sample_id, scan, identity, digest, spectrum))
        return measurements

    def results(self, measurements: Sequence[Measurement]) -> list[tuple[Result, ...]]:
        """For each measurement, a result for each property."""
        if not measurements:
            return []
        assessments = assess(self.model, self.transfer, np.array([each.spectrum for each in measurements]))
        now = datetime.now().astimezone()
        instruments, products, sample_ids, scans, identities, _, _ = zip(*measurements, strict=True)
        times = [scan.measured_at or scan.modified_at or now for scan in scans]
        texts = {time: _timestamp(time) for time in set(times)}
        count = len(measurements)
        by_property = []
        for predictor, assessment in zip(self.model.predictors, assessments, strict=True):
            name, unit = predictor.name, predictor.unit
            applied = ascii((name, *self._applied)).encode()
            columns = (
                [sha256(identity + applied).hexdigest()[:24] for identity in identities],
                instruments,
                products,
                sample_ids,
                [name] * count,
                [unit] * count,
                *assessment.verdict_columns(),
                [texts[time] for time in times],
                [_timestamp(now)] * count,
                [scan.file for scan in scans],
                *([fingerprint] * count for fingerprint in self._applied),
                *assessment.diagnostic_columns(),
                *([default] * count for default in Result._field_defaults.values()),
            )
            by_property.append(map(Result._make, zip(*columns, strict=True)))
        return list(zip(*by_property, strict=True))

    def stream(self, files: Iterable[Spectra | NirdError], instrument: str = "") -> Iterator[list[Result] | NirdError]:
        """Results in batches, and an error in place of each file that cannot be used."""
        waiting: list[Measurement] = []
        for spectra in files:
            try:
                if isinstance(spectra, NirdError):
                    raise spectra
                with about(spectra.scans[0].file):
                    waiting += self.measurements(spectra, instrument)
            except NirdError as error:
                yield error
            if len(waiting) >= BATCH:
                yield from self.batches(waiting)
                waiting = []
        yield from self.batches(waiting)

    def batches(self, measurements: Sequence[Measurement]) -> Iterator[list[Result]]:
        for first in range(0, len(measurements), BATCH):
            yield list(chain.from_iterable(self.results(measurements[first : first + BATCH])))


@type_checked
def predict(model: Model, spectra: Spectra, *, transfer: Transfer | None, instrument: str = "") -> list[Result]:
    """A result for each spectrum and property. `transfer=None` says that the spectra are the master's."""
    pipeline = Pipeline(model, transfer)
    return list(chain.from_iterable(pipeline.batches(pipeline.measurements(spectra, instrument))))


def _timestamp(time: datetime) -> str:
    return (time if time.tzinfo else time.astimezone()).isoformat(timespec="milliseconds")

"""The stored spectra, read as they were the first time, and drafts made from them again."""

from datetime import UTC, datetime
from functools import lru_cache, partial
from hashlib import sha256

from nird.data.source import ReadSettings, Source
from nird.data.spectra import Spectra
from nird.errors import DataError
from nird.files.content import read_source
from nird.files.paths import escaped_name
from nird.lab.finish import Draft
from nird.lab.plans import Route
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Prediction, digest_of
from nird.store import StoreReader
from nird.store.measurements import measurement_by_id
from nird.store.result_rows import Entry
from nird.store.setups import setup_by_id
from nird.store.sources import source_by_id, source_bytes

KEPT_FILES = 4


class Archive:
    """Finds the spectrum behind a result. It keeps the last few files, since a table holds many."""

    def __init__(self, store: StoreReader, registry: Registry) -> None:
        self._store = store
        self._registry = registry
        self._spectra_of = lru_cache(KEPT_FILES)(self._read)
        self.setup = lru_cache(None)(partial(setup_by_id, store))

    def spectrum(self, entry: Entry) -> Spectra:
        """Raises `DataError` unless the stored file gives the very values that it gave then."""
        measurement = measurement_by_id(self._store, entry.measurement)
        spectra = self._spectra_of(measurement.source, self.setup(entry.setup).settings)
        position = measurement.position
        if position >= len(spectra) or digest_of(spectra.y[position]) != measurement.values_digest:
            raise DataError(f"{entry.result.file}: the stored file no longer reads as it did; has its reader changed?")
        return spectra if len(spectra) == 1 else spectra.take([position])

    def _read(self, source_id: int, settings: ReadSettings) -> Spectra:
        source = source_by_id(self._store, source_id)
        if not source:
            raise DataError("its file is no longer in the store")
        name = escaped_name(source.path)
        content = source_bytes(self._store, source_id)
        if sha256(content).digest() != source.sha256:
            raise DataError(f"{name}: the stored bytes do not match their SHA-256")
        modified_at = datetime.fromtimestamp(source.modified, UTC).astimezone()
        return read_source(Source(name, content, settings, modified_at), self._registry)


def redraft(stored: Entry, route: Route, prediction: Prediction) -> Draft:
    """A new prediction for a stored measurement, under the ID, time, file and kind that it was given."""
    old = stored.result
    results = [
        result._replace(sample_id=old.sample_id, measured_at=old.measured_at, file=old.file, kind=old.kind)
        for result in prediction.results
    ]
    return Draft(stored.measurement, route, Prediction(results, prediction.findings))

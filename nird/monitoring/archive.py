"""The store's spectra, models and transfers, loaded for computing with them again."""

from datetime import UTC, datetime
from functools import lru_cache, partial
from hashlib import sha256

from nird.data.source import ReadSettings, Source
from nird.data.spectra import Spectra
from nird.errors import DataError
from nird.files.artifacts import load_model, load_transfer
from nird.files.content import read_source
from nird.files.paths import escaped_name
from nird.model.model import Model
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Pipeline, digest_of
from nird.store import StoreReader
from nird.store.measurements import measurement_by_id
from nird.store.result_rows import Entry
from nird.store.setups import artifact_bytes, setup_by_id
from nird.store.sources import source_by_id, source_bytes

KEPT_FILES = 4  # since a table holds many spectra
KEPT_ARTIFACTS = 32


class Archive:
    """Loads from one store with one set of plugins, and keeps the latest."""

    def __init__(self, store: StoreReader, registry: Registry) -> None:
        self.store = store
        self.registry = registry
        self.setup = lru_cache(None)(partial(setup_by_id, store))
        self.model = lru_cache(KEPT_ARTIFACTS)(self._load_model)
        self._pipeline = lru_cache(KEPT_ARTIFACTS)(self._load_pipeline)
        self._spectra_of = lru_cache(KEPT_FILES)(self._read)

    def pipeline(self, model: str, transfer: str | None) -> Pipeline:
        """By fingerprints. The master's transfer is None, or "none" as in results."""
        return self._pipeline(model, None if transfer == "none" else transfer)

    def spectrum(self, entry: Entry) -> Spectra:
        """Raises `DataError` unless the stored file gives the very values that it gave then."""
        measurement = measurement_by_id(self.store, entry.measurement)
        spectra = self._spectra_of(measurement.source, self.setup(entry.setup).settings)
        position = measurement.position
        if position >= len(spectra) or digest_of(spectra.y[position]) != measurement.values_digest:
            raise DataError(f"{entry.result.file}: the stored file no longer reads as it did; has its reader changed?")
        return spectra if len(spectra) == 1 else spectra.take([position])

    def forget_files(self) -> None:
        """Free the files that were read, which may be large."""
        self._spectra_of.cache_clear()

    def _load_model(self, fingerprint: str) -> Model:
        return load_model(artifact_bytes(self.store, fingerprint))

    def _load_pipeline(self, model_fingerprint: str, transfer_fingerprint: str | None) -> Pipeline:
        model = self.model(model_fingerprint)
        if transfer_fingerprint is None:
            return Pipeline(model, None)
        return Pipeline(model, load_transfer(artifact_bytes(self.store, transfer_fingerprint), model, self.registry))

    def _read(self, source_id: int, settings: ReadSettings) -> Spectra:
        source = source_by_id(self.store, source_id)
        if not source:
            raise DataError("its file is no longer in the store")
        name = escaped_name(source.path)
        content = source_bytes(self.store, source_id)
        if sha256(content).digest() != source.sha256:
            raise DataError(f"{name}: the stored bytes do not match their SHA-256")
        modified_at = datetime.fromtimestamp(source.modified, UTC).astimezone()
        return read_source(Source(name, content, settings, modified_at), self.registry)

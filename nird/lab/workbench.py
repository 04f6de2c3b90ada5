"""What reading and predicting need at hand: the plugins, and the stored models and transfers."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import NamedTuple

from nird.files.artifacts import load_model, load_transfer
from nird.lab.plans import Plan, Route
from nird.model.model import Model
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Pipeline
from nird.store import StoreReader
from nird.store.setups import artifact_bytes

KEPT_ARTIFACTS = 32


class Workbench(NamedTuple):
    """All that one plan needs, loaded. `announce` is told the name of each plugin before its code runs."""

    registry: Registry
    pipelines: Mapping[tuple[str, str | None], Pipeline]  # by model and transfer
    announce: Callable[[str], None]

    def pipeline(self, route: Route) -> Pipeline:
        """The route's model and transfer."""
        return self.pipelines[route.model, route.transfer]


class StoredPipelines:
    """Loads models and transfers from the store by their fingerprints, and keeps the latest."""

    def __init__(self, store: StoreReader, registry: Registry) -> None:
        self._store = store
        self._registry = registry
        self._model = lru_cache(KEPT_ARTIFACTS)(self._load_model)
        self.pipeline = lru_cache(KEPT_ARTIFACTS)(self._load_pipeline)

    def workbench(self, plan: Plan) -> Workbench:
        """Load all that a plan names, so that a failure here is not blamed on a file."""
        applied = [(route.model, route.transfer) for route in plan.every_route]
        return Workbench(self._registry, {pair: self.pipeline(*pair) for pair in applied}, announce=lambda _: None)

    def _load_model(self, fingerprint: str) -> Model:
        return load_model(artifact_bytes(self._store, fingerprint))

    def _load_pipeline(self, model_fingerprint: str, transfer_fingerprint: str | None) -> Pipeline:
        model = self._model(model_fingerprint)
        if transfer_fingerprint is None:
            return Pipeline(model, None)
        transfer = load_transfer(artifact_bytes(self._store, transfer_fingerprint), model, self._registry)
        return Pipeline(model, transfer)

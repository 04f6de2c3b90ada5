"""Which model and transfer a replay applies to each instrument's products."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nird.config import Recipe
from nird.data.results import Result
from nird.data.spectra import Scan
from nird.errors import DataError, UsageError, about, listed
from nird.files.artifacts import load_model, load_transfer
from nird.lab.loader import Lab, LoadedProduct, property_problems
from nird.lab.planner import route_of
from nird.lab.plans import Route
from nird.lab.recipes import follow
from nird.prediction.pipeline import Pipeline
from nird.store import StoreReader


class Overrides(NamedTuple):
    """Files to use in place of the configured ones."""

    model: Path | None = None
    transfer: Path | None = None


class ReplayRoutes:
    """The routes for some pairs of instrument and product. All is loaded now, so a refusal comes before any commit."""

    def __init__(self, lab: Lab, store: StoreReader, pairs: Sequence[tuple[str, str]], overrides: Overrides) -> None:
        self._lab = lab
        self._store = store
        self._overrides = overrides
        self.recipe_keys: dict[Pipeline, str] = {}  # of those whose transfer comes from a recipe

        instruments = sorted({instrument for instrument, _ in pairs})
        products = sorted({product for _, product in pairs})
        if overrides.transfer and len(instruments) > 1:
            raise UsageError(f"a transfer is for one instrument; choose from {listed(instruments)} with --instrument")
        if any(overrides) and len(products) > 1:
            raise UsageError(f"a model is for one product; choose from {listed(products)} with --product")
        self._routes: dict[tuple[str, str], list[tuple[Route, Pipeline]]] = {}
        for instrument, product in pairs:
            with about(instrument):
                candidates = self._candidates(instrument, product)
                self._routes[instrument, product] = [self._load(instrument, loaded) for loaded in candidates]

    def pipelines(self) -> dict[tuple[str, str], Pipeline]:
        """All of them, by model and transfer as results name those."""
        return {pipeline.fingerprints: pipeline for routes in self._routes.values() for _, pipeline in routes}

    def route_for(self, result: Result, scan: Scan) -> tuple[Route, Pipeline]:
        """Raises `DataError` if the stored result now belongs to no product."""
        routes = self._routes.get((result.instrument, result.product), [])
        for route, pipeline in routes:
            is_the_only_one = len(routes) == 1 and route.product == result.product
            if is_the_only_one or (route.takes_path(scan.file) and route.takes_scan(result.sample_id, scan)):
                return route, pipeline
        raise DataError("it matches no configured instrument and product")

    def _candidates(self, instrument: str, product: str) -> list[LoadedProduct]:
        configured = self._lab.products.get(instrument, [])
        named = [loaded for loaded in configured if loaded.product.name == product]
        # A product without a name is called after its model's file, so a new model may have renamed it. Patterns
        # then find it, but they cannot stand in for an identity model's choice.
        if named or (configured and self._lab.config.instruments[instrument].identity):
            return named
        return configured

    def _load(self, name: str, loaded: LoadedProduct) -> tuple[Route, Pipeline]:
        product, model, transfer = loaded
        given = self._overrides
        instrument = self._lab.config.instruments[name]
        if given.model:
            model = load_model(given.model)
            for problem in property_problems(instrument, product, model):
                raise UsageError(f"the configuration's properties do not suit {given.model}: {problem}")
        recipe_key = None
        if given.transfer and str(given.transfer).lower() != "none":
            transfer = load_transfer(given.transfer, model, self._lab.registry)
        elif given.transfer and transfer:
            raise UsageError("it is configured as a slave, so its spectra are not predicted without a transfer")
        elif isinstance(transfer, Recipe):
            transfer, recipe_key = follow(transfer, model, instrument.settings, self._lab.registry, self._store)
        elif transfer and transfer.model != model.fingerprint:
            raise UsageError("its transfer was fitted for another model; give one for this model with --transfer")
        pipeline = Pipeline(model, transfer)
        if recipe_key:
            self.recipe_keys[pipeline] = recipe_key
        return route_of(product, model, transfer), pipeline

"""Which model and transfer a replay applies to each instrument's products."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    model: Path | None = None
    transfer: Path | None = None


@dataclass(frozen=True, eq=False)
class Target:
    route: Route
    pipeline: Pipeline
    recipe_key: str | None


class Targets:
    def __init__(self, lab: Lab, store: StoreReader, pairs: Sequence[tuple[str, str]], overrides: Overrides) -> None:
        """For these pairs of instrument and product. All is loaded now, so that a refusal comes before any commit."""
        self._lab, self._store, self._overrides = lab, store, overrides
        instruments, products = (sorted({pair[index] for pair in pairs}) for index in (0, 1))
        if overrides.transfer and len(instruments) > 1:
            raise UsageError(f"a transfer is for one instrument; choose from {listed(instruments)} with --instrument")
        if any(overrides) and len(products) > 1:
            raise UsageError(f"a model is for one product; choose from {listed(products)} with --product")
        self._targets: dict[tuple[str, str], list[Target]] = {}
        for name, product in pairs:
            configured = lab.products.get(name, [])
            # A product without a name is called after its model's file, so a new model may have renamed it.
            named = [each for each in configured if each.product.name == product]
            # Patterns alone cannot stand in for the identity model's choice.
            if not named and not (name in lab.products and lab.config.instruments[name].identity):
                named = configured
            with about(name):
                self._targets[name, product] = [self._target(name, each) for each in named]

    def of(self, result: Result, scan: Scan) -> Target:
        targets = self._targets.get((result.instrument, result.product), [])
        for target in targets:
            if len(targets) == 1 and target.route.product == result.product:
                return target
            if target.route.takes_path(scan.file) and target.route.takes_scan(result.sample_id, scan):
                return target
        raise DataError("it matches no configured instrument and product")

    def _target(self, name: str, loaded: LoadedProduct) -> Target:
        (product, model, transfer), given = loaded, self._overrides
        instrument, recipe_key = self._lab.config.instruments[name], None
        if given.model:
            model = load_model(given.model)
            for problem in property_problems(instrument, product, model):
                raise UsageError(f"the configuration's properties do not suit {given.model}: {problem}")
        if given.transfer and str(given.transfer).lower() != "none":
            transfer = load_transfer(given.transfer, model, self._lab.registry)
        elif given.transfer and transfer:
            raise UsageError("it is configured as a slave, so its spectra are not predicted without a transfer")
        elif isinstance(transfer, Recipe):
            transfer, recipe_key = follow(transfer, model, instrument.settings, self._lab.registry, self._store)
        elif transfer and transfer.model != model.fingerprint:
            raise UsageError("its transfer was fitted for another model; give one for this model with --transfer")
        return Target(route_of(product, model, transfer, 0), Pipeline(model, transfer), recipe_key)

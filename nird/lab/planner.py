"""Putting all that an instrument applies into the store, where workers and later audits find it."""

from functools import cache
from hashlib import sha256
from importlib import metadata
from platform import python_version

import structlog

from nird import __version__
from nird.config import Product, Recipe
from nird.data.source import ReadSettings
from nird.files.artifacts import dumps
from nird.files.paths import escaped_name
from nird.lab.loader import Lab
from nird.lab.plans import Plan, Route, Rules
from nird.lab.recipes import follow
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.store import Ledger, Store

log = structlog.get_logger()


def make_plan(lab: Lab, name: str, store: Store) -> Plan:
    """Raises `NirdError` if one of the instrument's recipes is refused."""
    instrument, routes = lab.config.instruments[name], []
    for product, model, transfer in lab.products[name]:
        recipe_key = None
        if isinstance(transfer, Recipe):
            transfer, recipe_key = follow(transfer, model, instrument.settings, lab.registry, store)
            if not store.fitted(recipe_key):
                log.info("transfer fitted", instrument=name, method=transfer.method, notes=list(transfer.notes))
        setup = store_setup(store, model, transfer, instrument.settings, recipe_key)
        routes.append(route_of(product, model, transfer, setup))
    folder = escaped_name(instrument.watch)
    return Plan(
        name,
        folder,
        instrument.settings,
        instrument.serial,
        instrument.timeout_seconds,
        tuple(routes),
        tuple(instrument.ignore),
        instrument.checks.pattern if instrument.checks else None,
        instrument.checks.every_hours if instrument.checks else None,
        bool(instrument.identity),
    )


def store_setup(
    store: Ledger, model: Model, transfer: Transfer | None, settings: ReadSettings, recipe_key: str | None = None
) -> int:
    store.add_artifact(model.fingerprint, dumps(model))
    if transfer:
        store.add_artifact(transfer.fingerprint, dumps(transfer), recipe_key)
    return store.add_setup(model.fingerprint, transfer.fingerprint if transfer else "", vars(settings), _versions())


def route_of(product: Product, model: Model, transfer: Transfer | None, setup: int) -> Route:
    return Route(
        product.name,
        product.pattern,
        product.subfolder,
        product.metadata,
        model.fingerprint,
        transfer.fingerprint if transfer else None,
        transfer.created_at.timestamp() if transfer else None,
        setup,
        {name: Rules(**vars(each)) for name, each in product.properties.items()},
        product.replicates.count if product.replicates else 0,
        60 * product.replicates.within_minutes if product.replicates else 0,
        product.material,
    )


def settings_digest(lab: Lab, plan: Plan) -> str:
    """Changes with all that can decide whether a file gives a result."""
    decisive = (plan, lab.config.instruments[plan.instrument].max_file_mb, lab.plugins)
    return sha256(ascii(decisive).encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"nird": __version__, "python": python_version(), "numpy": metadata.version("numpy")}

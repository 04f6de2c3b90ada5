"""From a loaded lab to each instrument's plan. The store is given all that a plan names."""

from dataclasses import asdict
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
from nird.prediction.assessment import never_negative
from nird.store import Ledger
from nird.store.setups import Setup, add_artifact, add_setup, fitted_transfer

log = structlog.get_logger()


def make_plan(lab: Lab, name: str, store: Ledger) -> Plan:
    """Raises `NirdError` if one of the instrument's recipes is refused."""
    instrument = lab.config.instruments[name]
    routes = []
    for product, model, transfer in lab.products[name]:
        recipe_key = None
        if isinstance(transfer, Recipe):
            transfer, recipe_key = follow(transfer, model, instrument.settings, lab.registry, store)
            if not fitted_transfer(store, recipe_key):
                log.info("transfer fitted", instrument=name, method=transfer.method, notes=list(transfer.notes))
        setup = store_setup(store, model, transfer, instrument.settings, recipe_key)
        routes.append(route_of(product, model, transfer, setup))
    identity = routes.pop() if instrument.identity else None
    return Plan(
        instrument=name,
        folder=escaped_name(instrument.watch),
        settings=instrument.settings,
        serial=instrument.serial,
        timeout_seconds=instrument.timeout_seconds,
        routes=tuple(routes),
        identity=identity,
        ignore=tuple(instrument.ignore),
        check_pattern=instrument.checks.pattern if instrument.checks else None,
        check_hours=instrument.checks.every_hours if instrument.checks else None,
    )


def store_setup(
    store: Ledger, model: Model, transfer: Transfer | None, settings: ReadSettings, recipe_key: str | None = None
) -> int:
    """Keep all that is needed to compute a result again. Return its number."""
    add_artifact(store, model.fingerprint, dumps(model))
    if transfer:
        add_artifact(store, transfer.fingerprint, dumps(transfer), recipe_key)
    setup = Setup(model.fingerprint, transfer.fingerprint if transfer else None, settings, _versions())
    return add_setup(store, setup)


def route_of(product: Product, model: Model, transfer: Transfer | None, setup: int = 0) -> Route:
    """A configured product as plain data."""
    return Route(
        product=product.name,
        model=model.fingerprint,
        transfer=transfer.fingerprint if transfer else None,
        fitted_at=transfer.created_at.timestamp() if transfer else None,
        setup=setup,
        rules={name: Rules(**asdict(section)) for name, section in product.properties.items()},
        never_negative=never_negative(model),
        replicates=product.replicates.count if product.replicates else 0,
        replicate_seconds=60 * product.replicates.within_minutes if product.replicates else 0,
        pattern=product.pattern,
        subfolder=product.subfolder,
        metadata=product.metadata,
        material=product.material,
    )


def settings_digest(lab: Lab, plan: Plan) -> str:
    """Changes with all that can decide whether a file gives a result."""
    decisive = (plan, lab.config.instruments[plan.instrument].max_file_mb, lab.plugins)
    return sha256(ascii(decisive).encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"nird": __version__, "python": python_version(), "numpy": metadata.version("numpy")}

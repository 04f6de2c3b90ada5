"""Putting all that an instrument applies into the store, where workers and later audits find it."""

from functools import cache
from hashlib import sha256
from importlib import metadata
from platform import python_version

import structlog

from nird import __version__
from nird.artifacts import dumps
from nird.config import Recipe
from nird.daemon.plans import Plan, Route
from nird.daemon.preparing import Lab
from nird.daemon.recipes import follow
from nird.reading import printable
from nird.store import Store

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
        store.add_artifact(model.fingerprint, dumps(model))
        fingerprint = fitted_at = None
        if transfer:
            fingerprint, fitted_at = transfer.fingerprint, transfer.created_at.timestamp()
            store.add_artifact(fingerprint, dumps(transfer), recipe_key)
        setup = store.add_setup(model.fingerprint, fingerprint or "", vars(instrument.settings), _versions())
        conditions = (product.pattern, product.subfolder, product.metadata)
        routes.append(Route(product.name, *conditions, model.fingerprint, fingerprint, fitted_at, setup))
    folder = printable(instrument.watch)
    return Plan(
        name,
        folder,
        instrument.settings,
        instrument.serial,
        instrument.timeout_seconds,
        tuple(routes),
        tuple(instrument.ignore),
    )


def settings_digest(lab: Lab, plan: Plan) -> str:
    """Changes with all that can decide whether a file gives a result."""
    decisive = (plan, lab.config.instruments[plan.instrument].max_file_mb, lab.plugins)
    return sha256(ascii(decisive).encode()).hexdigest()


@cache
def _versions() -> dict[str, str]:
    return {"nird": __version__, "python": python_version(), "numpy": metadata.version("numpy")}

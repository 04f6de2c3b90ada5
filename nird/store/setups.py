"""All that was applied to spectra: models, transfers, the recipes that gave transfers, and reading settings."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import NamedTuple

from nird.data.source import ReadSettings
from nird.errors import DataError
from nird.store.connection import Ledger, StoreReader


class Setup(NamedTuple):
    """All that was applied to a source."""

    model: str  # fingerprints
    transfer: str | None  # None on the master
    settings: ReadSettings
    versions: Mapping[str, str]  # of nird, Python and NumPy


def add_artifact(store: Ledger, fingerprint: str, content: bytes, recipe_key: str | None = None) -> None:
    """Keep a model's or transfer's file, and the recipe that a transfer came from."""
    with store.transaction():
        store.query("INSERT OR IGNORE INTO artifacts VALUES (?, ?)", fingerprint, content)
        if recipe_key:
            store.query("INSERT OR IGNORE INTO recipes VALUES (?, ?)", recipe_key, fingerprint)


def artifact_bytes(store: StoreReader, fingerprint: str) -> bytes:
    """A model's or transfer's file."""
    content = store.query_value("SELECT data FROM artifacts WHERE fingerprint = ?", fingerprint)
    if content is None:
        raise DataError(f"{store.path} holds no model or transfer {fingerprint}")
    return bytes(content)


def fitted_transfer(store: StoreReader, recipe_key: str) -> str | None:
    """The fingerprint of the transfer that a recipe gave, if it has been fitted."""
    fingerprint: str | None = store.query_value("SELECT transfer FROM recipes WHERE key = ?", recipe_key)
    return fingerprint


def add_setup(store: Ledger, setup: Setup) -> int:
    """Return the setup's number, which is the same each time."""
    settings = json.dumps(asdict(setup.settings), sort_keys=True, default=str)
    versions = json.dumps(setup.versions, sort_keys=True)
    row = (setup.model, setup.transfer or "", settings, versions)
    with store.transaction():
        store.query("INSERT OR IGNORE INTO setups VALUES (NULL, ?, ?, ?, ?)", *row)
        sql = "SELECT id FROM setups WHERE (model, transfer, settings, versions) = (?, ?, ?, ?)"
        return int(store.query_value(sql, *row))


def setup_by_id(store: StoreReader, number: int) -> Setup:
    """One that a result refers to."""
    sql = "SELECT model, transfer, settings, versions FROM setups WHERE id = ?"
    [(model, transfer, settings, versions)] = store.query(sql, number)
    return Setup(model, transfer or None, ReadSettings(**json.loads(settings)), json.loads(versions))

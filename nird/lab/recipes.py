"""Fitting the transfer that a recipe describes, once."""

from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

from nird.calibration.transfer.fit import fit_transfer
from nird.config import Recipe
from nird.data.source import ReadSettings
from nird.files.artifacts import load_transfer
from nird.files.spectra import read_references, read_spectra
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.plugin_api.registry import Registry
from nird.store import StoreReader
from nird.store.setups import artifact_bytes, fitted_transfer


def follow(
    recipe: Recipe, model: Model, settings: ReadSettings, registry: Registry, store: StoreReader
) -> tuple[Transfer, str]:
    """The transfer, from the store if it has been fitted before, and the key to keep it under."""
    master = read_spectra(recipe.master, registry=registry)
    # The slave's standards are in its units, but often gathered in a table of another format.
    slave = read_spectra(recipe.slave, registry=registry, **asdict(replace(settings, format=None, block=None)))
    reference = read_references(recipe.reference, registry=registry) if recipe.reference else None

    key = sha256(ascii((model.fingerprint, recipe.method, sorted(recipe.options.items()))).encode())
    for spectra in (master, slave):
        key.update(ascii((spectra.ids, spectra.x_unit, spectra.y_kind)).encode())
        key.update(spectra.x.tobytes() + spectra.y.tobytes())
    if reference:
        columns = {name: column.tolist() for name, column in reference.values.items()}
        key.update(ascii((reference.ids, columns)).encode())

    fingerprint = fitted_transfer(store, key.hexdigest())
    if fingerprint:
        return load_transfer(artifact_bytes(store, fingerprint), model, registry), key.hexdigest()
    method: dict[str, Any] = {"method": recipe.method} if recipe.method else {}
    transfer = fit_transfer(
        model, master=master, slave=slave, options=recipe.options, reference=reference, registry=registry, **method
    )
    return transfer, key.hexdigest()

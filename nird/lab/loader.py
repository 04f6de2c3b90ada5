"""From a configuration file to loaded models, transfers and outputs. Nothing is written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from nird.config import Config, Instrument, Product, Recipe, load_config
from nird.config.loader import folder_of, refusal
from nird.config.overlaps import overlaps
from nird.config.schema import absolute
from nird.errors import NirdError, UsageError, about, blaming, unknown
from nird.files.artifacts import load_model, load_transfer
from nird.lab.plugins import registry_of
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.plugin_api.contracts import Reader, TransferMethod
from nird.plugin_api.options import checked_options, configure
from nird.plugin_api.outputs import Output, configured_path
from nird.plugin_api.registry import Registry
from nird.store.mounts import require_local
from nird.tables.labels import label_key


class LoadedProduct(NamedTuple):
    """A configured product with its files loaded. A recipe is not yet followed."""

    product: Product
    model: Model
    transfer: Transfer | Recipe | None


@dataclass(frozen=True)
class Lab:
    """All that a configuration names."""

    config: Config
    registry: Registry
    products: dict[str, list[LoadedProduct]]  # by instrument
    outputs: dict[str, Output]  # by the name under which the store keeps their positions
    output_options: dict[str, dict[str, Any]]
    plugins: str  # a digest of the files in the plugin folders
    path: Path
    extra_plugin_dirs: Sequence[Path]  # from the command line


class Problems(list[str]):
    """All that is wrong with a configuration, so that it can be told at once."""

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Note an error from inside under this key, and go on."""
        try:
            with about(key):
                yield
        except NirdError as error:
            self.append(str(error))


def prepare(path: Path, plugin_dirs: Sequence[Path] = ()) -> Lab:
    """Load it all, or raise one `ConfigError` with every problem."""
    config = load_config(path)
    problems = Problems()
    with problems.at("plugin_dirs"):
        registry = registry_of(config, plugin_dirs)
        plugins = _digest(registry.plugin_dirs)
    if problems:
        raise refusal(path, problems)
    with problems.at("state_dir"):
        require_local(config.state_dir)
    products = _products(config, registry, problems)
    outputs: dict[str, Output] = {}
    options: dict[str, dict[str, Any]] = {}
    paths: dict[str, Path] = {}
    for index, given in enumerate(config.outputs):
        with problems.at(f"outputs.{index}"):
            name, output, its_paths = _output(given, folder_of(path), registry)
            options[name] = given
            file = configured_path(its_paths)
            if file:
                paths[f"outputs.{index}.path"] = file
            if outputs.setdefault(name, output) is not output:
                raise UsageError(f'repeats the output "{name}"; if both are meant, give each a name')
    problems += overlaps(config, paths)
    if problems:
        raise refusal(path, problems)
    return Lab(config, registry, products, outputs, options, plugins, path, plugin_dirs)


def _digest(plugin_dirs: Sequence[Path]) -> str:
    files = [path for folder in plugin_dirs for path in sorted(folder.glob("[!.]*.py")) if os.access(path, os.R_OK)]
    return sha256(ascii([(path, path.read_bytes()) for path in files]).encode()).hexdigest()


def _products(config: Config, registry: Registry, problems: Problems) -> dict[str, list[LoadedProduct]]:
    model_at = cache(load_model)
    loaded: dict[str, list[LoadedProduct]] = {name: [] for name in config.instruments}
    for name, instrument in config.instruments.items():
        if instrument.format:
            with problems.at(f"instruments.{name}.format"):
                registry.get(Reader, instrument.format)
        for suffix, product in instrument.products_by_key().items():
            key = f"instruments.{name}{suffix}"
            setting = product.transfer
            model = None
            with problems.at(f"{key}.model"):
                model = model_at(product.model)
            if model:
                problems += (f"{key}.properties: {each}" for each in property_problems(instrument, product, model))
            if isinstance(setting, Recipe):
                _check_recipe(setting, f"{key}.transfer", registry, problems)
            if model and isinstance(setting, Path):
                with problems.at(f"{key}.transfer"):
                    loaded[name].append(LoadedProduct(product, model, load_transfer(setting, model, registry)))
            elif model and not isinstance(setting, Path):
                loaded[name].append(LoadedProduct(product, model, None if setting == "none" else setting))
        if instrument.identity:
            with suppress(NirdError):  # reported above
                problems += _identity_problems(f"instruments.{name}", instrument, model_at(instrument.identity.model))
    return loaded


def _identity_problems(key: str, instrument: Instrument, model: Model) -> Iterator[str]:
    if len(model.classes) != 1:
        yield f"{key}.identity.model: must be a class model of one property; see `nird calibrate --classify`"
        return
    [classes] = model.classes.values()
    for suffix, product in instrument.products_by_key().items():
        if product.material and label_key(product.material) not in map(label_key, classes):
            yield f"{key}{suffix}.material: {unknown('class', product.material, classes)}"


def property_problems(instrument: Instrument, product: Product, model: Model) -> Iterator[str]:
    """What the product's settings ask for that the model cannot give."""
    if model.classes:
        if product.properties or product.replicates:
            yield "a class has no limits, decimals or average; leave out properties and replicates"
        return
    yield from (unknown("property", name, model.names) for name in product.properties if name not in model.names)
    for needed, key in ((instrument.checks, "check_tolerance"), (product.replicates, "replicate_tolerance")):
        for each in model.properties if needed else ():
            if not each.degrees_of_freedom and getattr(product.properties.get(each.name), key, None) is None:
                yield f'"{each.name}" needs a {key}, since the model gives no interval to derive one from'


def _check_recipe(recipe: Recipe, key: str, registry: Registry, problems: Problems) -> None:
    if recipe.method:
        with problems.at(f"{key}.method"):
            method = registry.get(TransferMethod, recipe.method)
            with problems.at(f"{key}.options"):
                checked_options(method, recipe.options)
    for role, path in {"master": recipe.master, "slave": recipe.slave, "reference": recipe.reference}.items():
        if path and not (os.path.lexists(path) or os.path.lexists(str(path).rpartition(":")[0])):
            problems.append(f"{key}.{role}: {path} does not exist")


def _output(given: dict[str, Any], folder: Path, registry: Registry) -> tuple[str, Output, dict[str, Path]]:
    options = dict(given)
    kind = options.pop("type", None)
    name = options.pop("name", None)
    if not isinstance(kind, str):
        raise UsageError("needs a type; `nird plugins` lists the outputs")
    plugin = registry.get(Output, kind)
    checked = checked_options(plugin, options)
    paths = {key: absolute(value, folder) for key, value in checked.items() if isinstance(value, Path)}
    with blaming(plugin.name):
        output = configure(plugin, options | paths)
        destination = output.destination()
    path = configured_path(paths)
    if path:
        # Relative, so that moving the whole lab folder does not deliver everything again.
        target = str(path.relative_to(folder) if path.is_relative_to(folder) else path)
    else:
        target = sha256(ascii(destination or sorted(options.items())).encode()).hexdigest()[:12]
    return str(name or f"{plugin.name}:{target}"), output, paths

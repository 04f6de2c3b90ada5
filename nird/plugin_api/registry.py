"""Finding plugins: those that ship, `nird` entry points, and files in plugin folders."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from hashlib import sha256
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

import pluggy

from nird.errors import PluginError, UsageError, unknown
from nird.plugin_api.contracts import Plugin, Reader, Selector, TransferMethod, is_preferred
from nird.plugin_api.hooks import Hooks
from nird.plugin_api.outputs import Output

P = TypeVar("P", bound=Plugin)

SHIPPED = "nird"


class Kind(NamedTuple):
    label: str
    hook: str


KINDS: dict[type[Any], Kind] = {
    TransferMethod: Kind("method", "nird_transfer_methods"),
    Selector: Kind("selector", "nird_selectors"),
    Reader: Kind("format", "nird_readers"),
    Output: Kind("output", "nird_outputs"),
}


class Entry(NamedTuple):
    plugin: type[Any]
    origin: str


class Registry:
    """The plugins of one run: those that ship, those installed under the entry point `nird`, and those in folders.

    Parameters
    ----------
    plugin_dirs
        Folders whose `*.py` files are plugins. Those in NIRD_PLUGIN_DIRS are searched after them.
    """

    def __init__(self, plugin_dirs: Iterable[str | os.PathLike[str]] = ()) -> None:
        from_environment = filter(None, os.environ.get("NIRD_PLUGIN_DIRS", "").split(os.pathsep))
        self.plugin_dirs = tuple(dict.fromkeys(Path(each).resolve() for each in (*plugin_dirs, *from_environment)))
        self.entries: dict[type[Any], dict[str, Entry]] = {contract: {} for contract in KINDS}
        self.broken: dict[str, str] = {}
        manager = _manager()
        for origin, load in self._sources():
            try:
                provided = provided_by(load(), manager)
            except (Exception, SystemExit) as error:
                self.broken[origin] = f"{type(error).__name__}: {error}"
                continue
            for contract, plugin in provided:
                self._add(contract, Entry(plugin, origin))

    def get(self, contract: type[P], name: str) -> type[P]:
        """The plugin of this `name` that fulfils the `contract`, such as `nird.TransferMethod`."""
        entries = self.entries[contract]
        if entry := entries.get(name) or entries.get(name.lower()):
            return entry.plugin
        broken = "".join(f" ({origin} did not load: {error})" for origin, error in self.broken.items())
        raise UsageError(unknown(KINDS[contract].label, name, entries) + broken)

    def get_or_preferred(self, contract: type[P], name: str | None) -> type[P]:
        """As `get`, but without a `name`, the first plugin of the `contract` that declares itself preferred."""
        if name is not None:
            return self.get(contract, name)
        return next(filter(is_preferred, self.all(contract)))

    @property
    def baseline(self) -> type[TransferMethod]:
        """The transfer method that declares that it changes nothing."""
        return next(method for method in self.all(TransferMethod) if method.is_baseline)

    def all(self, contract: type[P]) -> list[type[P]]:
        """Every plugin that fulfils the `contract`, shipped ones first."""
        return [entry.plugin for entry in self.entries[contract].values()]

    @cached_property
    def readers(self) -> list[Reader]:
        """One of each reader, in the order in which they are asked: users' own first, generic ones last."""
        entries = sorted(self.entries[Reader].values(), key=lambda e: (e.plugin.generic, e.origin == SHIPPED))
        return [entry.plugin() for entry in entries]

    def _add(self, contract: type[Any], entry: Entry) -> None:
        first = self.entries[contract].setdefault(entry.plugin.name, entry)
        if first is not entry:
            raise PluginError(
                f'the {KINDS[contract].label} "{entry.plugin.name}" is defined by both {first.origin}'
                f" and {entry.origin}; rename one"
            )

    def _sources(self) -> Iterator[tuple[str, Callable[[], object]]]:
        shipped = import_module("nird.plugins")
        for module in pkgutil.walk_packages(shipped.__path__, "nird.plugins."):
            if not module.ispkg:
                yield SHIPPED, partial(import_module, module.name)
        for point in metadata.entry_points(group="nird"):
            yield f"entry point {point.name} ({point.value})", point.load
        for folder in self.plugin_dirs:
            if not folder.is_dir():
                raise UsageError(f"the plugin folder {folder} does not exist")
            for path in sorted(folder.glob("[!._]*.py")):
                yield str(path), partial(load_file, path)


def load_file(path: Path) -> ModuleType:
    """Run a plugin file as a module of its own."""
    name = f"nird_plugin_{sha256(os.fsencode(path)).hexdigest()[:8]}_{path.stem}"
    spec = util.spec_from_file_location(name, path)
    if spec is None:
        raise PluginError(f"{path} is not a Python file")
    # Dataclasses look their module up by name.
    module = sys.modules[name] = util.module_from_spec(spec)
    # From the source each time: cached bytecode misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module


def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("nird")
    manager.add_hookspecs(Hooks)
    return manager


def provided_by(module: object, manager: pluggy.PluginManager | None = None) -> list[tuple[type[Any], type[Any]]]:
    """Each plugin that a module's hooks return, with the contract it fulfils."""
    manager = manager or _manager()
    # Registered alone, so that a module that raises cannot hide the others.
    try:
        manager.register(module)
        manager.check_pending()
        provided = [
            (contract, plugin)
            for contract, kind in KINDS.items()
            for plugins in getattr(manager.hook, kind.hook)()
            for plugin in plugins
        ]
    finally:
        if manager.is_registered(module):
            manager.unregister(module)
    for contract, plugin in provided:
        if not (isinstance(plugin, type) and issubclass(plugin, contract) and hasattr(plugin, "name")):
            raise PluginError(f"{plugin!r} must be a subclass of nird.{contract.__name__} with a name")
    return provided

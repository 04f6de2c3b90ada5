"""Finding plugins: those that ship, `nird` entry points, and files in plugin folders."""

import os
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from hashlib import sha256
from importlib import import_module, metadata, util
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, TypeVar

import pluggy

from nird.errors import PluginError, UsageError, unknown
from nird.plugin_api.contracts import Plugin, Reader, Selector, TransferMethod, is_preferred
from nird.plugin_api.hooks import Hooks
from nird.plugin_api.outputs import Output

P = TypeVar("P", bound=Plugin)

SHIPPED = "nird"  # the origin of the plugins that come with nird
FILE_MODULE_PREFIX = "nird_plugin_"


class Kind(NamedTuple):
    """What messages call one kind of plugin, and the hook that provides it."""

    label: str
    hook: str


KINDS: dict[type[Any], Kind] = {
    TransferMethod: Kind("method", "nird_transfer_methods"),
    Selector: Kind("selector", "nird_selectors"),
    Reader: Kind("format", "nird_readers"),
    Output: Kind("output", "nird_outputs"),
}


class Entry(NamedTuple):
    """A plugin, and where it came from: `SHIPPED`, an entry point or a file."""

    plugin: type[Any]
    origin: str


class Registry:
    """The plugins of one run: those that ship, those installed under the entry point `nird`, and those in folders.

    Parameters
    ----------
    plugin_dirs : iterable of paths, optional
        Folders whose `*.py` files are plugins. Those in NIRD_PLUGIN_DIRS are searched after them.

    Attributes
    ----------
    plugin_dirs : tuple of Path
        All the folders that were searched.
    entries : dict
        Each plugin with its origin, by contract and then by name.
    broken : dict of str to str
        The error of each origin that did not load. It hides no other plugin.

    Raises
    ------
    UsageError
        If a folder does not exist.
    PluginError
        If two plugins of one kind have the same name.
    """

    def __init__(self, plugin_dirs: Iterable[str | os.PathLike[str]] = ()) -> None:
        from_environment = filter(None, os.environ.get("NIRD_PLUGIN_DIRS", "").split(os.pathsep))
        folders = [Path(folder).resolve() for folder in (*plugin_dirs, *from_environment)]
        self.plugin_dirs = tuple(dict.fromkeys(folders))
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
        """Look a plugin up by its name.

        Parameters
        ----------
        contract : type
            Its kind: `nird.TransferMethod`, `nird.Selector`, `nird.Reader` or `nird.Output`.
        name : str
            What users call it. It is also tried in lower case.

        Returns
        -------
        type
            The plugin's class.

        Raises
        ------
        UsageError
            If there is none. The message gives the closest name, and any plugin that did not load.
        """
        entries = self.entries[contract]
        entry = entries.get(name) or entries.get(name.lower())
        if entry:
            return entry.plugin
        broken = "".join(f" ({origin} did not load: {error})" for origin, error in self.broken.items())
        raise UsageError(unknown(KINDS[contract].label, name, entries) + broken)

    def get_or_preferred(self, contract: type[P], name: str | None) -> type[P]:
        """Look a plugin up by its name, or take the default of its kind.

        Parameters
        ----------
        contract : type
            `nird.TransferMethod` or `nird.Selector`.
        name : str or None
            As for `get`. None stands for the first plugin that declares itself preferred.

        Returns
        -------
        type
            The plugin's class.
        """
        if name is not None:
            return self.get(contract, name)
        return next(filter(is_preferred, self.all(contract)))

    @property
    def baseline(self) -> type[TransferMethod]:
        """The transfer method that declares that it changes nothing."""
        return next(method for method in self.all(TransferMethod) if method.is_baseline)

    def all(self, contract: type[P]) -> list[type[P]]:
        """List the plugins of one kind.

        Parameters
        ----------
        contract : type
            `nird.TransferMethod`, `nird.Selector`, `nird.Reader` or `nird.Output`.

        Returns
        -------
        list of type
            Their classes, shipped ones first.
        """
        return [entry.plugin for entry in self.entries[contract].values()]

    @cached_property
    def readers(self) -> list[Reader]:
        """One of each reader, in the order in which they are asked: users' own first, generic ones last."""
        entries = sorted(
            self.entries[Reader].values(), key=lambda entry: (entry.plugin.generic, entry.origin == SHIPPED)
        )
        return [entry.plugin() for entry in entries]

    def _add(self, contract: type[Any], entry: Entry) -> None:
        first = self.entries[contract].setdefault(entry.plugin.name, entry)
        if first is not entry:
            raise PluginError(
                f'the {KINDS[contract].label} "{entry.plugin.name}" is defined by both {first.origin}'
                f" and {entry.origin}; rename one"
            )

    def _sources(self) -> Iterator[tuple[str, Callable[[], object]]]:
        """Each origin of plugins, with a call that loads its module."""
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
    # The hash keeps files of one name in two folders apart.
    path_hash = sha256(os.fsencode(path)).hexdigest()[:8]
    name = f"{FILE_MODULE_PREFIX}{path_hash}_{path.stem}"
    loader = _UncachedLoader(name, str(path))
    spec = util.spec_from_file_location(name, path, loader=loader)
    assert spec  # it is None only where no loader is given
    module = util.module_from_spec(spec)
    sys.modules[name] = module  # dataclasses look their module up by name
    loader.exec_module(module)
    return module


class _UncachedLoader(SourceFileLoader):
    """Compiles the source each time, since cached bytecode misses an edit made within the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _manager() -> pluggy.PluginManager:
    manager = pluggy.PluginManager("nird")
    manager.add_hookspecs(Hooks)
    return manager


def provided_by(module: object, manager: pluggy.PluginManager | None = None) -> list[tuple[type[Any], type[Any]]]:
    """Each plugin that a module's hooks return, with the contract it fulfils."""
    manager = manager or _manager()
    provided = []
    # Registered alone, so that a module that raises cannot hide the others.
    try:
        manager.register(module)
        manager.check_pending()
        for contract, kind in KINDS.items():
            call_hook = getattr(manager.hook, kind.hook)
            for plugins in call_hook():
                provided += [(contract, plugin) for plugin in plugins]
    finally:
        if manager.is_registered(module):
            manager.unregister(module)
    for contract, plugin in provided:
        if not (isinstance(plugin, type) and issubclass(plugin, contract) and hasattr(plugin, "name")):
            raise PluginError(f"{plugin!r} must be a subclass of nird.{contract.__name__} with a name")
    return provided

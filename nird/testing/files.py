"""Checking every plugin in a file."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from nird.errors import PluginError, UsageError
from nird.files.paths import AnyPath
from nird.model.transfer import AUTO
from nird.plugin_api.contracts import Reader, Selector, TransferMethod
from nird.plugin_api.outputs import Output
from nird.plugin_api.registry import KINDS, SHIPPED, Registry, load_file, provided_by
from nird.testing.readers import check_reader, samples_of
from nird.testing.report import Finding, Report, outcome
from nird.testing.selectors import check_selector
from nird.testing.transfers import check_transfer

# Why a kind of plugin cannot be checked from its file alone.
_UNCHECKED = {
    Reader: "it needs files of its format; give them with --sample",
    Output: "it needs a destination; call nird.testing.check_output from a test",
}


def check_file(
    file: AnyPath,
    options: Mapping[str, Any] | None = None,
    registry: Registry | None = None,
    samples: Sequence[AnyPath] = (),
) -> Report:
    """Check every plugin that a file provides, as `nird plugins check` does.

    An output is only checked for its name, since it needs a destination: see `check_output`.

    Parameters
    ----------
    file : path
        A Python file with at least one of nird's hooks.
    options : mapping, optional
        Values for the options of its transfer methods and selectors.
    registry : Registry, optional
        The plugins whose names it must not take. By default, those that are installed.
    samples : sequence of paths, optional
        Files to try its readers on. A reader that gets none is only checked for its name.

    Returns
    -------
    Report
        A finding for each check. Call its `require` in a test.

    Raises
    ------
    PluginError
        If the file does not load, provides no plugin, or uses a name twice.
    UsageError
        If it is no Python file, or there are samples but no reader.
    """
    path = Path(file)
    options = options or {}
    registry = registry or Registry()
    findings = []
    provided = _plugins_in(path, registry)
    readers = [plugin for contract, plugin in provided if contract is Reader]
    if samples and not readers:
        raise UsageError(f"{path} provides no reader to try the samples on")
    samples_by_reader = samples_of(readers, samples)
    for contract, plugin in provided:
        clash = _name_clash(contract, plugin.name, path, registry)
        findings.append(outcome(plugin.name, "name", clash, "Choose another name."))
        if contract is TransferMethod:
            findings += check_transfer(plugin, **options).findings
        elif contract is Selector:
            findings += check_selector(plugin, **options).findings
        elif samples_by_reader.get(plugin):
            findings += check_reader(plugin, *samples_by_reader[plugin]).findings
        else:
            findings.append(Finding(plugin.name, "behaviour", "skipped", _UNCHECKED[contract]))
    return Report(tuple(findings))


def _plugins_in(path: Path, registry: Registry) -> list[tuple[type[Any], type[Any]]]:
    if not (path.is_file() and path.suffix == ".py"):
        raise UsageError(f"{path} {'is not a .py file' if path.exists() else 'does not exist'}")
    try:
        # A module of a package is taken as it was imported, since its relative imports need the package.
        module = _imported_module(path.resolve(), registry) or load_file(path.resolve())
        provided = provided_by(module)
    except (Exception, SystemExit) as error:
        raise PluginError(f"{path} did not load: {type(error).__name__}: {error}") from error
    if not provided:
        hooks = ", ".join(kind.hook for kind in KINDS.values())
        raise PluginError(f"{path} provides no plugin; return one from a function marked @hookimpl: {hooks}")
    names = [(contract, plugin.name) for contract, plugin in provided]
    for contract, name in names:
        if names.count((contract, name)) > 1:
            raise PluginError(f'{path} defines "{name}" twice; rename one')
    return provided


def _imported_module(path: Path, registry: Registry) -> ModuleType | None:
    for entries in registry.entries.values():
        for entry in entries.values():
            if _file_of(entry.plugin) == path:
                return sys.modules[entry.plugin.__module__]
    return None


def _name_clash(contract: type[Any], name: str, path: Path, registry: Registry) -> str | None:
    if contract is TransferMethod and name.lower() == AUTO:
        return f'"{AUTO}" stands for the choice among all methods'
    entry = registry.entries[contract].get(name)
    if entry is None or _file_of(entry.plugin) == path.resolve():
        return None
    # A user's file of the same name is the installed copy of this one.
    if entry.origin != SHIPPED and _file_of(entry.plugin).name == path.name:
        return None
    return f'the {KINDS[contract].label} "{name}" is already defined by {entry.origin}'


def _file_of(plugin: type[Any]) -> Path:
    module = sys.modules.get(plugin.__module__)
    file = getattr(module, "__file__", None) or ""
    return Path(file).resolve()

"""Checking every plugin in a file."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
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
    """Check what a plugin file provides. `options` are for its methods and selectors, `samples` for its readers."""
    path, registry = Path(file), registry or Registry()
    findings = []
    provided = _provided(path, registry)
    readers = [plugin for contract, plugin in provided if contract is Reader]
    if samples and not readers:
        raise UsageError(f"{path} provides no reader to try the samples on")
    shares = samples_of(readers, samples)
    for contract, plugin in provided:
        clash = _clash(contract, plugin.name, path, registry)
        findings.append(outcome(plugin.name, "name", clash, "Choose another name."))
        if contract is TransferMethod:
            findings += check_transfer(plugin, **(options or {})).findings
        elif contract is Selector:
            findings += check_selector(plugin, **(options or {})).findings
        elif shares.get(plugin):
            findings += check_reader(plugin, *shares[plugin]).findings
        else:
            findings.append(Finding(plugin.name, "behaviour", "skipped", _UNCHECKED[contract]))
    return Report(tuple(findings))


def _provided(path: Path, registry: Registry) -> list[tuple[type[Any], type[Any]]]:
    if not (path.is_file() and path.suffix == ".py"):
        raise UsageError(f"{path} {'is not a .py file' if path.exists() else 'does not exist'}")
    # A module of a package is taken as it was imported, since its relative imports need the package.
    imported = (
        sys.modules[entry.plugin.__module__]
        for entries in registry.entries.values()
        for entry in entries.values()
        if _file_of(entry.plugin) == path.resolve()
    )
    try:
        provided = provided_by(next(imported, None) or load_file(path.resolve()))
    except (Exception, SystemExit) as error:
        raise PluginError(f"{path} did not load: {type(error).__name__}: {error}") from error
    if not provided:
        hooks = ", ".join(kind.hook for kind in KINDS.values())
        raise PluginError(f"{path} provides no plugin; return one from a function marked @hookimpl: {hooks}")
    names = [(contract, plugin.name) for contract, plugin in provided]
    if twice := [name for contract, name in names if names.count((contract, name)) > 1]:
        raise PluginError(f'{path} defines "{twice[0]}" twice; rename one')
    return provided


def _clash(contract: type[Any], name: str, path: Path, registry: Registry) -> str | None:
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
    return Path(getattr(sys.modules.get(plugin.__module__), "__file__", None) or "").resolve()

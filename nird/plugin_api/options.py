"""A plugin's options: the fields of its dataclass."""

from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

from nird.errors import UsageError, blaming, unknown
from nird.plugin_api.contracts import Plugin

P = TypeVar("P", bound=Plugin)


def option_fields(plugin: type[Any]) -> dict[str, Field[Any]]:
    return {each.name: each for each in fields(plugin) if each.init} if is_dataclass(plugin) else {}


def options_of(plugin: Plugin) -> dict[str, Any]:
    return {name: getattr(plugin, name) for name in option_fields(type(plugin))}


def describe_options(options: Mapping[str, Any]) -> str:
    return " ".join(f"{name}={f'{value:g}' if isinstance(value, float) else value}" for name, value in options.items())


def checked_options(plugin: type[Plugin], options: Mapping[str, Any]) -> dict[str, Any]:
    """The options converted to their declared types. Text such as "1e-3" is accepted for a number."""
    from pydantic import ValidationError

    declared = option_fields(plugin)
    checked = {}
    for name, value in options.items():
        if name not in declared:
            raise UsageError(unknown(f"{plugin.name} option", name, declared))
        try:
            checked[name] = _adapter(plugin, name).validate_python(value)
        except ValidationError as error:
            problem = error.errors()[0]["msg"]
            raise UsageError(f"{plugin.name} option {name}: {problem[0].lower()}{problem[1:]}; got {value!r}") from None
    return checked


def configure(plugin: type[P], options: Mapping[str, Any]) -> P:
    """The plugin with these options."""
    checked = checked_options(plugin, options)
    for name, declared in option_fields(plugin).items():
        if name not in checked and declared.default is MISSING and declared.default_factory is MISSING:
            raise UsageError(f"{plugin.name} needs the option {name}")
    try:
        return plugin(**checked)
    except ValueError as error:
        raise UsageError(f"{plugin.name}: {error}") from error


def restore(plugin: type[P], options: Mapping[str, Any]) -> P:
    """The plugin with options that were checked before they were stored. It spares loading pydantic."""
    with blaming(plugin.name):
        return plugin(**options)


@cache
def _adapter(plugin: type[Any], name: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(get_type_hints(plugin, include_extras=True)[name])

"""A plugin's options: the fields of its dataclass."""

from collections.abc import Mapping
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

from nird.errors import UsageError, blaming, unknown
from nird.plugin_api.contracts import Plugin

P = TypeVar("P", bound=Plugin)


def option_fields(plugin: type[Any]) -> dict[str, Field[Any]]:
    """The options that a plugin class declares, by name."""
    if not is_dataclass(plugin):
        return {}
    return {field.name: field for field in fields(plugin) if field.init}


def options_of(plugin: Plugin) -> dict[str, Any]:
    """The value of each of a plugin's options."""
    return {name: getattr(plugin, name) for name in option_fields(type(plugin))}


def describe_options(options: Mapping[str, Any]) -> str:
    """Options as the command line takes them, such as "noise=0.5 bias=True"."""
    words = [f"{name}={value:g}" if isinstance(value, float) else f"{name}={value}" for name, value in options.items()]
    return " ".join(words)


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
            sentence = error.errors()[0]["msg"]
            problem = sentence[0].lower() + sentence[1:]
            raise UsageError(f"{plugin.name} option {name}: {problem}; got {value!r}") from None
    return checked


def configure(plugin: type[P], options: Mapping[str, Any]) -> P:
    """The plugin with these options."""
    checked = checked_options(plugin, options)
    for name, declared in option_fields(plugin).items():
        is_required = declared.default is MISSING and declared.default_factory is MISSING
        if is_required and name not in checked:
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

"""Wording what is wrong with a configuration: the schema's errors, and keys that do not go together."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from pydantic_core import ErrorDetails

from nird.config import schema
from nird.config.schema import TRANSFER_FORMS
from nird.errors import unknown

# The section that stands under each part of an error's location.
_SECTIONS: dict[object, type[Any]] = {
    "instruments": schema.Instrument,
    "products": schema.Product,
    schema.RECIPE_TAG: schema.Recipe,
    "properties": schema.Property,
    "checks": schema.Checks,
    "identity": schema.Identity,
    "replicates": schema.Replicates,
}
# Parts of a location that pydantic adds, and that the user never wrote.
_NOT_KEYS = (schema.NONE_TAG, schema.FILE_TAG, schema.RECIPE_TAG, "[key]")
_ROUTING_KEYS = ("pattern", "subfolder", "metadata", "material")


def describe_error(error: ErrorDetails) -> str:
    """One of pydantic's errors as "key.path: problem"."""
    location = error["loc"]
    keys = [str(part) for part in location if part not in _NOT_KEYS]
    if error["type"] == "unexpected_keyword_argument":
        wrong_key = keys.pop()
        problem = unknown("key", wrong_key, _keys_allowed_under(location[:-1]))
    else:
        problem = _problem(error)
    return f"{'.'.join(keys)}: {problem}" if keys else problem


def _keys_allowed_under(location: Sequence[int | str]) -> list[str]:
    section = next((_SECTIONS[part] for part in reversed(location) if part in _SECTIONS), schema.Config)
    return [field.name for field in fields(section)]


def _problem(error: ErrorDetails) -> str:
    kind = error["type"]
    given = error["input"]
    if kind == "missing":
        return f"is required; {TRANSFER_FORMS}" if error["loc"][-1] == "transfer" else "is required"
    if kind in ("dataclass_type", "dict_type"):
        return "should hold keys with values"
    if kind == "too_short" or given is None:
        return f"is empty; {TRANSFER_FORMS}" if kind == "transfer" else "is empty"
    problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return f'{problem}; got "{given}"' if isinstance(given, str) else problem


def instrument_mistakes(instruments: object) -> Iterator[str]:
    """Keys that are missing or clash, given the others.

    It takes the raw content, so that these are reported along with the schema's errors. What has the wrong type is
    left to the schema.
    """
    if not isinstance(instruments, dict):
        return
    for name, instrument in instruments.items():
        if isinstance(instrument, dict):
            key = f"instruments.{name}"
            yield from _model_mistakes(key, instrument)
            yield from _routing_mistakes(key, instrument.get("products"))
            yield from _identity_mistakes(key, instrument)


def _model_mistakes(key: str, instrument: dict[Any, Any]) -> Iterator[str]:
    if instrument.get("products") is None:
        if instrument.get("model") is None:
            yield f"{key}.model: is required, unless there is a products list"
        if instrument.get("transfer") is None:
            yield f"{key}.transfer: is required; {TRANSFER_FORMS}"
    elif instrument.keys() & {"model", "transfer"}:
        yield f"{key}: with a products list, model and transfer belong to each product"
    elif instrument.keys() & {"properties", "replicates", "material"}:
        yield f"{key}: with a products list, properties, replicates and material belong to each product"


def _routing_mistakes(key: str, products: object) -> Iterator[str]:
    if not isinstance(products, list):
        return
    for index, product in enumerate(products):
        if isinstance(product, dict) and not any(product.get(name) for name in _ROUTING_KEYS):
            yield f'{key}.products.{index}: needs a pattern ("*" for all), subfolder, metadata or material'


def _identity_mistakes(key: str, instrument: dict[Any, Any]) -> Iterator[str]:
    products = instrument.get("products")
    if not isinstance(products, list):
        products = [instrument]
    has_material = any(isinstance(product, dict) and product.get("material") for product in products)
    has_identity = bool(instrument.get("identity"))
    if has_identity != has_material:
        yield f"{key}: identity names a class model, and material the class that a product must be; give both"

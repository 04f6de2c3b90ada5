"""Dataclasses as a JSON tree plus plain arrays: what is fingerprinted and what is stored."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from datetime import datetime
from functools import cached_property
from hashlib import sha256
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from nird.errors import DataError
from nird.spectra import Matrix, read_only

R = TypeVar("R", bound="Record")

UNSTORED = {"stored": False}


class Record:
    """A dataclass that can be stored. Its name and the names of its fields are part of the file format."""

    by_name: ClassVar[dict[str, type["Record"]]] = {}

    def __init_subclass__(cls) -> None:
        Record.by_name[cls.__name__] = cls


@dataclass(frozen=True, eq=False)
class Probes(Record):
    """A few spectra and what was predicted for them, replayed on loading."""

    spectra: Matrix
    predictions: Matrix


@dataclass(frozen=True, eq=False, kw_only=True)
class Artifact(Record):
    """A model or a transfer. The same content has the same fingerprint, whenever it was made."""

    created_at: datetime = field(default_factory=lambda: datetime.now().astimezone(), metadata=UNSTORED)

    @cached_property
    def fingerprint(self) -> str:
        arrays: dict[str, NDArray[Any]] = {}
        return digest(flatten(self, arrays), arrays)


def flatten(value: Any, arrays: dict[str, NDArray[Any]], path: str = "") -> Any:
    """The value as JSON, with each array moved to `arrays` under its path."""
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            raise DataError(f"{path} is an array of {value.dtype}; only numbers can be stored")
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        # Fields at their default are left out, so that adding one changes no stored fingerprint.
        items = {
            each.name: getattr(value, each.name)
            for each in fields(value)
            if each.metadata != UNSTORED and not _is_default(getattr(value, each.name), each.default)
        }
        return {"record": type(value).__name__, **flatten(items, arrays, path)}
    if isinstance(value, Mapping):
        return {"items": {key: flatten(item, arrays, f"{path}.{key}".lstrip(".")) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [flatten(item, arrays, f"{path}.{index}") for index, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def rebuild(tree: Any, arrays: Mapping[str, NDArray[Any]]) -> Any:
    """The reverse of `flatten`. Only subclasses of Record are ever made."""
    if isinstance(tree, list):
        return tuple(rebuild(item, arrays) for item in tree)
    if not isinstance(tree, dict):
        return tree
    if "array" in tree:
        return arrays[tree["array"]]
    items = {key: rebuild(item, arrays) for key, item in tree["items"].items()}
    return Record.by_name[tree["record"]](**items) if "record" in tree else items


def frozen(record: R) -> R:
    """The record with every array read-only, so that no plugin can change it."""
    arrays: dict[str, NDArray[Any]] = {}
    tree = flatten(record, arrays)
    copy: R = rebuild(tree, {name: read_only(array) for name, array in arrays.items()})
    return copy


def digest(tree: Any, arrays: Mapping[str, NDArray[Any]]) -> str:
    hashed = sha256(json.dumps(tree, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        hashed.update(f"{name} {array.dtype.str} {array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]


def _is_default(value: Any, default: Any) -> bool:
    return default is not MISSING and type(value) is type(default) and value == default

"""The types that the file format is written in. Each turns a value into JSON and arrays, and back."""

import json
from collections.abc import Callable, Mapping
from hashlib import sha256
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nird.errors import DataError

Arrays = dict[str, NDArray[Any]]


class Document(NamedTuple):
    """A JSON tree, and the arrays that it names."""

    tree: Any
    arrays: Arrays


def digest(document: Document) -> str:
    """Sixteen hex digits that change with any part of the document. Stored files depend on this formula."""
    hashed = sha256(json.dumps(document.tree, sort_keys=True).encode())
    for name, array in sorted(document.arrays.items()):
        hashed.update(f"{name} {array.dtype.str} {array.shape}".encode())
        hashed.update(np.ascontiguousarray(array).data)
    return hashed.hexdigest()[:16]


class StoredType(Protocol):
    """How one value is stored."""

    def encode(self, value: Any, path: str, arrays: Arrays) -> Any:
        """The value as JSON. Its arrays are added to `arrays`, under names that begin with `path`."""

    def decode(self, node: Any, arrays: Arrays) -> Any:
        """The value that `encode` was given."""


class Scalar(NamedTuple):
    """Text, a number or a flag. It is converted, so that 1 and 1.0 give one fingerprint."""

    convert: Callable[[Any], Any]

    def encode(self, value: Any, path: str, arrays: Arrays) -> Any:
        """The plain Python value."""
        return self.convert(value)

    def decode(self, node: Any, arrays: Arrays) -> Any:
        """The plain Python value."""
        return self.convert(node)


class Array:
    """An array of numbers, which the tree only names."""

    def encode(self, value: NDArray[Any], path: str, arrays: Arrays) -> str:
        """The array's name."""
        if value.dtype.kind not in "biuf":
            raise DataError(f"{path} is an array of {value.dtype}; only numbers can be stored")
        arrays[path] = value
        return path

    def decode(self, node: str, arrays: Arrays) -> NDArray[Any]:
        """A view that no plugin can write to."""
        view = arrays[node].view()
        view.flags.writeable = False
        return view


class Nullable(NamedTuple):
    """A value, or None."""

    item: StoredType

    def encode(self, value: Any, path: str, arrays: Arrays) -> Any:
        """null for None."""
        return None if value is None else self.item.encode(value, path, arrays)

    def decode(self, node: Any, arrays: Arrays) -> Any:
        """None for null."""
        return None if node is None else self.item.decode(node, arrays)


class ListOf(NamedTuple):
    """A tuple of values of one type."""

    item: StoredType

    def encode(self, value: Any, path: str, arrays: Arrays) -> list[Any]:
        """A JSON list."""
        return [self.item.encode(item, f"{path}.{index}", arrays) for index, item in enumerate(value)]

    def decode(self, node: list[Any], arrays: Arrays) -> tuple[Any, ...]:
        """A tuple."""
        return tuple([self.item.decode(item, arrays) for item in node])


class MapOf(NamedTuple):
    """Values of one type, under keys that are data."""

    item: StoredType

    def encode(self, value: Mapping[str, Any], path: str, arrays: Arrays) -> dict[str, Any]:
        """A JSON object."""
        return {key: self.item.encode(item, f"{path}.{key}", arrays) for key, item in value.items()}

    def decode(self, node: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        """A dict."""
        return {key: self.item.decode(item, arrays) for key, item in node.items()}


class Option:
    """The value of a plugin's option, whose type only the plugin knows."""

    def encode(self, value: Any, path: str, arrays: Arrays) -> Any:
        """Plain JSON, but for an array or a mapping, which says which it is."""
        if isinstance(value, np.ndarray):
            return {"array": Array().encode(value, path, arrays)}
        if isinstance(value, Mapping):
            return {"items": MapOf(self).encode(value, path, arrays)}
        if isinstance(value, tuple | list):
            return ListOf(self).encode(value, path, arrays)
        return value.item() if isinstance(value, np.generic) else value

    def decode(self, node: Any, arrays: Arrays) -> Any:
        """The value, with a tuple for any list."""
        if isinstance(node, list):
            return ListOf(self).decode(node, arrays)
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return Array().decode(node["array"], arrays)
        return MapOf(self).decode(node["items"], arrays)


class Record:
    """An object under fixed keys, every one of which is always written.

    Each key is the name of an attribute, and of an argument of `make`.
    """

    def __init__(self, make: Callable[..., Any], /, **fields: StoredType) -> None:
        self.make = make
        self.fields = fields

    def encode(self, value: Any, path: str, arrays: Arrays) -> dict[str, Any]:
        """A JSON object."""
        prefix = f"{path}." if path else ""
        return {key: field.encode(getattr(value, key), prefix + key, arrays) for key, field in self.fields.items()}

    def decode(self, node: dict[str, Any], arrays: Arrays) -> Any:
        """What `make` gives."""
        return self.make(**{key: field.decode(node[key], arrays) for key, field in self.fields.items()})

    def document(self, value: Any) -> Document:
        """The value as a whole file's content."""
        arrays: Arrays = {}
        return Document(self.encode(value, "", arrays), arrays)


class OneOf(NamedTuple):
    """One of several records, told apart by the key `kind`."""

    records: Mapping[str, Record]

    def encode(self, value: Any, path: str, arrays: Arrays) -> dict[str, Any]:
        """The record that the value's `kind` names."""
        return {"kind": value.kind, **self.records[value.kind].encode(value, path, arrays)}

    def decode(self, node: dict[str, Any], arrays: Arrays) -> Any:
        """The object that the node's `kind` names."""
        if node["kind"] not in self.records:
            raise DataError(f'it holds a kind of model, "{node["kind"]}", that this nird lacks; upgrade nird')
        return self.records[node["kind"]].decode(node, arrays)

"""Checking the arguments of a public call against its annotations, so that a wrong type gets a sentence."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import wraps
from inspect import signature
from numbers import Integral, Real
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

from nird.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")

_WIDER: dict[Any, type] = {int: Integral, float: Real}  # NumPy's numbers will do
_WORDS: dict[Any, str] = {
    int: "a whole number",
    float: "a number",
    str: "text",
    bytes: "bytes",
    tuple: "a pair",
    Mapping: "a dict",
    PathLike: "a path",
    NoneType: "None",
}
_SOURCES = {
    "Spectra": "read_spectra",
    "References": "read_references",
    "Model": "load_model",
    "Transfer": "load_transfer",
}


def type_checked(call: Callable[P, T]) -> Callable[P, T]:
    hints = {name: each.annotation for name, each in signature(call).parameters.items()}

    @wraps(call)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        for name, value in (*zip(hints, arguments, strict=False), *options.items()):
            if name in hints and not _fits(value, hints[name]):
                got = repr(value) if isinstance(value, str | Real | None) else type(value).__name__
                raise UsageError(f"{call.__name__}: {name} must be {_worded(hints[name])}, not {got}")
        return call(*arguments, **options)

    return checked


def _fits(value: object, hint: Any) -> bool:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_fits(value, each) for each in inner)
    if origin is Literal:
        return isinstance(value, str) and value in inner
    if origin in (Sequence, tuple):
        # Text is a sequence of letters, and an iterator would be used up here.
        if isinstance(value, str) or not (isinstance(value, Iterable) and hasattr(value, "__len__")):
            return False
        items = list(value)
        return (origin is Sequence or len(items) == len(inner)) and all(_fits(each, inner[0]) for each in items)
    return origin is bool or isinstance(value, _WIDER.get(origin, origin))


def _worded(hint: Any) -> str:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(map(_worded, inner))
    if origin is Literal:
        return " or ".join(map(repr, inner))
    if origin is Sequence:
        return f"a list (each item {_worded(inner[0])})"
    source = _SOURCES.get(origin.__name__)
    return _WORDS.get(origin) or f"nird.{origin.__name__}" + (f" (see nird.{source})" if source else "")

"""Checking the arguments of a public call against its annotations, so that a wrong type gets a sentence.

Instances of an annotated class pass at once. Pydantic judges the rest, such as lists and their items. It takes about
50 ms to load, so a call that gets only instances, as `predict` and `load_model` do, never loads it.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, wraps
from inspect import Parameter, signature
from numbers import Real
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from nird.errors import UsageError

P = ParamSpec("P")
T = TypeVar("T")

_LEFT_TO_THE_CALL = (Any, ArrayLike)
# For these, being an instance says too little: the items or the value must be looked at.
_CHECKED_BY_CONTENT = (Sequence, tuple, Literal)
_NUMBERS_AND_FLAGS = (int, float, bool)
_WORDS: dict[Any, str] = {
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    bytes: "bytes",
    tuple: "a pair",
    Mapping: "a dict",
    PathLike: "a path",
    NoneType: "None",
}
_MADE_BY = {
    "Spectra": "read_spectra",
    "References": "read_references",
    "Model": "load_model",
    "Transfer": "load_transfer",
}


def type_checked(call: Callable[P, T]) -> Callable[P, T]:
    """Make a call raise `UsageError` for an argument that does not fit its annotation.

    NumPy's numbers, booleans and arrays will do for Python's, and are converted before the call gets them.
    """
    parameters = {
        name: _ParameterCheck(call.__name__, declared) for name, declared in signature(call).parameters.items()
    }
    in_order = list(parameters.values())

    @wraps(call)
    def checked(*arguments: Any, **keywords: Any) -> T:
        # Surplus and unknown arguments are handed on, for Python to refuse in its own words.
        accepted = [parameter.accept(value) for parameter, value in zip(in_order, arguments, strict=False)]
        surplus = arguments[len(accepted) :]
        for name, value in keywords.items():
            if name in parameters:
                keywords[name] = parameters[name].accept(value)
        return call(*accepted, *surplus, **keywords)

    return checked


class _ParameterCheck:
    def __init__(self, call_name: str, parameter: Parameter) -> None:
        self._subject = f"{call_name}: {parameter.name}"
        self._default = parameter.default
        self._hint = parameter.annotation
        self._classes: tuple[type, ...] = ()
        self._content_hints = []
        if self._hint in _LEFT_TO_THE_CALL:
            self._classes = (object,)
            return
        for hint in _alternatives(self._hint):
            origin = get_origin(hint) or hint
            if origin in _CHECKED_BY_CONTENT or origin in _NUMBERS_AND_FLAGS:
                self._content_hints.append(hint)
            else:
                self._classes += (origin,)

    def accept(self, value: object) -> Any:
        if isinstance(value, self._classes):
            return value
        plain = _as_builtin(value)
        # By exact type, since True is an instance of int.
        if plain is self._default or type(plain) in self._content_hints:
            return plain
        if any(_validator(hint)(plain) for hint in self._content_hints):
            return plain
        received = repr(value) if isinstance(value, str | Real | None) else type(value).__name__
        raise UsageError(f"{self._subject} must be {_in_words(self._hint)}, not {received}")


@cache
def _validator(hint: Any) -> Callable[[object], bool]:
    from pydantic import TypeAdapter, ValidationError

    adapter = TypeAdapter(hint)

    def is_valid(value: object) -> bool:
        try:
            adapter.validate_python(value, strict=True)
        except ValidationError:
            return False
        return True

    return is_valid


def _as_builtin(value: object) -> object:
    """NumPy's scalars as Python's, and any collection as a tuple."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        return tuple(_as_builtin(item) for item in value)
    return value


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _in_words(hint: Any) -> str:
    origin = get_origin(hint) or hint
    if origin in (Union, UnionType):
        return " or ".join(_in_words(alternative) for alternative in get_args(hint))
    if origin is Literal:
        return " or ".join(repr(choice) for choice in get_args(hint))
    if origin is Sequence:
        return f"a list (each item {_in_words(get_args(hint)[0])})"
    if origin in _WORDS:
        return _WORDS[origin]
    name = origin.__name__
    return f"nird.{name} (see nird.{_MADE_BY[name]})" if name in _MADE_BY else f"nird.{name}"

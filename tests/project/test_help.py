"""`help()` explains every parameter of every public call."""

import inspect
import re

import pytest

import nird
import nird.tables
import nird.testing


def public_calls():
    """Each function, each class with its fields, and each method that nird itself defines."""
    for module in (nird, nird.tables, nird.testing):
        for name in module.__all__:
            value = getattr(module, name)
            if not (inspect.isfunction(value) or inspect.isclass(value)) or issubclass(type(value), type(list[int])):
                continue
            if not (inspect.isclass(value) and issubclass(value, Exception)):
                yield pytest.param(value, id=name)
            for method_name, method in inspect.getmembers(value, inspect.isroutine):
                if not method_name.startswith("_") and str(getattr(method, "__module__", "")).startswith("nird"):
                    yield pytest.param(method, id=f"{name}.{method_name}")


@pytest.mark.parametrize("call", list(public_calls()))
def test_every_parameter_is_explained(call):
    text = inspect.getdoc(call) or ""
    parameters = [name for name in inspect.signature(call).parameters if name != "self" and name[0] != "_"]
    assert text
    assert [name for name in parameters if not re.search(rf"\b{name}\b", text)] == []

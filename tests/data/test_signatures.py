"""Arguments are checked against annotations."""

import subprocess
import sys
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pytest

import nird
from nird.data.signatures import type_checked
from nird.data.simulation import simulate


@type_checked
def call(
    count: int = 0,
    *,
    share: float = 0.5,
    flag: bool = False,
    cv: Literal["loo"] | int | None = None,
    names: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = (),
):
    return locals()


@pytest.mark.parametrize(
    ("name", "given", "received"),
    [
        ("count", np.int64(3), 3),
        ("share", np.float32(0.25), 0.25),
        ("share", 2, 2),
        ("flag", np.True_, True),
        ("cv", "loo", "loo"),
        ("names", np.array(["a", "b"]), ("a", "b")),
        ("names", {"a": 1}.keys(), ("a",)),
        ("ranges", np.array([[1.0, 2.0]]), ((1.0, 2.0),)),
        ("ranges", [[np.int64(1), 2.5]], ((1, 2.5),)),
    ],
)
def test_what_fits_arrives_as_python_values(name, given, received):
    assert repr(call(**{name: given})[name]) == repr(received)


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("count", True, "a whole number, not True"),
        ("count", 2.0, "a whole number, not 2.0"),
        ("share", True, "a number, not True"),
        ("share", "0.2", "a number, not '0.2'"),
        ("flag", 0, "True or False, not 0"),
        ("cv", "5", "'loo' or a whole number or None, not '5'"),
        ("names", "snv", "a list (each item text), not 'snv'"),
        ("names", ["a"] * 99 + [1], "a list (each item text), not list"),
        ("names", iter(["a"]), "a list (each item text), not list_iterator"),
        ("ranges", [(1, 2, 3)], "a list (each item a pair), not list"),
    ],
)
def test_what_does_not_fit_is_named(name, given, message):
    with pytest.raises(nird.UsageError) as refusal:
        call(**{name: given})
    assert str(refusal.value) == f"call: {name} must be {message}"


def test_python_itself_refuses_surplus_and_unknown_arguments():
    with pytest.raises(TypeError, match="positional"):
        call(1, 0.5)
    with pytest.raises(TypeError, match="colour"):
        call(colour=1)


def test_loading_and_predicting_do_not_load_pydantic(tmp_path):
    lab = simulate(samples=20)
    model = nird.calibrate(lab.master, lab.references)
    nird.save(model, tmp_path / "model")
    nird.save(nird.fit_transfer(model, master=lab.master, slave=lab.master, method="none"), tmp_path / "transfer")
    script = """
import pathlib, sys, nird
model = nird.load_model(pathlib.Path("model"))
transfer = nird.load_transfer("transfer", model)
nird.predict(model, nird.Spectra(model.x, model.calibration), transfer=transfer, instrument="a")
print("pydantic" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "False\n"

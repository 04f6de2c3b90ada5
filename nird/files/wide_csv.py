"""Spectra as a wide CSV."""

import os
from collections.abc import Iterator
from pathlib import Path

import orjson

from nird.data.results import csv_cell
from nird.data.signatures import type_checked
from nird.data.spectra import Spectra
from nird.errors import about


def wide_csv(spectra: Spectra) -> Iterator[str]:
    """The lines of the file, with their ends. Every number keeps its full precision."""
    yield ",".join(["sample_id", *(repr(x).removesuffix(".0") for x in spectra.x.tolist())]) + "\n"
    for sample_id, y in zip(spectra.ids, spectra.y, strict=True):
        numbers = orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY).decode()[1:-1].replace("null", "nan")
        yield f"{csv_cell(sample_id)},{numbers}\n"


@type_checked
def write_spectra(spectra: Spectra, path: str | os.PathLike[str]) -> None:
    """Write a wide CSV."""
    with about(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(wide_csv(spectra))

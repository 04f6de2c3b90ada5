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
    positions = [repr(position).removesuffix(".0") for position in spectra.x.tolist()]
    yield ",".join(["sample_id", *positions]) + "\n"
    for sample_id, y in zip(spectra.ids, spectra.y, strict=True):
        # orjson is much faster than repr, and a JSON array is a CSV row in brackets.
        json_array = orjson.dumps(y, option=orjson.OPT_SERIALIZE_NUMPY).decode()
        numbers = json_array[1:-1].replace("null", "nan")
        yield f"{csv_cell(sample_id)},{numbers}\n"


@type_checked
def write_spectra(spectra: Spectra, path: str | os.PathLike[str]) -> None:
    """Write spectra as a wide CSV: the axis in the header, then a sample ID and its values in each row.

    Numbers keep their full precision. The axis unit, the signal kind and the scans' details are not written.

    Parameters
    ----------
    spectra : Spectra
        What to write.
    path : path
        The file, which is replaced if it exists. Missing folders are made.

    Raises
    ------
    DataError
        If the file cannot be written.
    """
    with about(path):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("w", encoding="utf-8") as file:
            file.writelines(wide_csv(spectra))

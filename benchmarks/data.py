"""The public data sets beside the project, and their splits."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nird

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
TEST_SHARE = 0.2


class Split(NamedTuple):
    calibration: Sequence[str]
    test: Sequence[str]
    standards: Sequence[str] = ()  # in Kennard-Stone order


@cache
def spectra(folder: str, instrument: str) -> nird.Spectra:
    return nird.read_spectra(DATA / folder / f"{instrument}.csv")


@cache
def references(folder: str) -> nird.References:
    return nird.read_references(DATA / folder / "reference.csv")


def reference_values(folder: str, ids: Sequence[str], properties: Sequence[str]) -> nird.Matrix:
    """Shape (samples, properties), with NaN where the laboratory gave no value."""
    known = references(folder)
    rows = [known.ids.index(each) for each in ids]
    return np.column_stack([known.values[name][rows] for name in properties])


def random_splits(folder: str) -> list[Split]:
    return [Split(**each) for each in json.loads((DATA / folder / "splits.json").read_text())["random"]]


def kennard_stone_split(folder: str) -> Split:
    return Split(**json.loads((DATA / folder / "splits.json").read_text())["kennard_stone"])


def seeded_splits(ids: Sequence[str], seeds: Sequence[int]) -> list[Split]:
    """A split for each seed. The calibration samples are in random order."""
    tested = round(TEST_SHARE * len(ids))
    orders = (np.random.default_rng(seed).permutation(sorted(ids)).tolist() for seed in seeds)
    return [Split(order[tested:], order[:tested]) for order in orders]

"""The names of axis units and signal kinds, and the comparison of a property's units."""

from typing import Literal, get_args

XUnit = Literal["nm", "cm-1", "um", "m/z", "other", "unknown"]
YKind = Literal[
    "absorbance",
    "reflectance",
    "percent_reflectance",
    "transmittance",
    "percent_transmittance",
    "kubelka_munk",
    "raw",
    "unknown",
]

X_UNITS: tuple[XUnit, ...] = get_args(XUnit)
Y_KINDS: tuple[YKind, ...] = get_args(YKind)

_UNIT_SYNONYMS = {"percent": "%", "pct": "%", "g/100g": "%", "%w/w": "%", "%m/m": "%", "ppm": "mg/kg"}


def same_unit(one: str, other: str) -> bool:
    """Whether two spellings mean one unit. True also where either is not stated."""
    return one == other or not (one and other) or _plain_unit(one) == _plain_unit(other)


def _plain_unit(unit: str) -> str:
    plain = unit.casefold().replace(" ", "")
    return _UNIT_SYNONYMS.get(plain, plain)

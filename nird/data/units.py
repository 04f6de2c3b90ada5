"""The names of axis units and signal kinds."""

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

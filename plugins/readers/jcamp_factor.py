"""The factor of a JCAMP-DX table's values, and the check that a block which states none has not lost it."""

from decimal import Decimal, InvalidOperation
from math import isnan

from nird import DataError, Vector

from .jcamp_blocks import Block
from .jcamp_records import header_number

# Real headers are loose: one gives ##MAXY=80 for 79.45. A lost factor is usually a matter of powers of ten.
_RELATIVE_TOLERANCE = 0.02


def y_factor(block: Block, unscaled: Vector) -> float:
    """##YFACTOR, or else 1 if the header allows that. `unscaled` are the table's values, in the file's order."""
    if not block.get("YFACTOR"):
        _check_needs_no_factor(block, unscaled)
        return 1.0
    factor = header_number(block, "YFACTOR")
    if not factor:
        raise DataError("its ##YFACTOR is zero")
    return factor


def _check_needs_no_factor(block: Block, unscaled: Vector) -> None:
    """Writers get single records wrong, but a lost factor spoils them all. So one that agrees is enough."""
    lowest = float(unscaled.min())
    highest = float(unscaled.max())
    # Some writers swap the extremes.
    table_values = {"FIRSTY": [float(unscaled[0])], "MAXY": [highest, lowest], "MINY": [lowest, highest]}
    disagreements = []
    for label, values in table_values.items():
        stated = _stated_value(block, label)
        # Zero is the same under any factor, so it shows no more than a missing value does.
        if not stated or not values[0] or isnan(values[0]):
            continue
        if any(_agrees(stated, value) for value in values if value):
            return
        disagreements.append(f"its ##{label} is {float(stated):g} where its table has {values[0]:g}")
    if disagreements:
        raise DataError(f"its ##YFACTOR is missing or damaged: {disagreements[0]}; export it again")


def _stated_value(block: Block, label: str) -> Decimal | None:
    """A record's number with the digits that it was written to, or None if it is no usable number."""
    try:
        header_number(block, label)
        return Decimal(block[label].replace(",", "."))
    except (DataError, InvalidOperation):
        return None


def _agrees(stated: Decimal, value: float) -> bool:
    last_digit = 10.0 ** int(stated.as_tuple().exponent)
    return abs(float(stated) - value) < max(last_digit, _RELATIVE_TOLERANCE * abs(value))

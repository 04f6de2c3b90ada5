"""Comparing imported coefficients with another program's predictions, and finding out why they differ."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from nird.calibration.imported.coefficient_table import Coefficients
from nird.data.spectra import Matrix, Spectra, Vector
from nird.errors import DataError, NirdError

FEWEST_CHECKED = 3
# Vendors compute in single precision: this share of the largest prediction is allowed beside its rounding.
ARITHMETIC = 1e-5
# The known predictions must span this many tolerances, or a wrong model could match them.
LEAST_SPAN = 10


def tolerance_of(known: Vector) -> Vector:
    """Half of the last digit printed, whether the column has fixed decimals or fixed significant digits."""
    printed = [Decimal(repr(value)).normalize() for value in known.tolist()]
    significant_digits = max(len(number.as_tuple().digits) for number in printed)
    least_exponent = min(0, *(int(number.as_tuple().exponent) for number in printed))
    last_digit_exponents = np.array(
        [
            max(least_exponent, number.adjusted() + 1 - significant_digits) if number else least_exponent
            for number in printed
        ]
    )
    return np.asarray(0.5 * 10.0**last_digit_exponents + ARITHMETIC * np.abs(known).max())


def matches(ours: Matrix, known: Matrix, tolerance: Matrix) -> bool:
    """Whether every prediction is within its tolerance."""
    return bool((np.abs(ours - known) <= tolerance).all())


def require_match(table: Coefficients, index: int, check: Spectra, ours: Vector, known: Vector) -> None:
    """Raise `DataError`, with the likely cause, unless the table's property at `index` was predicted as known."""
    tolerance = tolerance_of(known)
    if np.ptp(known) < LEAST_SPAN * tolerance.max():
        raise DataError("the known predictions are too alike to prove anything; give varied samples or more digits")
    if matches(ours, known, tolerance):
        return
    differences = np.abs(ours - known)
    worst = int((differences / tolerance).argmax())
    raise DataError(
        f'the coefficients give {ours[worst]:.7g} for sample "{check.ids[worst]}", not {known[worst]:.7g}: off by'
        f" {differences[worst]:.3g}, where its digits allow {tolerance[worst]:.2g}."
        f" {_likely_cause(table, index, check.y, ours, known, tolerance)}"
    )


def _likely_cause(
    table: Coefficients, index: int, spectra: Matrix, ours: Vector, known: Vector, tolerance: Vector
) -> str:
    def fits_but_for_offset(predictions: Vector) -> bool:
        return bool(np.ptp(known - predictions) <= 2 * tolerance.max())

    if fits_but_for_offset(ours):
        return (
            f"All are off by {np.mean(known - ours):.6g}, so the intercept is missing or wrong (see --intercept),"
            " or the model centres its spectra or has a bias correction"
        )
    coefficients = table.values[:, index]
    for steps in _usual_preprocessing():
        try:
            preprocessed = table.preprocessing(steps).apply(spectra)
        except NirdError:
            continue
        if fits_but_for_offset(preprocessed @ coefficients):
            options = " ".join(f"--preprocess {step}" for step in steps)
            return f"They fit with {options or 'no --preprocess'}"
        if fits_but_for_offset(preprocessed @ coefficients[::-1]):
            return "They fit with the coefficients in reverse order; check the table's wavelengths"
    if len(known) > FEWEST_CHECKED and np.isfinite(ours).all() and np.ptp(ours):
        slope = np.polyfit(ours, known, 1)[0]
        if fits_but_for_offset(slope * ours):
            return (
                f"They fit with the coefficients times {slope:.6g}: a slope correction, another unit,"
                " or a derivative or SNV that is scaled differently"
            )
    if np.std(known - ours) < 0.05 * known.std():
        return "They are close: export coefficients and spectra with more digits, and check how filters treat the ends"
    return "The preprocessing or the signal kind probably differs, or the coefficients are for autoscaled spectra"


def _usual_preprocessing() -> Iterator[list[str]]:
    """The simplest first."""
    yield from ([], ["snv"], ["normalize"], ["detrend"], ["snv", "detrend"])
    filters = [f"{name}:{window}" for name in ("d1", "d2", "smooth") for window in range(5, 27, 2)]
    for step in filters:
        yield [step]
    for step in filters:
        yield ["snv", step]
        yield [step, "snv"]

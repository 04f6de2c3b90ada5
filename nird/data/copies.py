"""Recognising one scan that was stored twice, perhaps with fewer digits."""

import numpy as np

from nird.data.spectra import Indices, Mask, Matrix

# Beyond this many decimals, rounding is within the precision of a 32-bit float.
_MOST_DECIMALS = 6
_FLOAT32_PRECISION = 2 * float(np.finfo(np.float32).eps)
# Half a step, and a tenth more for a value that was rounded twice.
_SHARE_OF_STEP = 0.55
# Values that look coarser than this share of their spectrum's range, as in a flat line, were not rounded.
_COARSEST_STEP = 1 / 20
# Different samples can give the same table of fewer peaks than this.
_FEWEST_VALUES = 5
_SCREENED_POINTS = 16


def are_copies(one: Matrix, other: Matrix) -> Mask:
    """Row for row, whether two spectra differ by no more than the rounding of either."""
    allowed = np.maximum(_allowed_difference(one), _allowed_difference(other))
    return np.asarray((np.abs(one - other) <= allowed).all(axis=1))


def copied_rows(spectra: Matrix) -> list[tuple[int, int]]:
    """Pairs of rows that link each spectrum to its copies. The values must be finite."""
    if len(spectra) < 2:
        return []

    # Step 1: sort by one point, so that a spectrum is compared only with those that are near it there.
    screened = spectra[:, _telling_columns(spectra)]
    allowed = _rounding_error(screened)
    key = int(screened.var(axis=0).argmax())
    order = np.argsort(screened[:, key])
    sorted_keys = screened[order, key]
    starts = np.searchsorted(sorted_keys, screened[:, key] - allowed[:, key], side="left")
    ends = np.searchsorted(sorted_keys, screened[:, key] + allowed[:, key], side="right")

    # Step 2: of those, keep the ones that agree at a few points, and then at all. Of two copies, the coarser finds
    # the other.
    pairs = []
    is_covered = np.zeros(len(spectra), dtype=bool)
    for row in np.flatnonzero(ends - starts > 1).tolist():
        if is_covered[row] or np.count_nonzero(spectra[row]) < _FEWEST_VALUES:
            continue
        near = order[starts[row] : ends[row]]
        near = near[(np.abs(screened[near] - screened[row]) <= allowed[row]).all(axis=1)]
        if len(near) == 1:
            continue
        differences = np.abs(spectra[near] - spectra[row])
        copies = near[(differences <= _allowed_difference(spectra[[row]])).all(axis=1)]
        pairs += [(row, copy) for copy in copies.tolist() if copy != row]
        is_covered[near[~differences.any(axis=1)]] = True  # an exact copy would find the same again
    return pairs


def _telling_columns(spectra: Matrix) -> Indices:
    """The column that varies most in each stretch of the axis."""
    variances = spectra[:: 1 + len(spectra) // 200].var(axis=0)
    stretches = np.array_split(np.arange(len(variances)), min(_SCREENED_POINTS, len(variances)))
    return np.array([stretch[variances[stretch].argmax()] for stretch in stretches])


def _allowed_difference(spectra: Matrix) -> Matrix:
    return np.asarray(np.minimum(_rounding_error(spectra), _COARSEST_STEP * np.ptp(spectra, axis=1, keepdims=True)))


def _rounding_error(spectra: Matrix) -> Matrix:
    """The most that rounding, to decimals or to significant digits, can have moved each value."""
    sizes = np.abs(spectra)
    is_zero = sizes < np.finfo(float).tiny
    powers_of_ten = 10 ** np.floor(np.log10(np.where(is_zero, 1, sizes)))
    step_of_digits = _decimal_step(spectra / powers_of_ten) * np.where(is_zero, 0, powers_of_ten)
    step = np.maximum(_decimal_step(spectra), step_of_digits)
    return np.asarray(_SHARE_OF_STEP * step + _FLOAT32_PRECISION * sizes)


def _decimal_step(values: Matrix) -> Matrix:
    """For each row, the largest of 1, 0.1, 0.01 ... that all its values are multiples of, or 0. Shape (rows, 1)."""
    steps = np.zeros((len(values), 1))
    precision = _FLOAT32_PRECISION * np.abs(values)
    for decimals in range(_MOST_DECIMALS, -1, -1):
        is_multiple = np.abs(values - values.round(decimals)) <= precision
        steps[is_multiple.all(axis=1)] = 10.0**-decimals
    return steps

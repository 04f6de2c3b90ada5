"""Calibration samples that do not belong."""

from collections.abc import Sequence

import numpy as np

from nird.chemometrics.diagnostics import FactorSpace
from nird.data.spectra import Vector

# The chance that a clean calibration set has any sample named for its reference value.
FALSE_ALARM = 0.01
# A spectrum is named at this many times the average leverage, or the median held-out Q.
LEVERAGE, RESIDUAL = 4, 20


def find_outliers(ids: Sequence[str], errors: Vector, space: FactorSpace, held_out_q: Vector) -> dict[str, str]:
    """By sample ID, with the reason. `errors` are reference minus cross-validated."""
    from scipy.special import stdtrit

    gh = np.mean(space.scores**2, axis=1)
    # Medians, so that outliers cannot widen their own limits.
    q = held_out_q / max(np.median(held_out_q), np.finfo(float).tiny)
    spread = 1.4826 * np.median(np.abs(errors)) + np.finfo(float).tiny
    limit = stdtrit(max(len(ids) // 3, 2), 1 - FALSE_ALARM / (2 * len(ids)))
    # Q has a long tail when one direction dominates it, and GH when there are few factors.
    q_limit = max(RESIDUAL, 8 * np.quantile(q, 0.9, method="lower"))
    far = gh > LEVERAGE * (1 + 2 / space.scores.shape[1])
    found = {}
    for row, sample_id in enumerate(ids):
        if q[row] > q_limit:
            found[sample_id] = f"spectral: its residual Q is {q[row]:.3g} times the median"
        elif far[row]:
            found[sample_id] = f"spectral: it lies far from the others (GH {gh[row]:.3g})"
        elif abs(errors[row]) > limit * spread:
            found[sample_id] = f"concentration: its reference value is off by {errors[row]:+.3g}"
    return found

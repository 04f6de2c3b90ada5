"""Calibration samples that do not belong."""

from collections.abc import Sequence

import numpy as np

from nird.chemometrics.diagnostics import FactorSpace
from nird.data.spectra import Vector

# The chance that a clean calibration set has any sample named for its reference value.
FALSE_ALARM = 0.01
# A spectrum is named at this many times the average leverage,
LEVERAGE_RATIO = 4
# or when its held-out Q is this many times the median and this many times the 90th percentile.
Q_TO_MEDIAN = 20
Q_TO_90TH_PERCENTILE = 8
# The standard deviation of normal errors, in median absolute errors.
_SD_PER_MEDIAN = 1.4826


def find_outliers(ids: Sequence[str], errors: Vector, space: FactorSpace, held_out_q: Vector) -> dict[str, str]:
    """By sample ID, with the reason. `errors` are reference minus cross-validated.

    Sizes are measured in medians, so that outliers cannot widen their own limits.
    """
    from scipy.special import stdtrit

    # Step 1: the spectral residual. Q has a long tail when one direction dominates it.
    q = held_out_q / max(np.median(held_out_q), np.finfo(float).tiny)
    q_limit = max(Q_TO_MEDIAN, Q_TO_90TH_PERCENTILE * np.quantile(q, 0.9, method="lower"))

    # Step 2: the distance among the factors. GH has a long tail when there are few.
    gh = np.mean(space.scores**2, axis=1)
    gh_limit = LEVERAGE_RATIO * (1 + 2 / space.scores.shape[1])

    # Step 3: the error, by a t test with Bonferroni's correction. A median is worth about a third of its samples.
    error_sd = _SD_PER_MEDIAN * np.median(np.abs(errors)) + np.finfo(float).tiny
    degrees_of_freedom = max(len(ids) // 3, 2)
    error_limit = stdtrit(degrees_of_freedom, 1 - FALSE_ALARM / (2 * len(ids))) * error_sd

    outliers = {}
    for row, sample_id in enumerate(ids):
        if q[row] > q_limit:
            outliers[sample_id] = f"spectral: its residual Q is {q[row]:.3g} times the median"
        elif gh[row] > gh_limit:
            outliers[sample_id] = f"spectral: it lies far from the others (GH {gh[row]:.3g})"
        elif abs(errors[row]) > error_limit:
            outliers[sample_id] = f"concentration: its reference value is off by {errors[row]:+.3g}"
    return outliers

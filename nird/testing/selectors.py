"""The checks of a variable selector."""

from typing import Any

import numpy as np

from nird.calibration.regression.selection import select_variables
from nird.data.simulation import simulate
from nird.data.spectra import Mask
from nird.errors import NirdError
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import configure
from nird.testing.report import Finding, Report, outcome

SAMPLES = 40
MOST_FACTORS = 8


def check_selector(selector: type[Selector], /, **options: Any) -> Report:
    """Check that a selector gives a usable mask, and the same one twice for one seed, on simulated spectra.

    Parameters
    ----------
    selector : subclass of nird.Selector
        The class, not an instance.
    **options
        Values for the selector's options.

    Returns
    -------
    Report
        A finding for each check. Call its `require` in a test.

    Raises
    ------
    UsageError
        If an option is wrong.
    """
    plugin = configure(selector, options)
    lab = simulate(samples=SAMPLES)

    def select() -> Mask:
        y = lab.references.values["protein"]
        groups = list(lab.master.ids)
        return select_variables(plugin, lab.master.y, y, groups, MOST_FACTORS, seed=0, repeats=1).variables

    try:
        first = select()
        second = select()
    except NirdError as error:
        remedy = "Return a boolean for each column of problem.X, and change no input."
        return Report((outcome(selector.name, "mask", str(error), remedy),))
    problem = None if np.array_equal(first, second) else "one seed gave two selections"
    repeatable = outcome(selector.name, "determinism", problem, "Draw only from problem.random, and keep no state.")
    return Report((Finding(selector.name, "mask", "ok"), repeatable))

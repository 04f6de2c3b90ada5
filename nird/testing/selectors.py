"""The checks of a variable selector."""

from typing import Any

import numpy as np

from nird.calibration.regression.selection import select_variables
from nird.data.simulation import simulate
from nird.data.spectra import Mask
from nird.errors import NirdError
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import configure
from nird.testing.report import Report, outcome

SAMPLES, MOST_FACTORS = 40, 8


def check_selector(selector: type[Selector], /, **options: Any) -> Report:
    """Run a selector twice with one seed, on simulated spectra."""
    plugin, lab = configure(selector, options), simulate(samples=SAMPLES)

    def select() -> Mask:
        y, groups = lab.references.values["protein"], list(lab.master.ids)
        return select_variables(plugin, lab.master.y, y, groups, MOST_FACTORS, seed=0, repeats=1).variables

    try:
        first, second = select(), select()
    except NirdError as error:
        remedy = "Return a boolean for each column of problem.X, and change no input."
        return Report((outcome(selector.name, "mask", str(error), remedy),))
    problem = None if np.array_equal(first, second) else "one seed gave two selections"
    repeatable = outcome(selector.name, "determinism", problem, "Draw only from problem.random, and keep no state.")
    return Report((outcome(selector.name, "mask", None, ""), repeatable))

"""What reading and predicting need at hand: the plugins, and the stored models and transfers."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from nird.lab.plans import Plan, Route
from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Pipeline


class Workbench(NamedTuple):
    """All that one plan needs, loaded. `announce` is told the name of each plugin before its code runs."""

    registry: Registry
    pipelines: Mapping[tuple[str, str | None], Pipeline]  # by model and transfer
    announce: Callable[[str], None]

    def pipeline(self, route: Route) -> Pipeline:
        """The route's model and transfer."""
        return self.pipelines[route.model, route.transfer]


def workbench_for(plan: Plan, archive: Archive) -> Workbench:
    """Load all that a plan names, so that a failure here is not blamed on a file."""
    applied = [(route.model, route.transfer) for route in plan.every_route]
    return Workbench(archive.registry, {pair: archive.pipeline(*pair) for pair in applied}, announce=lambda _: None)

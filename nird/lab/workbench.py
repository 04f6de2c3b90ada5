"""What reading and predicting need at hand: the plugins, and the stored models and transfers."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from nird.lab.plans import Plan, Route
from nird.monitoring.archive import Archive
from nird.plugin_api.registry import Registry
from nird.prediction.pipeline import Pipeline
from nird.store.watches import Use
from nird.trust.baselines import present_changes


class Workbench(NamedTuple):
    """All that one plan needs, loaded. `announce` is told the name of each plugin before its code runs."""

    registry: Registry
    pipelines: Mapping[tuple[str, str | None], Pipeline]  # by model and transfer
    known_changes: Mapping[Use, Mapping[int, bytes]]  # that a correction or a baseline answers for
    announce: Callable[[str], None]

    def pipeline(self, route: Route) -> Pipeline:
        """The route's model and transfer."""
        return self.pipelines[route.model, route.transfer]


def workbench_for(plan: Plan, archive: Archive) -> Workbench:
    """Load all that a plan names, so that a failure here is not blamed on a file."""
    pipelines = {}
    known_changes = {}
    for route in plan.every_route:
        pipeline = archive.pipeline(route.model, route.transfer)
        use = route.use_on(plan.instrument)
        pipelines[route.model, route.transfer] = pipeline
        known_changes[use] = present_changes(archive.store, use, pipeline)
    return Workbench(archive.registry, pipelines, known_changes, announce=lambda _: None)

"""Route: which product each spectrum of a file belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from nird.data.findings import WRONG_MATERIAL, Finding
from nird.data.results import Result
from nird.data.spectra import Spectra
from nird.lab.plans import Plan, Route
from nird.lab.workbench import Workbench
from nird.tables.labels import label_key


class Choice(NamedTuple):
    """A spectrum's product, and what stands against its being that."""

    route: Route
    findings: tuple[Finding, ...] = ()


def choose_routes(plan: Plan, routes: Sequence[Route], spectra: Spectra, workbench: Workbench) -> list[Choice | None]:
    """For each spectrum, one of the `routes` that take its file, or None."""
    candidates = [
        [route for route in routes if route.takes_scan(sample_id, scan)]
        for sample_id, scan in zip(spectra.ids, spectra.scans, strict=True)
    ]
    if not (plan.identity and any(route.material for route in routes)):
        return [Choice(fitting[0]) if fitting else None for fitting in candidates]
    pipeline = workbench.pipeline(plan.identity)
    identified = pipeline.results(pipeline.align(spectra))
    return [
        _choose_by_material(plan, fitting, result, plan.identity) if fitting else None
        for fitting, result in zip(candidates, identified, strict=True)
    ]


def _choose_by_material(plan: Plan, routes: Sequence[Route], identified: Result, fallback: Route) -> Choice:
    material = label_key(str(identified.value or ""))
    # A scan that is named as one product is never quietly taken for another.
    named = [route for route in routes if any(route.conditions)]
    if named and named[0] is routes[0]:
        routes = [route for route in named if route.conditions == named[0].conditions]
    for route in routes:
        if not route.material or label_key(route.material) == material:
            return Choice(route)
    if not named:
        return Choice(fallback)
    # A check sample is often not the product's material.
    if plan.is_check(identified.sample_id):
        return Choice(named[0])
    found = f'identified as "{identified.value}"' if material else f"not identified ({identified.reasons})"
    return Choice(named[0], (WRONG_MATERIAL.finding("invalid", material=named[0].material, found=found),))

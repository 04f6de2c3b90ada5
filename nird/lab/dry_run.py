"""Trying a configuration's recipes, corrections and folders without writing anything."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nird.config import Recipe
from nird.errors import NirdError
from nird.files.paths import escaped_name
from nird.lab.loader import Lab
from nird.lab.planner import route_of
from nird.lab.plans import Route, uses_of_routes
from nird.lab.recipes import follow
from nird.monitoring.archive import Archive
from nird.prediction.pipeline import Pipeline
from nird.store import StoreReader
from nird.trust.succession import outlook


class Remark(NamedTuple):
    """One line of `nird check`."""

    text: str
    refused: bool = False


def check(lab: Lab) -> Iterator[Remark]:
    """What a daemon would apply, and what it would refuse."""
    with StoreReader(lab.config.state_dir) as store:
        archive = Archive(store, lab.registry)
        for name, instrument in lab.config.instruments.items():
            routes = []
            for product, model, transfer in lab.products[name]:
                label = _label(name, product.name)
                if isinstance(transfer, Recipe):
                    try:
                        transfer, _ = follow(transfer, model, instrument.settings, lab.registry, store)
                    except NirdError as error:
                        yield Remark(f"{label}: the recipe is refused: {error}", refused=True)
                        continue
                routes.append((route_of(product, model, transfer), Pipeline(model, transfer)))
                applied = f"{transfer.fingerprint} ({transfer.method})" if transfer else "none"
                yield Remark(f"{label}: model {model.fingerprint}, transfer {applied}")
                yield from (Remark(f"{label}: {note}") for note in (transfer.notes if transfer else ()))
            yield from map(Remark, correction_outlook(archive, name, escaped_name(instrument.watch), routes))
            try:
                os.scandir(instrument.watch).close()
            except OSError as error:
                yield Remark(f"{name}: warning: {instrument.watch}: {error.strerror}; the daemon will wait for it")
    yield from (Remark(f"output {name}") for name in lab.outputs)


def correction_outlook(
    archive: Archive, instrument: str, folder: str, routes: Sequence[tuple[Route, Pipeline]]
) -> Iterator[str]:
    """A line for each of an instrument's corrections, on what will happen to it under these routes."""
    uses = uses_of_routes(instrument, folder, [route for route, _ in routes])
    for route, pipeline in routes:
        for line in outlook(archive, route.use_on(instrument), pipeline, uses):
            yield f"{_label(instrument, route.product)}: {line}"


def _label(instrument: str, product: str) -> str:
    return f"{instrument}, {product}" if product else instrument

"""Trying a configuration's recipes and folders without writing anything."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from nird.config import Recipe
from nird.errors import NirdError
from nird.lab.loader import Lab
from nird.lab.recipes import follow
from nird.store import StoreReader


class Remark(NamedTuple):
    """One line of `nird check`."""

    text: str
    refused: bool = False


def check(lab: Lab) -> Iterator[Remark]:
    """What a daemon would apply, and what it would refuse."""
    with StoreReader(lab.config.state_dir) as store:
        for name, instrument in lab.config.instruments.items():
            for product, model, transfer in lab.products[name]:
                label = f"{name}, {product.name}" if product.name else name
                if isinstance(transfer, Recipe):
                    try:
                        transfer, _ = follow(transfer, model, instrument.settings, lab.registry, store)
                    except NirdError as error:
                        yield Remark(f"{label}: the recipe is refused: {error}", refused=True)
                        continue
                applied = f"{transfer.fingerprint} ({transfer.method})" if transfer else "none"
                yield Remark(f"{label}: model {model.fingerprint}, transfer {applied}")
                yield from (Remark(f"{label}: {note}") for note in (transfer.notes if transfer else ()))
            try:
                os.scandir(instrument.watch).close()
            except OSError as error:
                yield Remark(f"{name}: warning: {instrument.watch}: {error.strerror}; the daemon will wait for it")
    yield from (Remark(f"output {name}") for name in lab.outputs)

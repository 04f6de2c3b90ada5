"""Folders and files that must not lie in one another."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, permutations
from pathlib import Path
from threading import Thread

from nird.config.schema import Config

RESOLVE_SECONDS = 2


def overlaps(config: Config, output_paths: Mapping[str, Path]) -> Iterator[str]:
    """A sentence for each clash. `output_paths` is keyed by key path."""
    written = {"state_dir": config.state_dir, **output_paths}
    watched = [instrument.watch for instrument in config.instruments.values()]
    real = _resolved([*written.values(), *watched])
    for name, instrument in config.instruments.items():
        for key, path in written.items():
            if real[path].is_relative_to(real[instrument.watch]):
                yield f"{key}: lies in the folder that {name} watches, so nird would read its own files"
    for (first, path), (second, other) in combinations(output_paths.items(), 2):
        if real[path] == real[other]:
            yield f"{second}: is the same file as {first}"
    yield from _watched_twice(config, real)


def _watched_twice(config: Config, real: Mapping[Path, Path]) -> Iterator[str]:
    for (name, outer), (other_name, inner) in permutations(config.instruments.items(), 2):
        if outer.products or not real[inner.watch].is_relative_to(real[outer.watch]):
            continue
        # One folder under two models is a choice; under one model it is a line copied and left unedited.
        models = {product.model for product in inner.products_by_key().values()}
        if real[inner.watch] != real[outer.watch] or outer.model in models:
            yield (
                f"instruments.{name}.watch: would count the files of {other_name} a second time;"
                " give each its own folder, or a products list with patterns"
            )


def _resolved(paths: Iterable[Path]) -> dict[Path, Path]:
    """Each path with its links followed, or as it is if its share does not answer."""
    real = {path: path for path in paths}

    def resolve(path: Path) -> None:
        real[path] = Path(os.path.realpath(path))

    threads = [Thread(target=resolve, args=(path,), daemon=True) for path in real]
    for thread in threads:
        thread.start()
    deadline = time.monotonic() + RESOLVE_SECONDS
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
    return dict(real)

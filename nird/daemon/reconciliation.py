"""After a restore, an output's files are ahead of the store. What they hold must not be appended again."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from nird.plugin_api.contracts import Output
from nird.store import Store

RESULT_ID = re.compile(rb"\b[0-9a-f]{24}\b")
CHUNK_BYTES = 2**20
PAGE = 10_000


def results_ahead(name: str, output: Output, store: Store) -> set[str]:
    """The IDs in the output's files that the store has yet to deliver. The files are searched once for a store."""
    if not store.query("SELECT 1 FROM reconciled_outputs WHERE name = ?", name):
        path, position = getattr(output, "path", None), store.position(name)
        ahead = set(_ids_in(path)) if isinstance(path, Path) else set()
        for start in range(0, position if ahead else 0, PAGE):
            sql = "SELECT result_id FROM results WHERE sequence > ? AND sequence <= ?"
            ahead.difference_update(each for (each,) in store.query(sql, start, min(start + PAGE, position)))
        store.set_ahead(name, ahead)
    return {each for (each,) in store.query("SELECT result_id FROM delivered_ahead WHERE output = ?", name)}


def _ids_in(template: Path) -> Iterator[str]:
    pattern = glob.escape(str(template)).replace("{date}", "????-??-??")
    for path in filter(Path.is_file, map(Path, glob.glob(pattern))):  # noqa: PTH207  (it is absolute)
        with path.open("rb") as file:
            while lines := file.readlines(CHUNK_BYTES):
                whole = b"".join(line for line in lines if line.endswith(b"\n"))
                yield from map(bytes.decode, RESULT_ID.findall(whole))

"""After a restore, an output's files are ahead of the store. What they hold must not be appended again."""

from nird.plugin_api.outputs import Output
from nird.store import Store

PAGE = 10_000


def results_ahead(name: str, output: Output, store: Store) -> set[str]:
    """The IDs in the output's files that the store has yet to deliver. The files are searched once for a store."""
    if not store.query("SELECT 1 FROM reconciled_outputs WHERE name = ?", name):
        position = store.position(name)
        ahead = set(output.held_result_ids())
        for start in range(0, position if ahead else 0, PAGE):
            sql = "SELECT result_id FROM results WHERE sequence > ? AND sequence <= ?"
            ahead.difference_update(each for (each,) in store.query(sql, start, min(start + PAGE, position)))
        store.set_ahead(name, ahead)
    return {each for (each,) in store.query("SELECT result_id FROM delivered_ahead WHERE output = ?", name)}

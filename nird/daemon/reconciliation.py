"""After a restore, an output's files are ahead of the store. What they hold must not be appended again."""

from nird.plugin_api.outputs import Output
from nird.store import Store
from nird.store.outputs import delivered_ahead, delivered_result_ids, set_delivered_ahead


def results_ahead(name: str, output: Output, store: Store) -> set[str]:
    """The IDs in the output's files that the store has yet to deliver. The files are searched once for a store."""
    ahead = delivered_ahead(store, name)
    if ahead is not None:
        return ahead
    ahead = set(output.held_result_ids())
    if ahead:
        for result_ids in delivered_result_ids(store, name):
            ahead.difference_update(result_ids)
    set_delivered_ahead(store, name, ahead)
    return ahead

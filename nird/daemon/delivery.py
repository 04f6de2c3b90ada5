"""One output, following the store at its own pace."""

import time
from collections.abc import Sequence

from nird.daemon.reconciliation import results_ahead
from nird.daemon.tasks import Task, describe
from nird.data.results import PRODUCTION
from nird.errors import PluginError, blaming
from nird.plugin_api.outputs import Output, declared_path
from nird.store import Store
from nird.store.outputs import output_position, set_output_position
from nird.store.result_search import result_page

GATHER_SECONDS = 0.05
POLL_SECONDS = 2  # for revisions, which another process adds


class Delivery(Task):
    """The thread of one output. It tries again, after longer and longer pauses, until a page is delivered."""

    def __init__(self, name: str, output: Output, store: Store, others: Sequence["Delivery"] = ()) -> None:
        """Of the `others`, from before a reload, those with this name or file must end first."""
        super().__init__("output", name)
        self._output = output
        self._store = store
        self.target: object = declared_path(output) or name
        self._earlier = [each for each in others if each.name == name or each.target == self.target]
        self._ahead: set[str] | None = None
        self.position = 0
        self.caught_up = False

    def run(self) -> None:
        """Deliver until told to stop, and then once more."""
        while self._earlier:
            self._earlier.pop().join()
        while True:
            last_round = self.stopping
            before = self.position
            try:
                self._catch_up()
            except Exception as error:
                retry_at = time.monotonic() + self.failed(error)
                while not self.stopping and (left := retry_at - time.monotonic()) > 0:
                    self.sleep(left)
            else:
                self.caught_up = last_round
                if not last_round:
                    # Each write costs two syncs, which results that arrive close together can share.
                    time.sleep(GATHER_SECONDS if self.position != before else 0)
                    self.sleep(0 if self.stopping else POLL_SECONDS)
            if last_round:
                break
        try:
            self._output.close()
        except Exception as error:
            self.log.warning("not closed", reason=describe(error))

    def _catch_up(self) -> None:
        self.position = output_position(self._store, self.name)
        while True:
            self.busy_since = time.monotonic()
            results, position = result_page(self._store, after=self.position)
            if not results:
                return
            if self._ahead is None:
                self._ahead = results_ahead(self.name, self._output, self._store)
            results = [each for each in results if each.kind in PRODUCTION and each.result_id not in self._ahead]
            try:
                with blaming(self._output.name):
                    if results:
                        self._output.write(results)
            except PluginError as error:
                raise error.__cause__ if isinstance(error.__cause__, OSError) else error from None
            set_output_position(self._store, self.name, position)
            self.position = position
            self.recovered()

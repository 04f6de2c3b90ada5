"""Progress bars on a terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from nird.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

QUIET_SECONDS = 0.5  # work that ends sooner gets no bar


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw the progress that is reported inside the block, if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    with closing(_Bars()) as bars, listening(bars.show):
        yield


class _Bars:
    """A bar for each unfinished task. The display is up only while there is one."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._tasks: dict[str, TaskID] = {}
        self._display: Progress | None = None

    def show(self, what: str, share_done: float) -> None:
        finished = share_done >= 1
        too_early = time.monotonic() - self._started < QUIET_SECONDS
        if what not in self._tasks and (finished or too_early):
            return
        if self._display is None:
            self._display = _new_display()
            self._display.start()
        if what not in self._tasks:
            self._tasks[what] = self._display.add_task(what, total=1)
        self._display.update(self._tasks[what], completed=share_done)
        if finished:
            self._display.remove_task(self._tasks.pop(what))
        if not self._tasks:
            self.close()

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
            self._display = None


def _new_display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

"""Progress bars on a terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from nird.progress import listening

QUIET_SECONDS = 0.5


@contextmanager
def progress_bars() -> Iterator[None]:
    started, tasks = time.monotonic(), dict[str, Any]()
    bars: Any = None

    def show(what: str, share_done: float) -> None:
        nonlocal bars
        if what not in tasks:
            if share_done >= 1 or time.monotonic() - started < QUIET_SECONDS:
                return
            bars = bars or display.enter_context(_bars())
            tasks[what] = bars.add_task(what, total=1)
        bars.update(tasks[what], completed=share_done)
        if share_done >= 1:
            bars.remove_task(tasks.pop(what))
        if not tasks:
            display.close()
            bars = None

    with ExitStack() as stack, ExitStack() as display:
        if sys.stderr.isatty():
            stack.enter_context(listening(show))
        yield


def _bars() -> Any:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    return Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)

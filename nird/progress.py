"""How long work tells whoever waits for it how far it has got."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(what: str, share_done: float) -> None:
    """Say how far long work has got. The command line draws a bar on a terminal; elsewhere nothing happens.

    Parameters
    ----------
    what : str
        A short label for the work, the same in each call.
    share_done : float
        From 0 to 1. End with 1.
    """
    listener = _listener.get()
    if listener:
        listener(what, share_done)


def tracked(items: Sequence[T], what: str) -> Iterator[T]:
    """The items one by one, with progress reported before each and after the last."""
    for done, item in enumerate(items):
        report_progress(what, done / len(items))
        yield item
    report_progress(what, 1)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Pass to the `listener` all progress that is reported inside the block."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

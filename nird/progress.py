"""How long work tells whoever waits for it how far it has got."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[str, float], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report_progress(what: str, share_done: float) -> None:
    if listener := _listener.get():
        listener(what, share_done)


def tracked(items: Sequence[T], what: str) -> Iterator[T]:
    for done, item in enumerate(items):
        report_progress(what, done / len(items))
        yield item
    report_progress(what, 1)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)

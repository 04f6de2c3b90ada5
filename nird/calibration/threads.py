"""Fitting is many small matrix products, which are slower on several threads than on one."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from threadpoolctl import threadpool_limits

P = ParamSpec("P")
T = TypeVar("T")


def on_one_thread(work: Callable[P, T]) -> Callable[P, T]:
    """Run `work` with BLAS and OpenMP on one thread. Only libraries loaded when it starts are limited."""

    @wraps(work)
    def limited(*arguments: P.args, **options: P.kwargs) -> T:
        with threadpool_limits(1):
            return work(*arguments, **options)

    return limited

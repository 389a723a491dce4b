"""Threads for the NumPy steps of labeling, each with a single-threaded BLAS.

NumPy and SciPy have separate BLAS thread pools. They ignore `n_jobs`, and each busy-waits on the
cores that the other needs. Batches of a fixed size also give equal results at any thread count.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import TypeVar

from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from .._runtime import get_thread_count

ROWS_PER_BATCH = 512  # the distances of a batch to the centers then stay in the cache

Item = TypeVar("Item")
Result = TypeVar("Result")

_limit_lock = Lock()
_get_controller = cache(ThreadpoolController)  # finding the libraries takes milliseconds


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit the process's BLAS to one thread, unless another call already does."""
    # An overlapping call would save the limit of 1 as the value to restore.
    if not _limit_lock.acquire(blocking=False):
        yield
        return
    try:
        with _get_controller().limit(limits=1, user_api="blas"):
            yield
    finally:
        _limit_lock.release()


def iterate_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> Iterator[Result]:
    """Yield the result of `function` for each of `items`, in order."""
    thread_count = min(get_thread_count(n_jobs), len(items))
    if thread_count <= 1:
        yield from map(function, items)
        return
    with limit_blas_threads(), ThreadPoolExecutor(thread_count) as executor:
        yield from executor.map(function, items)


def map_in_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None
) -> list[Result]:
    return list(iterate_in_threads(function, items, n_jobs))


def split_batches(row_count: int, batch_size: int = ROWS_PER_BATCH) -> list[slice]:
    return [slice(start, start + batch_size) for start in range(0, row_count, batch_size)]

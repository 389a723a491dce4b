"""Conversion of `n_jobs`, `verbose` and `random_state` to the arguments of the core."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._validation import check_integer

RandomState: TypeAlias = "int | np.random.RandomState | np.random.Generator | None"

MAX_THREADS = 1024


@cache
def _count_cpus_within_quota(affinity_size: int) -> int:
    """Return the CPU count, cached per `affinity_size` because reading the cgroup quota is slow."""
    from joblib import cpu_count

    return int(cpu_count())


def count_usable_cpus() -> int:
    """Return the CPU count within the process's affinity, cgroup quota and OMP_NUM_THREADS."""
    cpu_count = _count_cpus_within_quota(
        len(os.sched_getaffinity(0)) if sys.platform == "linux" else 0
    )
    # joblib sets this in its workers, so a parallel grid search does not oversubscribe.
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(cpu_count, int(limit)) if limit.isdecimal() and int(limit) > 0 else cpu_count


def get_thread_count(n_jobs: int | None) -> int:
    """Resolve `n_jobs` as scikit-learn does: None is 1, -1 is all CPUs, -2 is all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a nonzero integer (-1 for all CPUs) or None; got {n_jobs!r}"
        )
    return min(int(n_jobs), MAX_THREADS) if n_jobs > 0 else max(1, count_usable_cpus() + 1 + n_jobs)


def draw_seed(random_state: RandomState) -> int:
    """Return a seed for the core. None draws from NumPy's global generator, as in scikit-learn."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).randint(2**31))
    return check_integer("random_state", random_state, 0, 2**64 - 1)


class ProgressBars:
    """A progress callback that draws one bar per stage on standard error."""

    def __init__(self) -> None:
        self._bar: Any = None

    def __call__(self, stage: str, fraction: float) -> None:
        from tqdm import tqdm

        if self._bar is None or self._bar.desc != stage:
            self.close()
            bar_format = "{desc:<15}{percentage:3.0f}%|{bar:30}| {elapsed_s:.1f} s"
            self._bar = tqdm(desc=stage, total=1.0, bar_format=bar_format, miniters=0)
        self._bar.update(max(0.0, fraction - self._bar.n))
        if fraction >= 1:
            self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None


@contextmanager
def open_execution_context(
    n_jobs: int | None, verbose: int = False
) -> Iterator[_core.ExecutionContext]:
    """Yield the first argument of long calls into the core, with progress bars if `verbose`."""
    with closing(ProgressBars()) as bars:
        yield _core.ExecutionContext(get_thread_count(n_jobs), bars if verbose else None)

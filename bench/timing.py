"""The timing loop of all benchmarks."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class RepeatPolicy:
    """Limits on the runs of a workload. Timing stops when any limit is reached."""

    max_run_count: int
    max_total_seconds: float = math.inf
    max_repeat_seconds: float = math.inf  # excludes the first run, which acts as a warm-up

    def allows_another_run(self, durations: Sequence[float]) -> bool:
        return (
            len(durations) < self.max_run_count
            and sum(durations) < self.max_total_seconds
            and sum(durations[1:]) < self.max_repeat_seconds
        )


SINGLE_RUN = RepeatPolicy(1)
SHORT_RUNS = RepeatPolicy(100, max_total_seconds=2, max_repeat_seconds=0.5)


def time_call(function: Callable[[], T]) -> tuple[float, T]:
    """Return the wall time of `function()` in seconds, and its output."""
    start = time.perf_counter()
    output = function()
    return time.perf_counter() - start, output


def time_runs(
    workload: Callable[[], T],
    policy: RepeatPolicy,
    handle_output: Callable[[T], bool],
    min_run_count: int = 1,
) -> list[float]:
    """Run `workload` as often as `policy` allows, and return each run's duration in seconds.

    `handle_output` receives each output outside the timed region, and returns False to stop early.
    """
    durations: list[float] = []
    while len(durations) < min_run_count or policy.allows_another_run(durations):
        seconds, output = time_call(workload)
        durations.append(seconds)
        if not handle_output(output):
            break
        del output  # free its memory before the next run
    return durations

"""The definition of a benchmark case."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any

from .timing import SINGLE_RUN, RepeatPolicy

# The code to time. Its output is scored, unless it is None.
Workload = Callable[[], Any]
Workloads = Iterator[Workload]
# A generator function of (data, n_jobs). It does its set-up, and yields one workload per stage of
# the case. In a case with `match_recall`, it yields workloads in order of increasing recall.
Implementation = Callable[[Any, int], Workloads]
Scores = dict[str, float]
# A function of (data, a workload's output).
Scorer = Callable[[Any, Any], Scores]


class Isolation(Enum):
    """The process in which each implementation runs."""

    NONE = auto()  # the suite's process; memory is not measured
    SPAWN = auto()  # a new interpreter; memory is its peak
    FORK = auto()  # a fork that inherits the data; memory is the peak's increase after the warm-up


@dataclass(frozen=True)
class Case:
    """A task, its input and the implementations to compare. The first one is the baseline."""

    data_name: str
    load_data: Callable[[], Any]
    implementations: Mapping[str, Implementation]
    score: Scorer | None = None
    repeat_policy: RepeatPolicy = SINGLE_RUN
    isolation: Isolation = Isolation.NONE
    # The warm-up runs on data[:warm_up_row_count], which must be large enough to reach, and so
    # JIT-compile, the code that the full input runs. 0 disables it.
    warm_up_row_count: int = 0
    stages: tuple[str, ...] = ("",)  # consecutive steps that are timed separately
    match_recall: bool = False  # whether peers must reach the baseline's "recall" score
    work_unit: str | None = None  # a score that counts operations; ratios then compare throughput


def create_implementation(function: Callable[[Any, int], Any]) -> Implementation:
    """Return an implementation that has no set-up and times `function(data, n_jobs)`."""

    def prepare_workloads(data: Any, n_jobs: int) -> Workloads:
        yield partial(function, data, n_jobs)

    return prepare_workloads


def discard_output(workload: Workload) -> Workload:
    """Return a workload that is not scored, and whose time includes freeing the output."""

    def run_workload() -> None:
        workload()

    return run_workload

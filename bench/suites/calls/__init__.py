"""The functions that the peers suite omits, at three sizes. Names are TOPIC/BENCHMARK/SIZE."""

from functools import partial
from itertools import islice

from ...case import Case, Workloads, discard_output
from ...environment import limit_size
from ...timing import SHORT_RUNS
from . import containers, estimators, numerics, tables, text
from .registry import BENCHMARKS, Prepare

TOPICS = containers, numerics, tables, estimators, text


def build_cases() -> dict[str, Case]:
    return {
        f"{topic.__name__.rpartition('.')[2]}/{benchmark.name}/{size}": Case(
            f"size {size:,}",
            partial(limit_size, size, max(benchmark.sizes[0], 20)),
            {
                name: partial(_select_workload, benchmark.prepare, index)
                for index, name in enumerate(("nearfield", benchmark.peer_name))
            },
            repeat_policy=SHORT_RUNS,
        )
        for topic in TOPICS
        for benchmark in BENCHMARKS[topic.__name__]
        for size in benchmark.sizes
    }


def _select_workload(prepare: Prepare, index: int, size: int, n_jobs: int) -> Workloads:
    yield discard_output(next(islice(prepare(size), index, None)))

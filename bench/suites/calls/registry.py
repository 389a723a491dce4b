"""Registration of the benchmarks of the calls suite."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from ...case import Workloads

# Takes the input size, and yields nearfield's workload and then the peer's. It imports an optional
# peer after the first yield, so that nearfield is measured even if the peer is missing.
Prepare = Callable[[int], Workloads]


class Benchmark(NamedTuple):
    name: str
    prepare: Prepare
    peer_name: str
    sizes: tuple[int, ...]


BENCHMARKS: dict[str, list[Benchmark]] = defaultdict(list)  # by module name


def register_benchmark(peer_name: str, *sizes: int) -> Callable[[Prepare], Prepare]:
    """Return a decorator that registers `prepare_NAME` as the benchmark NAME."""

    def register(prepare: Prepare) -> Prepare:
        name = prepare.__name__.removeprefix("prepare_")
        BENCHMARKS[prepare.__module__].append(Benchmark(name, prepare, peer_name, sizes))
        return prepare

    return register

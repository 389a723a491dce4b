"""Settings that are stored in environment variables, so that child processes inherit them."""

import os
from collections.abc import Iterable
from pathlib import Path

SMOKE_TEST_VARIABLE = "NEARFIELD_BENCH_SMOKE"
TEXTS_VARIABLE = "NEARFIELD_BENCH_TEXTS"
SPAM_VARIABLE = "NEARFIELD_BENCH_SPAM"
DEFAULT_PATHS = {
    "NEARFIELD_DATA": Path.home() / ".cache/nearfield-data",
    "NEARFIELD_TEST_DATA": Path(),
    "FASHION_MNIST": Path("/usr/share/datasets/fashion-mnist"),
    "WORDNET": Path("/usr/share/wordnet"),
    "GCIDE": Path("/usr/share/dictd/gcide.dict.dz"),
}
THREAD_LIBRARIES = "OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"


def is_smoke_test() -> bool:
    return SMOKE_TEST_VARIABLE in os.environ


def limit_size(size: int, smoke_test_size: int = 400) -> int:
    """Return `size`, capped at `smoke_test_size` in a smoke test."""
    return min(size, smoke_test_size) if is_smoke_test() else size


def get_path(variable: str) -> Path:
    return Path(os.environ.get(variable, DEFAULT_PATHS[variable]))


def get_paths(variable: str) -> list[Path]:
    return [Path(path) for path in os.environ.get(variable, "").split(os.pathsep) if path]


def set_paths(variable: str, paths: Iterable[Path]) -> None:
    os.environ[variable] = os.pathsep.join(str(path.absolute()) for path in paths)


def make_paths_absolute() -> None:
    """Resolve the data paths now, because each case runs in a temporary working directory."""
    for variable in DEFAULT_PATHS:
        set_paths(variable, [get_path(variable)])
    set_paths("CORPUS", get_paths("CORPUS"))


def set_thread_count(thread_count: int) -> None:
    """Limit the thread pools of processes that start after this call."""
    os.environ.update({f"{name}_NUM_THREADS": str(thread_count) for name in THREAD_LIBRARIES})

"""The files beside the output: their names, their lock, and writes that survive a crash."""

import fcntl
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self, cast

from ..._atomic_write import open_atomic


class AnnotationPaths(NamedTuple):
    output: Path
    labels: Path
    cluster_names: Path
    lock: Path

    @classmethod
    def from_output(cls, output: Path) -> Self:
        """All aliases of `output` get the same files, so that they share the lock."""
        suffixes = ".labels.csv", ".cluster-names.json", ".labels.lock"
        return cls(output, *map(output.resolve().with_suffix, suffixes))


def write_durably(path: Path, content: bytes) -> None:
    """Replace `path` atomically, and return once the change is on the storage device."""
    with open_atomic(path) as file:
        file.write(content)
        file.flush()
        os.fsync(cast("io.BufferedWriter[io.FileIO]", file).raw.fileno())
    directory = os.open(path.resolve().parent, os.O_RDONLY)
    try:
        os.fsync(directory)
    finally:
        os.close(directory)


@contextmanager
def lock_output(paths: AnnotationPaths) -> Iterator[None]:
    """Raise ValueError if another server holds the lock. The kernel releases it after a crash."""
    with paths.lock.open("ab") as file:
        is_locked = False
        with suppress(BlockingIOError, FileNotFoundError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The previous holder may have removed the file since it was opened.
            is_locked = os.path.samestat(os.fstat(file.fileno()), paths.lock.stat())
        if not is_locked:
            raise ValueError(
                f"another process is annotating {paths.output}; stop it, or choose another output"
            )
        try:
            yield
        finally:
            paths.lock.unlink(missing_ok=True)

"""The disk cache of derived inputs."""

from collections.abc import Callable
from pathlib import Path

from ..environment import get_path


def ensure_cached_file(name: str, write_file: Callable[[Path], object]) -> Path:
    """Return the path of the cache entry `name`. If it is missing, create it with `write_file`."""
    path = get_path("NEARFIELD_DATA") / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_suffix(f".partial{path.suffix}")
        write_file(temporary_path)
        temporary_path.rename(path)
    return path

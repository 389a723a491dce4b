"""The error for a missing optional dependency."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Add the command that installs `extra` to a ModuleNotFoundError raised in the block."""
    try:
        yield
    except ModuleNotFoundError as error:
        hint = f'in the nearfield source directory, run: pip install ".[{extra}]"'
        package = str(error.name).partition(".")[0]
        message = f"this feature requires {package}; {hint}"
        raise ModuleNotFoundError(message, name=error.name) from None

"""How messages refer to an option: as a Python parameter, or as a command-line flag."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_uses_flags = ContextVar("uses_flags", default=False)


@contextmanager
def use_command_line_flags() -> Iterator[None]:
    token = _uses_flags.set(True)
    try:
        yield
    finally:
        _uses_flags.reset(token)


def format_option(name: str, value: object = None, *, flag: str | None = None) -> str:
    """Return `header=False` or `decimal=`; in a command, `--no-header` or `--decimal`.

    `flag` is the command's spelling, where it does not follow from `name`.
    """
    if not _uses_flags.get():
        return f"{name}={'' if value is None else repr(value)}"
    flag = flag or f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    return flag if value is None or isinstance(value, bool) else f"{flag} {value}"

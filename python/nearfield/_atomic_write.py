"""Writing a file so that a failure or a signal leaves the previous content and no partial file."""

import io
import os
import signal
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

TERMINATION_SIGNALS = (signal.SIGTERM, signal.SIGHUP)

_temporary_paths: set[Path] = set()


class CheckedWriter(io.BufferedWriter):
    """Hides its descriptor, since `numpy.save` would write to it directly and ignore errors."""

    def fileno(self) -> int:
        raise io.UnsupportedOperation("fileno")


@contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block succeeds.

    The new file keeps the permissions of the existing one, and its owner and group where the
    process may set them. A symbolic link is followed. A pipe or a device is written directly.
    """
    existing = path.stat() if path.exists() else None
    if existing and not stat.S_ISREG(existing.st_mode):
        with CheckedWriter(io.FileIO(path, "w")) as file:
            yield file
        return
    target = path.resolve()
    temporary_path = target.with_name(f".nearfield-{token_hex(6)}.partial")
    try:
        with _remove_on_exit(temporary_path):
            with CheckedWriter(raw := io.FileIO(temporary_path, "x")) as file:
                if existing:
                    _copy_metadata(existing, raw.fileno())
                yield file
            temporary_path.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or temporary_path) == str(temporary_path):
            error.filename = str(path)
        raise


def _copy_metadata(existing: os.stat_result, descriptor: int) -> None:
    # An unprivileged process may set the group but not the owner.
    for owner, group in (-1, existing.st_gid), (existing.st_uid, -1):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    os.fchmod(descriptor, stat.S_IMODE(existing.st_mode))


@contextmanager
def _remove_on_exit(path: Path) -> Iterator[None]:
    """Remove `path` when the block exits, or when an unhandled signal terminates the process."""
    is_main_thread = threading.current_thread() is threading.main_thread()
    signals = [
        number
        for number in TERMINATION_SIGNALS
        if is_main_thread and signal.getsignal(number) == signal.SIG_DFL
    ]
    _temporary_paths.add(path)
    for number in signals:
        signal.signal(number, _remove_files_and_terminate)
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        _temporary_paths.discard(path)
        for number in signals:
            signal.signal(number, signal.SIG_DFL)


def _remove_files_and_terminate(number: int, frame: object) -> None:
    for path in list(_temporary_paths):
        path.unlink(missing_ok=True)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)

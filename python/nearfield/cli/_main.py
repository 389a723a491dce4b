"""Dispatching a command, and reporting invalid input as a one-line error."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from .._extras import require_extra
from .._logging import escape_control_characters, log_info
from .._option_names import use_command_line_flags
from ._arguments import build_parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command.

    Parameters
    ----------
    arguments : sequence of str, default=None
        The command line, without the program name. By default, `sys.argv[1:]`.

    Returns
    -------
    int
        The exit status: 0 on success, 1 on an error, 130 on an interrupt and 141 on a broken pipe.
    """
    options = build_parser().parse_args(arguments)
    if arguments is None:  # run as a program, so process-wide settings may change
        # Garbage collection of the imported libraries' objects takes 20% of a small job's time.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may not cover all of Unicode
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with require_extra("app"):
            module_name, function_name = options.handler.split(":")
            handler = getattr(import_module(f".{module_name}", __package__), function_name)
        with use_command_line_flags(), _report_warnings(not options.quiet):
            handler(options)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader closed the pipe, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("nearfield: interrupted", file=sys.stderr)
        return 130
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    except MemoryError:
        return _report_error("out of memory")
    except (ValueError, ModuleNotFoundError) as error:
        return _report_error(str(error))
    return 0


@contextmanager
def _report_warnings(verbose: bool) -> Iterator[None]:
    """Print each distinct warning as one line, after the block."""
    with warnings.catch_warnings(record=True) as records:
        yield
    for line in dict.fromkeys(_format_warning(str(warning.message)) for warning in records):
        log_info(verbose, f"nearfield: warning: {line}")


def _format_warning(message: str) -> str:
    if message.startswith("Glyph"):  # matplotlib warns once for each character
        return "no installed font has some characters of the labels; install one, such as Noto"
    return message


def _report_error(message: str) -> int:
    line = escape_control_characters(" ".join(message.split()))
    print(f"nearfield: error: {line}", file=sys.stderr)
    return 1

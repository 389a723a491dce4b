"""Execution of functions and modules in child processes."""

import multiprocessing
import os
import runpy
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from .environment import is_smoke_test

T = TypeVar("T")

_started_modules: set[str] = set()


def call_in_child_process(function: Callable[[], T], start_method: str = "spawn") -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context(start_method)) as executor:
        return executor.submit(function).result()


def run_module(module: str, *arguments: str) -> None:
    """Run `python -m module arguments` silently. Raise RuntimeError if it fails.

    A smoke test starts an interpreter only once per module, and makes later calls in this process.
    """
    if is_smoke_test() and module in _started_modules:
        exit_status, error_output = _run_module_in_process(module, arguments)
    else:
        _started_modules.add(module)
        process = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            capture_output=True,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
        exit_status, error_output = process.returncode, process.stderr.decode(errors="replace")
    if exit_status:
        command = " ".join(["python -m", module, *arguments])
        raise RuntimeError(f"{command} exited with status {exit_status}:\n{error_output}")


def _run_module_in_process(module: str, arguments: tuple[str, ...]) -> tuple[int | str | None, str]:
    """Return the exit status and the combined output."""
    exit_status: int | str | None = 0
    original_argv, sys.argv = sys.argv, [module, *arguments]
    with TemporaryDirectory() as directory:
        log_path = Path(directory, "output.log")
        with log_path.open("w") as log, redirect_stdout(log), redirect_stderr(log):
            try:
                runpy.run_module(module, run_name="__main__")
            except SystemExit as exit_request:
                exit_status = exit_request.code
            finally:
                sys.argv = original_argv
        return exit_status, log_path.read_text(errors="replace")

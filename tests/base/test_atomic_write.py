"""Atomic writes replace a file completely or leave it unchanged."""

import gzip
import os
import resource
import signal
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from base.subprocess_cases import raise_signal_during_write
from helpers import format_call
from nearfield._atomic_write import open_atomic
from nearfield.text import WordVectors

VECTORS = WordVectors(["cat", "dog"], [[1, 0], [0.8, 0.6]])


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_failed_numpy_write_raises_and_keeps_existing_file():
    """`numpy.save` ignores the errors of a file descriptor that it writes to directly."""
    path = Path("map.npy")
    path.write_bytes(b"previous")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match=r"map\.npy"), open_atomic(path) as file:
            np.save(file, np.zeros((200, 2), np.float32))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [item.read_bytes() for item in Path().iterdir()] == [b"previous"]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_removes_temporary_file(signal_number):
    Path("out.csv").write_bytes(b"previous")
    code = format_call(raise_signal_during_write, "out.csv", int(signal_number))
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal_number
    assert [item.read_bytes() for item in Path().iterdir()] == [b"previous"]


def test_signal_handler_is_restored():
    expected = signal.getsignal(signal.SIGTERM)
    VECTORS.save("vectors.nf")
    assert signal.getsignal(signal.SIGTERM) == expected


def test_gzip_header_has_the_final_name():
    """`gunzip --name` extracts to the FNAME field of the header (RFC 1952)."""
    VECTORS.save("vectors.vec.gz")
    content = Path("vectors.vec.gz").read_bytes()
    assert content[3] & gzip.FNAME
    assert content[10:].partition(b"\0")[0] == b"vectors.vec"


def test_named_pipe_is_written_and_not_replaced():
    os.mkfifo("vectors.vec")
    descriptor = os.open("vectors.vec", os.O_RDONLY | os.O_NONBLOCK)
    try:
        VECTORS.save("vectors.vec")
        assert os.read(descriptor, 7) == b"2 2\ncat"
    finally:
        os.close(descriptor)
    assert stat.S_ISFIFO(Path("vectors.vec").stat().st_mode)


@pytest.mark.skipif(os.geteuid() != 0, reason="os.chown requires root")
def test_owner_group_and_mode_are_preserved():
    path = Path("vectors.nf")
    VECTORS.save(path)
    os.chown(path, 1234, 4321)
    path.chmod(0o640)
    VECTORS.save(path)
    status = path.stat()
    assert (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) == (1234, 4321, 0o640)

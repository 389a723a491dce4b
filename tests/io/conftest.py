from pathlib import Path

import pytest

from nearfield.tables import read


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def read_content():
    """Return a function that writes text or bytes to a file and reads that file."""

    def write_and_read(content, name="in.csv", **options):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(name, **options)

    return write_and_read

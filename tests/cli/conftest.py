import pytest

from nearfield.cli import main


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_failing_map(capsys):
    """Return a function that runs a `map` command that must fail, and returns its error line."""

    def run_command(arguments):
        try:
            status = main(["map", "-q", *arguments.split()])
        except SystemExit as error:
            status = error.code
        stdout, stderr = capsys.readouterr()
        assert status in (1, 2)
        assert stdout == ""
        assert len(stderr.splitlines()) == 1
        return stderr

    return run_command

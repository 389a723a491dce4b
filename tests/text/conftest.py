import json

import pytest

from helpers import run_python


@pytest.fixture(autouse=True)
def _change_to_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run_fasttext():
    """Return a function that runs code with fastText in a subprocess and returns its `result`."""
    pytest.importorskip("fasttext")

    def run_lines(*lines, **variables):
        with open("values.json", "w") as file:  # noqa: PTH123
            json.dump(variables, file)
        prologue = "import json, fasttext; globals().update(json.load(open('values.json')))"
        epilogue = "print(json.dumps(result, default=lambda array: array.tolist()))"
        # fastText does not initialize parts of its tables; MALLOC_PERTURB_ zeroes them.
        # A sanitizer would replace the allocator that reads this variable.
        code = "\n".join([prologue, *lines, epilogue])
        output = run_python(code, MALLOC_PERTURB_="255", LD_PRELOAD="")
        return json.loads(output.splitlines()[-1])

    return run_lines

"""The Python examples in the manual of each release run unchanged."""

import json
from pathlib import Path

import pytest

EXAMPLES = [
    pytest.param(code, id=f"{path.stem}-{page}")
    for path in sorted((Path(__file__).parent / "fixtures").glob("manual-*.json"))
    for page, code in json.loads(path.read_text("utf-8")).items()
]
CURRENT_PAGES = [
    Path(__file__).parents[2] / "README.md",
    *Path(__file__).parents[2].glob("docs/*.md"),
]
CURRENT_MANUAL = "".join(page.read_text("utf-8") for page in CURRENT_PAGES)


@pytest.mark.parametrize("blocks", EXAMPLES)
def test_released_example_runs(blocks, tmp_path, monkeypatch):
    if all(block in CURRENT_MANUAL for block in blocks):
        pytest.skip("tests/base/test_package.py runs the same code from the current manual")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks), {})

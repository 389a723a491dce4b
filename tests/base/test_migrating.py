import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "migrating.md"


def test_migration_table_calls_run_without_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = PAGE.read_text(), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], namespace)
    nearfield_column = re.findall(r"^\|[^|]*\|([^|]*)\|", text, re.MULTILINE)
    calls = re.findall(r"`(.*?)`", "".join(nearfield_column))
    assert len(calls) > 50
    for call in calls:
        eval(call, namespace)

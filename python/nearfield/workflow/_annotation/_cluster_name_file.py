"""The file of renamed clusters: a JSON list of [level column, original name, new name]."""

import json
from pathlib import Path
from typing import TypeAlias

from ._storage import write_durably

ClusterNames: TypeAlias = dict[tuple[str, str], str]


def parse_cluster_names(entries: object) -> ClusterNames:
    """Return the decoded JSON `entries` as a mapping, or raise ValueError."""
    if not isinstance(entries, list) or not all(
        isinstance(entry, list) and list(map(type, entry)) == [str] * 3 for entry in entries
    ):
        raise ValueError("cluster names must be a list of [level column, original name, new name]")
    return {(level, original_name): new_name for level, original_name, new_name in entries}


def format_cluster_names(names: ClusterNames) -> list[list[str]]:
    return [[*key, new_name] for key, new_name in names.items()]


def read_cluster_names(path: Path) -> ClusterNames:
    try:
        return parse_cluster_names(json.loads(path.read_bytes())) if path.exists() else {}
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def write_cluster_names(path: Path, names: ClusterNames) -> None:
    write_durably(path, json.dumps(format_cluster_names(names)).encode())

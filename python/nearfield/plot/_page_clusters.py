"""The levels of clusters in a page: their tree, the positions of their names, and typical rows."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .._types import Float64Array, IndexArray
from ._page_columns import PageColumn

SAMPLE_SIZE = 100
TYPICAL_ROW_COUNT = 3
UNNAMED_TITLE = re.compile(r"\d+: group \d+")
MIN_CATEGORY_RATIO = 0.4  # to the most frequent category, for a second one in a name


def encode_levels(
    points: Float64Array,
    columns: Sequence[PageColumn],
    typical_rows: Mapping[str, Sequence[int]],
    color: PageColumn | None,
) -> list[dict[str, Any]]:
    """Return the manifest's levels, from coarse to fine.

    `typical_rows` has those of all clusters of a level, by its name. Without them, the rows at the
    densest point of a cluster serve. Clusters without names are named by the categories of `color`.
    """
    levels, parent = [], None
    for column in sorted(columns, key=lambda column: column.valid_count):
        boundaries = np.cumsum(np.bincount(column.codes))[:-1]
        clusters = np.split(np.argsort(column.codes, kind="stable"), boundaries)
        clusters = clusters[: column.valid_count]
        central_rows = [_find_central_rows(points, rows) for rows in clusters]
        level: dict[str, Any] = {
            "column": column.name,
            "anchorRows": [rows[0] for rows in central_rows],
            "typicalRows": typical_rows.get(column.name)
            or [row for rows in central_rows for row in rows],
            # For levels that are not nested, the parent is the one with most of the rows.
            "parents": parent
            and [int(np.bincount(parent.codes[rows]).argmax()) for rows in clusters],
        }
        if color and color.kind == "category" and color.valid_count and _are_unnamed(column):
            level["names"] = [_name_by_categories(color, rows) for rows in clusters]
        levels.append(level)
        parent = column
    return levels


def _are_unnamed(column: PageColumn) -> bool:
    return all(map(UNNAMED_TITLE.fullmatch, column.entries[: column.valid_count].to_pylist()))


def _name_by_categories(column: PageColumn, rows: IndexArray) -> str:
    """Return the most frequent categories in `rows`, or "" if all its values are missing."""
    counts = np.bincount(column.codes[rows], minlength=column.valid_count)[: column.valid_count]
    codes = np.argsort(-counts, kind="stable")[:2]
    frequent_codes = codes[counts[codes] > MIN_CATEGORY_RATIO * counts.max()]
    return ", ".join(column.entries.take(frequent_codes).to_pylist())


def _find_central_rows(points: Float64Array, rows: IndexArray) -> list[int]:
    """Rank a sample of `rows` by the total distance to the nearer half of that sample."""
    rows = rows[:: 1 + len(rows) // SAMPLE_SIZE]
    positions = points[rows] @ [1, 1j]
    distances = np.sort(np.abs(positions[:, None] - positions))[:, : 1 + len(rows) // 2]
    return list(map(int, rows[np.argsort(distances.sum(axis=1))[:TYPICAL_ROW_COUNT]]))

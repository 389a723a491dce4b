"""Validating the inputs of a page, choosing its columns, and encoding them."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._types import Float64Array
from .._validation import as_matrix, check_finite
from ..tables._roles import contains_vectors, format_names, infer_role
from ..tables._row_hashes import (
    are_mostly_distinct,
    hash_row_order,
    sample_rows,
    select_hashed_columns,
)
from ._page_clusters import encode_levels
from ._page_colors import PAGE_PALETTE
from ._page_columns import PageColumn, build_column, parse_cells
from ._page_html import Host, render_document
from ._page_payload import Payload, join_strings

MAX_COLUMNS = 40
MAX_NEIGHBORS = 8
MAX_COORDINATE = 2**16 - 1


class OmittedColumnsWarning(UserWarning):
    """The table has more columns than a page can contain."""


@dataclass(frozen=True)
class PageOptions:
    """The keyword parameters of `explore`, followed by those that only the workflow sets."""

    color: str | ArrayLike | None
    text: str | None
    clusters: ArrayLike | None
    neighbors: Any
    title: str
    values: pd.DataFrame | None
    show: str | Sequence[str]
    host: Host = "file"
    derived_names: Sequence[str] = ()  # columns of `data` that do not identify its rows
    typical_rows: Mapping[str, Sequence[int]] = field(default_factory=dict)  # by level


def build_document(embedding: ArrayLike, data: Any, options: PageOptions) -> tuple[str, list[str]]:
    """Return the HTML of a page, and the names of the columns of `data` that it omits."""
    points = _quantize_points(embedding)
    frame = _convert_to_frame(data, len(points))
    neighbors = _validate_neighbors(options.neighbors, len(points))
    source_names = [name for name in frame if name not in options.derived_names]
    show = [options.show] if isinstance(options.show, str) else list(map(str, options.show))
    color_name = options.color if isinstance(options.color, str) else None
    for parameter, names in ("color", [color_name]), ("text", [options.text]), ("show", show):
        if unknown := [name for name in names if name is not None and name not in frame]:
            raise ValueError(f"{parameter}: data has no column {unknown[0]!r}")
    level_names = {
        _append_column(frame, level, "clusters", "cluster"): key
        for key, level in _list_levels(options.clusters)
    }
    cluster_name, other_level_names = next(iter(level_names), None), list(level_names)[1:]
    if color_name is None and options.color is not None:
        color_name = _append_column(frame, options.color, "color", "color")

    priority = [options.text, color_name, cluster_name, *options.derived_names, *show]
    parsed = _select_columns(frame.drop(columns=other_level_names), options.values, priority)
    parsed |= {name: frame[name] for name in level_names}
    columns = [
        build_column(
            name,
            frame[name],
            values,
            is_derived=name not in source_names,
            is_cluster=name in level_names,
        )
        for name, values in parsed.items()
    ]
    text_names = (
        name
        for name, values in parsed.items()
        if name in source_names and infer_role(name, sample_rows(values)) == "text"
    )
    payload = Payload()
    manifest = _encode_row_identity(points, columns, parsed, payload) | {
        "x": payload.add_integers(points[:, 0]),
        "y": payload.add_integers(points[:, 1]),
        "neighbors": None if neighbors is None else payload.add_integers(neighbors),
        "columns": [column.encode(points, payload) for column in columns],
        "color": color_name or cluster_name,
        "text": options.text or next(text_names, None),
        "cluster": cluster_name,
        "levels": encode_levels(
            points,
            [column for column in columns if column.name in level_names],
            {name: options.typical_rows.get(key, ()) for name, key in level_names.items()},
            next((column for column in columns if column.name == color_name), None),
        ),
        "palette": PAGE_PALETTE,
    }
    document = render_document(options.title, payload.format_elements(manifest), options.host)
    return document, [name for name in source_names if name not in parsed]


def _quantize_points(embedding: ArrayLike) -> Float64Array:
    """Validate `embedding`, and scale it to integers from 0 to MAX_COORDINATE."""
    points = as_matrix(embedding, "embedding", min_rows=1).astype(np.float64)
    check_finite("embedding", points)
    if points.shape[1] != 2:
        raise ValueError(f"embedding must have 2 columns; it has {points.shape[1]}")
    extent = np.ptp(points, axis=0).max() or 1
    return np.asarray(np.round((points - points.min(axis=0)) / extent * MAX_COORDINATE))


def _convert_to_frame(data: Any, row_count: int) -> pd.DataFrame:
    if data is not None and np.ndim(data[:1] if isinstance(data, list) else data) == 1:
        data = {getattr(data, "name", None) or "text": list(data)}
    frame = pd.DataFrame(index=range(row_count) if data is None else None, data=data)
    frame = frame.set_axis(list(map(str, frame)), axis=1).reset_index(drop=True)
    if len(frame) != row_count or not frame.columns.is_unique:
        raise ValueError(f"data must have {row_count:,} rows, and unique column names")
    return frame


def _validate_neighbors(neighbors: Any, row_count: int) -> np.ndarray | None:
    """Return the first indices of each row. The script skips a row's own index."""
    if neighbors is None:
        return None
    indices = np.asarray(getattr(neighbors, "indices", neighbors))
    if indices.ndim != 2 or len(indices) != row_count or indices.dtype.kind not in "iu":
        raise ValueError(f"neighbors must be a KnnGraph or integers with {row_count:,} rows")
    indices = indices[:, :MAX_NEIGHBORS]
    if indices.max(initial=0) >= row_count:
        raise ValueError(f"neighbors has the index {indices.max()}, but there are {row_count} rows")
    return np.where(indices < 0, np.arange(row_count)[:, None], indices)


def _list_levels(clusters: ArrayLike | None) -> list[tuple[str, ArrayLike]]:
    if isinstance(clusters, pd.DataFrame):
        return list(clusters.items())
    return [] if clusters is None else [("cluster", clusters)]


def _append_column(
    frame: pd.DataFrame, column: ArrayLike, parameter: str, default_name: str
) -> str:
    """Add `column` to `frame` under an unused name, and return that name."""
    if np.shape(column) != (len(frame),):
        raise ValueError(f"{parameter} must have a value for each of {len(frame):,} rows")
    name = str(getattr(column, "name", None) or default_name)
    while name in frame:
        name += "_"
    frame[name] = pd.Series(column).reset_index(drop=True)
    return name


def _select_columns(
    frame: pd.DataFrame, values: pd.DataFrame | None, priority: Sequence[str | None]
) -> dict[str, pd.Series]:
    """Return the parsed values of the columns to embed, in the order of `frame`."""
    selected: dict[str, pd.Series] = {}
    excess = []
    for name in dict.fromkeys([*filter(None, priority), *frame]):
        column = values[name] if values is not None and name in values else None
        if contains_vectors(frame[name] if column is None else column):
            continue
        if len(selected) == MAX_COLUMNS:
            excess.append(name)
            continue
        column = parse_cells(frame[name], column)
        if not contains_vectors(column):  # text such as "[0.1, 0.2]" is parsed as a vector
            selected[name] = column
    if excess:
        warnings.warn(
            f"a page contains at most {MAX_COLUMNS} columns, so it omits {format_names(excess)}; "
            "pass the columns that you need as show",
            OmittedColumnsWarning,
            stacklevel=4,
        )
    return {name: selected[name] for name in frame if name in selected}


def _encode_row_identity(
    points: Float64Array,
    columns: Sequence[PageColumn],
    values: Mapping[str, pd.Series],
    payload: Payload,
) -> dict[str, Any]:
    """Add the row hashes to `payload`, and return the manifest's fields that identify the table.

    Both depend only on the `columns` that are not derived, so they reveal nothing that the page
    omits, and do not change with the layout or the clusters.
    """
    sources = {column.name: column for column in columns if not column.is_derived}
    names, hashes = select_hashed_columns({name: values[name] for name in sources}, len(points))
    digest = sha256()
    for name, column in sorted(sources.items()):
        digest.update(f"{name}\0".encode(errors="surrogatepass"))
        digest.update(join_strings(column.entries.take(column.codes)))
    if not are_mostly_distinct(hashes):  # the cells alone could equal those of another data set
        digest.update(points.tobytes())
    payload.add_bytes(hashes.astype(">u8").tobytes(), "row-hashes")
    return {
        "datasetId": digest.hexdigest()[:32],
        "hashedColumns": names,
        "orderHash": hash_row_order(hashes),
    }

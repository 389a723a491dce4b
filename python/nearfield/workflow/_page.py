"""The explorer page of a data set, for a file, the annotation server or the notebook widget."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._logging import log_info
from .._option_names import format_option
from ..plot._page_builder import MAX_COLUMNS, OmittedColumnsWarning, PageOptions, build_document
from ..plot._page_html import Host
from ..tables._roles import TEXT_ROLES, contains_vectors, format_names, require_columns
from ._clustering import format_titles
from ._labeling import LabelingRound
from ._pipeline import Pipeline


def check_page_options(pipeline: Pipeline, shown_names: list[str]) -> None:
    """Raise ValueError if a page cannot show the map or `shown_names`, or would leak a column."""
    dataset, settings = pipeline.dataset, pipeline.settings
    if settings.n_components != 2:
        raise ValueError(f"a page shows 2 dimensions; use {format_option('n_components', 2)}")
    require_columns(shown_names, dataset.table.cells, dataset.name)
    for name in shown_names:
        if contains_vectors(dataset.table.values[name]):
            raise ValueError(
                f"{format_option('show', name)}: a page cannot contain a column of vectors"
            )
    # The words of a text column appear in the cluster names.
    uses = [("color", pipeline.color_name), *(("text", name) for name in settings.text_names)]
    for option, used_name in uses:
        if used_name in settings.ignored_names and used_name not in shown_names:
            raise ValueError(
                f"{format_option(option, used_name)} would put an ignored column in the page; add "
                f"{format_option('show', used_name)} to include it"
            )


def build_page(
    pipeline: Pipeline, labeling: LabelingRound | None, shown_names: list[str], host: Host
) -> str:
    """Return the HTML, and report the columns that it omits."""
    table, settings = pipeline.dataset.table, pipeline.settings
    ignored = [name for name in dict.fromkeys(settings.ignored_names) if name not in shown_names]
    cells, values = table.cells.drop(columns=ignored), table.values.drop(columns=ignored)
    source_count, color = cells.shape[1], pipeline.color_name
    if pipeline.color_table is not None:
        cells = cells.join(pipeline.color_table.cells)
        values = values.join(pipeline.color_table.values)
    if labeling is not None and labeling.column.cells.name not in ignored:
        filled = _build_filled_columns(labeling, cells.columns)
        cells, color = cells.join(filled), color or filled.columns[0]
    clusters = pipeline.named_clusters
    level_indices = _map_level_names(pipeline)
    options = PageOptions(
        color=color,
        text=next(iter(pipeline.columns.get_names(*TEXT_ROLES)), None),
        clusters=clusters.build_columns()[list(level_indices)],
        neighbors=None if pipeline.is_network else pipeline.graph,
        title=pipeline.dataset.name,
        values=values,
        show=shown_names,
        host=host,
        derived_names=list(cells.columns[source_count:]),
        typical_rows={
            name: [row for summary in clusters.summaries[index] for row in summary.typical]
            for name, index in level_indices.items()
        },
    )
    embedding = pipeline.embedding
    with warnings.catch_warnings(action="ignore", category=OmittedColumnsWarning):
        document, omitted_names = build_document(embedding, cells, options)
    _report_omitted_columns(pipeline, ignored, omitted_names)
    return document


def _map_level_names(pipeline: Pipeline) -> dict[str, int]:
    """Return the index of each level by its column's name, with the selected level first."""
    model = pipeline.clusters
    others = [index for index in range(len(model.levels_)) if index != model.level_]
    return {"cluster": model.level_} | {f"cluster_level_{index}": index for index in others}


def _build_filled_columns(labeling: LabelingRound, used_names: Any) -> pd.DataFrame:
    """Return the labels and their confidence, apart from the input's cells, which identify rows."""
    column, suffix = labeling.column, ""
    target = column.cells.name
    while any(f"{target} ({kind}){suffix}" in used_names for kind in ("filled", "confidence")):
        suffix += "_"
    predictions = np.where(labeling.is_filled, labeling.predicted_cells, "")
    labels = np.where(column.fill_mask, predictions, column.cells.to_numpy(object))
    return pd.DataFrame(
        {
            f"{target} (filled){suffix}": pd.array(labels, "string"),
            f"{target} (confidence){suffix}": labeling.filled.confidence.astype(float).round(3),
        }
    )


def _report_omitted_columns(pipeline: Pipeline, ignored: list[str], omitted: list[str]) -> None:
    verbose = pipeline.settings.verbose
    vectors = [name for name in omitted if contains_vectors(pipeline.dataset.table.values[name])]
    excess = [name for name in omitted if name not in vectors]
    remedy = f"{format_option('show')} includes one"
    for reason, names in (
        (f"ignored; {remedy}", ignored),
        (f"over the limit of {MAX_COLUMNS} columns; {remedy}", excess),
        ("vectors", vectors),
    ):
        if names:
            message = f"omitted from the page ({reason}): {format_names(names)}"
            log_info(verbose, message)
            if names is excess and not verbose:
                warnings.warn(message, OmittedColumnsWarning, stacklevel=6)


def locate_renamed_clusters(
    pipeline: Pipeline, original_names: list[list[str]], renames: Mapping[tuple[str, str], str]
) -> dict[tuple[int, int], str]:
    """Return the new names by level index and cluster.

    `renames` has them by the level's column and the title in a page that had `original_names`.
    """
    level_indices, located = _map_level_names(pipeline), {}
    for (column_name, title), name in renames.items():
        level = level_indices.get(column_name.rstrip("_"))
        if level is not None and title in (titles := format_titles(original_names[level])):
            located[level, titles.index(title)] = name
    return located

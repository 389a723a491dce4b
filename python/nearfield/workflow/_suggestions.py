"""The rows to label next, and the sheet in which to label them."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._files import check_output_path
from .._logging import log_info
from .._option_names import format_option
from .._types import IndexArray
from .._validation import check_integer
from ..io._table import Table
from ..io._table_writer import check_table_suffix, open_table_writer
from ..tables._roles import contains_vectors
from ..tables._row_hashes import format_row_hash, hash_row_order, select_hashed_columns
from ._label_column import LabelColumn
from ._label_learning import fit_labels, get_labeling_features
from ._labeling import resolve_labels
from ._numeric_target import parse_continuous_target
from ._page_labels import (
    HASH_FIELDS,
    RANDOM_SELECTION,
    SELECTION_FIELD,
    count_labels,
    read_page_labels,
    read_random_rows,
)
from ._pipeline import Pipeline

RESERVED_NAMES = ("row", "label", "begins", SELECTION_FIELD, *HASH_FIELDS)


def suggest_rows(
    pipeline: Pipeline,
    count: int,
    labels: str | ArrayLike | None,
    page_labels_path: Path | None,
    random: bool,
) -> tuple[Pipeline, IndexArray]:
    """Return a pipeline whose features exclude the labels, and the rows to label next."""
    count = check_integer("count", count, 1)
    pipeline, _, column, _ = resolve_labels(pipeline, labels, page_labels_path, is_optional=True)
    candidates = np.flatnonzero(column.fill_mask)
    if random:
        # With the seed alone, later rounds would draw nearly the same indices again.
        rng = np.random.default_rng([pipeline.settings.seed, len(candidates)])
        return pipeline, rng.permutation(candidates)[:count]
    return pipeline, _select_informative_rows(pipeline, column, candidates, count)


def _select_informative_rows(
    pipeline: Pipeline, column: LabelColumn, candidates: IndexArray, count: int
) -> IndexArray:
    if count >= len(candidates):
        return candidates
    features = get_labeling_features(pipeline)
    from ..semi_supervised import _row_selection as selection
    from ..semi_supervised._fill_labels import MAX_CLASSES

    numbers = parse_continuous_target(column, features)
    if numbers is None and 2 <= len(column.classes) <= MAX_CLASSES:
        weights = selection.compute_uncertainty_weights(fit_labels(pipeline, column, None))
    else:
        labeled_rows = np.flatnonzero(column.class_indices >= 0)
        weights = selection.compute_coverage_weights(features, labeled_rows)
    return selection.select_representatives(features, candidates, weights, count)


def export_suggestions(
    pipeline: Pipeline,
    path: Path,
    count: int,
    labels: str | ArrayLike | None,
    page_labels_path: Path | None,
    random: bool,
) -> Pipeline:
    """Write the rows to label, and below them the labels of `page_labels_path`."""
    check_table_suffix(path)
    check_output_path(path, [*pipeline.list_input_paths(), page_labels_path])
    if count_labels(path):
        pipeline, _, column, _ = resolve_labels(
            pipeline, labels, page_labels_path, is_optional=True
        )
        _check_labels_are_known(path, pipeline.dataset.table, column)
    pipeline, rows = suggest_rows(pipeline, count, labels, page_labels_path, random)
    if not len(rows):
        raise ValueError(f"every row of {pipeline.dataset.name} already has a label")
    table = pipeline.dataset.table
    records = dict.fromkeys(rows.tolist(), ("", RANDOM_SELECTION if random else "suggest"))
    if page_labels_path is not None:
        random_rows = set(read_random_rows(page_labels_path, table))
        records |= {
            row: (label, RANDOM_SELECTION if row in random_rows else "earlier round")
            for row, label, _ in read_page_labels(page_labels_path, table)
            if label
        }
    with open_table_writer(path) as write_rows:
        write_rows(table, _build_sheet(pipeline, records))
    summary = f"{len(rows):,} rows to label, and {len(records) - len(rows):,} earlier labels"
    log_info(pipeline.settings.verbose, f"wrote {path}: {summary}")
    return pipeline


def _check_labels_are_known(path: Path, table: Table, column: LabelColumn) -> None:
    """Raise ValueError if replacing the sheet at `path` would lose one of its labels."""
    with suppress(ValueError):  # the sheet of another table
        rows = [item.row_index for item in read_page_labels(path, table) if item.label]
        if not column.fill_mask[rows].any():
            return
    raise ValueError(
        f"{path} has {count_labels(path):,} labels that would be lost; choose another name for the "
        f"output, and pass this file as {format_option('page_labels', flag='--labels')}"
    )


def _build_sheet(pipeline: Pipeline, records: dict[int, tuple[str, str]]) -> pd.DataFrame:
    """`records` maps a row index to its label and to how the row was selected."""
    table, rows, names = pipeline.dataset.table, list(records), _list_shown_columns(pipeline)
    labels, selections = zip(*records.values(), strict=True)
    sheet = table.cells[names].iloc[rows]
    for name in RESERVED_NAMES:
        new_name = name
        while new_name in sheet or (new_name != name and new_name in table.cells):
            new_name += "_"
        sheet = sheet.rename(columns={name: new_name})
    sheet.insert(0, "row", pd.array([str(row + 1) for row in rows], "string"))
    sheet.insert(1, "label", pd.array(labels, "string"))
    fields = {SELECTION_FIELD: list(selections)} | _identify_rows(pipeline, names, rows)
    return sheet.assign(**{name: pd.array(cells, "string") for name, cells in fields.items()})


def _list_shown_columns(pipeline: Pipeline) -> list[str]:
    """Return the columns that help a person to label, and that later rounds do not change."""
    excluded = pipeline._find_excluded_columns()
    cells = pipeline.dataset.table.cells
    return [name for name in cells if name not in excluded and not contains_vectors(cells[name])]


def _identify_rows(pipeline: Pipeline, names: list[str], rows: list[int]) -> dict[str, list[str]]:
    """Return the cells of `HASH_FIELDS`, or none if no column identifies the rows."""
    values = pipeline.dataset.table.values
    names, hashes = select_hashed_columns({name: values[name] for name in names}, len(values))
    if not names:
        return {}
    _, inverse, copy_counts = np.unique(hashes, return_inverse=True, return_counts=True)
    cells = (
        list(map(format_row_hash, hashes[rows].tolist())),
        list(map(str, copy_counts[inverse[rows]])),
        [json.dumps(names)] * len(rows),
        [hash_row_order(hashes)] * len(rows),
    )
    return dict(zip(HASH_FIELDS, cells, strict=True))

"""The duplicates and likely label errors of a data set, as tables and as a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._files import check_output_path
from .._logging import log_info, shorten_to_line
from .._option_names import format_option
from .._types import BoolArray, IndexArray
from ..io._number_parsing import is_number
from ..io._table_writer import check_table_suffix, open_table_writer
from ..tables._roles import FEATURE_ROLES, TEXT_ROLES, format_names
from ._label_column import LabelColumn, find_empty_rows
from ._label_learning import get_labeling_features
from ._labeling import resolve_labels
from ._numeric_target import MAX_SCALE_SIZE, parse_continuous_target
from ._pipeline import Pipeline

if TYPE_CHECKING:
    from ..neighbors._duplicates import Duplicates, PairTest
    from ..semi_supervised._label_errors import LabelErrors

MIN_TEXT_SIMILARITY = 0.7  # the Jaccard similarity of character trigrams
MIN_ERROR_SCORE = 0.5  # `export_audit` flags the labels above it
MAX_LISTED_ROWS = 10


def find_duplicates(pipeline: Pipeline) -> pd.DataFrame:
    """See `DatasetMap.find_duplicates`."""
    rows, originals, distances, _ = _match_rows(pipeline)
    return pd.DataFrame({"row": rows, "duplicate_of": originals, "distance": distances})


def find_label_errors(
    pipeline: Pipeline, labels: str | ArrayLike | None
) -> tuple[Pipeline, pd.DataFrame]:
    """Return a pipeline whose features exclude the labels, and a row for each checked label."""
    pipeline, _, column, original_values = resolve_labels(pipeline, labels, None)
    if _is_continuous(pipeline, column):
        raise ValueError(_describe_continuous(column))
    errors = _rank_labels(pipeline, column)
    classes = pd.Series([original_values.get(name, name) for name in column.classes]).to_numpy()
    return pipeline, pd.DataFrame(
        {
            "row": errors.rows,
            "label": classes[column.class_indices[errors.rows]],
            "suggested_label": classes[errors.suggested_classes],
            "score": errors.scores,
        }
    )


def export_audit(pipeline: Pipeline, paths: Sequence[Path]) -> str:
    """Validate all `paths`, write each, and return the report. See `DatasetMap.export_audit`."""
    for path in paths:
        check_table_suffix(path)
        check_output_path(path, pipeline.list_input_paths())
    table, column = pipeline.dataset.table, None
    if pipeline.settings.target is not None:
        pipeline, _, column, _ = resolve_labels(pipeline, None, None)
    duplicates = _match_rows(pipeline)
    findings = {
        "duplicate_of": (duplicates.rows, table.row_numbers[duplicates.originals].astype(str)),
        "duplicate_kind": (duplicates.rows, np.where(duplicates.is_exact, "exact", "near")),
    }
    lines = _describe_duplicates(pipeline, duplicates)
    if column is not None and _is_continuous(pipeline, column):
        lines += ["", f"labels: not checked; {_describe_continuous(column)}"]
    elif column is not None:
        errors = _rank_labels(pipeline, column)
        is_flagged = errors.scores > MIN_ERROR_SCORE
        rows, scores = errors.rows[is_flagged], errors.scores[is_flagged]
        suggestions = errors.suggested_classes[is_flagged]
        findings[f"{column.cells.name}_suggested"] = rows, column.classes.to_numpy()[suggestions]
        findings[f"{column.cells.name}_error_score"] = rows, np.char.mod("%.3f", scores)
        lines += ["", *_describe_label_errors(pipeline, column, errors, len(rows))]
    cells = _add_findings(table.cells, findings)
    for path in dict.fromkeys(paths):
        with open_table_writer(path) as write_rows:
            write_rows(table, cells)
        log_info(pipeline.settings.verbose, f"wrote {path}")
    return "\n".join(lines)


def _find_empty_rows(pipeline: Pipeline) -> BoolArray:
    """Return a mask of the rows that have no content to compare."""
    columns = pipeline.columns
    if columns.values or columns.texts is None:
        return find_empty_rows(pipeline.dataset.table.values, columns.roles)
    return _find_blank_texts(columns.texts) & (pipeline.dataset.matrix is None)


def _find_blank_texts(texts: list[str]) -> BoolArray:
    return np.array([not text.strip() for text in texts], bool)


def _match_rows(pipeline: Pipeline) -> "Duplicates":
    if pipeline.is_network:
        raise ValueError("finding duplicates needs rows, not a network")
    graph, columns = pipeline.graph, pipeline.columns
    from ..neighbors._duplicates import (
        find_duplicate_rows,
        find_first_copies,
        find_first_equal_rows,
    )

    texts, matrix = columns.texts, pipeline.dataset.matrix
    names = columns.get_names(*set(FEATURE_ROLES) - set(TEXT_ROLES))
    keys = _compute_value_keys(pipeline, names) if matrix is None else find_first_equal_rows(matrix)
    if texts is not None:
        keys = find_first_copies(zip(keys.tolist(), texts, strict=True))
    return find_duplicate_rows(
        graph,
        np.where(_find_empty_rows(pipeline), -1, keys),
        None if texts is None else _create_text_test(pipeline, texts, names),
        **pipeline.settings.run_options,
    )


def _create_text_test(pipeline: Pipeline, texts: list[str], value_names: list[str]) -> "PairTest":
    """Return a test for similar characters in `texts`, and equal values in the other columns.

    Distances do not suffice: texts on one topic can be closer than a text and its misspelled copy.
    """
    from ..text._shingles import Shingles

    columns = pipeline.columns
    if columns.get_names("covered by the vectors"):  # these vectors differ whenever the texts do
        value_names = [name for name in value_names if columns.roles[name] != "vector"]
    shingles, keys = Shingles(texts), _compute_value_keys(pipeline, value_names)
    is_blank = _find_blank_texts(texts)

    def test_pairs(rows: IndexArray, others: IndexArray, is_close: BoolArray) -> BoolArray:
        is_similar = shingles.compute_similarities(rows, others) >= MIN_TEXT_SIMILARITY
        is_match = is_similar & (keys[rows] == keys[others])
        return np.where(is_blank[rows] & is_blank[others], is_close, is_match)

    return test_pairs


def _compute_value_keys(pipeline: Pipeline, names: list[str]) -> IndexArray:
    """Return, for each row, the index of the first row with the same values in columns `names`."""
    from ..neighbors._duplicates import find_first_copies, find_first_equal_rows

    columns, keys = pipeline.columns, np.zeros(pipeline.dataset.row_count, np.intp)
    for name in names:
        match columns.roles[name]:
            case "vector":
                codes = find_first_equal_rows(columns.get_values(name).to_numpy())
            case "number":
                codes = columns.get_values(name).factorize()[0]
            case _:  # spellings of one category are equal, as they are in the features
                codes = columns.encode_column(name).codes
        keys = find_first_copies(zip(keys.tolist(), codes.tolist(), strict=True))
    return keys


def _is_continuous(pipeline: Pipeline, column: LabelColumn) -> bool:
    return (
        len(column.classes) > MAX_SCALE_SIZE
        and any(map(is_number, column.classes))  # avoids building the features for most targets
        and parse_continuous_target(column, get_labeling_features(pipeline)) is not None
    )


def _describe_continuous(column: LabelColumn) -> str:
    return f"column {column.cells.name!r} holds continuous numbers, and label errors need classes"


def _rank_labels(pipeline: Pipeline, column: LabelColumn) -> "LabelErrors":
    graph = pipeline.graph
    from ..semi_supervised._label_errors import rank_label_errors

    class_indices = np.where(_find_empty_rows(pipeline), -1, column.class_indices)
    return rank_label_errors(graph, class_indices, **pipeline.settings.run_options)


def _add_findings(cells: pd.DataFrame, findings: dict[str, tuple[IndexArray, Any]]) -> pd.DataFrame:
    """Return `cells` with a new column for each (rows, their cells) of `findings`."""
    suffix, output = "", cells.copy(deep=False)
    while any(name + suffix in cells for name in findings):
        suffix += "_"
    for name, (rows, values) in findings.items():
        column = np.full(len(cells), "", object)
        column[rows] = values
        output[name + suffix] = pd.array(column, "string")
    return output


def _describe_duplicates(pipeline: Pipeline, duplicates: "Duplicates") -> list[str]:
    rows, originals, _, is_exact = duplicates
    lines = [
        f"duplicates: {len(rows):,} of {pipeline.dataset.row_count:,} rows repeat an earlier row "
        f"({is_exact.sum():,} exactly, {np.sum(~is_exact):,} nearly)"
    ]
    columns = pipeline.columns
    if columns.get_names("text") and (names := columns.get_names(*set(FEATURE_ROLES) - {"text"})):
        lines.append(
            f"duplicates must also be equal in {format_names(names)}; "
            f"{format_option('text', columns.get_names('text')[0])} compares only that text"
        )
    counts = np.bincount(originals)
    _, first_indices = np.unique(originals, return_index=True)
    order = np.argsort(-counts[originals[first_indices]], kind="stable")
    for index in first_indices[order[:MAX_LISTED_ROWS]]:
        other_count = counts[originals[index]] - 1
        lines += [
            f"  {pipeline.format_row(originals[index])}",
            f"    {pipeline.format_row(rows[index])}"
            + f" (and {other_count:,} more)" * bool(other_count),
        ]
    return lines


def _describe_label_errors(
    pipeline: Pipeline, column: LabelColumn, errors: "LabelErrors", flagged_count: int
) -> list[str]:
    names = [shorten_to_line(name, 30) for name in column.classes]
    lines = [f"labels: {flagged_count:,} of {len(errors.rows):,} checked are probably wrong"]
    for index in range(min(flagged_count, MAX_LISTED_ROWS)):
        row, score = errors.rows[index], errors.scores[index]
        suggestion = errors.suggested_classes[index]
        change = f"{names[column.class_indices[row]]} -> {names[suggestion]}"
        lines.append(f"  {change} ({score:.0%})  {pipeline.format_row(row)}")
    counts = np.bincount(column.class_indices[column.class_indices >= 0], minlength=len(names))
    if single_names := [names[index] for index in np.flatnonzero(counts == 1)]:
        lines.append(f"classes with one row were not checked: {format_names(single_names)}")
    if predicted_count := column.provenance.is_predicted.sum():
        lines.append(f"{predicted_count:,} earlier predictions were not checked")
    if column.provenance.is_unverified.any():
        lines.append(column.describe_unverified())
    return lines

"""The texts and labels of a table, for a text classifier."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from .._logging import log_info
from .._option_names import format_option
from ..io._batches import iterate_datasets, read_first_block
from ..io._format_detection import detect_format, get_suffix_format
from ..io._header import is_common_name, make_unique_names
from ..io._input_file import InputFile
from ..io._read import ReadOptions, read_table
from ..io._table import Table
from ..io._table_writer import open_table_writer
from ..tables._roles import format_names, infer_role, join_text_columns, require_columns
from ._label_cells import parse_labels

ROWS_PER_BATCH = 10_000


def read_examples(
    path: Path, options: ReadOptions, text_names: Sequence[str], target: str, verbose: bool
) -> tuple[list[str], list[str]]:
    """Return the texts and labels of the rows that have a label."""
    table = _read_table(path, options, verbose)
    texts, parsed = join_text_columns(table.cells, text_names), parse_labels(table.cells[target])
    labels = parsed.labels.dropna()
    if parsed.marker_counts:
        log_info(verbose, parsed.describe_markers())
    if skipped_count := len(texts) - len(labels):
        log_info(verbose, f"skipped {skipped_count:,} rows that have no label")
    return [texts[row] for row in labels.index], labels.tolist()


def read_row_texts(
    path: Path, options: ReadOptions, text_names: Sequence[str], verbose: bool
) -> list[str]:
    """Return a text per data row of the table, including the blank rows that the reader skips."""
    table = _read_table(path, options, verbose)
    row_range = table.row_range or range(1, table.row_numbers[-1] + 1)
    text_names = text_names or _choose_text_column(table, path, verbose)
    texts = np.full(len(row_range), "", object)
    texts[table.row_numbers - row_range.start] = np.array(
        join_text_columns(table.cells, text_names), object
    )
    return list(texts)


def is_table_file(path: Path, encoding: str | None) -> bool:
    """Return whether `path` is a table by its suffix, or has records or columns with a header."""
    file = InputFile(path, encoding)
    if get_suffix_format(file) is not None:
        return True
    try:
        head = read_first_block(file, encoding)[0]
        file_format = detect_format(head, tables_only=True)
        if file_format != "table":
            return file_format == "json"
        titles = read_table(head, ReadOptions(file_format)).titles
    except ValueError:  # lines of text need not be a valid table
        return False
    return len(titles) > 1 and any(map(is_common_name, titles))


def write_predictions(
    path: Path,
    options: ReadOptions,
    text_names: Sequence[str],
    predict_columns: Callable[[list[str]], dict[str, Any]],
    output_path: Path,
    verbose: bool,
) -> None:
    """Write the table in `path`, with the columns that `predict_columns` returns for its texts."""
    with open_table_writer(output_path) as write:
        for dataset in iterate_datasets(path, options, ROWS_PER_BATCH):
            table = dataset.table
            _report_table(table, path, options, verbose)
            text_names = text_names or _choose_text_column(table, path, verbose)
            columns = predict_columns(join_text_columns(table.cells, text_names))
            names = make_unique_names([*table.cells, *columns])[-len(columns) :]
            write(table, table.cells.assign(**dict(zip(names, columns.values(), strict=True))))
    log_info(verbose, f"wrote {output_path}")


def _choose_text_column(table: Table, path: Path, verbose: bool) -> list[str]:
    """Return the only column of strings or else of prose, or the column named "text"."""
    values = table.values
    strings = [name for name in values if isinstance(values[name].dtype, pd.StringDtype)]
    prose = [name for name in strings if infer_role(name, values[name]) == "text"]
    for names in strings, prose, [name for name in values if name.lower() == "text"]:
        if len(names) == 1:
            log_info(verbose, f"{path.name}: the text is column {names[0]!r}")
            return names
    raise ValueError(
        f"cannot determine the column of text in {path}; select from "
        f"{format_names(values.columns)} with {format_option('text')}"
    )


def _read_table(path: Path, options: ReadOptions, verbose: bool) -> Table:
    table = read_table(InputFile(path, options.encoding), options)
    _report_table(table, path, options, verbose)
    return table


def _report_table(table: Table, path: Path, options: ReadOptions, verbose: bool) -> None:
    require_columns(list(options.expected_names), table.cells, path)
    for note in table.notes:
        log_info(verbose, f"{path.name}: {note}")

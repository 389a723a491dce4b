"""Reading the labels file of a page or of `suggest`, and matching its records to table rows."""

import json
import re
import warnings
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from ..io._delimited import DelimitedText
from ..io._dialect import detect_delimiter
from ..io._formulas import unescape_formula
from ..io._input_file import InputFile
from ..io._read import ReadOptions, read_table, resolve_format
from ..io._table import Table
from ..tables._roles import contains_vectors, format_names
from ..tables._row_hashes import are_mostly_distinct, format_row_hash, hash_row_order, hash_rows

HASH_FIELDS = ("row_hash", "copies", "hashed_columns", "order_hash")
SELECTION_FIELD, RANDOM_SELECTION = "selected_by", "random"  # in a sheet of `suggest`
PREFIX_LENGTH = 40  # of the `begins` field in files from version 0.1.0
# Rounding by a spreadsheet can move a number into the adjacent quantization bin.
BIN_OFFSETS = (0, 0.001, -0.001, 0.02, -0.02)
ROW_NUMBER_HINT = "if the row order is unchanged, keep only the columns 'row' and 'label'"


class PageLabel(NamedTuple):
    row_index: int  # in the table
    label: str
    location: str  # file name and row in the labels CSV, for error messages


def read_page_labels(path: Path, table: Table) -> list[PageLabel]:
    """Match each label in the file at `path` to a row of `table`, or raise ValueError.

    Rows are matched by `row_hash`. A file without that column is matched by `row`, which is
    verified against `begins` if the file has that column.
    """
    return _match_labels(_read_records(path), path, table)


def read_random_rows(path: Path, table: Table) -> list[int]:
    """Return the rows of `table` that the file at `path` labels as part of a random sample."""
    records = _read_records(path)
    if SELECTION_FIELD not in records:
        return []
    is_random = records[SELECTION_FIELD].str.strip() == RANDOM_SELECTION
    locations = {_format_location(path, number) for number in records.index[is_random]}
    labels = _match_labels(records, path, table) if locations else []
    return [row for row, label, location in labels if label and location in locations]


def count_labels(path: Path) -> int:
    """Return the number of labels in the file at `path`, or 0 if it is not a labels file."""
    try:
        records = _read_records(path) if path.is_file() else pd.DataFrame()
    except ValueError:
        return 0
    if not {"row", "label"} <= set(records):
        return 0
    return sum(bool(label.strip()) for label in records["label"])


def _format_location(path: Path, row_number: int) -> str:
    return f"{path}, row {row_number}"


def _match_labels(records: pd.DataFrame, path: Path, table: Table) -> list[PageLabel]:
    has_hashes = not set(HASH_FIELDS).isdisjoint(records)
    required = ["row", "label", *(HASH_FIELDS if has_hashes else ())]
    if not set(required) <= set(records):
        raise ValueError(
            f"{path} must have the columns {format_names(required)}; "
            f"it has {format_names(records.columns)}"
        )
    labels = []
    for row_number, number, label in zip(
        records.index, records["row"].tolist(), records["label"].tolist(), strict=True
    ):
        location = _format_location(path, row_number)
        row_index = _parse_count(number, "row", location) - 1
        labels.append(PageLabel(row_index, unescape_formula(label.strip()), location))
    if has_hashes:
        return _match_records(labels, records, table)
    _check_row_indices(labels, table)
    if "begins" in records:
        _verify_prefixes(labels, records["begins"].tolist(), table)
    return labels


def _check_row_indices(labels: list[PageLabel], table: Table) -> list[PageLabel]:
    for row_index, _, location in labels:
        if row_index >= (row_count := len(table.row_numbers)):
            raise ValueError(f"{location}: {row_index + 1} is not a row from 1 to {row_count:,}")
    return labels


def _read_rows(file: InputFile) -> Iterable[list[str]]:
    file_format = resolve_format(file, ReadOptions())
    if file_format == "workbook":
        from ..io._workbook import read_sheet

        grid = read_sheet(file, None)[0]
        return (grid.get_row(index) for index in range(len(grid)))
    if file_format == "parquet":
        cells = read_table(file, ReadOptions()).cells.select_dtypes(exclude=object)
        return [list(cells), *cells.astype("string").fillna("").to_numpy().tolist()]
    return DelimitedText(file.text, detect_delimiter(file.text).delimiter).read_rows()


def _read_records(path: Path) -> pd.DataFrame:
    """Return the cells as text, indexed by row number.

    `read_table` would infer types, reject labels such as "1,5" and "1.5" in one column, and drop a
    last record with the label "total".
    """
    rows = enumerate(_read_rows(InputFile(path)), 1)
    records = {number: cells for number, cells in rows if "".join(cells).strip()}
    header_numbers = (
        number
        for number, cells in records.items()
        if {"row", "label"} <= {cell.strip().lower() for cell in cells}
    )
    header_number = next(header_numbers, min(records, default=0))  # below any instructions
    header = _normalize_header(records.get(header_number, []))
    records = {number: cells for number, cells in records.items() if number > header_number}
    for number, cells in records.items():
        if any(cells[len(header) :]):
            raise ValueError(f"{path}, row {number} has more cells than the header")
        records[number] = (cells + [""] * len(header))[: len(header)]
    frame = pd.DataFrame(list(records.values()), list(records), header, dtype=object)
    return frame.loc[:, ~frame.columns.duplicated()]


def _normalize_header(cells: list[str]) -> list[str]:
    """Restore the case of retyped field names, such as "Label", that the file would lack."""
    names = [cell.strip() for cell in cells]
    fields = {"row", "label"}
    if fields.isdisjoint(names):  # otherwise a column of the user's table may be named "Copies"
        fields |= {SELECTION_FIELD, *HASH_FIELDS}
    return [name.lower() if name.lower() in fields - set(names) else name for name in names]


def _parse_count(cell: str, field: str, location: str) -> int:
    """Accept a positive integer, also with the zero decimals that a spreadsheet can append."""
    if not (match := re.fullmatch(r"0*([1-9][0-9]{0,17})([.,]0{1,2})?", cell.strip())):
        raise ValueError(f"{location}: {field} must be a positive integer; got {cell!r}")
    return int(match[1])


def _match_records(
    labels: Sequence[PageLabel], records: pd.DataFrame, table: Table
) -> list[PageLabel]:
    # A file can concatenate the exports of several pages.
    exports: dict[tuple[str, str], dict[tuple[str, int], list[PageLabel]]] = {}
    fields = (records[field].str.strip().tolist() for field in HASH_FIELDS)
    for label, row_hash, copies, names, order_hash in zip(labels, *fields, strict=True):
        if not re.fullmatch(r"h[0-9a-f]{16}", row_hash):
            raise ValueError(f"{label.location}: invalid row_hash {row_hash!r}")
        if label.label:
            groups = exports.setdefault((names, order_hash), defaultdict(list))
            groups[row_hash, _parse_count(copies, "copies", label.location)].append(label)
    return [
        label
        for (names, order_hash), groups in exports.items()
        for label in _match_export(groups, names, order_hash, table, SELECTION_FIELD in records)
    ]


def _parse_hashed_columns(cell: str, table: Table, location: str) -> list[str]:
    try:
        names = json.loads(cell)
    except ValueError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{location}: hashed_columns must be a JSON list of names; got {cell!r}")
    if not names and not all(contains_vectors(column) for _, column in table.values.items()):
        raise ValueError(
            f"{location}: the page had no column that identifies its rows, so the labels cannot "
            f"be verified; {ROW_NUMBER_HINT}"
        )
    # The table reader normalizes column names, and pandas does not.
    names = [name if name in table.values else normalize("NFC", name.strip()) for name in names]
    if missing := [name for name in names if name not in table.values]:
        raise ValueError(
            f"{location}: rows are identified by the column {missing[0]!r}, but the table has "
            f"only {format_names(table.values.columns)}"
        )
    return names


def _match_export(
    groups: dict[tuple[str, int], list[PageLabel]],
    names_cell: str,
    order_hash: str,
    table: Table,
    is_sheet: bool,
) -> list[PageLabel]:
    """`groups` maps a row hash and its number of occurrences in the page to its labels."""
    location = next(iter(groups.values()))[0].location
    names = _parse_hashed_columns(names_cell, table, location)
    if not (order_match := re.fullmatch(r"n([0-9]{1,18})-[0-9a-f]{16}", order_hash)):
        raise ValueError(f"{location}: invalid order_hash {order_hash!r}")
    page_row_count = int(order_match[1])
    if not names:  # the rows of a plain matrix have no identity but their index
        if page_row_count != len(table.row_numbers):
            raise ValueError(
                f"{location}: the page had {page_row_count:,} rows, but the data has "
                f"{len(table.row_numbers):,}"
            )
        return _check_row_indices([label for group in groups.values() for label in group], table)
    hashes = hash_rows(table.values, names)
    page_hashes = hashes[:page_row_count]
    # Rows of equal hash look the same in a sheet, but a page also shows their positions in the map.
    is_same_order = hash_row_order(page_hashes) == order_hash and (
        is_sheet or are_mostly_distinct(page_hashes)
    )

    @cache
    def index_rows(bin_offset: float) -> dict[str, list[int]]:
        shifted = hash_rows(table.values, names, bin_offset) if bin_offset else hashes
        rows_by_hash = defaultdict(list)
        for row_index, row_hash in enumerate(shifted.tolist()):
            rows_by_hash[format_row_hash(row_hash)].append(row_index)
        return rows_by_hash

    matched: list[PageLabel] = []
    unmatched: list[PageLabel] = []
    for (row_hash, copy_count), labels in groups.items():
        rows = next(filter(None, (index_rows(offset).get(row_hash) for offset in BIN_OFFSETS)), [])
        if not rows:
            unmatched += labels
        elif is_same_order and {label.row_index for label in labels} <= set(rows):
            matched += labels
        else:
            matched += _assign_rows(labels, copy_count, rows, names, table)
    if unmatched:
        summary = (
            f"{len(unmatched):,} of {sum(map(len, groups.values())):,} labels match no row's "
            f"{format_names(names)} (first: {unmatched[0].location})"
        )
        if not matched or len(unmatched) > page_row_count - len(hashes):
            raise ValueError(
                f"{summary}; those rows were edited or replaced after the map was made; restore "
                "them, or delete their labels from the file"
            )
        warnings.warn(f"{summary}; skipped them as deleted rows", stacklevel=2)
    return matched


def _assign_rows(
    labels: Sequence[PageLabel], copy_count: int, rows: list[int], names: list[str], table: Table
) -> list[PageLabel]:
    """Assign `labels` of one hash to its `rows`, if the result does not depend on their order."""
    page_rows = sorted({label.row_index for label in labels})
    is_uniform = len(page_rows) == copy_count and len({label.label for label in labels}) == 1
    if is_uniform and len(rows) <= copy_count:
        return [labels[0]._replace(row_index=row_index) for row_index in rows]
    if len(page_rows) <= copy_count <= len(rows) and _are_identical(rows, table):
        row_by_page_row = dict(zip(page_rows, rows, strict=False))
        return [label._replace(row_index=row_by_page_row[label.row_index]) for label in labels]
    raise ValueError(
        f"{labels[0].location}: the label is ambiguous, because {copy_count:,} of the page's rows "
        f"and {len(rows):,} of the table's have the same {format_names(names)}; "
        f"delete it from the file or, {ROW_NUMBER_HINT}"
    )


def _are_identical(rows: Sequence[int], table: Table) -> bool:
    """Return whether `rows` are equal in every column, including columns of vectors."""
    return len(rows) == 1 or all(
        len({cell.tobytes() if isinstance(cell, np.ndarray) else cell for cell in column}) == 1
        for _, column in table.cells.iloc[list(rows)].items()
    )


def _normalize_prefix(text: str) -> str:
    return " ".join(text.lstrip()[: 10 * PREFIX_LENGTH].split()).lstrip("' ")


def _verify_prefixes(labels: Sequence[PageLabel], prefixes: Sequence[str], table: Table) -> None:
    """Raise ValueError unless one column starts with `prefixes`, and they identify the rows."""
    row_indices = [label.row_index for label in labels]
    normalized = list(map(_normalize_prefix, prefixes))
    columns = [column for _, column in table.cells.items() if pd.api.types.is_string_dtype(column)]
    if not labels:
        return
    if not columns or not any(normalized):
        raise ValueError(
            f"{labels[0].location}: 'begins' cannot identify the rows, because it is empty or the "
            f"table has no text; {ROW_NUMBER_HINT}"
        )

    def find_mismatches(column: pd.Series) -> list[int]:
        return [
            index
            for index, cell in enumerate(column.iloc[row_indices].tolist())
            if not _normalize_prefix(cell).startswith(normalized[index])
        ]

    column = min(columns, key=lambda column: len(find_mismatches(column)))
    if mismatches := find_mismatches(column):
        row_index, _, location = labels[mismatches[0]]
        raise ValueError(
            f"{location}: row {row_index + 1} of the data does not start with "
            f"{normalized[mismatches[0]]!r}; the table has changed since the map was made"
        )

    cells = list(map(_normalize_prefix, column.tolist()))
    order = sorted(range(len(cells)), key=cells.__getitem__)
    label_by_row = {label.row_index: label.label for label in labels}

    @cache
    def is_ambiguous(prefix: str, is_entire_cell: bool) -> bool:
        start = bisect_left(order, prefix, key=cells.__getitem__)
        last_text = prefix if is_entire_cell else prefix + "\U0010ffff"
        rows = order[start : bisect_right(order, last_text, key=cells.__getitem__)]
        return len(set(map(label_by_row.get, rows))) > 1 and not _are_identical(rows, table)

    ambiguous = [
        label
        for label, original, prefix in zip(labels, prefixes, normalized, strict=True)
        if is_ambiguous(prefix, len(original) < PREFIX_LENGTH and cells[label.row_index] == prefix)
    ]
    if ambiguous:
        raise ValueError(
            f"{len(ambiguous):,} of {len(labels):,} labels are ambiguous, because other rows "
            f"start with the same 'begins' (first: {ambiguous[0].location}); delete them from the "
            f"file or, {ROW_NUMBER_HINT}"
        )

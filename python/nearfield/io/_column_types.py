"""Restoring the types of a table's columns, for the output formats that store types."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._types import IndexArray
from ._cells import Cells, format_value, is_filled, make_cells, replace_empty_with_null
from ._table import Table, parse_table

EXACT_DIGIT_COUNT = 15  # of float64, and of a spreadsheet
# Digits and marks, without a unit, a plus sign or a leading zero.
BARE_NUMBER = r"^(-?((0|[1-9][0-9]*)([.,][0-9]+)*|[.,][0-9]+)([eE][-+]?[0-9]+)?)?$"
PREDICTION_NAME = re.compile(r"(?P<target>.+)_(?P<field>predicted|confidence)_*", re.DOTALL)
CONVERSION_ERRORS = (pa.ArrowException, OverflowError, TypeError, ValueError)


class TypedColumn(NamedTuple):
    values: pa.Array
    cells: pa.Array  # the original text of `values`, or an array of the null type

    def format_text(self) -> pa.LargeStringArray:
        """Return the column as text, for an output that cannot store its type."""
        if not pa.types.is_null(self.cells.type):
            return self.cells
        with suppress(pa.ArrowException):
            return self.values.cast(pa.large_string())
        return replace_empty_with_null(make_cells(list(map(format_value, self.values.to_pylist()))))


def restore_types(table: Table, cells: pd.DataFrame) -> dict[str, TypedColumn]:
    """Return the columns of `cells`, which are rows of `table.cells` with any changes."""
    rows, columns = cells.index.to_numpy(), dict[str, TypedColumn]()
    for name, column in cells.items():
        if not isinstance(column.dtype, pd.StringDtype):
            values = _convert_values(table, name, column, rows)
            columns[name] = TypedColumn(values, pa.nulls(len(rows)))
            continue
        text = _convert_text(column)
        if name in table.raw_columns:
            values = _restore_type(table, name, text, rows)
        else:
            values = _parse_cells(text) if _is_numeric_prediction(name, columns) else None
        text = replace_empty_with_null(text)
        is_text = values is None
        columns[name] = TypedColumn(*((text, pa.nulls(len(rows))) if is_text else (values, text)))
    return columns


def is_vector_column(column: pd.Series) -> bool:
    return column.dtype == object and any(isinstance(item, np.ndarray | list) for item in column)


def is_missing_vector(vector: object) -> bool:
    return bool(np.all(pd.isna(vector)))


def _is_numeric_prediction(name: str, columns: dict[str, TypedColumn]) -> bool:
    """Return whether `name` is a formatted confidence, or repeats labels that are numbers."""
    match = PREDICTION_NAME.fullmatch(name)
    if match is None or match["target"] not in columns:
        return False
    target_type = columns[match["target"]].values.type
    is_numeric = pa.types.is_integer(target_type) or pa.types.is_floating(target_type)
    return bool(match["field"] == "confidence" or is_numeric)


def _combine_chunks(array: Any) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _convert_text(column: pd.Series) -> Cells:
    return _combine_chunks(make_cells(column)).fill_null("")


def _convert_values(table: Table, name: str, column: pd.Series, rows: IndexArray) -> pa.Array:
    if not is_vector_column(column):
        return _convert_series(column)
    original = table.raw_columns.get(name)
    is_unchanged = isinstance(original, np.ndarray) and all(
        item is original[row] for item, row in zip(column, rows, strict=True)
    )
    if is_unchanged and (source := _get_source(table, name)) is not None:
        return source.take(rows)
    return _convert_vectors(column)


def _convert_vectors(vectors: Any) -> pa.Array:
    items = [None if is_missing_vector(item) else np.asarray(item) for item in vectors]
    return pa.array([item if item is None or item.ndim == 1 else item.tolist() for item in items])


def _convert_series(column: pd.Series) -> pa.Array:
    """Return `column` as an Arrow array, which is a union if its values differ in type."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    is_missing = column.isna().to_numpy()
    types = list(dict.fromkeys(map(type, column[~is_missing]))) if column.dtype == object else []
    if len(types) < 2 or set(types) == {int, float}:
        return _combine_chunks(pa.array(column, from_pandas=True))
    codes = np.zeros(len(column), np.int8)
    codes[~is_missing] = [types.index(type(item)) for item in column[~is_missing]]
    children = [
        pa.array(np.where((codes == code) & ~is_missing, column.to_numpy(), None))
        for code in range(len(types))
    ]
    return pa.UnionArray.from_sparse(pa.array(codes), children)


def _get_source(table: Table, name: str) -> pa.Array | None:
    """Return the typed input column, or None if there is none or Arrow cannot represent it."""
    source = table.source_columns.get(name)
    if not isinstance(source, pd.Series):
        return _combine_chunks(source)
    with suppress(*CONVERSION_ERRORS):
        values = _convert_series(source)
        # Arrow's IPC format cannot store a categorical of intervals, such as pandas.cut returns.
        if not isinstance(getattr(values.type, "value_type", None), pa.BaseExtensionType):
            return values
    return None


def _restore_type(table: Table, name: str, text: Cells, rows: IndexArray) -> pa.Array | None:
    """Return the values that `text` represents, or None if it must stay text."""
    if table.cells[name].dtype == object:
        return None
    original = _convert_text(table.cells[name]).take(rows)
    is_changed = pc.not_equal(text, original).to_numpy(zero_copy_only=False)
    if name in table.source_columns:
        if (source := _get_source(table, name)) is not None:
            with suppress(*CONVERSION_ERRORS):
                return _replace_values(source.take(rows), text, is_changed)
        return None
    if is_changed.any():
        return _parse_cells(text, table.decimal_marks.get(name))
    parsed = table.parsed_columns[name]
    return _convert_parsed(text, parsed[rows] if isinstance(parsed, np.ndarray) else None)


def _replace_values(values: pa.Array, text: Cells, is_changed: Any) -> pa.Array | None:
    """Return `values` with the changed cells of `text`, or None if one does not fit their type."""
    if not is_changed.any():
        return values
    is_categorical = pa.types.is_dictionary(values.type)
    decoded = values.dictionary_decode() if is_categorical else values
    if (new_values := _cast_cells(text.filter(is_changed), decoded.type)) is None:
        return None
    indices = np.arange(len(values))
    indices[is_changed] = len(values) + np.arange(len(new_values))
    merged = pa.concat_arrays([decoded, new_values]).take(indices)
    if not is_categorical:
        return merged
    categories = pa.concat_arrays([values.dictionary, new_values.drop_null()]).unique()
    codes = pc.index_in(merged, categories)
    return pa.DictionaryArray.from_arrays(codes, categories, ordered=values.type.ordered)


def _cast_cells(text: Cells, data_type: pa.DataType) -> pa.Array | None:
    """Return `text` as `data_type`, or None if that alters it beyond case and trailing zeros."""
    if pa.types.is_float64(data_type):
        numbers = _parse_cells(text)
        return None if numbers is None else numbers.cast(data_type)
    values = replace_empty_with_null(text).cast(data_type)
    formatted = values.cast(pa.large_string()).fill_null("")
    return values if pc.utf8_lower(formatted).equals(pc.utf8_lower(text)) else None


def _parse_cells(text: Cells, decimal: str | None = None) -> pa.Array | None:
    parsed = parse_table({"": text}, default_decimal=decimal or ".").parsed_columns[""]
    return _convert_parsed(text, parsed if isinstance(parsed, np.ndarray) else None)


def _convert_parsed(text: Cells, parsed: Any) -> pa.Array | None:
    """Return the numbers or vectors `parsed`, or None if they omit information in `text`."""
    is_present = is_filled(text)
    if not is_present.any():
        return pa.nulls(len(text))
    if parsed is None:
        return None
    if parsed.dtype == object:
        return _convert_vectors(parsed)
    numbers = parsed[is_present]
    is_bare = pc.all(pc.match_substring_regex(text, BARE_NUMBER)).as_py()
    if not is_bare or not np.isfinite(numbers).all():
        return None
    if len(np.unique(numbers.view(np.int64))) < len(text.filter(is_present).unique()):
        return None  # sections such as 1.1 and 1.10
    for row in np.flatnonzero(pc.binary_length(text).to_numpy() > EXACT_DIGIT_COUNT):
        if not _has_exact_digits(text[row].as_py(), parsed[row]):
            return None
    values = pa.array(parsed, from_pandas=True)
    has_marks = pc.any(pc.match_substring_regex(text, "[.,eE]")).as_py()
    return values if has_marks else values.cast(pa.int64())


def _has_exact_digits(cell: str, value: float) -> bool:
    """Return whether rounding `value` to the precision of `cell` reproduces its digits."""
    digits = re.sub(r"[eE].*|\D", "", cell).strip("0") or "0"
    return digits == re.sub(r"e.*|\D", "", f"{value:.{len(digits) - 1}e}")

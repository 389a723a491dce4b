"""Converting in-memory tables to the reader's representation."""

import sys
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .._types import Float64Array
from ._cells import RawColumn, TypedCells, is_fraction, make_cells, split_vectors
from ._table import Table, parse_table

NULLABLE_TYPES = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
VIEW_REPLACEMENTS = {pa.string_view().id: pa.large_string(), pa.binary_view().id: pa.large_binary()}


def import_arrow_data(source: Any) -> Any:
    """Return an object of the Arrow interface as a Table or a ChunkedArray, and others as is.

    A stream may be readable only once. pandas objects are not converted, to keep their index.
    """
    if isinstance(source, pd.DataFrame | pd.Series):
        return source
    if (polars := sys.modules.get("polars")) and isinstance(source, polars.LazyFrame):
        source = source.collect()
    if isinstance(source, pa.Table):
        return replace_view_types(source)
    if hasattr(source, "__arrow_c_stream__"):
        column = pa.chunked_array(source)
    elif hasattr(source, "__arrow_c_array__"):
        column = pa.chunked_array([pa.array(source)])
    else:
        return source
    if not pa.types.is_struct(column.type):
        return replace_view_types(pa.table({"column": column}))[0]
    return replace_view_types(pa.table(column.flatten(), [field.name for field in column.type]))


def replace_view_types(table: pa.Table) -> pa.Table:
    """Cast the string views that polars exports, which most of Arrow's kernels do not accept."""
    fields = [field.with_type(_replace_view_type(field.type)) for field in table.schema]
    schema = pa.schema(fields, table.schema.metadata)
    return table if schema == table.schema else table.cast(schema)


def _replace_view_type(data_type: pa.DataType) -> pa.DataType:
    if pa.types.is_dictionary(data_type):
        value_type = _replace_view_type(data_type.value_type)
        # pandas accepts only signed indices.
        is_signed = pa.types.is_signed_integer(data_type.index_type)
        index_type = data_type.index_type if is_signed else pa.int32()
        return pa.dictionary(index_type, value_type, data_type.ordered)
    if pa.types.is_struct(data_type):
        return pa.struct([item.with_type(_replace_view_type(item.type)) for item in data_type])
    if pa.types.is_large_list(data_type) or pa.types.is_fixed_size_list(data_type):
        item = data_type.value_field.with_type(_replace_view_type(data_type.value_type))
        is_large = pa.types.is_large_list(data_type)
        return pa.large_list(item) if is_large else pa.list_(item, data_type.list_size)
    return VIEW_REPLACEMENTS.get(data_type.id, data_type)


def convert_like(frame: pd.DataFrame, template: object) -> Any:
    """Return `frame` as a polars or Arrow table if `template` is one, and otherwise as pandas.

    A pandas `template` of the same length provides the index.
    """
    if isinstance(template, pd.DataFrame | pd.Series):
        return frame.set_axis(template.index) if len(template) == len(frame) else frame
    polars = sys.modules.get("polars")  # a polars template implies that import
    if polars and isinstance(template, polars.DataFrame | polars.LazyFrame | polars.Series):
        return polars.from_arrow(pa.Table.from_pandas(frame, preserve_index=False))
    arrow_types = pa.Table, pa.RecordBatch, pa.RecordBatchReader, pa.Array, pa.ChunkedArray
    if isinstance(template, arrow_types):
        return pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    return frame


def convert_to_frame(source: object) -> pd.DataFrame:
    """Return a pandas, polars or Arrow table, or an array, as a DataFrame with string names."""
    table = import_arrow_data(source)
    if isinstance(table, pa.ChunkedArray):
        table = pa.table({getattr(source, "name", None) or "0": table})
    if isinstance(table, pa.Table):
        # By default, an integer column with nulls becomes float64, which rounds long keys.
        table = table.to_pandas(types_mapper=NULLABLE_TYPES.get)
    elif hasattr(table, "to_pandas"):
        table = table.to_pandas()
    frame = (table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)).rename(columns=str)
    if isinstance(frame.columns, pd.MultiIndex):  # joined like the keys of nested JSON objects
        frame.columns = [".".join(filter(None, levels)) for levels in frame.columns]
    if frame.empty:
        raise ValueError(f"the table is empty; its shape is {frame.shape}")
    if not frame.columns.is_unique:
        raise ValueError(
            f"the table has two columns named {frame.columns[frame.columns.duplicated()][0]!r}"
        )
    for name, dtype in frame.dtypes.items():
        if getattr(getattr(dtype, "pyarrow_dtype", None), "ordered", False):
            frame[name] = pa.array(frame[name]).to_pandas().array
    return frame


def parse_frame(frame: pd.DataFrame) -> Table:
    """Parse the text in `frame` as the reader does. A categorical stays text, with its order."""
    table = parse_table({name: _convert_series(name, column) for name, column in frame.items()})
    table.source_columns = dict(frame.items())
    for name, column in frame.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            set_categorical(table, name, column)
    return table


def set_categorical(table: Table, name: str, column: pd.Series) -> None:
    """Replace the parsed column `name` of `table` with the text of the categorical `column`."""
    values = convert_categorical(column)
    table.parsed_columns[name] = (
        values.array if is_ordered_categorical(values) else pa.array(values, pa.large_string())
    )
    table.column_errors.pop(name, None)


def is_ordered_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype) and bool(column.dtype.ordered)


def convert_categorical(column: pd.Series) -> pd.Series:
    """Return a categorical as strings, which remain a categorical if it is ordered."""
    if is_ordered_categorical(column):
        categories = column.cat.categories.astype("string")
        if categories.is_unique:
            return column.cat.rename_categories(categories)
    return column.astype("string")


def _convert_series(name: str, column: pd.Series) -> RawColumn:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.ArrowDtype) and pa.types.is_nested(column.dtype.pyarrow_dtype):
        column = column.astype(object)
    if column.dtype.kind in "iuf":
        values = pa.array(column.astype("float32") if column.dtype == np.float16 else column)
        return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values
    if find_first_vector(column) is not None:
        with suppress(ValueError):
            return split_vectors(stack_vectors(name, column))
        # As in a file, lists of different lengths are text, or an error once the column is used.
        return convert_to_cells(column.map(_format_object, na_action="ignore"))
    try:
        return convert_to_cells(column)
    except UnicodeError:  # binary data, or an unpaired surrogate
        return convert_to_cells(column.map(_format_object, na_action="ignore"))


def _format_object(value: object) -> str:
    """Return `value` as valid Unicode. Unlike `str`, this does not truncate an array."""
    text = str(value.tolist() if isinstance(value, np.ndarray) else value)
    return text.encode(errors="replace").decode()


def convert_to_cells(column: pd.Series) -> RawColumn:
    cells = make_cells(column.astype("string").fillna(""))
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if column.dtype != object:
        return cells
    is_typed = np.fromiter((is_fraction(item) and type(item) is not bytes for item in column), bool)
    return TypedCells(cells, is_typed & column.notna().to_numpy())


def find_first_vector(column: pd.Series) -> NDArray[Any] | None:
    """Return the first value of `column` that is not missing, if it is a numeric vector."""
    for item in column.to_numpy() if column.dtype == object else ():
        if isinstance(item, list | tuple | np.ndarray):
            if len(item):
                vector = np.asarray(item, object if isinstance(item[0], list | tuple) else None)
                return vector if vector.dtype.kind in "biuf" else None
        elif pd.isna(item) is not True:
            break
    return None


def stack_vectors(name: str, column: pd.Series) -> Float64Array:
    """Return a column of vectors as a matrix, with NaN for a missing or empty vector."""
    is_filled = column.notna().to_numpy(copy=True)
    try:
        is_filled[is_filled] = [len(vector) > 0 for vector in column[is_filled]]
        if not is_filled.any():
            return np.empty((len(column), 0))
        filled = np.array(column[is_filled].tolist(), np.float64).reshape(is_filled.sum(), -1)
    except (TypeError, ValueError):
        raise ValueError(f"column {name!r} must hold vectors of one length") from None
    matrix = np.full((len(column), filled.shape[1]), np.nan)
    matrix[is_filled] = np.where(np.isfinite(filled), filled, np.nan)
    return matrix

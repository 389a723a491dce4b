"""A table's cells as the file has them, and the values that they represent."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._option_names import format_option
from .._types import Int64Array
from ._cells import RawColumn, TypedCells, replace_empty_with_null, split_vectors, trim_cells
from ._header import count_generated_names
from ._number_column import NumberColumn
from ._number_parsing import is_missing_marker
from ._vector_parsing import parse_vectors

MAX_NUMERIC_INTEGER = 10**15  # an integer of 16 digits is a key


@dataclass
class Table:
    """The DataFrames `cells` and `values` have the same columns. A vector is an array in a cell."""

    raw_columns: dict[str, Any]
    parsed_columns: dict[str, Any]
    row_numbers: Int64Array  # 1-based, in the file
    notes: list[str] = field(default_factory=list)  # what the reader skipped or assumed
    # For a column that is ambiguous or corrupt, the error. Its parsed column is its text.
    column_errors: dict[str, str] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)  # by name; a repeated title is renamed
    needs_byte_order_mark: bool = False  # for a spreadsheet to decode a UTF-8 copy correctly
    row_range: range | None = None  # the numbers of all data rows, if some of them can be blank
    # The columns of a typed input, as Arrow arrays or pandas Series, for writing them unchanged.
    source_columns: dict[str, Any] = field(default_factory=dict)
    decimal_marks: dict[str, str] = field(default_factory=dict)  # by column, if there is evidence

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self._build_frame(self.raw_columns)

    @cached_property
    def values(self) -> pd.DataFrame:
        return self._build_frame(self.parsed_columns)

    def check_columns(self, names: Collection[str], remedy: str = "") -> None:
        """Raise ValueError if one of the columns `names` could not be parsed."""
        for name, message in self.column_errors.items():
            if name in names:
                raise ValueError(message + remedy)

    def slice_rows(self, rows: slice) -> "Table":
        """Return a view of `rows`. Only a slice that starts at 0 keeps the notes."""

        def slice_columns(columns: dict[str, Any]) -> dict[str, Any]:
            return {name: getattr(item, "iloc", item)[rows] for name, item in columns.items()}

        return replace(
            self,
            raw_columns=slice_columns(self.raw_columns),
            parsed_columns=slice_columns(self.parsed_columns),
            source_columns=slice_columns(self.source_columns),
            row_numbers=self.row_numbers[rows],
            notes=[] if rows.start else self.notes,
            row_range=None,
        )

    def _build_frame(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        arrays = {
            name: column
            if isinstance(column, np.ndarray | pd.Categorical)
            else pd.arrays.ArrowStringArray(
                column if pa.types.is_large_string(column.type) else _format_numbers(column)
            )
            for name, column in columns.items()
        }
        return pd.DataFrame(arrays, pd.RangeIndex(len(self.row_numbers)))


def parse_table(
    columns: Mapping[str, RawColumn],
    row_numbers: Int64Array | None = None,
    *,
    decimal: str | None = None,
    default_decimal: str | None = None,
    delimiter: str | None = None,
    first_batch: Table | None = None,
) -> Table:
    """Infer the type of each column.

    `decimal` is the user's decimal mark. `default_decimal` is that of the file format, and counts
    as evidence beside the cells. If the rows continue `first_batch`, its text columns stay text,
    and its decimal marks apply to ambiguous numbers.
    """
    if row_numbers is None:
        row_numbers = np.arange(1, len(next(iter(columns.values()))) + 1)
    table, trimmed, numbers = Table({}, {}, row_numbers), {}, {}
    # Coordinates and confidences that a command appended say nothing about the other columns.
    generated_names = list(columns)[len(columns) - count_generated_names(list(columns)) :]
    for name, column in columns.items():
        raw, table.parsed_columns[name] = _parse_typed_column(column)
        table.raw_columns[name] = raw
        if table.parsed_columns[name] is None:
            trimmed[name] = trim_cells(raw)
            is_fraction = column.is_fraction if isinstance(column, TypedCells) else None
            mark = None if name in generated_names else decimal
            if first_batch is not None and _is_text_column(first_batch, name):
                continue
            if (number_column := NumberColumn(trimmed[name], mark, is_fraction)).is_numeric:
                numbers[name] = number_column
    table_mark = decimal or _find_common_mark(
        (numbers[name] for name in numbers if name not in generated_names), default_decimal
    )
    known_marks = first_batch.decimal_marks if first_batch else {}
    for name, cells in trimmed.items():
        values: NDArray[Any] | None = None
        try:
            if name in numbers:
                default_mark = known_marks.get(name, table_mark)
                mark = numbers[name].choose_decimal_mark(default_mark, delimiter)
                if default_mark or numbers[name].required_marks:
                    table.decimal_marks[name] = mark
                values = numbers[name].get_values(mark)
                if invalid_cells := numbers[name].invalid_cells:
                    row_number = row_numbers[pc.index(cells, invalid_cells[0]).as_py()]
                    table.notes.append(_describe_invalid_cells(name, invalid_cells, row_number))
            else:
                values = parse_vectors(cells)
        except ValueError as error:
            remedy = f"; specify the decimal mark with {format_option('decimal')}"
            table.column_errors[name] = f"column {name!r}: {error}{remedy * (name in numbers)}"
        table.parsed_columns[name] = replace_empty_with_null(cells) if values is None else values
    return table


def _is_text_column(table: Table, name: str) -> bool:
    column = table.parsed_columns.get(name)
    if not isinstance(column, pa.Array) or name in table.column_errors:
        return False
    return not all(is_missing_marker(cell.as_py()) for cell in column if cell.is_valid)


def _parse_typed_column(column: RawColumn) -> tuple[Any, NDArray[Any] | None]:
    """Return the raw column, and its values if the file format determines them."""
    if isinstance(column, TypedCells):
        return column.cells, None
    if isinstance(column, np.ndarray):
        vectors = split_vectors(column) if column.ndim == 2 else column
        return vectors, vectors
    if pa.types.is_large_string(column.type):
        return column, None
    # Through text, a float32 or decimal 0.1 becomes the float64 0.1.
    is_exact = pa.types.is_integer(column.type) or pa.types.is_float64(column.type)
    floats = (column if is_exact else column.cast(pa.string())).cast(pa.float64(), safe=False)
    values = floats.to_numpy(zero_copy_only=False)
    # Databases export integer keys as decimals with a scale of 0.
    is_integer = pa.types.is_integer(column.type) or getattr(column.type, "scale", None) == 0
    if is_integer and (np.abs(values) >= MAX_NUMERIC_INTEGER).any():
        return _format_numbers(column), None
    return column, np.where(np.isfinite(values), values, np.nan)


def _format_numbers(column: pa.NumericArray) -> pa.LargeStringArray:
    return column.cast(pa.large_string()).fill_null("")


def _find_common_mark(columns: Iterable[NumberColumn], default_mark: str | None) -> str | None:
    marks = {mark for column in columns for mark in column.required_marks} | {default_mark}
    marks.discard(None)
    return marks.pop() if len(marks) == 1 else None


def _describe_invalid_cells(name: str, cells: list[str], row_number: int) -> str:
    others = f", and {len(cells) - 1:,} other values" * (len(cells) > 1)
    return f"column {name!r}: treated {cells[0][:30]!r} in row {row_number} as missing{others}"

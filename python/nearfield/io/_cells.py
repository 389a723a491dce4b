"""Columns of cells in Arrow's string layout, and their conversion from Python values."""

import json
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .._types import BoolArray, Int64Array

Cells: TypeAlias = pa.LargeStringArray  # without nulls

MAX_EXACT_INTEGER = 2**53
MAX_VECTOR_AXES = 4


@dataclass(frozen=True)
class TypedCells:
    """Cells of a format that stores numbers as such, so that their decimal mark is always "."."""

    cells: Cells
    is_fraction: BoolArray  # integers have no decimal mark, so they parse like text

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: slice) -> "TypedCells":
        return TypedCells(self.cells[rows], self.is_fraction[rows])


# A column before type inference: cells, an Arrow array of numbers, or one vector per row.
RawColumn: TypeAlias = "Cells | TypedCells | pa.NumericArray | NDArray[Any]"


def make_cells(texts: Any) -> Cells:
    return pa.array(texts, pa.large_string())


def get_bytes(cells: Cells) -> NDArray[np.int8]:
    """Return the data buffer, which a slice shares with its parent. Non-ASCII bytes are < 0."""
    return np.frombuffer(cells.buffers()[2] or b"", np.int8)


def get_offsets(cells: Cells) -> Int64Array:
    """Return the index in `get_bytes` at which each cell starts, and at which the last ends."""
    return np.frombuffer(cells.buffers()[1], np.int64, len(cells) + 1, 8 * cells.offset)


def get_first_bytes(cells: Cells) -> NDArray[np.int8]:
    """Return the first byte of each cell. The value for an empty cell is arbitrary."""
    data = get_bytes(cells)
    return data.take(get_offsets(cells)[:-1], mode="clip") if len(data) else data.repeat(0)


def trim_cells(cells: Cells) -> Cells:
    may_have_whitespace = get_bytes(cells).min(initial=127) <= ord(" ")
    return pc.utf8_trim_whitespace(cells) if may_have_whitespace else cells


def is_filled(cells: Cells) -> BoolArray:
    offsets = get_offsets(cells)
    return offsets[1:] > offsets[:-1]


def replace_empty_with_null(cells: Cells) -> pa.LargeStringArray:
    return cells if (mask := is_filled(cells)).all() else mask_cells(cells, ~mask)


def mask_cells(cells: Cells, is_null: BoolArray) -> pa.LargeStringArray:
    """Return `cells` with nulls, without copying the text.

    In older versions of Arrow, `if_else` corrupts a string array that is a slice.
    """
    is_valid = np.concatenate([np.zeros(cells.offset, bool), ~is_null])
    buffers = [pa.array(is_valid).buffers()[1], *cells.buffers()[1:]]
    return pa.Array.from_buffers(cells.type, len(cells), buffers, offset=cells.offset)


def convert_to_list(cells: Cells) -> list[str]:
    return list(cells.to_numpy(zero_copy_only=False))  # much faster than to_pylist


def is_fraction(value: object) -> bool:
    """Return whether `value` is of a numeric type that can have a decimal point."""
    return isinstance(value, float | np.floating | Decimal | bytes)


def format_value(value: object) -> str:
    """Return the cell text of `value`, as a spreadsheet displays it. Containers become JSON."""
    if isinstance(value, float):
        is_integer = value.is_integer() and abs(value) <= MAX_EXACT_INTEGER
        return str(int(value)) if is_integer else f"{value:.15g}"
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=_convert_to_json)
    return "" if value is None else str(value)


def _convert_to_json(value: object) -> object:
    return float(value) if isinstance(value, Decimal | bytes) else str(value)


def convert_values(values: list[Any]) -> RawColumn:
    """Convert a column of Python values, in which None is missing and bytes spell a number."""
    types = set(map(type, values)) - {type(None)}
    if types == {list} and (vectors := _convert_vectors(values)) is not None:
        return vectors
    # An unpaired surrogate or an integer beyond 64 bits takes the general path.
    with suppress(UnicodeError, OverflowError):
        if types <= {str}:
            return make_cells(values).fill_null("")
        if types == {int}:
            return pa.array(values, pa.int64())
    if types == {bytes}:
        cells = make_cells(values).fill_null("")
        return TypedCells(cells, is_filled(cells))
    cells = make_cells([format_value(value).encode(errors="replace") for value in values])
    return TypedCells(cells, np.fromiter(map(is_fraction, values), bool, len(values)))


def _convert_vectors(lists: list[list[Any] | None]) -> NDArray[np.object_] | None:
    """Return an array per row if `lists` are numeric and of one length, apart from empty ones."""
    filled = list(filter(None, lists))
    if len(lengths := set(map(len, filled))) != 1 or lengths.pop() < 2:
        return None
    items = list(chain.from_iterable(filled))
    shape = [len(filled), len(filled[0])]
    # Nested lists, such as the pixel rows of an image, must be rectangular.
    while (item_types := set(map(type, items))) == {list} and len(shape) <= MAX_VECTOR_AXES:
        if len(lengths := set(map(len, items))) != 1:
            return None
        shape.append(lengths.pop())
        items = list(chain.from_iterable(items))
    if not items or not item_types <= {int, float, bytes, Decimal, type(None)}:
        return None
    try:
        if item_types == {bytes}:  # Arrow parses them several times faster than NumPy
            numbers = np.array(make_cells(items).cast(pa.float64()))
        else:
            numbers = np.array(items, np.int64 if item_types == {int} else np.float64)
    except OverflowError:
        return None
    return split_vectors(numbers.reshape(shape), np.array(list(map(bool, lists))))


def split_vectors(matrix: NDArray[Any], is_present: BoolArray | None = None) -> NDArray[np.object_]:
    """Return the rows of `matrix` as objects. Where `is_present` is false, insert a row of NaN."""
    vectors = np.fromiter(matrix, object, len(matrix))
    if is_present is None or is_present.all():
        return vectors
    padded = np.empty(len(is_present), object)
    padded[is_present] = vectors
    padded[~is_present] = split_vectors(
        np.full((int(np.sum(~is_present)), *matrix.shape[1:]), np.nan)
    )
    return padded

"""The cells of a sheet or a delimited file, before the table in them is located."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .._types import Int64Array
from ._cells import Cells, RawColumn, convert_to_list, is_filled, make_cells, trim_cells

CACHED_ROW_COUNT = 256
ROWS_PER_BATCH = 2000


class Grid(ABC):
    """The rows that are not blank. Each array has one entry per such row."""

    row_numbers: Int64Array  # 1-based, counting blank rows
    widths: Int64Array  # the number of cells
    filled_counts: Int64Array  # the number of cells that are not blank
    extents: Int64Array  # the number of cells up to the last that is not blank
    last_row_number: int  # of the last row that has a cell, even an empty one
    record_count: int  # including blank rows

    def __len__(self) -> int:
        return len(self.row_numbers)

    def shift_row_numbers(self, offset: int) -> None:
        self.row_numbers = self.row_numbers + offset
        self.last_row_number += offset

    def get_row(self, row_index: int, width: int = 0) -> list[str]:
        """Return the trimmed cells of a row, padded to `width`."""
        cells = list(map(str.strip, self._get_raw_row(row_index)[: self.extents[row_index]]))
        return cells + [""] * (width - len(cells))

    @abstractmethod
    def _get_raw_row(self, row_index: int) -> list[str]: ...

    @abstractmethod
    def get_cells(self, column_index: int, row_indices: NDArray[Any]) -> Cells:
        """Return the untrimmed cells of a column. `row_indices` must be ascending."""

    def get_column(self, column_index: int, row_indices: NDArray[Any]) -> RawColumn:
        """Like `get_cells`, with the cell types if the format has them."""
        return self.get_cells(column_index, row_indices)


class RaggedGrid(Grid):
    """Rows of any length, stored consecutively."""

    def __init__(self, rows: Iterable[list[str]]) -> None:
        width_list: list[int] = []
        batches, rows = [], iter(rows)
        while batch := list(islice(rows, ROWS_PER_BATCH)):
            width_list += map(len, batch)
            batches.append(make_cells(list(chain.from_iterable(batch))))
        self._cells = pa.concat_arrays([*batches, make_cells([""])])  # the last pads short rows
        widths = np.array(width_list, np.int64)
        self.record_count = len(widths)
        ends = np.cumsum(widths)
        filled_indices = np.flatnonzero(is_filled(trim_cells(self._cells)))
        first, stop = np.searchsorted(filled_indices, [ends - widths, ends])
        selected = np.flatnonzero(stop > first)
        self.row_numbers, self.widths = selected + 1, widths[selected]
        self._starts = ends[selected] - self.widths
        self.filled_counts = (stop - first)[selected]
        self.extents = filled_indices[stop[selected] - 1] - self._starts + 1
        self.last_row_number = int(np.flatnonzero(widths).max(initial=-1)) + 1

    def _get_raw_row(self, row_index: int) -> list[str]:
        return convert_to_list(self._cells.slice(self._starts[row_index], self.extents[row_index]))

    def get_cells(self, column_index: int, row_indices: NDArray[Any]) -> Cells:
        return self._cells.take(self._locate_cells(column_index, row_indices))

    def _locate_cells(self, column_index: int, row_indices: NDArray[Any]) -> Int64Array:
        is_inside = column_index < self.widths[row_indices]
        return np.where(is_inside, self._starts[row_indices] + column_index, len(self._cells) - 1)


class RectangularGrid(Grid):
    """Rows of equal length, stored by column."""

    def __init__(self, columns: list[Cells], trailing_blank_line_count: int) -> None:
        mask = np.array([is_filled(trim_cells(column)) for column in columns])
        filled_counts = mask.sum(axis=0)
        self._columns, self._selected = columns, np.flatnonzero(filled_counts)
        self.row_numbers, self.filled_counts = self._selected + 1, filled_counts[self._selected]
        self.widths = np.full(len(self._selected), len(columns))
        self.extents = self.widths.copy()
        short_rows = np.flatnonzero(~mask[-1, self._selected])
        self.extents[short_rows] -= mask[::-1, self._selected[short_rows]].argmax(axis=0)
        self.record_count = len(columns[0])
        self.last_row_number = len(columns[0]) - trailing_blank_line_count
        cached = self._selected[:CACHED_ROW_COUNT]
        self._first_rows = np.array(
            [column.take(cached).to_numpy(zero_copy_only=False) for column in columns]
        ).T

    def _get_raw_row(self, row_index: int) -> list[str]:
        if 0 <= row_index < len(self._first_rows):
            return list(self._first_rows[row_index])
        return [column[self._selected[row_index]].as_py() for column in self._columns]

    def get_cells(self, column_index: int, row_indices: NDArray[Any]) -> Cells:
        column, selected, count = self._columns[column_index], self._selected, len(row_indices)
        if count and selected[row_indices[-1]] - selected[row_indices[0]] == count - 1:
            return column.slice(selected[row_indices[0]], count)
        return column.take(selected[row_indices])

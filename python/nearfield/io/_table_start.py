"""Locating the header and the first data row, below any titles and comments."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .._option_names import format_option
from ._grid import Grid
from ._header import find_numeric_columns, infer_header
from ._number_parsing import is_missing_marker, is_number
from ._survey_header import parse_survey_header

MAX_TITLE_ROWS = 30
MAX_METADATA_ROWS = 10  # rows above the table that are as wide as the table


class TableStart(NamedTuple):
    row_index: int  # in the grid, of the header, or of the first data row if there is none
    header_row_count: int
    titles: list[str] | None = None  # if they are not the cells of that row


class TableStartFinder:
    """Examines `head`, which maps indices of the first rows of `grid` to their padded cells."""

    def __init__(
        self, grid: Grid, head: dict[int, list[str]], width: int, expected_names: Collection[str]
    ) -> None:
        self._grid, self._width, self._expected_names = grid, width, expected_names
        self._indices, self._rows = list(head), list(head.values())
        self._cells = [row[:width] for row in self._rows]
        body = self._cells[len(head) // 3 :]
        self._is_used = [any(column) for column in zip(*body, strict=True)]
        self._numeric_columns = find_numeric_columns(body)
        self._row_numbers = grid.row_numbers[self._indices]
        self._after_blank = np.flatnonzero(np.diff(self._row_numbers) > 1) + 1
        self._search_limit = max(0, min(MAX_TITLE_ROWS, len(head) - 2))

    def find(self, header: bool | None) -> TableStart:
        """Return the start of the table. Raise ValueError if it is ambiguous."""
        if header is not False and (survey := parse_survey_header(self._cells)):
            return TableStart(self._indices[0], survey.row_count, survey.titles)
        start = self._skip_metadata(self._skip_titles())
        is_ragged = all(self._grid.widths[index] != self._width for index in self._indices[:start])
        if header is False:
            return TableStart(self._indices[start if is_ragged else 0], 0)
        if start and self._is_commented_header(start - 1, is_required=bool(header)):
            return TableStart(self._indices[start - 1], 1)
        if header:
            return TableStart(self._indices[start], 1)
        if self._has_header(start):
            self._check_second_header(start + 1)
            return TableStart(self._indices[start], 1)
        if start and not is_ragged:
            raise ValueError(
                f"row {self._row_numbers[0]} ({next(filter(None, self._rows[0]))[:40]!r}) could be "
                f"a title or data; delete it, or pass {format_option('header', False)}"
            )
        return TableStart(self._indices[start], 0)

    def _has_header(self, start: int) -> bool:
        if (result := infer_header(self._cells[start:], self._expected_names)) is None:
            preview = ", ".join(repr(cell[:20]) for cell in self._cells[start][:3])
            raise ValueError(
                f"cannot determine whether the first row ({preview}, ...) holds names or data; "
                f"pass {format_option('header', True)} or {format_option('header', False)}"
            )
        return result

    def _is_sparse(self, index: int) -> bool:
        """Return whether the row is a title, or a key and a value, above a wider table."""
        row, used_count = self._rows[index], sum(self._is_used)
        filled_count = self._grid.filled_counts[self._indices[index]]
        return not is_number(next(filter(None, row))) and (
            row[0].startswith("# ") or filled_count < min(3, (used_count + 2) // 2, used_count)
        )

    def _skip_titles(self) -> int:
        left_width = self._is_used.index(True) + 1 if any(self._is_used) else 1
        limit = self._search_limit
        start = next((index for index in range(limit) if not self._is_sparse(index)), limit)
        indented = [index for index in range(start) if not any(self._rows[index][:left_width])]
        if not indented:
            return start
        # A sparse row that starts in a later column could be a header with an untitled index.
        has_header = infer_header(self._cells[start:], self._expected_names)
        is_title = has_header or (has_header is None and start in self._after_blank)
        return start if is_title else indented[0]

    def _skip_metadata(self, start: int) -> int:
        """Advance to a header that follows a blank row, unless another table precedes it."""
        rows = self._rows
        candidate = int(self._after_blank[self._after_blank < self._search_limit].max(initial=0))
        is_header = (
            start < candidate <= MAX_METADATA_ROWS
            and self._has_names_above_numbers(rows[candidate])
            and rows[candidate] != rows[start]
            and not self._is_numeric_table(*rows[start:candidate])
        )
        return candidate if is_header else start

    def _has_names_above_numbers(self, row: list[str]) -> bool:
        is_name = {
            index: not is_missing_marker(row[index]) and not is_number(row[index])
            for index in self._numeric_columns
        }
        return any(is_name.values()) and all(is_name[index] for index in is_name if index)

    def _is_numeric_table(self, names: list[str], *rows: list[str]) -> bool:
        cells = [row[index] for row in rows for index in self._numeric_columns]
        cells = [cell for cell in cells if not is_missing_marker(cell)]
        return (
            self._has_names_above_numbers(names) and len(cells) > 1 and all(map(is_number, cells))
        )

    def _is_commented_header(self, index: int, is_required: bool) -> bool:
        """Return whether a row that starts with "# " holds the names, such as "# of rooms"."""
        row, below = self._rows[index], self._cells[index + 1 :]
        if index + 1 in self._after_blank or len(row) != self._width or not all(row):
            return False
        if any(name in self._expected_names and not name.isdecimal() for name in row):
            return True
        if self._width > 1 and self._is_numeric_table(row, *below[:3]):
            return True
        has_header = infer_header(below, self._expected_names)
        return has_header is False and (is_required or bool(infer_header([row, *below])))

    def _check_second_header(self, index: int) -> None:
        """Reject a row that has words above all the numbers, and no cell that recurs below."""
        if len(self._rows) <= index + 1:
            return
        row, *below = self._rows[index:]
        cells = [row[column] for column in self._numeric_columns]
        cells = [cell for cell in cells if not is_missing_marker(cell) and cell != "None"]
        if not cells or any(map(is_number, cells)):
            return
        if not any(a and a == b for other in below for a, b in zip(row, other, strict=False)):
            raise ValueError(
                f"row {self._row_numbers[index]} looks like units or a second header; keep one row "
                f"of names, or pass {format_option('header', True)} if it is data"
            )

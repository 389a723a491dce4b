"""Extracting the table from a grid that may also have titles, rules and footnotes."""

import re
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from .._option_names import format_option
from .._types import BoolArray, IndexArray, Int64Array
from ._cells import RawColumn, convert_to_list
from ._grid import Grid
from ._header import infer_header
from ._number_parsing import is_number
from ._table_start import MAX_TITLE_ROWS, TableStart, TableStartFinder

SAMPLE_ROW_COUNT = 200
MAX_FOOTER_ROWS = 30
MAX_CELL_COUNT = 2**31
RULE = re.compile(r"[-=_*~+| ]{3,}|```\w*")
FOOTNOTE = re.compile(
    r"(?i)[*#©†]|\(?\d[\d,.]* (rows?|records?)\b|\w+( \w+)?:\s"
    r"|(sources?|notes?|totals?|copyright|confidential|end of \w+|page \d+( of \d+)?)\W*$"
    r"|(\w+ )?(exported|generated|printed|downloaded|prepared) (on|at|by|from|\d)"
)


class TableRegion(NamedTuple):
    titles: list[str] | None
    columns: list[RawColumn]
    row_numbers: Int64Array
    row_range: range  # includes blank rows
    notes: list[str]


def extract_table(
    grid: Grid,
    header: bool | None,
    expected_names: Collection[str],
    allows_row_names: bool = False,
    *,
    is_last: bool = True,
) -> TableRegion:
    """Return the table in `grid`, or raise ValueError if its bounds are ambiguous.

    A row that contains one of `expected_names` is a header. With `allows_row_names`, the header may
    omit the first column, as in the output of R's write.table. Unless `is_last`, more rows follow
    `grid`, so it has no footer.
    """
    if not len(grid):
        raise ValueError("it is empty")
    widths = grid.widths[len(grid) // 3 :]
    width = max(int(np.median(widths) + 0.5), int(np.bincount(widths).argmax()))
    head_size = min(len(grid), MAX_TITLE_ROWS + SAMPLE_ROW_COUNT)
    head = {index: grid.get_row(index, width) for index in range(head_size)}
    head = {index: row for index, row in head.items() if not _is_rule(grid, index, row)}
    if not head:
        raise ValueError("it has only horizontal rules")
    if allows_row_names and header is not False and _has_row_names(grid, head, width):
        start = TableStart(0, 1, ["", *grid.get_row(0)])
    else:
        start = TableStartFinder(grid, head, width, expected_names).find(header)
    first, data_start = start.row_index, start.row_index + start.header_row_count
    if start.header_row_count and start.titles is None:
        width = int(grid.widths[first])

    is_data = np.arange(len(grid)) >= data_start
    if width > 1:
        is_data[:head_size] &= [index in head for index in range(head_size)]
    footer_start, appended_start = _exclude_footer(grid, is_data, width, data_start, is_last)
    rows = np.flatnonzero(is_data)
    width = _validate_width(grid, rows, width, max(grid.extents[first], len(start.titles or ())))
    titles = None
    if start.header_row_count:
        titles = grid.get_row(first, width) if start.titles is None else start.titles
        titles += [""] * (width - len(titles))
    return _build_region(grid, rows, width, titles, start, (footer_start, appended_start))


def extract_continuation(grid: Grid, first_region: TableRegion, is_last: bool) -> TableRegion:
    """Return the rows of `grid`, a later part of the table that starts with `first_region`."""
    width, is_data = len(first_region.columns), np.ones(len(grid), bool)
    footer = _exclude_footer(grid, is_data, width, 0, is_last)
    rows = np.flatnonzero(is_data)
    _validate_width(grid, rows, width, width)
    return _build_region(grid, rows, width, first_region.titles, TableStart(0, 0), footer)


def _exclude_footer(
    grid: Grid, is_data: BoolArray, width: int, data_start: int, is_last: bool
) -> tuple[int, int]:
    """Clear `is_data` for a closing rule and footnotes. Return the result of `_find_footer`."""
    if not is_last:
        return len(grid), len(grid)
    if width > 1:
        is_data[-1] &= not _is_rule(grid, -1, grid.get_row(-1))
    footer = _find_footer(grid, width, data_start)
    is_data[footer[0] :] = False
    return footer


def _build_region(
    grid: Grid,
    rows: IndexArray,
    width: int,
    titles: list[str] | None,
    start: TableStart,
    footer: tuple[int, int],
) -> TableRegion:
    first, data_start = start.row_index, start.row_index + start.header_row_count
    footer_start, appended_start = footer
    has_trailing_data = rows[-1] == len(grid) - 1
    repeated = _find_repeated_headers(grid, rows, titles) if titles and width > 1 else rows[:0]
    rows = np.delete(rows, np.searchsorted(rows, repeated))

    numbers = grid.row_numbers
    notes = [
        template.format(_format_row_numbers(selected))
        for template, selected in (
            ("skipped {} above the table", numbers[:first]),
            ("read {} as part of the header", numbers[first + 1 : data_start]),
            ("skipped {} below the table", numbers[footer_start:]),
            ("read {}, below a blank row, as data", numbers[appended_start:footer_start]),
            ("skipped the header again in {}", numbers[repeated]),
        )
        if len(selected)
    ]
    row_range = range(
        numbers[data_start - 1] + 1 if start.header_row_count else numbers[first],
        (grid.last_row_number if has_trailing_data else numbers[rows[-1]]) + 1,
    )
    columns = [grid.get_column(index, rows) for index in range(width)]
    return TableRegion(titles, columns, numbers[rows], row_range, notes)


def _validate_width(grid: Grid, rows: IndexArray, width: int, header_extent: int) -> int:
    """Return the number of columns, excluding trailing empty ones."""
    if not len(rows):
        raise ValueError("it has no rows of data")
    if len(wide_rows := rows[grid.extents[rows] > width]):
        raise ValueError(
            f"row {grid.row_numbers[wide_rows[0]]} has {grid.extents[wide_rows[0]]} cells, but the "
            f"table has {width} columns; quote the cells that contain the delimiter, or specify "
            f"the delimiter with {format_option('delimiter')}"
        )
    width = int(max(grid.extents[rows].max(), header_extent))
    if width * len(rows) > min(MAX_CELL_COUNT, 100 * int(grid.widths.sum())):
        raise ValueError(f"it would have {width:,} columns of {len(rows):,} mostly empty cells")
    return width


def _is_rule(grid: Grid, row_index: int, row: list[str]) -> bool:
    """One such cell beside empty ones may be data, such as a rating of "***"."""
    is_isolated = grid.filled_counts[row_index] == 1 < grid.widths[row_index]
    return all(map(RULE.fullmatch, filter(None, row))) and not is_isolated


def _has_row_names(grid: Grid, head: dict[int, list[str]], width: int) -> bool:
    if width < 3 or len(head) < 2 or not grid.widths[0] == grid.filled_counts[0] == width - 1:
        return False
    first_row, *rows = head.values()
    return (
        0 in head
        and bool((grid.widths[1:] == width).all() and (grid.extents[1:] == width).any())
        and len({row[0] for row in rows} - {""}) == len(rows)
        and infer_header(rows) is not True
        and infer_header([first_row[:-1], *(row[1:] for row in rows)]) is not False
    )


def _find_repeated_headers(grid: Grid, rows: IndexArray, titles: list[str]) -> IndexArray:
    """Concatenated files repeat their header."""
    for index, title in enumerate(titles):
        is_equal = pc.equal(pc.utf8_trim(grid.get_cells(index, rows), " \ufeff"), title)
        if not len(rows := rows[is_equal.to_numpy(zero_copy_only=False)]):
            break
    return rows


def _find_footer(grid: Grid, width: int, data_start: int) -> tuple[int, int]:
    """Classify the trailing rows that follow a blank row and have only a first cell.

    Return the index of the first footnote, and of the first such row, which may be data that
    someone appended. Each is `len(grid)` if there is none.
    """
    row_count, candidates = len(grid), []
    if grid.extents[-1] > 1 or (typical_count := np.median(grid.filled_counts)) < 2:
        return row_count, row_count
    for index in range(row_count - 1, max(row_count // 2, row_count - MAX_FOOTER_ROWS), -1):
        if grid.extents[index] > 1:
            break
        follows_blank = grid.row_numbers[index] > grid.row_numbers[index - 1] + 1
        if follows_blank and (typical_count > 2 or grid.widths[index] < width):
            candidates.append(index)
    if not candidates:
        return row_count, row_count
    first = candidates[-1]
    sample = grid.get_cells(0, np.arange(max(data_start, first - SAMPLE_ROW_COUNT), first))
    column = [cell for cell in map(str.strip, convert_to_list(sample)) if cell]
    for start in reversed(candidates):
        cells = [grid.get_row(index)[0] for index in range(start, row_count)]
        is_data = [_resembles_column(cell, column) for cell in cells]
        if not any(is_data) or (FOOTNOTE.match(cells[0]) and not is_data[0]):
            return start, first
    return row_count, first


def _resembles_column(cell: str, column: list[str]) -> bool:
    if 2 * sum(map(is_number, column)) >= len(column):
        return is_number(cell)
    if FOOTNOTE.match(cell) and 10 * len(list(filter(FOOTNOTE.match, column))) < len(column):
        return False
    word_counts = [len(other.split()) for other in column]
    return bool(np.median(word_counts) >= 3) or len(cell.split()) <= max(word_counts)


def _format_row_numbers(numbers: Int64Array) -> str:
    listed = ", ".join(map(str, numbers[:4])) + ", ..." * (len(numbers) > 4)
    return f"row{'s' * (len(numbers) > 1)} {listed}"

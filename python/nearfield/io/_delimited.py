"""Splitting delimited text into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ._dialect import EXCEL_DECLARATION
from ._grid import Grid, RaggedGrid, RectangularGrid
from ._input_file import TextFile, copy_to_arrow_buffer

MAX_CELL_LENGTH = 2**30
BLOCK_BYTES = 2**22
QUOTE = ord('"')


class DelimitedText:
    """The rows of `file`. Quotes may follow RFC 4180, be escaped by backslashes, or be text.

    If `file` is a later block of a file, the quoting of `first_block` applies to it.
    """

    def __init__(
        self, file: TextFile, delimiter: str, first_block: "DelimitedText | None" = None
    ) -> None:
        self._file, self._delimiter, self._data = file, delimiter, file.data
        self._has_quotes = b'"' in file.data
        self._is_rfc_4180 = not self._has_quotes or _is_well_quoted(file.data, delimiter)
        self._uses_backslashes: bool = first_block is not None and first_block._uses_backslashes
        if first_block is not None and first_block._has_literal_quotes:
            self._is_rfc_4180 = self._uses_quoting = False
        elif self._uses_backslashes or (not self._is_rfc_4180 and b'\\"' in file.data):
            converted = _convert_backslash_escapes(file.data, delimiter)
            if _is_well_quoted(converted, delimiter):
                self._data, self._is_rfc_4180, self._uses_backslashes = converted, True, True

    @property
    def _has_literal_quotes(self) -> bool:
        return self._has_quotes and not self._uses_quoting

    def read_grid(self) -> Grid:
        if EXCEL_DECLARATION.fullmatch(self._file.sample_lines[0]):
            return RaggedGrid(islice(self.read_rows(), 1, None))  # a spreadsheet hides that line
        grid = self._read_rectangular_grid()
        return RaggedGrid(self.read_rows()) if grid is None else grid

    def read_rows(self) -> Iterator[list[str]]:
        """Yield the cells of each row. An empty line has none."""
        if self._uses_quoting:
            return self._parse_quoted_rows(self._open(), strict=False)
        if self._delimiter == " ":
            return map(str.split, self._open())
        lines = (line.rstrip("\r\n") for line in self._open())
        return (line.split(self._delimiter) if line else [] for line in lines)

    def find_quoted_empty_rows(self) -> list[int]:
        """Return the numbers of the rows that consist of "", a missing value in a single column."""
        if b'\n""' not in self._data and b'\r""' not in self._data:
            return []
        return [number for number, row in enumerate(self.read_rows(), 1) if row == [""]]

    def _open(self) -> TextIO:
        return io.TextIOWrapper(io.BytesIO(self._data), "utf-8", newline="")

    def _read_rectangular_grid(self) -> Grid | None:
        """Parse with Arrow, which is several times faster. Return None if it cannot."""
        data, delimiter = self._data, self._delimiter
        if delimiter == " " or not delimiter.isascii() or not self._is_rfc_4180:
            return None
        first_row = next(filter(None, self._parse_quoted_rows(self._open(), strict=False)))
        names = list(map(str, range(len(first_row))))
        try:
            table = pyarrow.csv.read_csv(
                copy_to_arrow_buffer(data),
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    block_size=_choose_block_size(data),
                    use_threads=len(data) > BLOCK_BYTES // 4,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=delimiter,
                    newlines_in_values=self._has_quotes,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
                ),
            )
        except pa.ArrowInvalid:  # the rows differ in width, or one is longer than a block
            return None
        has_multiline_cells = self._has_quotes and delimiter == "\t"
        if has_multiline_cells and table.num_rows != len(data.splitlines()):
            return None  # the quotes may be text; see _uses_quoting
        tail = data[-(2**16) :]
        blank_line_count = max(0, len(tail[len(tail.rstrip(b"\r\n")) :].splitlines()) - 1)
        return RectangularGrid([column.combine_chunks() for column in table], blank_line_count)

    def _parse_quoted_rows(self, lines: Iterable[str], strict: bool) -> Iterator[list[str]]:
        delimiter = self._delimiter
        is_padded = delimiter == " " or any(
            delimiter + ' "' in line and delimiter + '"' not in line and not self._is_rfc_4180
            for line in self._file.sample_lines[:3]
        )
        csv.field_size_limit(MAX_CELL_LENGTH)
        return csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=is_padded)

    @cached_property
    def _uses_quoting(self) -> bool:
        """Whether quotes enclose cells or are text. Raises ValueError if neither is consistent."""
        if not self._has_quotes:
            return False
        counts = Counter(line.count(self._delimiter) for line in self._open() if line.strip())
        is_rectangular = len(counts) == 1
        # Spaces after a closing quote are harmless.
        lines = (
            re.sub(r'" +(?=[\r\n]|$)', '"', line) if '" ' in line else line for line in self._open()
        )
        row_count = 0
        try:
            for row in self._parse_quoted_rows(lines, strict=True):
                row_count += bool(row)
        except csv.Error:
            if is_rectangular:
                return False
            raise ValueError(
                f"{self._file.path} has an unpaired quotation mark in or near row {row_count + 1}; "
                'enclose that cell in quotation marks, and double any inside it ("")'
            ) from None
        # Most TSV writers do not quote, so two quotes that enclose complete rows are text.
        encloses_rows = is_rectangular and 0 not in counts and row_count < counts.total()
        return not (self._delimiter == "\t" and encloses_rows)


def ends_inside_cell(data: bytes, delimiter: str) -> bool:
    """Return whether `data`, which starts a record and ends a line, ends inside a quoted cell."""
    if b'"' not in data or _is_well_quoted(data, delimiter):
        return False
    if b'\\"' in data:
        data = _convert_backslash_escapes(data, delimiter)
    cell = rf'(?<![^{re.escape(delimiter)}\r\n]) *+"(?:[^"]++|"")*+("?)'
    if re.findall(cell.encode(), data)[-1:] == [b""]:
        return True
    # The last cell may be open and contain backslash escapes.
    return (
        b'\\"' in data
        and _is_well_quoted(_convert_backslash_escapes(data + b'"', delimiter), delimiter)
        and not _is_well_quoted(data, delimiter)
    )


def _choose_block_size(data: bytes) -> int:
    """Avoid a block boundary inside a CRLF, where Arrow drops the LF even from a quoted cell."""
    block_size = BLOCK_BYTES
    while b"\r" in data[block_size - 1 :: block_size]:
        block_size += 1
        if block_size > BLOCK_BYTES + 1000:
            return min(len(data) + 1, 2**31 - 1)
    return block_size


def _is_well_quoted(data: bytes, delimiter: str) -> bool:
    """Return whether each quote opens a cell, closes one, or is doubled."""
    values = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(values == QUOTE)
    adjacent = np.concatenate([quotes[::2] - 1, quotes[1::2] + 1])
    adjacent = adjacent[(adjacent >= 0) & (adjacent < len(data))]
    allowed = f'{delimiter}"\r\n'.encode()
    return len(quotes) % 2 == 0 and not values[adjacent].tobytes().strip(allowed)


def _convert_backslash_escapes(data: bytes, delimiter: str) -> bytes:
    """Rewrite the quoted cells of Spark, MySQL and R's write.table as RFC 4180 specifies."""

    def convert_cell(match: re.Match[bytes]) -> bytes:
        return b"\\".join(part.replace(b'\\"', b'""') for part in match[0].split(b"\\\\"))

    pattern = rf'"(?<![^{re.escape(delimiter)}\r\n]")(?:[^"\\]++|\\.)*+"'
    return re.sub(pattern.encode(), convert_cell, data, flags=re.DOTALL)

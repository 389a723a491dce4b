"""Reading a table from a file of any supported format."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._files import FilePath
from .._option_names import format_option
from .._validation import check_choice
from ._arrays import read_array_columns, read_word_columns
from ._delimited import DelimitedText
from ._dialect import detect_delimiter
from ._format_detection import TABLE_FORMATS, TEXT_FORMATS, detect_format
from ._formulas import unescape_formula, unescape_formulas
from ._grid import RaggedGrid
from ._header import is_common_name, make_unique_names
from ._input_file import InputFile, TextFile
from ._json import read_json_columns
from ._table import Table, parse_table
from ._table_bounds import TableRegion, extract_continuation, extract_table
from ._totals import has_totals_row

NO_HEADER_NOTE = "no header: the columns are named 1, 2, 3, ..."


@dataclass(frozen=True)
class ReadOptions:
    """The parameters of `read`. None means that the reader detects the value."""

    format: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | None = None
    delimiter: str | None = None
    expected_names: Collection[str] = ()  # a row that contains one of these is a header

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.header not in (None, True, False):
            raise ValueError(f"header must be True, False or None; got {self.header!r}")
        delimiter = self.delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise ValueError(
                f"delimiter must be one character, and not a quote or a newline; got {delimiter!r}"
            )


def read(
    path: FilePath,
    *,
    format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    as_typed: bool = False,
) -> pd.DataFrame:
    """Read the table in a file.

    Titles, blank rows and totals are skipped. Numbers may have either decimal mark, thousands
    marks, magnitude suffixes, currencies and units. A warning reports what is skipped, assumed or
    treated as missing.

    Parameters
    ----------
    path : str or path-like
        The input file. It may be compressed as .gz, .bz2, .xz, .zst or .zip.
    format : {"table", "lines", "workbook", "parquet", "arrow", "h5ad", "json", "array", "words"}
        The file format. By default, detected from the suffix or, for .txt and unknown suffixes,
        from the content.
    encoding : str, default=None
        The encoding of a text file. By default, detected.
    delimiter : str, default=None
        The character between the cells of a text file. By default, detected.
    header : bool, default=None
        Whether the first row names the columns. If not, they are "1", "2", "3" and so on. By
        default, detected.
    decimal : {".", ","}, default=None
        The decimal mark of numbers that are stored as text. By default, detected.
    sheet : str, default=None
        The name of a worksheet. By default, the visible one with the most filled cells.
    as_typed : bool, default=False
        Whether to return the text of every cell, without parsing numbers and vectors.

    Returns
    -------
    DataFrame
        Numbers are float64. Codes such as "001", dates and all else are strings. A vector is an
        array in a cell, and an empty cell is missing.

    Raises
    ------
    ValueError
        If the file is corrupt, or can be read in more than one way.
    """
    options = ReadOptions(format, encoding, header, decimal, sheet, delimiter)
    table = read_table(InputFile(Path(path), encoding), options)
    if not as_typed:
        with prefix_errors(Path(path)):
            table.check_columns(table.raw_columns, "; as_typed=True reads all cells as text")
    for note in table.notes:
        if note != NO_HEADER_NOTE:
            warnings.warn(f"{path}: {note}", stacklevel=2)
    return table.cells if as_typed else table.values


def read_table(file: InputFile, options: ReadOptions) -> Table:
    """Read `file`. A column that cannot be parsed is recorded in `Table.column_errors`."""
    file_format = check_choice("format", resolve_format(file, options), TABLE_FORMATS)
    notes: list[str] = []
    if file_format == "table":
        table = DelimitedReader(options).read_block(file.text, is_last=True)
    elif file_format == "workbook":
        from ._workbook import read_sheet

        grid, notes = read_sheet(file, options.sheet)
        with prefix_errors(file.path):
            region = extract_table(grid, options.header, options.expected_names)
            table = _parse_region(region, options, {}, default_decimal=".")
        table.needs_byte_order_mark = not grid.is_ascii
        table.source_columns = {
            name: grid.get_values(index, table.row_numbers)
            for index, name in enumerate(table.raw_columns)
        }
    elif file_format in ("parquet", "arrow"):
        from ._arrow import parse_arrow_table, read_arrow_table

        if not len(source := read_arrow_table(file, file_format)):
            raise ValueError(f"{file.path} has no rows")
        table = parse_arrow_table(source, options.decimal)
    elif file_format == "h5ad":
        from ._h5ad import read_observations

        table = read_observations(file)
    else:
        row_numbers = None
        if file_format == "lines":
            lines = split_lines(file.text)
            columns = {"text": lines.get_column(0, np.arange(len(lines)))}
            row_numbers = lines.row_numbers
        elif file_format == "json":
            columns, notes = read_json_columns(file)
        else:
            columns = (read_array_columns if file_format == "array" else read_word_columns)(file)
        if not any(map(len, columns.values())):
            raise ValueError(f"{file.path} has no rows")
        table = parse_table(columns, row_numbers, decimal=options.decimal, default_decimal=".")
    if file_format in TEXT_FORMATS:
        table.needs_byte_order_mark = file.text.has_byte_order_mark or file.text.is_legacy_encoding
        if file.text.is_legacy_encoding:
            notes.insert(0, f"read it as {file.text.encoding} text")
    table.notes[:0] = notes
    return table


def resolve_format(file: InputFile, options: ReadOptions, *, tables_only: bool = True) -> str:
    if options.format is not None:
        return options.format
    return "table" if options.delimiter else detect_format(file, tables_only=tables_only)


@contextmanager
def prefix_errors(path: Path | str) -> Iterator[None]:
    """Prefix `path` to the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def split_lines(file: TextFile) -> RaggedGrid:
    return RaggedGrid([line.rstrip("\r\n")] for line in file.open())


class DelimitedReader:
    """Reads the consecutive blocks of records of one file. The first block fixes the layout."""

    def __init__(self, options: ReadOptions) -> None:
        self._options, self._record_count = options, 0
        self._first_block: tuple[DelimitedText, TableRegion, Table] | None = None
        self._delimiter = options.delimiter
        self._sums: dict[str, float] = defaultdict(float)

    def read_block(self, file: TextFile, is_last: bool) -> Table:
        options, offset = self._options, self._record_count
        first_text, first_region, first_table = self._first_block or (None, None, None)
        delimiter = self._delimiter = self._delimiter or detect_delimiter(file).delimiter
        text = DelimitedText(file, delimiter, first_text)
        grid = text.read_grid()
        grid.shift_row_numbers(offset)
        self._record_count += grid.record_count
        # Otherwise, an extra cell in every row is more likely an unquoted comma than a row name.
        allows_row_names = delimiter in "\t " or all(row[0] == '"' for row in file.sample_lines[:2])
        with prefix_errors(file.path):
            if first_region is None:
                region = extract_table(
                    grid, options.header, options.expected_names, allows_row_names, is_last=is_last
                )
            elif len(grid):
                region = extract_continuation(grid, first_region, is_last)
                region = region._replace(row_range=range(offset + 1, region.row_range.stop))
            else:
                return Table({}, {}, grid.row_numbers)
            if len(region.columns) == 1:
                empty_rows = [offset + number for number in text.find_quoted_empty_rows()]
                region = _insert_empty_rows(region, empty_rows)
            unescaped = region._replace(
                titles=region.titles and list(map(unescape_formula, region.titles)),
                columns=list(map(unescape_formulas, region.columns)),
            )
            sums = self._sums if is_last else None
            table = _parse_region(unescaped, options, sums, first_table, delimiter=delimiter)
        if not is_last:
            self._first_block = self._first_block or (text, region, table)
            self._add_to_sums(table)
        return table

    def _add_to_sums(self, table: Table) -> None:
        for name, column in table.parsed_columns.items():
            if isinstance(column, np.ndarray) and column.dtype.kind == "f":
                with np.errstate(over="ignore", invalid="ignore"):
                    self._sums[name] += float(np.nansum(column))


def _insert_empty_rows(region: TableRegion, empty_row_numbers: list[int]) -> TableRegion:
    if not (inserted := [number for number in empty_row_numbers if number in region.row_range]):
        return region
    row_numbers = np.concatenate([region.row_numbers, inserted])
    order = np.argsort(row_numbers)
    cells = region.columns[0]
    cells = pa.concat_arrays([cells, pa.array([""] * len(inserted), pa.large_string())])
    return region._replace(columns=[cells.take(order)], row_numbers=row_numbers[order])


def _parse_region(
    region: TableRegion,
    options: ReadOptions,
    previous_sums: Mapping[str, float] | None,
    first_batch: Table | None = None,
    **dialect: Any,
) -> Table:
    """Parse `region`. `previous_sums` is None if more rows follow, so that it has no totals."""
    titles, row_numbers, notes = region.titles, region.row_numbers, region.notes
    dialect["first_batch"], is_first = first_batch, first_batch is None
    if titles is None:
        notes += [NO_HEADER_NOTE] * is_first
    elif not titles[0] and len(titles) > 1:
        titles[0] = "index"  # pandas and R leave this title empty
    names = make_unique_names(titles or [""] * len(region.columns))
    columns = dict(zip(names, region.columns, strict=True))
    table = parse_table(columns, row_numbers, decimal=options.decimal, **dialect)
    if (
        is_first
        and titles
        and options.header is None
        and _is_header_uncertain(titles, table, options)
    ):
        remedy = format_option("header", False)
        notes.append(f"read the first row as the header; if it is data, pass {remedy}")
    row_range = region.row_range
    if previous_sums is not None and has_totals_row(table, previous_sums):
        notes.append(f"skipped the totals in row {row_numbers[-1]}")
        columns = {name: column[:-1] for name, column in columns.items()}
        table = parse_table(columns, row_numbers[:-1], decimal=options.decimal, **dialect)
        row_range = range(row_range.start, row_numbers[-2] + 1)
    table.notes[:0], table.row_range = notes, row_range
    table.titles = {name: title for name, title in zip(names, titles or (), strict=False) if title}
    return table


def _is_header_uncertain(titles: list[str], table: Table, options: ReadOptions) -> bool:
    """Return whether only its wording distinguishes the header from the texts below it."""
    has_name = any(title in options.expected_names or is_common_name(title) for title in titles)
    has_numbers = any(isinstance(column, np.ndarray) for column in table.parsed_columns.values())
    return not has_name and not has_numbers

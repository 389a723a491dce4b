"""Reading a data set in batches of rows, so that the file need not fit in memory."""

import os
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._validation import check_integer
from ._arrow import ARROW_FORMATS, iterate_arrow_tables, parse_arrow_table
from ._cells import make_cells
from ._dataset import Dataset, load_dataset
from ._delimited import ends_inside_cell
from ._dialect import detect_delimiter
from ._format_detection import TEXT_FORMATS, get_suffix_format, is_json_lines
from ._input_file import SAMPLE_LINE_COUNT, InputFile, count_lines
from ._json import read_json_columns
from ._read import DelimitedReader, ReadOptions, resolve_format, split_lines
from ._table import Table, parse_table
from ._text_stream import TextStream


def iterate_datasets(source: Any, options: ReadOptions, batch_size: int) -> Iterator[Dataset]:
    """Yield the rows of `load_dataset(source, options)` in batches of at most `batch_size`.

    The start of a text file determines its dialect, header and decimal marks. A column of numbers
    may be text in a later batch. Each batch has the notes that are new. A network is one batch.
    """
    check_integer("batch_size", batch_size, 1)
    is_empty = True
    if isinstance(source, str | os.PathLike) and (path := Path(source)).is_file():
        for table in _stream_tables(InputFile(path, options.encoding), options, batch_size):
            is_empty = False
            yield from _split_dataset(Dataset(path.name, table, path=path), batch_size)
    if is_empty:
        yield from _split_dataset(load_dataset(source, options), batch_size)


def read_first_block(file: InputFile, encoding: str | None) -> tuple[InputFile, bool]:
    """Return the start of a text file for the detectors, and whether that is the whole file."""
    blocks: Any = TextStream(file, encoding).iterate_blocks(SAMPLE_LINE_COUNT)
    with closing(blocks):
        block, is_last = next(blocks)
    return block, is_last


def _split_dataset(dataset: Dataset, batch_size: int) -> Iterator[Dataset]:
    if dataset.is_network or 0 < dataset.row_count <= batch_size:
        yield dataset
        return
    batch_count = -(-dataset.row_count // batch_size)
    for index in range(batch_count):
        rows = slice(*(dataset.row_count * bound // batch_count for bound in (index, index + 1)))
        yield replace(
            dataset,
            table=dataset.table.slice_rows(rows),
            matrix=None if dataset.matrix is None else dataset.matrix[rows],
            row_names=dataset.row_names and dataset.row_names[rows],
            variables=None,
        )


def _stream_tables(file: InputFile, options: ReadOptions, batch_size: int) -> Iterator[Table]:
    """Yield nothing if the file is small or empty, or if its format cannot be streamed."""
    file_format = options.format or ("table" if options.delimiter else get_suffix_format(file))
    if file_format in ARROW_FORMATS and not file.is_compressed:
        yield from _stream_arrow(file, file_format, options, batch_size)
    if file_format not in (None, *TEXT_FORMATS) or file.path.suffix.lower() == ".npz":
        return
    head, is_whole_file = read_first_block(file, options.encoding)
    if is_whole_file:
        return
    stream = TextStream(file, options.encoding)
    line_count = max(batch_size, SAMPLE_LINE_COUNT)
    match resolve_format(head, options, tables_only=False):
        case "table":
            delimiter = options.delimiter or detect_delimiter(head.text).delimiter
            reader = DelimitedReader(replace(options, delimiter=delimiter))
            blocks = stream.iterate_blocks(
                line_count, partial(ends_inside_cell, delimiter=delimiter)
            )
            tables = (reader.read_block(block.text, is_last) for block, is_last in blocks)
        case "lines":
            tables = _stream_lines(stream, options, line_count)
        case "json" if is_json_lines(head.text):
            tables = _stream_json_lines(stream, options, line_count)
        case _:
            return
    is_reported = False
    for table in tables:
        table.needs_byte_order_mark = stream.has_byte_order_mark or stream.is_legacy_encoding
        if stream.is_legacy_encoding and not is_reported:
            table.notes.insert(0, f"read it as {stream.encoding} text")
            is_reported = True
        yield table


def _stream_arrow(
    file: InputFile, file_format: str, options: ReadOptions, batch_size: int
) -> Iterator[Table]:
    first_batch, offset = None, 0
    for source in iterate_arrow_tables(file, file_format, batch_size):
        table = parse_arrow_table(source, options.decimal, first_batch, offset)
        first_batch, offset = first_batch or table, offset + len(source)
        yield table


def _stream_lines(
    stream: TextStream, options: ReadOptions, line_count: int
) -> Generator[Table, None, None]:
    first_batch, offset = None, 0
    for block, _ in stream.iterate_blocks(line_count):
        lines = split_lines(block.text)
        columns = {"text": lines.get_column(0, np.arange(len(lines)))}
        table = _parse_batch(columns, lines.row_numbers + offset, options, first_batch)
        first_batch, offset = first_batch or table, offset + lines.record_count
        yield table


def _stream_json_lines(
    stream: TextStream, options: ReadOptions, line_count: int
) -> Generator[Table, None, None]:
    def iterate_columns() -> Iterator[dict[str, Any]]:
        line_offset = 0
        for block, _ in stream.iterate_blocks(line_count):
            yield read_json_columns(block, line_offset)[0]
            line_offset += count_lines(block.text.data.decode())

    # A key can first occur in any record, so a separate pass collects the columns.
    names = dict.fromkeys(name for columns in iterate_columns() for name in columns)
    first_batch, offset = None, 0
    for columns in iterate_columns():
        row_count = len(next(iter(columns.values())))
        empty_cells = make_cells([""] * row_count)
        columns = {name: columns.get(name, empty_cells) for name in names}
        table = _parse_batch(columns, offset + np.arange(1, row_count + 1), options, first_batch)
        first_batch, offset = first_batch or table, offset + row_count
        yield table


def _parse_batch(
    columns: dict[str, Any], row_numbers: Any, options: ReadOptions, first_batch: Table | None
) -> Table:
    return parse_table(
        columns, row_numbers, decimal=options.decimal, default_decimal=".", first_batch=first_batch
    )

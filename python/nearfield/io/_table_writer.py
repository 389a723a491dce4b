"""Writing a table, with added columns, in the format of a file name's suffix."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

import pandas as pd
import pyarrow as pa

from .._atomic_write import open_atomic
from .._extras import require_extra
from ._column_types import restore_types
from ._csv_writer import write_csv
from ._read import prefix_errors
from ._spool import Batch, BatchSpool
from ._table import Table

TABLE_SUFFIXES = (".csv", ".parquet", ".xlsx")

# Appends `cells`: any rows of `table.cells` under their index, with added or replaced columns.
WriteRows = Callable[[Table, pd.DataFrame], None]


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        choices = f"{', '.join(TABLE_SUFFIXES[:-1])} or {TABLE_SUFFIXES[-1]}"
        raise ValueError(f"cannot write {path}: its name must end in {choices}")


@contextmanager
def open_table_writer(path: Path) -> Iterator[WriteRows]:
    """Yield a function that appends a batch of rows. `path` is replaced only on success.

    All batches must have the same columns. Parquet and xlsx are written when the block exits,
    since a column's type depends on all batches. Until then, these are in a temporary file.
    """
    check_table_suffix(path)
    suffix, context = path.suffix.lower(), f"cannot write {path}"
    if suffix == ".xlsx":
        with require_extra("app"):
            from ._xlsx_writer import check_sheet_size, write_xlsx
    names: list[str] = []
    titles: dict[str, str] = {}
    row_count = 0

    def write_rows(table: Table, cells: pd.DataFrame) -> None:
        nonlocal row_count
        is_first = not names
        if is_first:
            names.extend(cells.columns)
            titles.update(table.titles)
        elif difference := set(names) ^ set(cells.columns):
            raise ValueError(f"{context}: only some batches have the column {min(difference)!r}")
        cells = cells[names]
        row_count += len(cells)
        if suffix == ".csv":
            write_csv(file, cells, titles, is_first and table.needs_byte_order_mark, is_first)
            return
        with prefix_errors(context):
            if suffix == ".xlsx":
                check_sheet_size(row_count, len(names))
            spool.append(restore_types(table, cells))

    with open_atomic(path) as file, TemporaryFile(dir=path.parent) as spool_file:
        spool = BatchSpool(spool_file)
        yield write_rows
        with prefix_errors(context):
            if not names:
                raise ValueError("the table has no columns")
            if suffix == ".xlsx":
                write_xlsx(file, spool, titles)
            elif suffix == ".parquet":
                _write_parquet(file, spool)


def _write_parquet(file: BinaryIO, batches: Iterable[Batch]) -> None:
    from pyarrow import parquet

    with ExitStack() as stack:
        writer = None
        for batch in batches:
            arrays = {
                name: column.format_text()
                if pa.types.is_union(column.values.type)
                else column.values
                for name, column in batch.items()
            }
            table = pa.table(arrays)
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
            writer.write_table(table)

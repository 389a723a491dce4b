"""Reading Parquet files, and Arrow IPC files and streams."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import parquet

from ._cells import RawColumn, convert_values, split_vectors
from ._frames import replace_view_types, set_categorical
from ._header import make_unique_names
from ._input_file import InputFile, copy_to_arrow_buffer
from ._table import Table, parse_table

ARROW_FORMATS = {"parquet": "Parquet", "arrow": "Arrow"}
IPC_FILE_MAGIC = b"ARROW1"
READ_BUFFER_BYTES = 2**20


def read_arrow_table(file: InputFile, file_format: str) -> pa.Table:
    source = pa.BufferReader(copy_to_arrow_buffer(file.read_bytes()))
    with _translate_errors(file, file_format):
        if file_format == "parquet":
            return parquet.ParquetFile(source).read()
        batches = list(_iterate_ipc_batches(source))
        return pa.Table.from_batches(batches) if batches else pa.table({})


def iterate_arrow_tables(file: InputFile, file_format: str, row_count: int) -> Iterator[pa.Table]:
    """Yield tables of at least `row_count` rows, except the last. `file` must be uncompressed."""
    with pa.OSFile(str(file.path)) as source, _translate_errors(file, file_format):
        if file_format == "parquet":
            reader = parquet.ParquetFile(source, buffer_size=READ_BUFFER_BYTES, pre_buffer=False)
            batches = reader.iter_batches(row_count, use_threads=False)
        else:  # a record batch can exceed memory, so it is mapped
            batches = _iterate_ipc_batches(pa.memory_map(str(file.path)))
        pending, pending_count = [], 0
        for batch in batches:
            for start in range(0, len(batch), row_count):
                pending.append(batch.slice(start, row_count))
                pending_count += len(pending[-1])
                if pending_count >= row_count:
                    yield pa.Table.from_batches(pending)
                    pending, pending_count = [], 0
        if pending:
            yield pa.Table.from_batches(pending)


def _iterate_ipc_batches(source: pa.NativeFile) -> Iterator[pa.RecordBatch]:
    is_stream = source.read(len(IPC_FILE_MAGIC)) != IPC_FILE_MAGIC
    source.seek(0)
    if is_stream:
        batches = pa.ipc.open_stream(source)
    else:
        reader = pa.ipc.open_file(source)
        batches = map(reader.get_batch, range(reader.num_record_batches))
    for batch in batches:
        batch.validate(full=True)  # IPC readers trust the offsets in the file
        yield batch


@contextmanager
def _translate_errors(file: InputFile, file_format: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"{file.path} is not a valid {ARROW_FORMATS[file_format]} file ({error})"
        ) from None


def parse_arrow_table(
    source: pa.Table, decimal: str | None, first_batch: Table | None = None, row_offset: int = 0
) -> Table:
    """Parse `source`. Nested structs are flattened to names such as "user.profile.age"."""
    source = replace_view_types(source)
    while any(pa.types.is_struct(field.type) for field in source.schema):
        source = source.flatten()
    titles = [name.replace("__index_level_0__", "index") for name in source.column_names]
    columns = dict(zip(make_unique_names(titles), source.columns, strict=True))
    table = parse_table(
        {name: _convert_column(column) for name, column in columns.items()},
        row_offset + np.arange(1, len(source) + 1),
        decimal=decimal,
        default_decimal=".",
        first_batch=first_batch,
    )
    table.source_columns = columns
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type) and column.type.ordered:
            set_categorical(table, name, column.to_pandas())
    return table


def _convert_column(column: pa.ChunkedArray) -> RawColumn:
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_float16(column.type):
        column = column.cast(pa.float32())
    if _is_numeric(column.type) or pa.types.is_decimal(column.type):
        return column.combine_chunks()
    if not pa.types.is_nested(column.type):
        with suppress(pa.ArrowException):  # bytes that are not UTF-8
            return column.cast(pa.large_string()).combine_chunks().fill_null("")
    elif (vectors := _convert_vectors(column)) is not None:
        return vectors
    return convert_values(list(map(_replace_bytes, column.to_pylist())))


def _replace_bytes(value: object) -> object:
    """Replace binary data with its repr, since `convert_values` would parse it as a number."""
    if isinstance(value, list | tuple):
        return list(map(_replace_bytes, value))
    if isinstance(value, dict):
        return {key: _replace_bytes(item) for key, item in value.items()}
    return repr(value) if isinstance(value, bytes) else value


def _is_numeric(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(data_type) or pa.types.is_floating(data_type))


def _convert_vectors(column: pa.ChunkedArray) -> NDArray[Any] | None:
    """Return an array per row if `column` holds numeric lists of one length, or empty ones."""
    if not _is_numeric(getattr(column.type, "value_type", pa.null())):
        return None
    lengths = pc.list_value_length(column).fill_null(0).to_numpy()
    is_present = lengths > 0
    if not is_present.any() or np.ptp(lengths[is_present]) > 0 or lengths.max() < 2:
        return None
    items = pc.list_flatten(column).to_numpy()
    matrix = items.astype(np.float64 if items.dtype.kind == "f" else items.dtype)
    return split_vectors(matrix.reshape(-1, lengths.max()), is_present)

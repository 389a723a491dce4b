"""Buffering typed batches on disk until each column's type is known from all of them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import IO

import pyarrow as pa

from ._column_types import TypedColumn

Batch = dict[str, TypedColumn]


class BatchSpool:
    """Batches that have the same column names, stored in the temporary `file`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._byte_counts: list[int] = []
        self._types: dict[str, dict[pa.DataType, None]] = {}

    def append(self, batch: Batch) -> None:
        for name, column in batch.items():
            self._types.setdefault(name, {})[column.values.type] = None
        arrays = [array for column in batch.values() for array in column]
        record = pa.record_batch(arrays, list(map(str, range(len(arrays)))))
        start = self._file.tell()
        with pa.ipc.new_stream(self._file, record.schema) as writer:
            writer.write_batch(record)
        self._byte_counts.append(self._file.tell() - start)

    def __iter__(self) -> Iterator[Batch]:
        """Yield the batches with one type per column, which is text if their types conflict."""
        types = {name: _unify_types(list(items)) for name, items in self._types.items()}
        self._file.seek(0)
        for byte_count in self._byte_counts:
            arrays = pa.ipc.open_stream(self._file.read(byte_count)).read_next_batch().columns
            columns = map(TypedColumn, arrays[::2], arrays[1::2])
            yield {
                name: _cast_column(column, types[name])
                for name, column in zip(types, columns, strict=True)
            }


def _unify_types(types: list[pa.DataType]) -> pa.DataType:
    schemas = [pa.schema({"column": data_type}) for data_type in types]
    with suppress(pa.ArrowException):
        common_type = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        if not pa.types.is_null(common_type):
            return common_type
    return pa.large_string()


def _cast_column(column: TypedColumn, data_type: pa.DataType) -> TypedColumn:
    if column.values.type == data_type:
        return column
    is_text = pa.types.is_large_string(data_type)
    return column._replace(
        values=column.format_text() if is_text else column.values.cast(data_type)
    )

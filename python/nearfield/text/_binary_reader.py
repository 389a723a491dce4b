"""Binary file readers that do not trust headers: they allocate only for bytes that exist."""

import io
import os
import struct
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import _core

BLOCK_BYTES = 2**23
MAX_WORD_BYTES = 2**26
TRUNCATION_MESSAGE = "the file is truncated, or its header declares more data than it contains"


def count_remaining_bytes(file: IO[bytes]) -> float:
    """Return the number of unread bytes, or infinity for a compressed file of unknown length."""
    if isinstance(file, io.BufferedReader):
        return os.fstat(file.fileno()).st_size - file.tell()
    return np.inf


def read_array(
    file: IO[bytes], dtype: DTypeLike, element_count: int, *, mmap: bool = False
) -> NDArray[Any]:
    byte_count = element_count * np.dtype(dtype).itemsize
    if not 0 <= byte_count <= count_remaining_bytes(file):
        raise ValueError(TRUNCATION_MESSAGE)
    if mmap and byte_count:
        start = file.tell()
        mapped = np.memmap(file, dtype, "r", start, element_count)
        file.seek(start + byte_count)
        return np.asarray(mapped)
    if count_remaining_bytes(file) < np.inf:
        return np.fromfile(file, dtype, element_count)
    data = bytearray()
    while len(data) < byte_count:
        if not (block := file.read(min(BLOCK_BYTES, byte_count - len(data)))):
            raise ValueError(TRUNCATION_MESSAGE)
        data += block
    return np.frombuffer(data, dtype)


def validate_finite(array: NDArray[Any]) -> NDArray[Any]:
    if not np.isfinite([array.min(initial=0), array.max(initial=0)]).all():
        raise ValueError("the file contains NaN or infinity")
    return array


def read_values(file: IO[bytes], struct_format: str) -> tuple[Any, ...]:
    data = file.read(struct.calcsize(struct_format))
    if len(data) < struct.calcsize(struct_format):
        raise ValueError(TRUNCATION_MESSAGE)
    return struct.unpack(struct_format, data)


def read_records(
    file: IO[bytes], record_count: int, terminator: str, row_bytes: int
) -> tuple[_core.Vocabulary, bytearray]:
    """Read `record_count` records of word, `terminator` and row. Skip duplicate words."""
    if not 0 <= record_count * (row_bytes + 1) <= count_remaining_bytes(file):
        raise ValueError(TRUNCATION_MESSAGE)
    reader, values, data = _core.RowReader(row_bytes, record_count), bytearray(), b""
    while reader.row_count < record_count:
        if len(data) > MAX_WORD_BYTES + row_bytes:
            raise ValueError(f"the word of row {reader.row_count + 1} has no terminator")
        # Read at most the minimum size of the remaining records, so that the file position ends
        # directly after the last record.
        word_end = data.find(terminator.encode())
        buffered_bytes = len(data) - word_end if word_end >= 0 else 0
        min_remaining = (record_count - reader.row_count) * (row_bytes + 1) - buffered_bytes
        if not (block := file.read(min(BLOCK_BYTES, min_remaining))):
            raise ValueError(TRUNCATION_MESSAGE)
        data += block
        consumed, rows = reader.parse_binary(data, terminator)
        values += rows
        data = data[consumed:]
    return reader.words, values


def read_line_blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Yield the rest of `file` in blocks that end at line boundaries."""
    while block := file.read(BLOCK_BYTES):
        line_end = file.readline(MAX_WORD_BYTES)
        if len(line_end) == MAX_WORD_BYTES:
            raise ValueError(f"the file has a line longer than {MAX_WORD_BYTES:,} bytes")
        yield block + line_end

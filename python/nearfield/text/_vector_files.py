"""Reading and writing of word2vec's text and binary files, GloVe files and fastText's .vec."""

import codecs
import re
import warnings
from itertools import takewhile
from pathlib import Path
from statistics import mode
from typing import IO

import numpy as np

from .. import _core
from .._files import open_input, open_output
from .._types import Float32Array
from .._validation import check_integer
from ._binary_reader import (
    BLOCK_BYTES,
    TRUNCATION_MESSAGE,
    count_remaining_bytes,
    read_line_blocks,
    read_records,
)
from ._features import get_all_words
from ._training import MAX_VECTOR_SIZE

HEADER = re.compile(rb"\s*(\d{1,30})[ \t]+(\d{1,30})[ \t]*\r?\n")
NUMBER = re.compile(rb"[-+]?(\d+(\.\d*)?([eE][-+]?\d+)?|\.\d+([eE][-+]?\d+)?|(?i:nan|inf))")
CONTROL_CHARACTER = re.compile(rb"[\0-\x08\x0e-\x1f]")
DECIMAL_COMMA_ROW = re.compile(rb"\S++(?:\s++[-+,\deE]++)++\s*")
SAMPLE_BYTES = 2**18
# Words that would not round-trip, keyed by whether the format is binary. In the text format, a word
# may contain inner spaces, unless it ends with a space and a decimal fraction.
UNSUPPORTED_WORD = {
    True: re.compile(r"[\0\t-\r ]|\A\Z"),
    False: re.compile(r"[\0\t-\r]|\A\Z|\A | \Z| [-+]?(\d+\.\d*|\.\d+)([eE][-+]?\d+)?\Z"),
}


def read_vectors(
    execution: _core.ExecutionContext, path: Path, limit: int | None
) -> tuple[_core.Vocabulary, Float32Array]:
    """Read vectors, detecting the format from the content. Call within `translate_load_errors`."""
    with open_input(path) as file:
        sample = file.read(SAMPLE_BYTES)
        start = len(codecs.BOM_UTF8) * sample.startswith(codecs.BOM_UTF8)
        declared_count = 2**62  # unlimited unless there is a header
        if header := HEADER.match(sample, start):
            start, declared_count = header.end(), int(header[1])
            vector_size = check_integer("the vector size", int(header[2]), 1, MAX_VECTOR_SIZE)
        lines = [line for line in sample[start:].split(b"\n", 20)[:20] if line.strip()]
        if len(lines) > 1 and len(sample) == SAMPLE_BYTES:
            lines.pop()  # it may be truncated
        value_counts = list(map(_count_trailing_numbers, lines))
        if not any(value_counts) and not header:
            raise ValueError("the file is not in a known format of word vectors, or is not UTF-8")
        # With carriage returns as line endings, the whole file would be parsed as one word.
        if not header and len(lines) == 1 and b"\r" in lines[0].strip():
            raise ValueError("the lines end in carriage returns; convert them to newlines")
        if not header:
            vector_size = mode(filter(None, value_counts))
        is_binary = bool(header) and _is_binary(sample[start:], lines, vector_size)
        if header and not is_binary and value_counts and min(value_counts) > vector_size:
            raise ValueError(
                f"the header declares {vector_size} values per row; got {value_counts[0]}"
            )

        file.seek(start)
        expected_count = min(declared_count, limit or declared_count)
        if is_binary:
            words, values = read_records(file, expected_count, " ", 4 * vector_size)
            row_count, remainder = expected_count, file.read(SAMPLE_BYTES)
        elif header and expected_count * 2 * vector_size > count_remaining_bytes(file):
            raise ValueError(TRUNCATION_MESSAGE)
        else:
            # GloVe appends a row "<unk>" that its header does not count.
            max_count = min(declared_count + 1, limit or declared_count + 1)
            words, values, row_count, remainder = _read_text(
                execution, file, sample[:start], vector_size, max_count
            )

    if header and row_count < expected_count:
        raise ValueError(
            f"the file has {row_count:,} rows, but its header declares {declared_count:,}"
        )
    has_extra_rows = bool(remainder.strip())
    if row_count > declared_count:
        has_extra_rows |= words.get_words(np.array([len(words) - 1], np.int32)) != ["<unk>"]
    elif row_count == limit and remainder.split(maxsplit=1)[:1] == [b"<unk>"]:
        has_extra_rows = False
    if row_count >= declared_count and has_extra_rows:
        raise ValueError(
            f"the file has more than the {declared_count:,} rows that its header declares"
        )
    if not row_count:
        raise ValueError("the file contains no vectors")
    if duplicate_count := row_count - len(words):
        message = (
            f"{path} has {duplicate_count:,} duplicate words; the first vector of each is used"
        )
        warnings.warn(message, stacklevel=3)
    return words, np.frombuffer(values, np.float32).reshape(-1, vector_size)


def _count_trailing_numbers(line: bytes) -> int:
    return sum(1 for _ in takewhile(NUMBER.fullmatch, line.split()[:0:-1]))


def _is_binary(sample: bytes, lines: list[bytes], vector_size: int) -> bool:
    """Return whether `sample`, which follows the header and starts with `lines`, has float32 rows.

    Their bytes can resemble digits and line breaks, and invalid text must not be read as floats.
    """
    value_counts = list(map(_count_trailing_numbers, lines))
    if value_counts and min(value_counts) >= vector_size:
        return False
    if CONTROL_CHARACTER.search(sample):
        return True
    if not any(value_counts):
        return not (lines and all(map(DECIMAL_COMMA_ROW.fullmatch, lines)))
    is_utf8 = sample.decode(errors="ignore").encode() == sample
    return not is_utf8 and bool(
        re.fullmatch(rb"(?s)(?:[^ ]++ .{%d})*+\s*" % (4 * vector_size), sample)
    )


def _read_text(
    execution: _core.ExecutionContext,
    file: IO[bytes],
    header: bytes,
    vector_size: int,
    max_row_count: int,
) -> tuple[_core.Vocabulary, bytearray, int, bytes]:
    """Return the words, their float32 values, the row count and a prefix of the unparsed data."""
    reader, values = _core.RowReader(4 * vector_size, max_row_count), bytearray()
    line_number = 1 + header.count(b"\n")
    for block in read_line_blocks(file):
        consumed, rows = reader.parse_text(execution, block, line_number)
        values += rows
        line_number += block.count(b"\n")
        if consumed < len(block):
            return reader.words, values, reader.row_count, block[consumed:]
    return reader.words, values, reader.row_count, b""


def write_vectors(
    execution: _core.ExecutionContext,
    path: Path,
    words: _core.Vocabulary,
    matrix: Float32Array,
    binary: bool,
) -> None:
    for word in filter(UNSUPPORTED_WORD[binary].search, get_all_words(words)):
        file_format = "binary" if binary else "text"
        raise ValueError(
            f"word2vec's {file_format} format cannot store {word!r}; use format='native'"
        )
    rows_per_block = 1 + BLOCK_BYTES // matrix[0].nbytes
    with open_output(path) as file:
        file.write(b"%d %d\n" % matrix.shape)
        for start in range(0, len(matrix), rows_per_block):
            file.write(
                _core.format_rows(
                    execution, words, start, matrix[start : start + rows_per_block], binary
                )
            )

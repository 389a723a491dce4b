"""Reading and writing of fastText's .bin and .ftz files."""

import struct
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._files import open_input, open_output
from .._types import Float32Array, Int64Array
from .._validation import check_integer
from ._binary_reader import BLOCK_BYTES, read_array, read_records, read_values, validate_finite
from ._features import Features, Ngrams, get_all_words
from ._training import LOSSES, MAX_VECTOR_SIZE

MAGIC = struct.pack("<i", 793712314)
VERSIONS = (11, 12)
SUPERVISED = 3
ENTRY_DTYPE = np.dtype([("count", "<i8"), ("is_label", "u1")])
CENTROID_COUNT = 256
DECODE_BLOCK_ROWS = 4096


class Arguments(NamedTuple):
    """The hyperparameters in file order: twelve integers and a double."""

    dim: int
    window: int
    epochs: int
    min_count: int
    negatives: int
    word_ngrams: int
    loss: int
    model: int
    buckets: int
    min_subword_length: int
    max_subword_length: int
    learning_rate_update_interval: int = 100
    sample: float = 1e-4


@dataclass(frozen=True)
class FastTextModel:
    arguments: Arguments
    features: Features
    word_counts: Int64Array
    labels: list[str]
    label_counts: Int64Array
    output: Float32Array


def read_fasttext(path: Path) -> FastTextModel:
    """Read a model and dequantize its matrices. Call within `translate_load_errors`."""
    with open_input(path) as file:
        magic, version = read_values(file, "<4si")
        if magic != MAGIC or version not in VERSIONS:
            raise ValueError(f"the fastText file has version {version}; expected 11 or 12")
        arguments = Arguments(*read_values(file, "<12id"))
        if version == 11 and arguments.model == SUPERVISED:
            arguments = arguments._replace(max_subword_length=0)
        column_count = check_integer("the vector size", arguments.dim, 1, MAX_VECTOR_SIZE)
        check_integer("the loss", arguments.loss, 1, len(LOSSES))
        lengths = arguments.min_subword_length, arguments.max_subword_length, arguments.word_ngrams
        ngrams = Ngrams(*lengths, arguments.buckets).validate()

        entry_count, word_count, label_count, _, retained_bucket_count = read_values(file, "<3i2q")
        tokens, values = read_records(file, entry_count, "\0", ENTRY_DTYPE.itemsize)
        entries = np.frombuffer(values, ENTRY_DTYPE)
        if (
            not len(tokens) == entry_count == word_count + label_count
            or min(word_count - 1, label_count) < 0
            or (entries["is_label"] != (np.arange(entry_count) >= word_count)).any()
        ):
            raise ValueError(
                f"the dictionary is corrupt: its {entry_count:,} entries must be "
                f"{word_count:,} words followed by {label_count:,} labels, all distinct"
            )
        is_pruned = retained_bucket_count >= 0
        bucket_rows = read_array(file, np.int32, 2 * max(retained_bucket_count, 0)).reshape(-1, 2)

        (is_quantized,) = read_values(file, "?")
        row_count = word_count + (retained_bucket_count if is_pruned else ngrams.buckets)
        table = _read_matrix(file, is_quantized, row_count, column_count)
        (is_output_quantized,) = read_values(file, "?")
        row_count = label_count if arguments.model == SUPERVISED else word_count
        output = _read_matrix(file, is_quantized and is_output_quantized, row_count, column_count)

    rows = np.arange(word_count + ngrams.buckets, dtype=np.int32)
    if is_pruned:
        rows[word_count:] = -1
        rows[word_count:][bucket_rows[:, 0]] = word_count + bucket_rows[:, 1]
    entry_ids = np.arange(entry_count, dtype=np.int32)
    words = (
        _core.Vocabulary([]).copy_and_extend(tokens, entry_ids[:word_count])
        if label_count
        else tokens
    )
    counts = entries["count"].copy()
    return FastTextModel(
        arguments,
        Features(words, ngrams, rows, table, is_pruned),
        counts[:word_count],
        tokens.get_words(entry_ids[word_count:]),
        counts[word_count:],
        output,
    )


def _read_matrix(
    file: IO[bytes], is_quantized: bool, row_count: int, column_count: int
) -> Float32Array:
    has_norms = is_quantized and read_values(file, "?")[0]
    if (shape := read_values(file, "<2q")) != (row_count, column_count):
        raise ValueError(
            f"a matrix has shape {shape}, but the header implies {(row_count, column_count)}"
        )
    if not is_quantized:
        table = read_array(file, np.float32, row_count * column_count).reshape(
            row_count, column_count
        )
    else:
        codes = read_array(file, np.uint8, read_values(file, "<i")[0])
        table = _dequantize(file, codes, row_count, column_count)
        if has_norms:
            table *= _dequantize(file, read_array(file, np.uint8, row_count), row_count, 1)
    return validate_finite(table)


def _dequantize(
    file: IO[bytes], codes: NDArray[np.uint8], row_count: int, column_count: int
) -> Float32Array:
    """Read a product quantizer and decode `codes`, each of which selects a subvector's centroid."""
    dimension, subvector_count, subvector_size, _ = read_values(file, "<4i")
    if (
        dimension != column_count
        or subvector_size < 1
        or subvector_count != -(-column_count // subvector_size)
        or len(codes) != row_count * subvector_count
    ):
        raise ValueError(
            f"the product quantizer is corrupt: dimension {dimension}, {subvector_count} "
            f"subvectors of size {subvector_size} and {len(codes):,} codes do not match the shape "
            f"{(row_count, column_count)}"
        )
    centroids = read_array(file, np.float32, column_count * CENTROID_COUNT)
    codebooks = np.split(
        centroids, CENTROID_COUNT * np.arange(subvector_size, column_count, subvector_size)
    )
    table = np.empty((row_count, column_count), np.float32)
    for start in range(0, row_count, DECODE_BLOCK_ROWS):  # a block of output rows fits in the cache
        rows = slice(start, start + DECODE_BLOCK_ROWS)
        block = codes.reshape(row_count, subvector_count)[rows]
        for index, codebook in enumerate(codebooks):
            subvectors = codebook.reshape(CENTROID_COUNT, -1).take(block[:, index], axis=0)
            table[rows, index * subvector_size : (index + 1) * subvector_size] = subvectors
    return table


def write_fasttext(path: Path, model: FastTextModel) -> None:
    """Write a .bin file. It has a row for every bucket, so unused buckets are written as zeros."""
    features, column_count = model.features, model.arguments.dim
    words = get_all_words(features.words)
    tokens = [*words, *model.labels]
    if invalid_token := next((token for token in tokens if "\0" in token), None):
        raise ValueError(
            f"fastText cannot store {invalid_token!r}, because it contains a NUL character"
        )
    counts = np.concatenate([model.word_counts, model.label_counts])
    with open_output(path) as file:
        file.write(MAGIC + struct.pack("<i12id", VERSIONS[-1], *model.arguments))
        sizes = len(tokens), len(words), len(model.labels)
        file.write(struct.pack("<3i2q", *sizes, counts.sum(), -1))
        for index, (token, count) in enumerate(zip(tokens, counts.tolist(), strict=True)):
            file.write(token.encode() + struct.pack("<xq?", count, index >= len(words)))
        file.write(struct.pack("<?2q", False, len(features.rows), column_count))
        rows_per_block = 1 + BLOCK_BYTES // (4 * column_count)
        for start in range(0, len(features.rows), rows_per_block):
            rows = features.rows[start : start + rows_per_block]
            block = np.zeros((len(rows), column_count), np.float32)
            block[rows >= 0] = features.table[rows[rows >= 0]]
            file.write(block.data)
        file.write(struct.pack("<?2q", False, *model.output.shape) + model.output.tobytes())

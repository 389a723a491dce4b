"""The overlap of texts' character trigrams, which small edits barely change."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, vstack

from .._types import Float64Array, IndexArray

BUCKET_BITS = 22
CHARACTERS_PER_BATCH = 2**21
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
NON_WORD_CHARACTER = re.compile(r"[^\w\s]")


def normalize_text(text: str) -> str:
    """Fold case, punctuation and white space. Keep the punctuation of a text with nothing else."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    words = NON_WORD_CHARACTER.sub(_replace_punctuation, folded).split()
    return " ".join(words or folded.split())


def _replace_punctuation(match: re.Match[str]) -> str:
    character = match[0]  # may also be a combining mark or an emoji, which carry meaning
    return " " if unicodedata.category(character).startswith("P") else character


class Shingles:
    """The set of hashed character trigrams of each normalized text."""

    def __init__(self, texts: Sequence[str]) -> None:
        padded = [f" {normalize_text(text)} " for text in texts]
        batches = _split_by_size(np.array([len(text) for text in padded]))
        self._matrix = vstack([_hash_trigrams(padded[batch]) for batch in batches], "csr")
        self._sizes = np.diff(self._matrix.indptr)

    def compute_similarities(self, rows: IndexArray, others: IndexArray) -> Float64Array:
        """Return the Jaccard similarity of each pair of texts."""
        total_sizes = self._sizes[rows] + self._sizes[others]
        shared_sizes = np.zeros(len(rows))
        for batch in _split_by_size(total_sizes):
            shared = self._matrix[rows[batch]].multiply(self._matrix[others[batch]])
            shared_sizes[batch] = np.diff(shared.indptr)
        return np.asarray(shared_sizes / np.maximum(total_sizes - shared_sizes, 1))


def _split_by_size(sizes: IndexArray) -> list[slice]:
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // CHARACTERS_PER_BATCH, prepend=-1))
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def _hash_trigrams(texts: list[str]) -> csr_array:
    encoded = "".join(texts).encode("utf-32-le", "surrogatepass")
    codes = np.frombuffer(encoded, np.uint32).astype(np.uint64)
    rows = np.repeat(np.arange(len(texts), dtype=np.int32), [len(text) for text in texts])
    is_within_text = rows[:-2] == rows[2:]
    keys = (codes[:-2] << np.uint64(42) | codes[1:-1] << np.uint64(21) | codes[2:])[is_within_text]
    columns = (keys * HASH_MULTIPLIER >> np.uint64(64 - BUCKET_BITS)).astype(np.int32)
    entries = np.ones(len(columns), bool), (rows[:-2][is_within_text], columns)
    return csr_array(entries, shape=(len(texts), 2**BUCKET_BITS))

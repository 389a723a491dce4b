"""Texts as a sparse matrix of word counts, and its TF-IDF weighting."""

from typing import TYPE_CHECKING, cast

import numpy as np

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Float32Array, IndexArray
from ._corpus import Texts, as_texts, create_corpus
from ._tokens import get_core_tokenizer

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def count_words(
    texts: Texts,
    vocabulary: _core.Vocabulary | None = None,
    n_jobs: int | None = -1,
    tokenizer: str = "words",
) -> tuple["csr_array", _core.Vocabulary]:
    """Return a float32 row of counts per text, and the words of the columns.

    The words of `vocabulary` come first, followed by those that it lacks.
    """
    return count_tokens(build_corpus(texts, n_jobs, tokenizer), vocabulary)


def build_corpus(texts: Texts, n_jobs: int | None, tokenizer: str) -> _core.Corpus:
    corpus = create_corpus()
    with open_execution_context(n_jobs) as execution:
        corpus.add_texts(execution, get_core_tokenizer(tokenizer), as_texts(texts))
    return corpus


def count_tokens(
    corpus: _core.Corpus, vocabulary: _core.Vocabulary | None = None
) -> tuple["csr_array", _core.Vocabulary]:
    """Return the result of `count_words` for a corpus that is already tokenized."""
    from scipy.sparse import csr_array

    words, token_ids = corpus.tokens, corpus.read_token_ids()
    text_ends = np.flatnonzero(token_ids < 0)
    if vocabulary is not None:
        words = vocabulary.copy_and_extend(words, np.arange(len(words), dtype=np.int32))
        token_ids = np.append(words.find_all(corpus.tokens), np.int32(-1))[token_ids]
    offsets = np.append(0, (token_ids >= 0).cumsum()[text_ends])
    entries = np.ones(offsets[-1], np.float32), token_ids[token_ids >= 0], offsets
    counts = csr_array(entries, shape=(len(text_ends), max(1, len(words))))
    counts.sum_duplicates()
    return counts, words


def compute_document_frequencies(counts: "csr_array") -> IndexArray:
    return np.bincount(counts.indices, minlength=counts.shape[1])


def normalize_rows(rows: DataMatrix) -> DataMatrix:
    """Scale dense or sparse `rows` to unit L2 norm. Zero rows are unchanged."""
    norms = np.sqrt((rows * rows).sum(axis=1))
    scaled = rows * (1 / np.where(norms > 0, norms, 1))[:, None]
    return scaled if isinstance(scaled, np.ndarray) else scaled.tocsr()


def validate_strings(texts: Texts) -> list[str]:
    strings = list(as_texts(texts))
    for index, text in enumerate(strings):
        if not isinstance(text, str):
            raise TypeError(
                f"text {index} is {text!r:.40}, of type {type(text).__name__}, not a string"
            )
    return cast(list[str], strings)


def compute_idf(counts: "csr_array") -> Float32Array:
    """Return each word's smoothed inverse document frequency."""
    ratios = (1 + counts.shape[0]) / (1 + compute_document_frequencies(counts))
    return np.asarray(1 + np.log(ratios), np.float32)


def compute_tf_idf(counts: "csr_array", weights: Float32Array | None = None) -> "csr_array":
    """Return unit rows of (1 + log count) * weight. `weights` defaults to the IDF of `counts`."""
    weights = compute_idf(counts) if weights is None else weights
    rows = counts.copy()
    rows.data = (1 + np.log(rows.data)) * weights[rows.indices]
    return normalize_rows(rows)

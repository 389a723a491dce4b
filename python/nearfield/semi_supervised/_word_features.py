"""The bag of words of the labeling learners, for fitted and for new texts."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, hstack

from .._types import Float32Array
from ..text._digits import NUMBER, fold_all_digits
from ..text._tfidf import compute_document_frequencies, compute_idf, compute_tf_idf
from ..text._tokenized import TokenizedTexts


class WordCounts(NamedTuple):
    """Binary features: the words with all digits folded, and then the numbers."""

    occurrences: csr_array
    words: list[str]
    numbers: list[str]

    @classmethod
    def from_texts(cls, texts: TokenizedTexts) -> Self:
        counts, tokens = texts.count_words()
        folded, words = _encode_terms([[word] for word in fold_all_digits(tokens or [""])])
        number_counts, numbers = _encode_terms([NUMBER.findall(text) for text in texts])
        return cls(hstack([counts @ folded, number_counts], format="csr").sign(), words, numbers)


class WordVocabulary(NamedTuple):
    """The terms that occur in at least two rows. No other term may enter a saved model."""

    words: list[str]
    numbers: list[str]
    idf: Float32Array

    @classmethod
    def from_counts(cls, counts: WordCounts) -> Self:
        is_repeated = compute_document_frequencies(counts.occurrences) > 1
        return cls(
            [counts.words[index] for index in np.flatnonzero(is_repeated[: len(counts.words)])],
            [counts.numbers[index] for index in np.flatnonzero(is_repeated[len(counts.words) :])],
            compute_idf(counts.occurrences)[is_repeated],
        )

    def encode_counts(self, counts: WordCounts) -> tuple[csr_array, csr_array]:
        """Return the occurrences of the words alone, and the TF-IDF rows of all terms."""
        words = counts.occurrences[:, : len(counts.words)] @ _match_terms(counts.words, self.words)
        numbers = counts.occurrences[:, len(counts.words) :] @ _match_terms(
            counts.numbers, self.numbers
        )
        return words, compute_tf_idf(hstack([words, numbers], format="csr"), self.idf)


def _encode_terms(rows: Sequence[Sequence[str]]) -> tuple[csr_array, list[str]]:
    terms = list(dict.fromkeys(chain.from_iterable(rows)))
    return _count_terms(rows, terms), terms


def _match_terms(terms: list[str], vocabulary: list[str]) -> csr_array:
    return _count_terms([[term] for term in terms], vocabulary)


def _count_terms(rows: Sequence[Sequence[str]], vocabulary: list[str]) -> csr_array:
    term_indices = {term: index for index, term in enumerate(vocabulary)}
    indices = [[term_indices[term] for term in row if term in term_indices] for row in rows]
    offsets = np.cumsum([0, *map(len, indices)])
    columns = np.fromiter(chain.from_iterable(indices), np.int32, offsets[-1])
    entries = np.ones(len(columns), np.float32), columns, offsets
    return csr_array(entries, shape=(len(rows), len(vocabulary)))

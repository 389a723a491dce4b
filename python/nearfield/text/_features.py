"""The input layer of a model: its words and n-grams, and their vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import Float32Array, Int32Array
from .._validation import check_integer
from ._native_format import Content

MAX_BUCKETS = 50_000_000  # each bucket occupies four bytes, even if it is unused
MAX_NGRAM_LENGTH = 64


class Ngrams(NamedTuple):
    min_length: int = 0  # of a subword, in characters; 0 disables subwords
    max_length: int = 0
    word_ngrams: int = 1
    buckets: int = 0

    def validate(self) -> Self:
        """Return `self` after checking the ranges of values that were read from a file."""
        for name in ("min_length", "max_length", "word_ngrams"):
            check_integer(f"the n-gram {name}", getattr(self, name), 0, MAX_NGRAM_LENGTH)
        check_integer("the number of buckets", self.buckets, 0, MAX_BUCKETS)
        return self


def make_ngrams(subwords: tuple[int, int] | None, word_ngrams: int, buckets: int) -> Ngrams:
    """Validate the estimator parameters of these names, and return them as `Ngrams`."""
    min_length = max_length = 0
    if subwords is not None:
        if np.shape(subwords) != (2,):
            raise ValueError(f"subwords must be None or two lengths, like (3, 6); got {subwords!r}")
        min_length = check_integer("subwords[0]", subwords[0], 1, MAX_NGRAM_LENGTH)
        max_length = check_integer("subwords[1]", subwords[1], min_length, MAX_NGRAM_LENGTH)
    word_ngrams = check_integer("word_ngrams", word_ngrams, 1, MAX_NGRAM_LENGTH)
    buckets = check_integer("buckets", buckets, 1, MAX_BUCKETS)
    return Ngrams(
        min_length, max_length, word_ngrams, buckets if max_length or word_ngrams > 1 else 0
    )


def get_all_words(words: _core.Vocabulary) -> list[str]:
    return words.get_words(np.arange(len(words), dtype=np.int32))


def escape_invalid_utf8(words: _core.Vocabulary) -> _core.Vocabulary:
    """Return `words` with invalid UTF-8 escaped, so that words can be looked up as displayed."""
    data, offsets = words.to_arrays()
    try:
        np.insert(data, offsets[:-1], 0).tobytes().decode()
    except UnicodeDecodeError:
        escaped = _core.Vocabulary(get_all_words(words))
        return escaped if len(escaped) == len(words) else words
    return words


def serialize_vocabulary(words: _core.Vocabulary) -> dict[str, NDArray[Any]]:
    return dict(zip(("word_bytes", "word_offsets"), words.to_arrays(), strict=True))


def restore_vocabulary(content: Content) -> _core.Vocabulary:
    return _core.Vocabulary.from_arrays(
        content.get_array("word_bytes", np.uint8, None),
        content.get_array("word_offsets", np.int64, None),
    )


@dataclass(frozen=True, eq=False)
class Features:
    words: _core.Vocabulary
    ngrams: Ngrams
    rows: Int32Array  # the table row of each word, then of each bucket, or -1; rows may repeat
    table: Float32Array
    pruned: bool = False  # whether a mean omits a feature without a row, or counts it as zero
    label_tokens: tuple[str, ...] = ()  # fastText labels with a custom prefix; not features

    @cached_property
    def embedder(self) -> _core.Embedder:
        labels = _core.Vocabulary(list(self.label_tokens)) if self.label_tokens else None
        return _core.Embedder(self.words, self.ngrams, self.rows, self.table, self.pruned, labels)

    def serialize(self) -> Content:
        """Return the content without the vocabulary, which is saved even without features."""
        used_features = np.flatnonzero(self.rows >= 0).astype(np.int32)
        arrays = {
            "features": used_features,
            "feature_rows": self.rows[used_features],
            "table": self.table,
        }
        fields = {"ngrams": list(self.ngrams), "pruned": self.pruned}
        if self.label_tokens:
            fields["label_tokens"] = list(self.label_tokens)
        return Content(fields, arrays)

    @classmethod
    def restore(cls, content: Content, words: _core.Vocabulary) -> Self:
        ngrams = Ngrams(*content.fields["ngrams"]).validate()
        used_features = content.get_array("features", np.int32, None)
        rows = np.full(len(words) + ngrams.buckets, -1, np.int32)
        rows[used_features] = content.get_array("feature_rows", np.int32, len(used_features))
        table = content.get_array("table", np.float32, None, None)
        label_tokens = tuple(content.fields.get("label_tokens", ()))
        features = cls(words, ngrams, rows, table, bool(content.fields["pruned"]), label_tokens)
        _ = features.embedder  # its constructor validates the remaining fields
        return features

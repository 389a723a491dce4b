"""Word vectors: lookup, similarity search, loading and saving."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._files import FilePath, get_content_suffix
from .._runtime import open_execution_context
from .._types import Float32Array, Int32Array, Int64Array
from .._validation import as_matrix, check_choice, check_finite, check_integer, check_number
from . import _fasttext, _native_format
from ._evaluation import AnalogyScore, SimilarityScore, score_analogies, score_similarity
from ._features import (
    Features,
    escape_invalid_utf8,
    get_all_words,
    restore_vocabulary,
    serialize_vocabulary,
)
from ._native_format import Content, translate_load_errors
from ._search import compute_inverse_norms, find_most_similar_rows, normalize_rows
from ._tokens import SAVED_NAMES, restore_tokenizer, tokenize
from ._training import check_flag
from ._vector_files import read_vectors, write_vectors

# A word, a vector, or an iterable of words and vectors.
Terms: TypeAlias = str | ArrayLike | Iterable[str | ArrayLike]
WeightedTerms: TypeAlias = Terms | Iterable[str | ArrayLike | tuple[str | ArrayLike, float]] | None

FORMATS = {".txt": "text", ".vec": "text", ".bin": "binary"}
PICKLE_PREFIXES = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


class SimilarWords(NamedTuple):
    """The most similar words of each query, by descending similarity.

    Attributes
    ----------
    words : object ndarray of shape (n_queries, topn)
        The words.
    similarities : float32 ndarray of shape (n_queries, topn)
        The cosine similarity of each word to the query.
    indices : int32 ndarray of shape (n_queries, topn)
        The row index of each word in `WordVectors.matrix`.
    """

    words: NDArray[np.object_]
    similarities: Float32Array
    indices: Int32Array


def _as_term_list(terms: object) -> list[Any]:
    if not isinstance(terms, Iterable | None):
        raise TypeError(f"expected a word, a vector or a list of them; got {terms!r}")
    items = [] if terms is None else [terms] if isinstance(terms, str) else list(terms)
    return [items] if items and isinstance(items[0], int | float | np.number) else items


def _parse_weighted_terms(terms: WeightedTerms, sign: float) -> list[tuple[Any, float]]:
    """Return (term, weight) pairs. A term without an explicit weight gets `sign`."""
    pairs = []
    for item in _as_term_list(terms):
        is_pair = isinstance(item, tuple | list) and len(item) == 2
        term, weight = item if is_pair and not isinstance(item[0], Real) else (item, sign)
        weight = check_number("a term's weight", weight, -1e30, 1e30)
        if sign < 0 < weight:  # gensim would add the term, which is rarely the intent
            raise ValueError(
                f"a weight in negative is not negated; got {weight:g}, use {-weight:g}"
            )
        pairs.append((term, weight))
    return pairs


class WordVectors:
    """A mapping from words to vectors, created by `Word2Vec`, by `load` or from arrays.

    Parameters
    ----------
    words : iterable of str
        The distinct words, in row order.
    matrix : array-like of shape (n_words, vector_size)
        The vectors. They are copied.

    Attributes
    ----------
    words : list of str
        The words, in row order.
    matrix : float32 ndarray of shape (n_words, vector_size)
        The vectors. The array is read-only.
    vector_size : int
        The dimension of the vectors.
    counts : int64 ndarray of shape (n_words,) or None
        The count of each word in the training corpus, or None if it is unknown.
    tokenizer : str
        The tokenizer of the training corpus; see `tokenize`. Unless it is "whitespace", a failed
        lookup is retried with the tokenized form of the word, such as "new_york" for "New York".

    Examples
    --------
    >>> vectors = WordVectors(["cat", "dog", "car"], [[1, 0.1], [1, 0.2], [0, 1]])
    >>> [word for word, similarity in vectors.most_similar("cat")]
    ['dog', 'car']
    """

    def __init__(self, words: Iterable[str], matrix: ArrayLike) -> None:
        if isinstance(words, str | set | frozenset):
            raise TypeError(f"words must be ordered like matrix; got a {type(words).__name__}")
        word_list = list(words)
        rows = as_matrix(matrix, "matrix", min_rows=1).astype(np.float32, order="C")
        check_finite("matrix", rows)
        vocabulary = _core.Vocabulary(word_list)
        if len(vocabulary) < len(word_list):
            duplicate = next(
                word for index, word in enumerate(word_list) if vocabulary.find(word) != index
            )
            raise ValueError(f"words must be distinct, but {duplicate!r} is repeated")
        if len(word_list) != len(rows):
            raise ValueError(
                f"words has {len(word_list):,} items, but matrix has {len(rows):,} rows"
            )
        self._initialize(vocabulary, rows)

    def _initialize(
        self,
        vocabulary: _core.Vocabulary,
        matrix: Float32Array,
        counts: Int64Array | None = None,
        tokenizer: str = "whitespace",
        subwords: Features | None = None,
    ) -> Self:
        self._vocabulary, self._subwords = escape_invalid_utf8(vocabulary), subwords
        self.matrix, self.counts, self.tokenizer = matrix, counts, tokenizer
        matrix.flags.writeable = False  # its norms are cached
        return self

    @classmethod
    def _from_features(
        cls,
        execution: _core.ExecutionContext,
        features: Features,
        counts: Int64Array,
        tokenizer: str,
    ) -> Self:
        """Return a model's word vectors: each is the mean of the word's row and subword rows."""
        words = features.words
        matrix = features.embedder.embed_words(execution, words)
        subwords = features if features.ngrams.max_length else None
        return cls.__new__(cls)._initialize(words, matrix, counts, tokenizer, subwords)

    @cached_property
    def words(self) -> list[str]:
        """The words, in row order."""
        return get_all_words(self._vocabulary)

    @property
    def vector_size(self) -> int:
        """The dimension of the vectors."""
        return int(self.matrix.shape[1])

    def __len__(self) -> int:
        return len(self.matrix)

    def __iter__(self) -> Iterator[str]:
        return iter(self.words)

    def __contains__(self, word: object) -> bool:
        """Return whether `word` has a row. With subwords, other words also have vectors."""
        return isinstance(word, str) and self._find_row(word) >= 0

    def __repr__(self) -> str:
        subwords = ", with subwords" if self._subwords else ""
        return f"<WordVectors: {len(self):,} words of size {self.vector_size}{subwords}>"

    def index(self, word: str) -> int:
        """Return the row index of `word` in `matrix`.

        Parameters
        ----------
        word : str
            The word to look up.

        Returns
        -------
        index : int
            The row index.

        Raises
        ------
        KeyError
            If `word` is not in the vocabulary.
        """
        if not isinstance(word, str):
            raise TypeError(
                f"word must be a string; got {word!r}. For a row's word, use words[row]"
            )
        if (row := self._find_row(word)) < 0:
            raise KeyError(f"{word!r} is not in the vocabulary")
        return row

    def __getitem__(self, words: str | Iterable[str]) -> Float32Array:
        """Return the vector of a word, or a matrix with one row per word of an iterable."""
        if isinstance(words, str):
            row = self._vocabulary.find(words)
            vector: Float32Array = (
                self.matrix[row].copy() if row >= 0 else self._look_up_fallback(words)
            )
            return vector
        if not isinstance(words, Iterable):
            raise TypeError(f"words must be a string or a list of strings; got {words!r}")
        word_list = list(words)
        rows = np.array(
            [self._vocabulary.find(word) if type(word) is str else -1 for word in word_list], int
        )
        vectors: Float32Array = self.matrix[rows]
        for index in np.flatnonzero(rows < 0):
            vectors[index] = self[word_list[index]]
        return vectors

    def _look_up_fallback(self, word: str) -> Float32Array:
        """Return the vector of a word without an exact match, by tokenized form or subwords."""
        if self._subwords is None or word in self:
            return np.array(self.matrix[self.index(word)])
        unknown_word = _core.Vocabulary([self._normalize_word(word)])
        vector: Float32Array = self._subwords.embedder.embed_words(
            _core.ExecutionContext(1), unknown_word
        )[0]
        if not vector.any():
            raise KeyError(f"neither {word!r} nor any of its subwords is known")
        return vector

    def _normalize_word(self, word: str) -> str:
        return word if self.tokenizer == "whitespace" else "_".join(tokenize(word, self.tokenizer))

    def _find_row(self, word: str) -> int:
        row = self._vocabulary.find(word)
        return row if row >= 0 else self._vocabulary.find(self._normalize_word(word))

    def similarity(self, first: str | ArrayLike, second: str | ArrayLike) -> float:
        """Return the cosine similarity of two words or vectors.

        Parameters
        ----------
        first : str or array-like of shape (vector_size,)
            A word or a vector.
        second : str or array-like of shape (vector_size,)
            A word or a vector.

        Returns
        -------
        similarity : float
            The cosine similarity, or 0 if either vector is zero.
        """
        pair = self._resolve_terms([first, second])[0].astype(np.float64)
        (first_square, dot_product), (_, second_square) = (pair @ pair.T).tolist()
        square_product = first_square * second_square
        if not math.isfinite(square_product):
            raise ValueError("first or second contains NaN or infinity")
        return float(dot_product / math.sqrt(square_product)) if square_product > 0 else 0.0

    @overload
    def most_similar(
        self,
        positive: WeightedTerms = None,
        negative: WeightedTerms = None,
        topn: int = 10,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]]: ...

    @overload
    def most_similar(
        self,
        positive: WeightedTerms = None,
        negative: WeightedTerms = None,
        *,
        topn: None,
        restrict_vocab: int | None = None,
    ) -> Float32Array: ...

    def most_similar(
        self,
        positive: WeightedTerms = None,
        negative: WeightedTerms = None,
        topn: int | None = 10,
        restrict_vocab: int | None = None,
    ) -> list[tuple[str, float]] | Float32Array:
        """Return the words most similar by cosine to the sum of `positive` minus `negative`.

        Each term is normalized to unit length. In a list, a pair such as ``("king", 0.5)`` assigns
        a weight to a term; the sign of the weight determines whether it is added or subtracted.

        Parameters
        ----------
        positive : str, array-like, list or None, default=None
            The terms to add: a word, a vector, or a list of words, vectors and weighted pairs.
        negative : str, array-like, list or None, default=None
            The terms to subtract, in the same format. Explicit weights must not be positive.
        topn : int or None, default=10
            The number of words to return. None returns the similarities of all words.
        restrict_vocab : int or None, default=None
            Search only the first `restrict_vocab` words. None searches all words.

        Returns
        -------
        result : list of (str, float), or float32 ndarray
            The words and their similarities in descending order, excluding the query words. If
            `topn` is None, the similarity of every word, in row order.
        """
        terms = _parse_weighted_terms(positive, 1.0) + _parse_weighted_terms(negative, -1.0)
        if not terms:
            raise ValueError("positive or negative must contain at least one word or vector")
        vectors, query_rows = self._resolve_terms([term for term, _ in terms])
        query = np.array([weight for _, weight in terms], np.float32) @ normalize_rows(vectors)
        if topn is None:
            row_slice = self._make_row_slice(restrict_vocab)
            similarities: Float32Array = (
                self.matrix[row_slice]
                @ normalize_rows(query[None])[0]
                * self._inverse_norms[row_slice]
            )
            return similarities
        excluded_rows = set(query_rows)
        (rows,), (cosines,) = self._search_rows(
            query[None], topn, len(excluded_rows), restrict_vocab
        )
        candidates = zip(
            rows.tolist(), self._vocabulary.get_words(rows), cosines.tolist(), strict=True
        )
        results = [(word, cosine) for row, word, cosine in candidates if row not in excluded_rows]
        return results[:topn]

    def analogy(self, a: str, b: str, c: str, topn: int = 10) -> list[tuple[str, float]]:
        """Return the best completions of "`a` is to `b` as `c` is to ...".

        Parameters
        ----------
        a : str
            The first word of the example pair.
        b : str
            The second word of the example pair.
        c : str
            The first word of the pair to complete.
        topn : int, default=10
            The number of words to return.

        Returns
        -------
        result : list of (str, float)
            The words and their cosine similarities to ``b - a + c``, in descending order.
        """
        return self.most_similar([b, c], [a], topn)

    def most_similar_batch(
        self, queries: Terms, topn: int = 10, restrict_vocab: int | None = None
    ) -> SimilarWords:
        """Return the most similar words of many queries, much faster than `most_similar` calls.

        Parameters
        ----------
        queries : iterable of str, or array-like of shape (n_queries, vector_size)
            The query words or vectors. A query word is excluded from its result.
        topn : int, default=10
            The number of words per query.
        restrict_vocab : int or None, default=None
            Search only the first `restrict_vocab` words. None searches all words.

        Returns
        -------
        result : SimilarWords
            The words, similarities and row indices, with one row per query.
        """
        vectors, query_rows = self._resolve_terms(queries)
        rows, cosines = self._search_rows(vectors, topn, 1, restrict_vocab)
        is_query = rows == np.array(query_rows, int)[:, None]
        result_count = min(topn, rows.shape[1] - is_query.any())
        columns = np.argsort(is_query, axis=1, kind="stable")[:, :result_count]
        rows = np.take_along_axis(rows, columns, 1)
        cosines = np.take_along_axis(cosines, columns, 1)
        words = np.array(self._vocabulary.get_words(rows.ravel()), object).reshape(rows.shape)
        return SimilarWords(words, cosines, rows)

    def _resolve_terms(self, terms: Terms) -> tuple[Float32Array, list[int]]:
        """Return each term's vector, and its row index or -1."""
        items = _as_term_list(terms)
        vectors = np.empty((len(items), self.vector_size), np.float32)
        for index, item in enumerate(items):
            if not isinstance(item, str) and np.shape(item) != (self.vector_size,):
                raise ValueError(
                    f"expected a word or a vector of size {self.vector_size}; "
                    f"got shape {np.shape(item)}"
                )
            vectors[index] = self[item] if isinstance(item, str) else item
        return vectors, [self._find_row(item) if isinstance(item, str) else -1 for item in items]

    @cached_property
    def _inverse_norms(self) -> Float32Array:
        return compute_inverse_norms(self.matrix)

    def _make_row_slice(self, restrict_vocab: int | None) -> slice:
        if restrict_vocab is not None:
            check_integer("restrict_vocab", restrict_vocab, 1)
        return slice(restrict_vocab)

    def _search_rows(
        self, queries: Float32Array, topn: int, extra_count: int, restrict_vocab: int | None
    ) -> tuple[Int32Array, Float32Array]:
        row_slice = self._make_row_slice(restrict_vocab)
        k = min(check_integer("topn", topn, 1) + extra_count, len(self.matrix[row_slice]))
        return find_most_similar_rows(
            self.matrix[row_slice], self._inverse_norms[row_slice], queries, k
        )

    def evaluate_similarity(
        self, path: FilePath, restrict_vocab: int | None = 300_000
    ) -> SimilarityScore:
        """Correlate cosine similarities with the ratings of word pairs, ignoring case.

        Parameters
        ----------
        path : path-like
            A file with two words and a rating on each line.
        restrict_vocab : int or None, default=300_000
            Use only the first `restrict_vocab` words. None uses all words.

        Returns
        -------
        score : SimilarityScore
            The correlation coefficients, and the numbers of evaluated and skipped pairs.
        """
        row_slice = self._make_row_slice(restrict_vocab)
        return score_similarity(self.words[row_slice], self.matrix[row_slice], path)

    def evaluate_analogies(
        self, path: FilePath, restrict_vocab: int | None = 300_000
    ) -> AnalogyScore:
        """Compute the accuracy on analogy questions, ignoring case.

        Parameters
        ----------
        path : path-like
            A file with four words on each line. A line that starts with ":" begins a section.
        restrict_vocab : int or None, default=300_000
            Use only the first `restrict_vocab` words. None uses all words.

        Returns
        -------
        score : AnalogyScore
            The accuracies, and the numbers of evaluated and skipped questions.
        """
        row_slice = self._make_row_slice(restrict_vocab)
        return score_analogies(self.words[row_slice], self.matrix[row_slice], path)

    @classmethod
    def load(
        cls,
        path: FilePath,
        *,
        mmap: bool = False,
        limit: int | None = None,
        n_jobs: int | None = -1,
    ) -> Self:
        """Read word2vec text or binary, GloVe, fastText's .vec, .bin or .ftz, or a native file.

        Parameters
        ----------
        path : path-like
            The input file. The format is detected from its content, and compression from its name.
        mmap : bool, default=False
            Whether to memory-map the vectors of a native file, so that processes share them.
        limit : int or None, default=None
            Load only the first `limit` words. Subwords are then discarded.
        n_jobs : int or None, default=-1
            The number of threads. -1 uses all available CPUs.

        Returns
        -------
        vectors : WordVectors
            The loaded vectors.
        """
        path = Path(path)
        check_flag("mmap", mmap)
        if limit is not None:
            check_integer("limit", limit, 1)
        with open_execution_context(n_jobs) as execution, translate_load_errors(path):
            magic = _native_format.read_magic(path)
            if magic == _native_format.MAGIC:
                vectors = cls._restore(_native_format.read_text_model(path, mmap=mmap), execution)
            elif magic.startswith(PICKLE_PREFIXES):
                raise ValueError(
                    "the file is a pickle; export a gensim model with save_word2vec_format"
                )
            elif mmap:
                raise ValueError("mmap=True requires the native format; save the vectors as .nf")
            elif magic.startswith(_fasttext.MAGIC):
                model = _fasttext.read_fasttext(path)
                vectors = cls._from_features(
                    execution, model.features, model.word_counts, "whitespace"
                )
            else:
                vectors = cls.__new__(cls)._initialize(*read_vectors(execution, path, limit))
            if not mmap:
                _ = vectors._inverse_norms  # raises ValueError for NaN or infinity
            return vectors._truncate(limit) if limit and limit < len(vectors) else vectors

    def _truncate(self, word_count: int) -> Self:
        words = _core.Vocabulary([]).copy_and_extend(
            self._vocabulary, np.arange(word_count, dtype=np.int32)
        )
        counts = None if self.counts is None else self.counts[:word_count]
        instance = type(self).__new__(type(self))
        return instance._initialize(words, self.matrix[:word_count], counts, self.tokenizer)

    def save(self, path: FilePath, format: str | None = None, *, n_jobs: int | None = -1) -> None:
        """Write the vectors to a file.

        Parameters
        ----------
        path : path-like
            The output file. It is compressed if its name ends in .gz, .bz2 or .xz.
        format : {"native", "text", "binary"} or None, default=None
            The file format. None selects word2vec's "text" for the suffixes .txt and .vec, its
            "binary" for .bin, and otherwise "native". Only the native format stores subwords,
            counts and the tokenizer.
        n_jobs : int or None, default=-1
            The number of threads. -1 uses all available CPUs.
        """
        path = Path(path)
        format = format or FORMATS.get(get_content_suffix(path), "native")
        if check_choice("format", format, ("native", "text", "binary")) == "native":
            _native_format.write_native(path, self._serialize())
            return
        with open_execution_context(n_jobs) as execution:
            write_vectors(execution, path, self._vocabulary, self.matrix, binary=format == "binary")

    def _serialize(self) -> Content:
        fields, arrays = self._subwords.serialize() if self._subwords else Content({}, {})
        arrays |= {**serialize_vocabulary(self._vocabulary), "matrix": self.matrix}
        if self.counts is not None:
            arrays["counts"] = self.counts
        fields |= {"kind": "vectors", "tokenizer": SAVED_NAMES[self.tokenizer]}
        return Content(fields, arrays)

    @classmethod
    def _restore(cls, content: Content, execution: _core.ExecutionContext | None = None) -> Self:
        words = restore_vocabulary(content)
        tokenizer = restore_tokenizer(content.fields["tokenizer"])
        counts: Any = None
        if "counts" in content.arrays:
            counts = content.get_array("counts", np.int64, len(words))
        features = Features.restore(content, words) if "table" in content.arrays else None
        if features and content.fields["kind"] == "classifier":
            return cls._from_features(
                execution or _core.ExecutionContext(1), features, counts, tokenizer
            )
        vector_size = features.table.shape[1] if features else None
        matrix = content.get_array("matrix", np.float32, len(words), vector_size)
        if not matrix.size:
            raise ValueError("the file contains no vectors")
        return cls.__new__(cls)._initialize(words, matrix, counts, tokenizer, features)

    def __getstate__(self) -> dict[str, Any]:
        return {"version": _native_format.VERSION, "content": tuple(self._serialize())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        _native_format.check_version(state["version"])
        vars(self).update(vars(self._restore(Content(*state["content"]))))

"""Text embeddings that are trained on the input texts."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._files import FilePath
from .._migration import MigratedState
from .._runtime import RandomState
from .._types import Float32Array
from .._validation import check_choice, check_integer
from ..decomposition import LSA
from ._corpus import Texts, is_path
from ._tfidf import (
    compute_document_frequencies,
    compute_idf,
    compute_tf_idf,
    count_words,
    normalize_rows,
    validate_strings,
)
from ._tokenized import apply_digit_folding, as_tokenized
from ._tokens import FIRST_WORD_TOKENIZER, SAVED_NAMES, choose_feature_tokenizer, restore_tokenizer
from ._training import check_flag
from ._vectors import WordVectors
from ._word2vec import Word2Vec

if TYPE_CHECKING:
    from sklearn.utils import Tags

MIN_TEXTS_FOR_WORD_VECTORS = 1000  # with fewer texts, LSA gets the larger weight
MIN_SHARED_WORDS = 20  # with fewer, words that occur in one text are features too


class TextEmbedder(MigratedState, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Transformer of texts to unit-length vectors that requires no pretrained model.

    A vector concatenates two blocks. One is the weighted mean of the text's word vectors, which
    captures synonyms. The other is latent semantic analysis (LSA) of its TF-IDF, which
    distinguishes rare words and needs little text. Texts are split by the "ngrams" tokenizer, or
    into words if `vectors` is given; see `tokenize`.

    Parameters
    ----------
    vector_size : int, default=100
        The dimension of each block. It may be lower for a small collection.
    method : {"both", "words", "lsa"}, default="both"
        The blocks to compute: both, only the word vectors, or only LSA.
    vectors : WordVectors, path-like or None, default=None
        Pretrained word vectors to use instead of training. Words are looked up in lower case.
    fold_digits : "auto" or bool, default="auto"
        True replaces every digit with 0, so that numbers of one shape are one word. "auto" does so
        except in numbers that are frequent in the fitted texts, such as error codes.
    random_state : int, RandomState, Generator or None, default=0
        The random seed. Results are reproducible for a fixed seed and thread count.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all available CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    vectors_ : WordVectors or None
        The word vectors. None if `method` is "lsa", or if the texts are too short to train them.

    Examples
    --------
    >>> texts = ["the cat purrs", "a cat purrs and naps", "shares fall", "shares fall again"]
    >>> vectors = TextEmbedder().fit_transform(texts)
    >>> (vectors @ vectors[0]).argsort()[::-1][:2]
    array([0, 1])
    """

    _frequent_numbers: frozenset[str] = frozenset()  # preserved by fold_digits="auto"
    # Set only in a saved map, which omits the rare words from which these are derived.
    _vector_center: Float32Array | None = None
    _unknown_idf: np.float32 | None = None
    _saved_tokenizer = SAVED_NAMES[FIRST_WORD_TOKENIZER]  # for pickles that record none

    def __init__(
        self,
        vector_size: int = 100,
        *,
        method: str = "both",
        vectors: WordVectors | FilePath | None = None,
        fold_digits: bool | str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.vector_size = vector_size
        self.method = method
        self.vectors = vectors
        self.fold_digits = fold_digits
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def fit(self, texts: Texts, y: object = None) -> Self:
        """Fit the model to `texts`.

        Parameters
        ----------
        texts : iterable of str
            The training texts.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : TextEmbedder
            The fitted estimator.
        """
        self.fit_transform(texts)
        return self

    def fit_transform(self, texts: Texts, y: object = None) -> Float32Array:
        """Fit the model to `texts` and return their vectors.

        Parameters
        ----------
        texts : iterable of str
            The training texts.
        y : None, default=None
            Ignored.

        Returns
        -------
        vectors : float32 ndarray of shape (n_texts, n_features_out)
            One unit-length vector per text.
        """
        check_choice("method", self.method, ("both", "words", "lsa"))
        if self.fold_digits != "auto":
            check_flag("fold_digits, unless it is 'auto',", self.fold_digits)
        check_flag("verbose", self.verbose)
        vector_size = check_integer("vector_size", self.vector_size, 1, 2000)
        strings = as_tokenized(texts, self.fold_digits, self.n_jobs)
        pretrained = self._load_pretrained()
        tokenizer = choose_feature_tokenizer(None if pretrained is None else pretrained.tokenizer)
        corpus, counts = strings.tokenize(tokenizer)
        self._frequent_numbers, words = strings.frequent_numbers, corpus.tokens
        if not len(words):
            raise ValueError("texts contains no words")
        # A word that occurs in one text contributes to no similarity.
        is_shared = compute_document_frequencies(counts) > 1
        min_count = 2 if is_shared.sum() >= MIN_SHARED_WORDS else 1
        self._vocabulary_arrays, self._idf = words.to_arrays(), compute_idf(counts)
        self._lsa_word_weights = self._idf * (is_shared | (min_count == 1))
        self._saved_tokenizer = SAVED_NAMES[tokenizer]
        self.vectors_ = pretrained
        if pretrained is None and self.method != "lsa":
            self.vectors_ = self._train_word_vectors(corpus, counts, min_count, tokenizer)
        if self.vectors_ is not None and (self.vectors_._vocabulary.find_all(words) < 0).all():
            raise ValueError("vectors contains none of the words in texts")
        self._lsa = None
        if self.method != "words" or self.vectors_ is None:
            self._lsa = LSA(
                min(vector_size, *counts.shape), random_state=self.random_state, n_jobs=self.n_jobs
            )
            self._lsa.fit(compute_tf_idf(counts, self._lsa_word_weights))
        blocks = self._compute_blocks(counts, words)
        self._block_means = [
            block.mean(axis=0, dtype=np.float64).astype(np.float32) for block in blocks
        ]
        self._block_weights = [
            1,
            0.6 if len(strings) >= MIN_TEXTS_FOR_WORD_VECTORS or self.vectors is not None else 1.5,
        ]
        self._n_features_out = sum(map(len, self._block_means))
        return self._concatenate_blocks(blocks)

    def _load_pretrained(self) -> WordVectors | None:
        if self.method == "lsa" or self.vectors is None:
            return None
        if is_path(self.vectors):
            return WordVectors.load(self.vectors, n_jobs=self.n_jobs)
        if isinstance(self.vectors, WordVectors):
            return self.vectors
        raise TypeError(f"vectors must be WordVectors or a path; got {type(self.vectors).__name__}")

    def _train_word_vectors(
        self, corpus: _core.Corpus, counts: csr_array, min_count: int, tokenizer: str
    ) -> WordVectors | None:
        if counts.nnz < 2 * counts.shape[0]:  # too few co-occurrences to train on
            return None
        execution_options: dict[str, Any] = {
            name: getattr(self, name) for name in ("random_state", "n_jobs", "verbose")
        }
        model = Word2Vec(
            vector_size=self.vector_size,
            window=10,
            min_count=min_count,
            tokenizer=tokenizer,
            **execution_options,
        )
        return model.fit(corpus).vectors_

    def _get_vector_center(self, vectors: WordVectors) -> Float32Array:
        if self._vector_center is not None:
            return self._vector_center
        return np.asarray(vectors.matrix[:100_000].mean(axis=0))

    def _get_unknown_idf(self) -> np.float32:
        return self._idf.max() if self._unknown_idf is None else self._unknown_idf

    def _compute_blocks(self, counts: csr_array, words: _core.Vocabulary) -> list[Float32Array]:
        """Return the word-vector and LSA blocks. `words` must start with the fitted vocabulary."""
        blocks, fitted_word_count = [], len(self._idf)
        if (vectors := self.vectors_) is not None:
            rows = vectors._vocabulary.find_all(words)
            center = self._get_vector_center(vectors)
            word_matrix = normalize_rows(vectors.matrix[rows] - center) * (rows >= 0)[:, None]
            weights = np.append(
                self._idf, np.full(len(words) - fitted_word_count, self._get_unknown_idf())
            )
            blocks.append(
                normalize_rows(compute_tf_idf(counts, np.sqrt(weights) * (rows >= 0)) @ word_matrix)
            )
        if self._lsa is not None:
            blocks.append(
                self._lsa.transform(
                    compute_tf_idf(counts[:, :fitted_word_count], self._lsa_word_weights)
                )
            )
        return blocks

    def _concatenate_blocks(self, blocks: list[Float32Array]) -> Float32Array:
        parts = zip(blocks, self._block_means, self._block_weights, strict=False)
        concatenated = np.hstack(
            [weight * normalize_rows(block - mean) for block, mean, weight in parts]
        )
        return np.asarray(normalize_rows(concatenated), np.float32)

    def transform(self, texts: Texts) -> Float32Array:
        """Return the vectors of `texts`.

        Parameters
        ----------
        texts : iterable of str
            The texts to embed.

        Returns
        -------
        vectors : float32 ndarray of shape (n_texts, n_features_out)
            One unit-length vector per text. All texts without a known word get the same vector.
        """
        check_is_fitted(self)
        vocabulary = _core.Vocabulary.from_arrays(*self._vocabulary_arrays)
        strings = apply_digit_folding(
            validate_strings(texts), bool(self.fold_digits), self._frequent_numbers
        )
        tokenizer = restore_tokenizer(self._saved_tokenizer)
        return self._concatenate_blocks(
            self._compute_blocks(*count_words(strings, vocabulary, self.n_jobs, tokenizer))
        )

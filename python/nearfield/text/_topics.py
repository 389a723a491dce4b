"""Latent Dirichlet allocation."""

from collections.abc import Iterable
from itertools import compress
from typing import TYPE_CHECKING, Any, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._estimators import record_input_features, validate_new_input
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array, FloatArray, IndexArray
from .._validation import (
    as_data,
    check_integer,
    check_number,
    compute_max_magnitude,
    convert_to_core_input,
)
from ..supervised._naive_bayes import check_nonnegative_counts
from ._corpus import Texts, is_path
from ._stop_words import get_stop_words, is_keyword_candidate
from ._tfidf import compute_document_frequencies, count_words
from ._tokens import FIRST_WORD_TOKENIZER, SAVED_NAMES, restore_tokenizer

if TYPE_CHECKING:
    from sklearn.utils import Tags

Documents: TypeAlias = "Texts | ArrayLike | csr_array"

MAX_TOKEN_COUNT = 2**31 - 1
MAX_TABLE_SIZE = 2**30  # words times topics


def _is_text(X: Any) -> bool:
    """Return whether the first item is a string or a list of strings. Empty lists are texts."""
    if is_path(X) or not hasattr(X, "__len__"):
        return not hasattr(X, "__array__")
    if len(getattr(X, "shape", [0])) != 1:
        return False
    items = (item for item in X if not isinstance(item, list | tuple) or item)
    first = next(items, "")
    return isinstance(first[0] if isinstance(first, list | tuple) else first, str)


def _validate_counts(data: DataMatrix) -> csr_array:
    """Validate `data` and return it as a CSR matrix of counts, rounded up to integers."""
    compute_max_magnitude(data)
    check_nonnegative_counts(data)
    counts = csr_array(data, dtype=np.float64).ceil()
    if counts.sum() > MAX_TOKEN_COUNT:
        raise ValueError(f"X contains {counts.sum():,.12g} words; the limit is {MAX_TOKEN_COUNT:,}")
    return counts


class LatentDirichletAllocation(
    MigratedState, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """A topic model of texts or word counts, fitted by collapsed Gibbs sampling.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics. `cluster.elbow` selects it by held-out perplexity.
    doc_topic_prior : float, default=0.1
        The Dirichlet prior of a document's topics. Lower values yield fewer topics per document.
    topic_word_prior : float, default=0.01
        The Dirichlet prior of a topic's words. Lower values yield fewer words per topic.
    max_iter : int, default=200
        The number of Gibbs sweeps over all tokens.
    min_df : int, default=2
        The minimum number of texts that must contain a word. Applies to text input only.
    stop_words : "auto", iterable of str or None, default="auto"
        The words to exclude from text input. "auto" excludes the most frequent words of six
        European and six Asian languages, numbers, words of one or two letters, and single Han
        characters. It keeps emoji and terms such as "5g".
    random_state : int, RandomState, Generator or None, default=None
        The random seed. An integer makes the result reproducible for any `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all available CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
        The count of each word in each topic, plus the prior. Topics are sorted by descending size.
    words_ : list of str or None
        The word of each column, or None if the model was fitted on counts.
    log_likelihood_ : float
        The joint log-likelihood per token of the words and their final topic assignments.
    n_iter_ : int
        The number of Gibbs sweeps performed.

    Examples
    --------
    >>> texts = ["cats purr and cats nap", "the bank raised the rate"] * 30
    >>> sorted(LatentDirichletAllocation(2, random_state=0).fit(texts).top_words(3))
    [['bank', 'raised', 'rate'], ['cats', 'purr', 'nap']]
    """

    _saved_tokenizer = SAVED_NAMES[FIRST_WORD_TOKENIZER]  # for pickles that record none

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: float = 0.1,
        topic_word_prior: float = 0.01,
        max_iter: int = 200,
        min_df: int = 2,
        stop_words: str | Iterable[str] | None = "auto",
        random_state: RandomState = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.max_iter = max_iter
        self.min_df = min_df
        self.stop_words = stop_words
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _count_selected_words(self, X: Documents) -> tuple[csr_array, list[str]]:
        counts, vocabulary = count_words(cast(Texts, X), n_jobs=self.n_jobs)
        min_df = check_integer("min_df", self.min_df, 1)
        is_frequent = compute_document_frequencies(counts) >= min_df
        columns = np.flatnonzero(is_frequent).astype(np.int32)
        words = vocabulary.get_words(columns)
        if isinstance(self.stop_words, str):
            if self.stop_words != "auto":
                raise ValueError(
                    f"stop_words must be 'auto', a list or None; got {self.stop_words!r}"
                )
            excluded_words = get_stop_words()
            is_selected = [is_keyword_candidate(word, excluded_words) for word in words]
        else:
            excluded_words = frozenset(() if self.stop_words is None else self.stop_words)
            is_selected = [word not in excluded_words for word in words]
        if not any(is_selected):
            raise ValueError(
                f"the vocabulary is empty with min_df={min_df}; lower min_df, or pass "
                "stop_words=None"
            )
        return counts[:, columns[is_selected]], list(compress(words, is_selected))

    def _validate_prior(self, name: str) -> float:
        return check_number(name, getattr(self, name), 1e-6, 1e6)

    def _fit(self, X: Documents) -> csr_array:
        topic_count = check_integer("n_components", self.n_components, 1, 2**15)
        document_prior = self._validate_prior("doc_topic_prior")
        word_prior = self._validate_prior("topic_word_prior")
        sweep_count = check_integer("max_iter", self.max_iter, 1)
        data, words = (
            self._count_selected_words(X) if _is_text(X) else (as_data(X, min_rows=1), None)
        )
        counts = _validate_counts(data)
        if counts.shape[1] * topic_count > MAX_TABLE_SIZE:
            raise ValueError(
                f"{counts.shape[1]:,} words times n_components={topic_count} exceeds the limit of "
                f"{MAX_TABLE_SIZE:,}"
            )
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            word_topic_counts, log_likelihood = _core.sample_topics(
                execution,
                convert_to_core_input(counts),
                topic_count,
                document_prior,
                word_prior,
                sweep_count,
                draw_seed(self.random_state),
            )
        order = np.argsort(-word_topic_counts[:, :topic_count].sum(axis=0), kind="stable")
        record_input_features(self, X, None if words else data)
        self.components_: FloatArray = (word_topic_counts[:, order] + word_prior).T
        self.words_, self.n_iter_ = words, sweep_count
        self._saved_tokenizer = SAVED_NAMES["words"]
        self.log_likelihood_ = log_likelihood / max(1, counts.sum())
        self._word_probabilities = np.zeros(word_topic_counts.shape, np.float32)
        topic_totals = self.components_.sum(axis=1)
        self._word_probabilities[:, :topic_count] = self.components_.T / topic_totals
        return counts

    def fit(self, X: Documents, y: object = None) -> Self:
        """Fit the topics to `X`.

        Parameters
        ----------
        X : iterable of texts, or array-like or sparse matrix of shape (n_documents, n_words)
            Strings, lists of tokens, or word counts. Fractional counts are rounded up.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : LatentDirichletAllocation
            The fitted estimator.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Documents, y: object = None) -> Float64Array:
        """Fit the topics to `X` and return the topic proportions of its documents.

        Parameters
        ----------
        X : iterable of texts, or array-like or sparse matrix of shape (n_documents, n_words)
            Strings, lists of tokens, or word counts. Fractional counts are rounded up.
        y : None, default=None
            Ignored.

        Returns
        -------
        proportions : ndarray of shape (n_documents, n_components)
            The topic proportions, as `transform` computes them.
        """
        return self._infer_proportions(self._fit(X))

    def _prepare_counts(self, X: Documents) -> csr_array:
        check_is_fitted(self)
        if _is_text(X) != (self.words_ is not None):
            input_type = "texts" if self.words_ else "counts"
            raise ValueError(
                f"the model was fitted on {input_type}, so X must also be {input_type}"
            )
        if self.words_ is None:
            return _validate_counts(validate_new_input(self, cast(DataMatrix, X)))
        vocabulary = _core.Vocabulary(self.words_)
        tokenizer = restore_tokenizer(self._saved_tokenizer)
        counts = count_words(cast(Texts, X), vocabulary, self.n_jobs, tokenizer)[0]
        return _validate_counts(counts[:, : len(self.words_)])

    def _infer_proportions(self, counts: csr_array) -> Float64Array:
        prior = self._validate_prior("doc_topic_prior")
        with open_execution_context(self.n_jobs) as execution:
            return _core.infer_topic_proportions(
                execution,
                convert_to_core_input(counts),
                self._word_probabilities,
                self._n_features_out,
                prior,
            )

    def transform(self, X: Documents) -> Float64Array:
        """Return the topic proportions of each document.

        The result is deterministic and independent of the other documents in `X`.

        Parameters
        ----------
        X : iterable of texts, or array-like or sparse matrix of shape (n_documents, n_words)
            Texts if the model was fitted on texts, and otherwise word counts.

        Returns
        -------
        proportions : ndarray of shape (n_documents, n_components)
            The topic proportions. Each row sums to 1.
        """
        return self._infer_proportions(self._prepare_counts(X))

    def _score_held_out(self, X: Documents) -> tuple[float, float]:
        """Return the log-likelihood and the size of a random half of each document's tokens."""
        observed = self._prepare_counts(X)
        held_out = np.random.default_rng(0).binomial(observed.data.astype(np.int64), 0.5)
        observed.data -= held_out
        proportions, log_likelihood = self._infer_proportions(observed).astype(np.float32), 0.0
        rows = np.repeat(np.arange(observed.shape[0]), np.diff(observed.indptr))
        entry_indices = np.flatnonzero(held_out)
        topic_count = proportions.shape[1]
        for batch in np.array_split(entry_indices, 1 + len(entry_indices) * topic_count // 2**20):
            probabilities = self._word_probabilities[observed.indices[batch], :topic_count]
            log_likelihood += np.sum(
                held_out[batch]
                * np.log(np.einsum("ik,ik->i", proportions[rows[batch]], probabilities))
            )
        return float(log_likelihood), float(held_out.sum())

    def score(self, X: Documents, y: object = None) -> float:
        """Return the log-likelihood of half of each document's tokens, given the other half.

        Parameters
        ----------
        X : iterable of texts, or array-like or sparse matrix of shape (n_documents, n_words)
            Texts if the model was fitted on texts, and otherwise word counts.
        y : None, default=None
            Ignored.

        Returns
        -------
        log_likelihood : float
            The sum over all held-out tokens. Higher is better.
        """
        return self._score_held_out(X)[0]

    def perplexity(self, X: Documents) -> float:
        """Return the perplexity of half of each document's tokens, given the other half.

        Parameters
        ----------
        X : iterable of texts, or array-like or sparse matrix of shape (n_documents, n_words)
            Documents that the model was not fitted on. Unknown words are skipped.

        Returns
        -------
        perplexity : float
            ``exp(-score(X) / n)`` for n held-out tokens: the equivalent number of equally probable
            words. Lower is better.
        """
        log_likelihood, token_count = self._score_held_out(X)
        if not token_count:
            raise ValueError("X has too few known words to compute the perplexity")
        return float(np.exp(-log_likelihood / token_count))

    def top_words(self, count: int = 10) -> list[list[Any]]:
        """Return the most probable words of each topic.

        Parameters
        ----------
        count : int, default=10
            The number of words per topic.

        Returns
        -------
        words : list of lists
            One list per topic, by descending probability. If the model was fitted on counts, the
            items are column names or column indices.
        """
        check_is_fitted(self)
        check_integer("count", count, 1)
        top_indices: IndexArray = np.argsort(-self.components_, kind="stable")[:, :count]
        columns: Any = getattr(self, "feature_names_in_", range(self.components_.shape[1]))
        names = self.words_ or columns
        return [[names[index] for index in row] for row in top_indices.tolist()]

"""Selection of the words and phrases that describe each cluster of a hierarchy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._types import BoolArray, Float64Array, IndexArray
from ._phrases import PhraseIndex
from ._term_selection import MAJORITY, select_diverse_terms

MAX_SAMPLE_SIZE = 60_000
MAX_SAMPLE_CHARACTERS = 5_000_000
MIN_TEXTS_PER_CLUSTER = 30
MIN_TRUNCATED_LENGTH = 200
MAX_CANDIDATES = 40
SMOOTHING = 0.02  # added to coverages, so that a rare term cannot have a large ratio
MIN_COVERAGE_RATIO = 1.2  # to the other texts; a term with less does not distinguish a cluster
GENERIC_WEIGHT = 0.05
MAJORITY_WEIGHT = 3.0  # favors a first term that most texts of the cluster contain
MIN_CONTRAST = 1e-4
MIN_SCORE = 10 * MIN_CONTRAST
MIN_RELATIVE_SCORE = 0.12  # to the best score, for a term that is not only a tiebreaker


class Keyword(NamedTuple):
    """A term as displayed. One that is not `is_strong` only serves to tell equal names apart."""

    text: str
    is_strong: bool


class _TermCounts(NamedTuple):
    """The estimated number of distinct texts in a cluster, and of those that contain each term."""

    size: float
    terms: IndexArray  # sorted
    counts: Float64Array


class KeywordExtractor:
    """The keywords of nested clusters. `finest_labels` is the last level of the hierarchy."""

    def __init__(
        self, texts: Sequence[str], finest_labels: IndexArray, n_jobs: int | None = -1
    ) -> None:
        self._rows, self._weights = _sample_distinct_texts(texts, finest_labels)
        self._index = PhraseIndex(_truncate_texts([texts[row] for row in self._rows]), n_jobs)
        keys = np.column_stack([finest_labels[self._rows], self._index.fingerprints])
        is_distinct = np.zeros(len(keys), bool)
        is_distinct[np.unique(keys, axis=0, return_index=True)[1]] = True
        self._weights *= is_distinct
        self._total_counts = self._weights @ self._index.presence
        self._total_size = self._weights.sum()

    def rank_keywords(self, labels: IndexArray, parents: IndexArray) -> list[Iterator[Keyword]]:
        """Return a lazy sequence of keywords per label, in the order in which a name uses them.

        `parents` has the label of each cluster in the previous level.
        """
        sample_labels = labels[self._rows]
        clusters = self._count_terms(sample_labels, len(parents))
        parent_clusters = self._count_terms(parents[sample_labels], int(parents.max()) + 1)
        return [
            self._iterate_keywords(cluster, parent_clusters[parents[label]], sample_labels, label)
            for label, cluster in enumerate(clusters)
        ]

    def _count_terms(self, sample_labels: IndexArray, cluster_count: int) -> list[_TermCounts]:
        entries = self._weights, (sample_labels, np.arange(len(sample_labels)))
        membership = csr_array(entries, shape=(cluster_count, len(sample_labels)))
        counts = (membership @ self._index.presence).tocsc().tocsr()  # sorts in linear time
        return [
            _TermCounts(size, counts.indices[start:stop], counts.data[start:stop])
            for size, start, stop in zip(
                membership.sum(axis=1), counts.indptr[:-1], counts.indptr[1:], strict=True
            )
        ]

    def _iterate_keywords(
        self, cluster: _TermCounts, parent: _TermCounts, sample_labels: IndexArray, label: int
    ) -> Iterator[Keyword]:
        if not len(cluster.terms):
            return
        is_member = (sample_labels == label) & (self._weights > 0)
        cluster = self._drop_one_off_terms(cluster, is_member)
        coverages = cluster.counts / cluster.size
        first_scores, scores = self._score_terms(cluster, parent)
        first = int(first_scores.argmax())
        order = np.argsort(-scores, kind="stable")[:MAX_CANDIDATES].tolist()
        candidates = {
            index: self._index.get_base_forms(int(cluster.terms[index]))
            for index in [first, *order]
        }
        min_score = max(MIN_RELATIVE_SCORE * scores.max(), MIN_SCORE)
        is_strong = np.maximum(scores, first_scores) >= min_score
        for index, phrase_index in select_diverse_terms(candidates, coverages):
            spelling = self._index.choose_spelling(cluster.terms[phrase_index], is_member)
            yield Keyword(spelling, bool(is_strong[index]))

    def _drop_one_off_terms(self, cluster: _TermCounts, is_member: BoolArray) -> _TermCounts:
        """Keep the terms of at least two distinct texts, or else only the single words."""
        is_retained = cluster.counts > 1.5 * self._weights[is_member].max()
        if not is_retained.any():
            is_retained = (
                self._index.lengths[cluster.terms] == self._index.lengths[cluster.terms[0]]
            )
        return _TermCounts(cluster.size, cluster.terms[is_retained], cluster.counts[is_retained])

    def _score_terms(
        self, cluster: _TermCounts, parent: _TermCounts
    ) -> tuple[Float64Array, Float64Array]:
        """Return the scores as the first term of the name, and as a later term.

        The first term contrasts the cluster with all other texts, so that the name is clear without
        its parent's. Later terms contrast it with its siblings too.
        """
        coverages = cluster.counts / cluster.size
        contrasts = _compute_contrasts(cluster, self._total_counts[cluster.terms], self._total_size)
        sibling_contrasts = contrasts
        if not np.isclose(parent.size, cluster.size, rtol=1e-9):
            parent_counts = parent.counts[np.searchsorted(parent.terms, cluster.terms)]
            sibling_contrasts = _compute_contrasts(cluster, parent_counts, parent.size)
        is_generic = self._index.is_generic[cluster.terms]
        weights = coverages * np.where(is_generic, GENERIC_WEIGHT, 1)
        majority_weights = np.where((coverages >= MAJORITY) & ~is_generic, MAJORITY_WEIGHT, 1)
        return (
            weights * contrasts * majority_weights,
            weights * (contrasts + 2 * np.minimum(sibling_contrasts, 2 * contrasts)) / 3,
        )


def _compute_contrasts(
    cluster: _TermCounts, superset_counts: Float64Array, superset_size: float
) -> Float64Array:
    """Return the log ratio of each term's coverage in `cluster` to that in the superset's rest.

    The result is positive, so that coverage ranks the terms that are not distinctive.
    """
    if (other_size := superset_size - cluster.size) < 0.5:
        return np.ones(len(cluster.terms))
    other_coverages = (superset_counts - cluster.counts) / other_size
    ratios = (cluster.counts / cluster.size + SMOOTHING) / (other_coverages + SMOOTHING)
    return np.asarray(np.maximum(np.log(ratios / MIN_COVERAGE_RATIO), MIN_CONTRAST))


def _sample_distinct_texts(
    texts: Sequence[str], labels: IndexArray
) -> tuple[IndexArray, Float64Array]:
    """Return rows with distinct texts, stratified by label, and their inverse sampling rates."""
    first_rows: dict[str, int] = {}
    text_ids = np.fromiter(map(first_rows.setdefault, texts, range(len(texts))), np.intp)
    rows = np.unique(labels.astype(np.int64) * len(texts) + text_ids, return_index=True)[1]
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    sizes = np.bincount(labels[rows])
    quotas = np.maximum(sizes * MAX_SAMPLE_SIZE // len(rows), MIN_TEXTS_PER_CLUSTER)
    ranks = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows = np.random.default_rng(0).permutation(rows[ranks < quotas[labels[rows]]])
    return rows, np.maximum(sizes / quotas, 1)[labels[rows]]


def _truncate_texts(texts: list[str]) -> list[str]:
    """Shorten the longest texts so that the total is about `MAX_SAMPLE_CHARACTERS`."""
    lengths = np.sort([len(text) for text in texts])
    totals = lengths.cumsum() + lengths * np.arange(len(texts))[::-1]
    if totals[-1] <= MAX_SAMPLE_CHARACTERS:
        return texts
    max_length = max(
        lengths[totals <= MAX_SAMPLE_CHARACTERS].max(initial=MIN_TRUNCATED_LENGTH),
        MAX_SAMPLE_CHARACTERS // len(texts),
    )
    return [text[:max_length] for text in texts]

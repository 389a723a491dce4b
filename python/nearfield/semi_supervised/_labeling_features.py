"""What the labeling learners need that does not depend on the labels. Rounds share it."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, diags_array

from .._types import BoolArray, DataMatrix, Float32Array, Float64Array
from .._validation import as_data, is_sparse
from ..cluster._networks import build_neighbor_adjacency, get_knn_graph
from ..decomposition import PCA
from ..neighbors._graph import KnnGraph, get_rows
from ..text._tfidf import normalize_rows
from ..text._tokenized import TokenizedTexts
from ._kernel_ridge import compute_products
from ._word_features import WordCounts, WordVocabulary

MAX_NEIGHBORS = 15
SMOOTHING_STEP_COUNT = 4
SMOOTHED_DIMENSION_COUNT = 128
# Smoothing shrinks rows between clusters. With this many dimensions, directions alone suffice.
MIN_NORMALIZED_DIMENSION_COUNT = 32


class RowScaling(NamedTuple):
    """Maps rows to float32 with a total variance of 1. Sparse rows are not centered."""

    is_cosine: bool
    mean: Float64Array
    scale: float

    @classmethod
    def from_rows(cls, data: DataMatrix, is_cosine: bool = False) -> Self:
        rows = data.astype(np.float64) if is_sparse(data) else data
        rows = normalize_rows(rows) if is_cosine else rows
        mean = np.asarray(rows.mean(axis=0, dtype=np.float64))
        if is_sparse(rows):
            variance = (rows * rows).sum() / rows.shape[0] - mean @ mean
        else:
            variance = rows.var(axis=0, dtype=np.float64).sum()
        return cls(is_cosine, mean, float(np.sqrt(max(variance, 0))) or 1.0)

    def transform(self, data: DataMatrix) -> DataMatrix:
        rows = normalize_rows(data) if self.is_cosine else data
        if not is_sparse(rows):
            rows = rows - self.mean.astype(np.result_type(rows, np.float32))
        return (rows / self.scale).astype(np.float32, copy=False)


class WordFeatures(NamedTuple):
    vocabulary: WordVocabulary
    occurrences: csr_array
    tf_idf: csr_array
    is_blank: BoolArray  # whether a text has no word at all, not even a unique one


class LabelingFeatures:
    """The rows, their graph and their words. Each view is computed on first use."""

    def __init__(
        self,
        X: DataMatrix | KnnGraph,
        texts: TokenizedTexts | None,
        metric: str,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        self.data, self.texts, self.seed, self.n_jobs = as_data(get_rows(X)), texts, seed, n_jobs
        self.row_count: int = self.data.shape[0]
        neighbor_count = max(1, min(MAX_NEIGHBORS, self.row_count // 5))
        source = X if isinstance(X, KnnGraph) else self.data
        self.graph = get_knn_graph(source, neighbor_count, metric, seed, n_jobs)
        self.scaling = RowScaling.from_rows(self.data, self.graph.metric == "cosine")
        self._name_cache: tuple[Float32Array, Float32Array] | None = None

    @cached_property
    def rows(self) -> DataMatrix:
        return self.scaling.transform(self.data)

    @cached_property
    def adjacency(self) -> csr_array:
        return build_neighbor_adjacency(self.graph)

    @cached_property
    def transitions(self) -> csr_array:
        """The transition probabilities of a random walk on the graph."""
        adjacency = self.adjacency
        return csr_array(diags_array(1 / adjacency.sum(axis=1)) @ adjacency, dtype=np.float32)

    def smooth_values(self, values: Float32Array, step_count: int) -> Float32Array:
        """Return the mean of `values` at the end of a random walk from each row."""
        for _ in range(step_count):
            values = self.transitions @ values
        return values

    def compute_name_scores(self, name_vectors: Float32Array) -> Float32Array:
        """Return each row's similarity to the features of each class name. The last is cached."""
        cached = self._name_cache
        if cached is None or not np.array_equal(cached[0], name_vectors):
            scores = compute_products(self.rows, self.scaling.transform(name_vectors))
            cached = self._name_cache = name_vectors, scores + self.smooth_values(scores, 2)
        return cached[1]

    @cached_property
    def smoothed_rows(self) -> Float32Array:
        """The principal components, smoothed over the graph, with a total variance near 1."""
        rows = self.rows
        if min(rows.shape) > SMOOTHED_DIMENSION_COUNT:
            pca = PCA(SMOOTHED_DIMENSION_COUNT, random_state=self.seed, n_jobs=self.n_jobs)
            rows = pca.fit_transform(rows)
        elif is_sparse(rows):
            rows = rows.toarray() - rows.mean(axis=0)
        smoothed = self.smooth_values(rows.astype(np.float32), SMOOTHING_STEP_COUNT)
        if smoothed.shape[1] >= MIN_NORMALIZED_DIMENSION_COUNT:
            return np.asarray(normalize_rows(smoothed), np.float32)
        return np.asarray(RowScaling.from_rows(smoothed).transform(smoothed))

    @cached_property
    def words(self) -> WordFeatures | None:
        if self.texts is None:
            return None
        counts = WordCounts.from_texts(self.texts)
        vocabulary = WordVocabulary.from_counts(counts)
        is_blank = counts.occurrences.sum(axis=1) == 0
        return WordFeatures(vocabulary, *vocabulary.encode_counts(counts), is_blank)

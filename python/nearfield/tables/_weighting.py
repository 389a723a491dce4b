"""Weighting the structured columns of a table against its text or embeddings."""

from collections.abc import Sequence

import numpy as np

from .._types import BoolArray, Float32Array, Float64Array, IndexArray, Int32Array
from ..neighbors import knn_graph

SAMPLE_SIZE = 2000
NEIGHBOR_COUNT = 10
# The total variance of the columns, relative to that of the text or embeddings.
MAX_METADATA_VARIANCE = 0.5
MIN_METADATA_VARIANCE = 0.005  # still separates rows whose texts are equal
# The numbers of correlated columns that make the columns, not the text, the table's subject.
MIN_CORRELATED_COLUMNS = 12
MIN_CORRELATED_QUESTIONS = 4
MIN_CORRELATION = 0.2
MAX_COMPARED_COLUMNS = 300
COMPARED_FEATURES_PER_COLUMN = 3
MIN_MAIN_TEXT_FRACTION = 0.9
MIN_MAIN_TEXT_LENGTH = 25  # characters; names and titles are shorter


def _sample_rows(rows: IndexArray) -> IndexArray:
    return np.random.default_rng(0).permutation(rows)[:SAMPLE_SIZE]


def is_text_secondary(
    texts: Sequence[str],
    features: Float32Array,
    feature_columns: IndexArray,
    is_question: BoolArray,
) -> bool:
    """Return whether the columns have their own structure, as in a survey with a comment field.

    `feature_columns` is the column index of each feature, and `is_question` marks the columns
    that are survey questions. Beside short or incomplete `texts`, every column counts as one.
    """
    rows = _sample_rows(np.arange(len(features)))
    lengths = np.array([len(texts[row].strip().encode(errors="replace")) for row in rows])
    if np.mean(lengths > 0) < MIN_MAIN_TEXT_FRACTION or lengths.mean() < MIN_MAIN_TEXT_LENGTH:
        is_question = np.ones_like(is_question)
    correlated = _find_correlated_columns(features[rows], feature_columns)
    return bool(
        len(correlated) >= MIN_CORRELATED_COLUMNS
        or is_question[correlated].sum() >= MIN_CORRELATED_QUESTIONS
    )


def _find_correlated_columns(features: Float32Array, feature_columns: IndexArray) -> IndexArray:
    """Return the indices of the columns that correlate significantly with another column."""
    offsets = np.arange(len(feature_columns)) - np.searchsorted(feature_columns, feature_columns)
    step = 1 + feature_columns[-1] // MAX_COMPARED_COLUMNS
    mask = (offsets < COMPARED_FEATURES_PER_COLUMN) & (feature_columns % step == 0)
    scores, columns = features[:, mask].astype(np.float64), feature_columns[mask]
    scores -= scores.mean(axis=0)
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-30)
    threshold = max(MIN_CORRELATION, min(4 / len(scores) ** 0.5, 0.7))  # 4 standard errors
    is_correlated = (np.abs(scores.T @ scores) > threshold) & (columns[:, None] != columns)
    return np.unique(columns[is_correlated.any(axis=1)])


def compute_metadata_weights(
    features: Float32Array,
    feature_columns: IndexArray,
    embeddings: Sequence[Float32Array],
    filled_rows: IndexArray,
    n_jobs: int | None,
) -> Float32Array:
    """Return a factor per feature, for `embeddings` that have a total variance near 1.

    A column's variance is proportional to the square of its autocorrelation (Moran's I) over the
    nearest neighbors in `embeddings`, among the `filled_rows` that have a text or a vector.
    """
    rows = _sample_rows(filled_rows)
    column_count = feature_columns[-1] + 1
    relevance = np.zeros(column_count)
    if len(rows) > 2:
        neighbor_count = min(NEIGHBOR_COUNT, 1 + len(rows) // 10)
        points = np.hstack([block[rows] for block in embeddings])
        neighbors = knn_graph(points, neighbor_count, n_jobs=n_jobs).indices
        autocorrelations = _compute_autocorrelations(features[rows], feature_columns, neighbors)
        relevance = (autocorrelations - 1 / len(rows) ** 0.5).clip(0, 1) ** 2  # less chance level
    variances = MAX_METADATA_VARIANCE * relevance / max(1, relevance.sum())
    variances += MIN_METADATA_VARIANCE / column_count
    return np.asarray(np.sqrt(variances)[feature_columns], np.float32)


def _compute_autocorrelations(
    features: Float32Array, feature_columns: IndexArray, neighbors: Int32Array
) -> Float64Array:
    centered = features - features.mean(axis=0, dtype=np.float64)
    neighbor_means = sum(centered[indices] for indices in neighbors.T) / neighbors.shape[1]
    covariances = np.bincount(feature_columns, (centered * neighbor_means).sum(axis=0))
    variances = np.bincount(feature_columns, (centered**2).sum(axis=0))
    return np.asarray(covariances / np.maximum(variances, 1e-30), np.float64)

"""Metrics of how well an embedding preserves the structure of its data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float32Array, Int32Array
from .._validation import as_data, as_matrix, check_finite, check_integer
from ..neighbors._graph import KnnGraph, resolve_neighbor_count, validate_graph
from ..neighbors._metrics import convert_rows_and_metric

MAX_ROWS_FOR_RANK_CORRELATION = 1000


@dataclass(frozen=True)
class MapQuality:
    """Three quality scores of an embedding, each with a maximum of 1.

    Attributes
    ----------
    recall : float
        Local structure: the fraction of a row's nearest neighbors in the data that are also its
        nearest neighbors in the embedding.
    accuracy : float or None
        Class structure: the leave-one-out accuracy of a k-nearest-neighbor classifier in the
        embedding. None if there are no labels.
    rank : float or None
        Global structure: the Spearman correlation of pairwise distances in the data and in the
        embedding. None if the data's distances are unknown or all equal.
    """

    recall: float
    accuracy: float | None
    rank: float | None


def map_quality(
    X: ArrayLike | KnnGraph,
    embedding: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    n_neighbors: int | None = None,
    metric: str = "euclidean",
    sample_size: int = 4000,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> MapQuality:
    """Score an embedding from any method against the exact neighbors of a sample of rows.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
        The data. A `KnnGraph` overrides `metric` with the graph's metric. If the graph has no data,
        its neighbors are used as the ground truth.
    embedding : array-like of shape (n_samples, n_components)
        The coordinates to score.
    labels : array-like of shape (n_samples,) or None, default=None
        The class labels. Rows labeled -1, None or NaN are excluded from the accuracy.
    n_neighbors : int or None, default=None
        The number of neighbors for recall and accuracy. None is ``min(10, n_samples - 1)``.
    metric : {"euclidean", "manhattan", "cosine", "correlation"}, default="euclidean"
        The metric of `X`. Distances in `embedding` are Euclidean.
    sample_size : int, default=4000
        The number of rows on which recall and accuracy are measured. The rank correlation uses at
        most 1,000 of them.
    random_state : int, RandomState, Generator or None, default=0
        The random seed of the sample.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all CPUs available to the process.

    Returns
    -------
    quality : MapQuality
        The recall, accuracy and rank correlation.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 2))
    >>> map_quality(X, 5 * X).recall
    1.0
    """
    source = validate_graph(X) if isinstance(X, KnnGraph) else as_data(X)
    row_count = source.n_samples if isinstance(source, KnnGraph) else source.shape[0]
    if isinstance(source, KnnGraph) and source.data is not None:
        metric, source = source.metric, source.data
    points = as_matrix(embedding, "embedding")
    check_finite("embedding", points)
    if len(points) != row_count:
        raise ValueError(f"X has {row_count} rows, but the embedding has {len(points)}")
    k = resolve_neighbor_count(n_neighbors, 10, row_count)
    sample_count = min(row_count, check_integer("sample_size", sample_size, 2))
    rng = np.random.default_rng(draw_seed(random_state))
    sample = rng.choice(row_count, sample_count, replace=False).astype(np.int32)

    with open_execution_context(n_jobs) as execution:
        embedding_neighbors = _find_exact_neighbors(execution, points, "euclidean", sample, k)[0]
        if isinstance(source, KnnGraph):
            true_neighbors, rank = source.with_neighbors(k).indices[sample], None
        else:
            true_neighbors = _find_exact_neighbors(execution, source, metric, sample, k)[0]
            rank_sample = sample[:MAX_ROWS_FOR_RANK_CORRELATION]
            rank = _compute_rank_correlation(
                _compute_pairwise_distances(execution, source[rank_sample], metric),
                _compute_pairwise_distances(execution, points[rank_sample], "euclidean"),
            )
        accuracy = (
            None
            if labels is None
            else _compute_knn_accuracy(execution, points, labels, k, sample_count, rng)
        )
    merged_neighbors = np.sort(np.hstack([true_neighbors, embedding_neighbors]), axis=1)
    recall = float(
        np.mean(np.count_nonzero(merged_neighbors[:, 1:] == merged_neighbors[:, :-1], axis=1)) / k
    )
    return MapQuality(recall, accuracy, rank)


def _find_exact_neighbors(
    execution: _core.ExecutionContext, data: DataMatrix, metric: str, rows: Int32Array, k: int
) -> tuple[Int32Array, Float32Array]:
    return _core.find_sample_neighbors(execution, *convert_rows_and_metric(data, metric), rows, k)[
        :2
    ]


def _compute_pairwise_distances(
    execution: _core.ExecutionContext, data: DataMatrix, metric: str
) -> Float32Array:
    row_count = data.shape[0]
    indices, distances = _find_exact_neighbors(
        execution, data, metric, np.arange(row_count, dtype=np.int32), row_count - 1
    )
    distance_matrix = np.zeros((row_count, row_count), np.float32)
    np.put_along_axis(distance_matrix, indices, distances, axis=1)
    return distance_matrix[np.triu_indices(row_count, 1)]


def _compute_rank_correlation(
    data_distances: NDArray[Any], embedding_distances: NDArray[Any]
) -> float | None:
    from scipy.stats import spearmanr

    if np.ptp(data_distances) == 0:
        return None
    return (
        0.0
        if np.ptp(embedding_distances) == 0
        else float(spearmanr(data_distances, embedding_distances).statistic)
    )


def _compute_knn_accuracy(
    execution: _core.ExecutionContext,
    points: DataMatrix,
    labels: ArrayLike,
    k: int,
    sample_count: int,
    rng: np.random.Generator,
) -> float:
    from scipy.stats import mode

    label_array = np.asarray(labels)
    if label_array.shape != (len(points),):
        raise ValueError(f"labels must have shape ({len(points)},); got {label_array.shape}")
    is_missing = (
        np.asarray(labels.isna()) if hasattr(labels, "isna") else label_array != label_array
    )
    labeled_rows = np.flatnonzero(~is_missing)
    labeled_rows = labeled_rows[
        [label not in (-1, None) for label in label_array[labeled_rows].tolist()]
    ]
    if len(labeled_rows) < 2:
        raise ValueError(f"labels must contain at least 2 labeled rows; got {len(labeled_rows)}")
    classes = np.unique(label_array[labeled_rows], return_inverse=True)[1]
    sample = rng.choice(
        len(labeled_rows), min(sample_count, len(labeled_rows)), replace=False
    ).astype(np.int32)
    k = min(k, len(labeled_rows) - 1)
    embedding_neighbors = _find_exact_neighbors(
        execution, points[labeled_rows], "euclidean", sample, k
    )[0]
    return float(np.mean(mode(classes[embedding_neighbors], axis=1).mode == classes[sample]))

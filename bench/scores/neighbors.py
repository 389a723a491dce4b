"""Scores of graphs, queries and maps. They do not use nearfield, so they favor no library."""

import numpy as np

from ..case import Scores
from ..data.datasets import Dataset, Matrix
from ..data.splits import count_indexed_rows


def score_graph(dataset: Dataset, neighbors: np.ndarray, k: int, metric: str) -> Scores:
    """Return the recall on 1,000 rows. A row may list itself in addition to its `k` neighbors."""
    row_count = dataset.X.shape[0]
    rows = _sample_indices(row_count, 1000)
    recall = _compute_recall(dataset.X, rows, neighbors[rows, : k + 1], k, metric, row_count)
    return {"recall": recall}


def score_queries(dataset: Dataset, neighbors: np.ndarray, k: int, metric: str) -> Scores:
    """Return the recall on the first 1,000 queries."""
    indexed_count, neighbors = count_indexed_rows(dataset.X), neighbors[:1000]
    rows = indexed_count + np.arange(len(neighbors))
    return {"recall": _compute_recall(dataset.X, rows, neighbors, k, metric, indexed_count)}


def score_transform(dataset: Dataset, embeddings: tuple[np.ndarray, np.ndarray]) -> Scores:
    """Return the 10-NN recall and accuracy of the new rows, and the accuracy of the fitted rows."""
    from scipy.spatial import KDTree

    fitted_points, new_points = embeddings
    tree, fitted_count = KDTree(fitted_points), len(fitted_points)
    new_rows = fitted_count + np.arange(len(new_points))
    neighbors = tree.query(new_points, 10)[1]
    fitted_neighbors = tree.query(fitted_points, 11)[1][:, 1:]
    return {
        "recall": _compute_recall(
            dataset.X, new_rows[:2000], neighbors[:2000], 10, "euclidean", fitted_count
        ),
        "accuracy": _compute_accuracy(dataset.y, new_rows, neighbors),
        "fitted": _compute_accuracy(dataset.y, np.arange(fitted_count), fitted_neighbors),
    }


def score_map(dataset: Dataset, embedding: np.ndarray) -> Scores:
    """Return 10-NN recall and accuracy on 4,000 rows, and distance rank correlation on 1,000.

    The accuracy on 4,000 rows varies by about 0.003 between equally good maps, so "all-rows" is the
    accuracy on up to 100,000.
    """
    from scipy.spatial import KDTree
    from scipy.spatial.distance import pdist
    from scipy.stats import spearmanr

    X, tree = dataset.X, KDTree(embedding)
    rows, all_rows = _sample_indices(len(X), 4000), _sample_indices(len(X), 100_000)
    neighbors = tree.query(embedding[rows], 11)[1][:, 1:]
    all_neighbors = tree.query(embedding[all_rows], 11)[1][:, 1:]
    return {
        "recall": _compute_recall(X, rows, neighbors, 10, "euclidean", len(X)),
        "accuracy": _compute_accuracy(dataset.y, rows, neighbors),
        "all-rows": _compute_accuracy(dataset.y, all_rows, all_neighbors),
        "rank": spearmanr(pdist(X[rows[:1000]]), pdist(embedding[rows[:1000]]))[0],
    }


def _sample_indices(row_count: int, sample_size: int) -> np.ndarray:
    return np.random.default_rng(0).choice(row_count, min(row_count, sample_size), replace=False)


def _compute_recall(
    X: Matrix, rows: np.ndarray, neighbors: np.ndarray, k: int, metric: str, indexed_count: int
) -> float:
    """Return the fraction of the `k` nearest of the first `indexed_count` rows in `neighbors`.

    Any row that is no farther than the k-th nearest counts, so ties do not lower the recall.
    """
    from sklearn.metrics import pairwise_distances

    X = X.astype(np.float64)
    hit_count = 0
    batch_size = 20_000_000 // X.shape[0]
    for start in range(0, len(rows), batch_size):
        batch = slice(start, start + batch_size)
        distances = pairwise_distances(X[rows[batch]], X, metric)
        distances[np.arange(len(distances)), rows[batch]] = np.inf
        kth_distances = np.partition(distances[:, :indexed_count], k - 1, axis=1)[:, [k - 1]]
        neighbor_distances = np.take_along_axis(distances, neighbors[batch].astype(np.intp), 1)
        is_hit = neighbor_distances <= kth_distances * (1 + 1e-7)
        hit_count += np.minimum(is_hit.sum(axis=1), k).sum()
    return hit_count / (len(rows) * k)


def _compute_accuracy(y: np.ndarray, rows: np.ndarray, neighbors: np.ndarray) -> float:
    y_pred = np.array([np.bincount(y[indices]).argmax() for indices in neighbors])
    return np.mean(y_pred == y[rows])

"""Cluster labels: construction from merges, renumbering and per-cluster means."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from .._types import DataMatrix, Float64Array, IndexArray, Int32Array
from .._validation import is_sparse, iterate_row_blocks


def relabel_by_first_occurrence(labels: NDArray[Any]) -> Int32Array:
    _, first_indices, inverse = np.unique(labels, return_index=True, return_inverse=True)
    new_labels: Int32Array = np.argsort(np.argsort(first_indices)).astype(np.int32)[inverse]
    return new_labels


def relabel_by_size(labels: NDArray[Any]) -> IndexArray:
    """Renumber clusters in descending order of size. Ties keep their order."""
    new_labels: IndexArray = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]
    return new_labels


def compute_cluster_means(rows: DataMatrix, labels: NDArray[Any]) -> DataMatrix:
    """Return one mean row per label, starting at 0. The result is sparse if `rows` is."""
    sizes = np.bincount(labels)
    if is_sparse(rows):
        return _sum_weighted_rows(rows, labels, 1 / sizes[labels])
    # The product converts its operand to float64. Sorted by label, a block updates few means.
    means, order = np.zeros((len(sizes), rows.shape[1])), np.argsort(labels, kind="stable")
    for block in iterate_row_blocks(*rows.shape):
        block_labels = labels[order[block]]
        first_label, last_label = int(block_labels[0]), int(block_labels[-1])
        means[first_label : last_label + 1] += _sum_weighted_rows(
            rows[order[block]].astype(np.float64, copy=False),
            block_labels - first_label,
            1 / sizes[block_labels],
        )
    return means


def _sum_weighted_rows(rows: DataMatrix, labels: NDArray[Any], weights: Float64Array) -> DataMatrix:
    return csr_array((weights, (labels, np.arange(len(labels))))) @ rows


def label_components(pairs: NDArray[Any], vertex_count: int, label_count: int) -> Int32Array:
    """Return the components of the first `label_count` vertices of the graph `pairs`."""
    adjacency = csr_array((np.ones(len(pairs)), tuple(pairs.T)), (vertex_count, vertex_count))
    return relabel_by_first_occurrence(
        connected_components(adjacency, directed=False)[1][:label_count]
    )


def cut_hierarchy(matrix: Float64Array, n_clusters: int) -> Int32Array:
    """Return the labels before the last `n_clusters - 1` merges."""
    row_count = len(matrix) + 1
    children = matrix[: row_count - n_clusters, :2].astype(np.intp).ravel()
    pairs = np.column_stack([children, row_count + np.arange(len(children)) // 2])
    return label_components(pairs, 2 * row_count - 1, row_count)

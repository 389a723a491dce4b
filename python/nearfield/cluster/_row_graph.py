"""The graph that multilevel clustering divides, whose vertices are small groups of rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .. import _core
from .._types import DataMatrix, IndexArray, Int32Array
from ..neighbors._graph import KnnGraph, knn_graph
from ..neighbors._sparse_graph import SparseGraph
from ._communities import aggregate_graph, find_communities, intersect_labels, map_labels
from ._labels import compute_cluster_means, label_components

MAX_UNGROUPED_ROWS = 100_000  # more rows are first merged into small groups
GROUPING_NEIGHBORS, GROUPING_RESOLUTION = 4, 2000
MEAN_SAMPLE_SIZE = 10_000
BRIDGES_PER_CELL = 2
BRIDGE_WEIGHT = 5e-6  # of the total weight


@dataclass(frozen=True)
class RowGraph:
    weights: csr_array  # symmetric; a self-loop holds the weight inside a group
    vertices: Int32Array  # of each row

    def contract(self, execution: _core.ExecutionContext, labels: NDArray[Any]) -> "RowGraph":
        """Return the graph with one vertex for each label of this graph's vertices."""
        return RowGraph(aggregate_graph(execution, self.weights, labels), labels[self.vertices])

    def restrict_to(self, labels: NDArray[Any]) -> csr_array:
        """Return the weights without the edges between different labels."""
        weights = self.weights.copy()
        weights.data *= np.repeat(labels, np.diff(weights.indptr)) == labels[weights.indices]
        weights.eliminate_zeros()
        return weights


def get_rank_weights(neighbor_count: int) -> NDArray[np.float32]:
    """Return the weight of each neighbor. Unlike distances, ranks suit any dimension."""
    return np.asarray(np.arange(1, neighbor_count + 1) ** -0.5, np.float32)


def _build_directed_weights(indices: Int32Array) -> csr_array:
    weights = np.broadcast_to(get_rank_weights(indices.shape[1]), indices.shape)
    return SparseGraph.from_neighbors(indices, weights).to_sparse()


def build_row_graph(execution: _core.ExecutionContext, graph: KnnGraph, seed: int) -> RowGraph:
    """Return the symmetric graph of `graph`, in which equal rows are one vertex."""
    row_count = graph.n_samples
    rows, ranks = np.nonzero(graph.distances == 0)
    pairs = np.column_stack([rows, graph.indices[rows, ranks]])
    vertices = np.arange(row_count, dtype=np.int32)
    if len(pairs):
        vertices = label_components(pairs, row_count, row_count)
    if vertices.max() >= MAX_UNGROUPED_ROWS:
        nearest = _build_directed_weights(graph.indices[:, :GROUPING_NEIGHBORS])
        if len(pairs):
            nearest = aggregate_graph(execution, nearest, vertices)
        groups = find_communities(execution, nearest + nearest.T, GROUPING_RESOLUTION, seed, 1)
        vertices = groups[vertices]
    directed = aggregate_graph(execution, _build_directed_weights(graph.indices), vertices)
    return RowGraph(directed + directed.T, vertices)


def estimate_means(data: DataMatrix, labels: NDArray[Any]) -> DataMatrix:
    """Return the mean row of each label, from a sample, in a unit that squares safely."""
    rows = np.arange(0, len(labels), -(-len(labels) // MEAN_SAMPLE_SIZE))
    if len(rows) < len(labels):
        rows = np.union1d(rows, map_labels(labels, np.arange(len(labels))))
        data, labels = data[rows], labels[rows]
    means = compute_cluster_means(data, labels)
    if isinstance(means, np.ndarray):
        means -= means.mean(axis=0)
    return means / (abs(means).max() or 1)


def add_bridges(graph: RowGraph, cells: IndexArray, data: DataMatrix | None, seed: int) -> RowGraph:
    """Add weak edges from each cell of vertices to the cells with the nearest means.

    A small group of near-duplicates has no neighbors outside itself, and would otherwise remain a
    cluster at every level. Without `data`, all bridges lead to the largest cell.
    """
    volumes = graph.weights.sum(axis=1)
    cell_volumes = np.bincount(cells, volumes)
    if (bridge_count := min(BRIDGES_PER_CELL, len(cell_volumes) - 1)) == 0:
        return graph
    if data is None:
        targets = np.full((len(cell_volumes), 1), cell_volumes.argmax(), np.int32)
    else:
        means = estimate_means(data, cells[graph.vertices])
        targets = knn_graph(means, bridge_count, random_state=seed, n_jobs=None).indices
    order = np.argsort(volumes, kind="stable")
    hubs = map_labels(cells[order], order)  # the last assignment, of the largest volume, remains
    weights = np.minimum(BRIDGE_WEIGHT * volumes.sum(), np.maximum(cell_volumes, 1e-20))
    bridges = csr_array(
        (
            np.repeat(weights.astype(np.float32), targets.shape[1]),
            (np.repeat(hubs, targets.shape[1]), hubs[targets.ravel()]),
        ),
        graph.weights.shape,
    )
    return RowGraph(graph.weights + bridges + bridges.T, graph.vertices)


def contract_stable_groups(
    execution: _core.ExecutionContext, graph: RowGraph, cells: IndexArray, seed: int
) -> RowGraph:
    """Contract the vertices that share a cell and a community at each of several resolutions.

    The many runs that follow are then fast, yet can place boundaries as runs on all rows do.
    """
    groups: NDArray[Any] = cells
    for index, resolution in enumerate([5, 1.5, 0.5], 1):
        communities = find_communities(execution, graph.weights, resolution, seed + index, 1)
        groups = intersect_labels(groups, communities)
    return graph.contract(execution, groups)

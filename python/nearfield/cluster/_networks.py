"""Symmetric sparse adjacency matrices from rows, neighbor graphs and weight matrices."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, diags_array

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import as_data, check_choice, check_squarable, convert_to_core_input, is_sparse
from ..neighbors._graph import KnnGraph, knn_graph, validate_graph
from ..neighbors._precomputed import check_square, get_network_edges
from ..neighbors._sparse_graph import SparseGraph

AdjacencyMatrix: TypeAlias = csr_array  # symmetric, with positive float64 weights and no self-loops

WEIGHT_DECAY = 3.0  # a row's farthest neighbor has weight exp(-3)
MIN_RELATIVE_WEIGHT = 1e-30  # relative to the maximum, so that none underflows float32


def get_knn_graph(
    X: ArrayLike | DataMatrix | KnnGraph,
    n_neighbors: int | None,
    metric: str,
    seed: int,
    n_jobs: int | None,
) -> KnnGraph:
    """Return the neighbor graph of `X`.

    If `X` is a KnnGraph, its metric is retained, as is its neighbor count if `n_neighbors` is None.
    """
    if not isinstance(X, KnnGraph):
        if metric == "auto":  # Euclidean distance would make the shortest documents hubs
            metric = "cosine" if is_sparse(X) else "euclidean"
        return knn_graph(X, n_neighbors, metric=metric, random_state=seed, n_jobs=n_jobs)
    graph = validate_graph(X)
    if n_neighbors is None:
        return graph
    return graph.with_neighbors(n_neighbors, random_state=seed, n_jobs=n_jobs)


def build_neighbor_adjacency(graph: KnnGraph) -> AdjacencyMatrix:
    """Return Gaussian edge weights, with distances scaled by each row's neighborhood radius."""
    radii = graph.distances[:, -1:]
    ratios = np.divide(
        graph.distances, radii, out=np.zeros(graph.indices.shape, np.float32), where=radii > 0
    )
    offsets = np.arange(0, graph.indices.size + 1, graph.n_neighbors)
    weights = np.exp(-WEIGHT_DECAY * ratios.ravel() ** 2, dtype=np.float64)
    directed = csr_array((weights, graph.indices.ravel(), offsets), (graph.n_samples,) * 2)
    return (directed + directed.T) / 2


def build_rbf_adjacency(data: DataMatrix, gamma: float, n_jobs: int | None) -> AdjacencyMatrix:
    """Return the weights exp(-gamma * |a - b|^2) between all distinct rows."""
    check_squarable(data)
    rows = convert_to_core_input(data)
    center = np.zeros(data.shape[1]) if is_sparse(data) else data.mean(axis=0, dtype=np.float64)
    with open_execution_context(n_jobs) as execution:
        kernel = _core.KernelKind.rbf, gamma, 0.0, 1, center, False
        weights = _core.compute_kernel_matrix(execution, rows, rows, kernel, False)
    np.fill_diagonal(weights, 0)
    is_edge = weights > 0
    offsets = np.append(0, is_edge.sum(axis=1).cumsum())
    columns = np.broadcast_to(np.arange(len(weights), dtype=np.int32), weights.shape)[is_edge]
    offsets = offsets.astype(np.int32 if offsets[-1] < 2**31 else np.int64)
    return csr_array((weights[is_edge], columns, offsets), weights.shape)


def as_adjacency_matrix(X: ArrayLike | DataMatrix | KnnGraph) -> AdjacencyMatrix:
    """Convert a KnnGraph or a square weight matrix, averaging the two directions of each edge."""
    if isinstance(X, KnnGraph):
        return build_neighbor_adjacency(validate_graph(X))
    data = as_data(X)
    check_square(data, "precomputed")
    edges = get_network_edges(data)
    directed = csr_array((edges.values / 2, (edges.rows, edges.columns)), data.shape)
    return directed + directed.T


def resolve_network(
    execution: _core.ExecutionContext, X: ArrayLike | DataMatrix | KnnGraph, affinity: str
) -> csr_array | None:
    """Return symmetric weights if `X` is a network under `affinity`, and otherwise None.

    The result may share the arrays of `X`.
    """
    check_choice("affinity", affinity, ("auto", "nearest_neighbors", "precomputed"))
    if isinstance(X, KnnGraph) or affinity == "nearest_neighbors":
        return as_adjacency_matrix(X) if affinity == "precomputed" else None
    data = as_data(X, sort_indices=False)
    is_network = data.shape[0] == data.shape[1]
    if is_network and is_sparse(data):
        min_weight, max_weight = data.data.min(initial=1), data.data.max(initial=1)
        is_network = not min_weight < 0
        if 1e-10 < min_weight <= max_weight < 1e10 and _core.is_simple_undirected(
            execution, SparseGraph.from_csr(data)
        ):
            return csr_array(data)
    elif is_network:
        is_network = not data.diagonal().any() and data.min() >= 0 and (data == data.T).all()
    return as_adjacency_matrix(data) if is_network or affinity == "precomputed" else None


def convert_to_float32(adjacency: csr_array) -> csr_array:
    """Return the weights in float32, rescaled only if their range requires it."""
    if not 1e-10 < adjacency.data.min(initial=1) <= adjacency.data.max(initial=1) < 1e10:
        adjacency = rescale_weights(adjacency)
    entries = adjacency.data.astype(np.float32, copy=False), adjacency.indices, adjacency.indptr
    return csr_array(entries, adjacency.shape)


def rescale_weights(adjacency: AdjacencyMatrix) -> AdjacencyMatrix:
    """Scale the weights to a maximum of 1. Cuts and random walks are scale-invariant."""
    weights = np.maximum(adjacency.data / (adjacency.data.max(initial=0) or 1), MIN_RELATIVE_WEIGHT)
    return csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape)


def normalize_adjacency(adjacency: AdjacencyMatrix) -> tuple[csr_array, Float64Array]:
    """Return D^-1/2 W D^-1/2 and the diagonal of D^-1/2. Isolated vertices get a self-loop."""
    degrees = adjacency.sum(axis=1)
    if not degrees.all():
        adjacency = adjacency + diags_array((degrees == 0) * 1.0, format="csr")
    factors = np.where(degrees == 0, 1, degrees) ** -0.5
    weights = (
        adjacency.data * factors[adjacency.indices] * np.repeat(factors, np.diff(adjacency.indptr))
    )
    return csr_array((weights, adjacency.indices, adjacency.indptr), adjacency.shape), factors

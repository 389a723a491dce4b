"""Agglomerative hierarchies, as SciPy's linkage matrices."""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import squareform

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import as_data, check_choice, is_sparse
from ..neighbors._graph import KnnGraph, validate_graph
from ..neighbors._metrics import ALIASES, METRICS, resolve_metric
from ..neighbors._sparse_graph import SparseGraph
from ._distances import compute_condensed_distances, scale_rows
from ._scaling import compute_unit_scale
from ._spanning_tree import (
    MIN_LENGTH,
    build_connected_graph,
    build_tree_from_graph,
    build_tree_from_rows,
)

METHODS = ("single", "complete", "average", "centroid", "ward")
MEAN_METHODS = ("centroid", "ward")


def linkage(
    X: DataMatrix,
    method: str = "ward",
    metric: str = "euclidean",
    *,
    connectivity: DataMatrix = None,
    n_jobs: int | None = -1,
    verbose: bool = False,
) -> Float64Array:
    """Merge the closest clusters until one remains, and return SciPy's linkage matrix.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features), KnnGraph, or 1-D array
        The input rows, or condensed distances. A KnnGraph supplies the data, the metric and the
        connectivity. "average" and "complete" then treat a pair of rows without an edge as distant:
        "average" uses twice the longest edge, and "complete" uses that edge times 1 plus the
        fraction of missing pairs.
    method : {"ward", "single", "complete", "average", "centroid"}, default="ward"
        The distance between clusters. "complete" and "average" store all pairwise distances, in 4
        n² bytes. "ward" and "centroid" require dense rows and the Euclidean metric.
    metric : str, default="euclidean"
        A metric of `knn_graph` or SciPy, or "precomputed" for a square distance matrix.
    connectivity : KnnGraph or sparse matrix, default=None
        Restricts merges to clusters connected by an edge, which scales to a million rows. "single",
        "complete" and "average" then use the minimum, maximum and mean length of those edges.
        Disconnected components are joined by short edges.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.
    verbose : bool, default=False
        Whether to display progress.

    Returns
    -------
    linkage_matrix : ndarray of shape (n_samples - 1, 4)
        Row i contains two cluster indices, their distance, and the size of their union, which is
        cluster `n_samples + i`.

    Examples
    --------
    >>> linkage([[0], [1], [5]], "average").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.5, 3.0]]
    """
    method_index = METHODS.index(check_choice("method", method, METHODS))
    counts_missing_edges = (
        isinstance(X, KnnGraph) and connectivity is None and method in ("average", "complete")
    )
    if isinstance(X, KnnGraph):
        X, metric, connectivity = X.data, X.metric, X if connectivity is None else connectivity
    elif not is_sparse(X) and np.asarray(X).ndim == 1:
        metric = "condensed"
    metric = ALIASES.get(metric, metric)
    if method in MEAN_METHODS and (X is None or metric != "euclidean"):
        actual = "a KnnGraph without data" if X is None else f"metric={metric!r}"
        raise ValueError(
            f"method={method!r} requires data rows and the Euclidean metric; got {actual}. "
            "Try method='average'"
        )

    with open_execution_context(n_jobs, verbose) as execution:
        if counts_missing_edges:
            return _link_with_missing_edges(execution, validate_graph(connectivity), method_index)
        if connectivity is not None and X is not None and metric in ("precomputed", "condensed"):
            distances = squareform(compute_condensed_distances(execution, X, metric)[0])
            edges = _connect_components(connectivity, distances)
            return _link_on_graph(execution, distances, edges, method, "precomputed")
        if connectivity is not None:
            data = None if X is None else as_data(X)
            return _link_on_graph(execution, data, connectivity, method, resolve_metric(metric))
        if method in MEAN_METHODS:
            scaling, rows = scale_rows(X)
            return _unscale_heights(
                _core.compute_mean_linkage(execution, rows, method_index), scaling.scale
            )
        if method == "single" and metric in METRICS:
            return _core.compute_tree_linkage(
                execution, *build_tree_from_rows(execution, as_data(X), metric)
            )
        distances, scale = compute_condensed_distances(execution, X, metric)
        row_count = (1 + math.isqrt(1 + 8 * len(distances))) // 2
        return _unscale_heights(
            _core.compute_pair_linkage(execution, distances, row_count, method_index), scale
        )


def _unscale_heights(matrix: Float64Array, scale: float) -> Float64Array:
    matrix[:, 2] /= scale
    return matrix


def _link_with_missing_edges(
    execution: _core.ExecutionContext, graph: KnnGraph, method_index: int
) -> Float64Array:
    """Compute average or complete linkage, treating row pairs without an edge as distant."""
    max_length = float(graph.distances.max()) or 1.0
    lengths = build_connected_graph(
        execution, graph, graph.data, resolve_metric(graph.metric), bridge_offset=2 * max_length
    )
    lengths.data /= max_length
    matrix = _core.compute_graph_linkage(
        execution, SparseGraph.from_csr(lengths), method_index, None, True
    )
    # Merges into a hub can be slightly out of order.
    matrix[:, 2] = np.maximum.accumulate(matrix[:, 2]) * max_length
    return matrix


def _connect_components(connectivity: KnnGraph | DataMatrix, distances: Float64Array) -> csr_array:
    """Return the edges of `connectivity`, and the spanning tree's edges between its components."""
    if isinstance(connectivity, KnnGraph):
        edges = validate_graph(connectivity).to_sparse()
        edges.data[:] = 1  # a distance of 0 is also an edge
    else:
        edges = csr_array(as_data(connectivity, "connectivity")) != 0
    if edges.shape != distances.shape:
        raise ValueError(f"connectivity must have shape {distances.shape}; got {edges.shape}")
    component_count, components = connected_components(edges, directed=False)
    if component_count == 1:
        return edges
    tree = build_tree_from_graph(csr_array(np.triu(np.maximum(distances, MIN_LENGTH), 1)))
    sources, targets = tree.endpoints.T
    is_bridge = components[sources] != components[targets]
    return edges + csr_array((is_bridge, (sources, targets)), edges.shape)


def _link_on_graph(
    execution: _core.ExecutionContext,
    data: DataMatrix | None,
    connectivity: KnnGraph | DataMatrix,
    method: str,
    metric: str,
) -> Float64Array:
    lengths = build_connected_graph(
        execution, connectivity, data, metric, needs_lengths=method not in MEAN_METHODS
    )
    if method == "single":
        return _core.compute_tree_linkage(execution, *build_tree_from_graph(lengths))
    scale, means = compute_unit_scale(lengths.data.max()), None
    lengths.data *= scale
    if method in MEAN_METHODS:
        scaling, rows = scale_rows(data)
        scale, means = scaling.scale, rows.copy() if np.may_share_memory(rows, data) else rows
    return _unscale_heights(
        _core.compute_graph_linkage(
            execution, SparseGraph.from_csr(lengths), METHODS.index(method), means
        ),
        scale,
    )

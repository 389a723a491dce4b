"""Divisive clustering on the minimum spanning tree."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from .. import _core
from .._estimators import SparseInputMixin, record_input_features
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array, IndexArray
from .._validation import as_data, check_integer, check_number
from ..neighbors._base import warn_if_graph_overrides_metric
from ..neighbors._graph import KnnGraph
from ._agglomerative import check_cut_parameters
from ._labels import label_components
from ._networks import get_knn_graph
from ._spanning_tree import (
    Edges,
    build_connected_graph,
    build_tree_from_graph,
    build_tree_from_rows,
)


class MSTClustering(SparseInputMixin, ClusterMixin, BaseEstimator):
    """Clustering by removing edges from the minimum spanning tree (Zahn 1971).

    Parameters
    ----------
    n_clusters : int, default=None
        If set, remove the longest edges until this many clusters remain.
    distance_threshold : float, default=None
        If set instead of `n_clusters`, remove the edges that are longer than this value.
    inconsistency : float, default=3.0
        If neither is set, remove each edge whose length exceeds this factor times the mean length
        of the nearby edges, on both of its sides.
    depth : int, default=3
        The maximum number of hops from an edge to its nearby edges.
    min_cluster_size : int, default=1
        An edge is never removed if either cluster that it merges in single linkage has fewer rows
        than this. This prevents outliers from becoming clusters.
    metric : str, default="euclidean"
        A metric of `knn_graph`.
    n_neighbors : int, default=None
        If set, use the spanning tree of the graph with this many neighbors, as when `X` is a
        KnnGraph. The exact tree takes quadratic time.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row.
    n_clusters_ : int
        The number of clusters.
    edges_ : ndarray of shape (n_samples - 1, 2)
        The endpoints of the tree's edges, in ascending order of length.
    lengths_ : ndarray of shape (n_samples - 1,)
        The length of each edge.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The single-linkage hierarchy in SciPy's format.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> MSTClustering().fit_predict([[0], [1], [2], [20], [21], [22]]).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        distance_threshold: float | None = None,
        inconsistency: float = 3.0,
        depth: int = 3,
        min_cluster_size: int = 1,
        metric: str = "euclidean",
        n_neighbors: int | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.distance_threshold = distance_threshold
        self.inconsistency = inconsistency
        self.depth = depth
        self.min_cluster_size = min_cluster_size
        self.metric = metric
        self.n_neighbors = n_neighbors
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike | DataMatrix | KnnGraph, y: None = None) -> Self:
        """Build the spanning tree and cut it.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The input rows, or their neighbor graph.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_number("inconsistency", self.inconsistency, 1)
        check_integer("depth", self.depth, 1, 1000)
        check_integer("min_cluster_size", self.min_cluster_size, 1)
        warn_if_graph_overrides_metric(self, X)
        data: DataMatrix = X.data if isinstance(X, KnnGraph) else as_data(X)
        row_count = X.n_samples if isinstance(X, KnnGraph) else data.shape[0]
        check_cut_parameters(self.n_clusters, self.distance_threshold, row_count)
        with open_execution_context(self.n_jobs) as execution:
            if isinstance(X, KnnGraph) or self.n_neighbors is not None:
                graph = get_knn_graph(X, self.n_neighbors, self.metric, 0, self.n_jobs)
                tree = build_tree_from_graph(
                    build_connected_graph(execution, graph, graph.data, graph.metric)
                )
            else:
                tree = build_tree_from_rows(execution, data, self.metric)
            matrix = _core.compute_tree_linkage(execution, *tree)
        removed_indices = self._select_edges(tree, matrix)
        self.labels_ = label_components(
            np.delete(tree.endpoints, removed_indices, axis=0), row_count, row_count
        )
        self.n_clusters_ = len(removed_indices) + 1
        self.edges_, self.lengths_, self.linkage_matrix_ = tree.endpoints, tree.lengths, matrix
        record_input_features(self, X, data)
        return self

    def _select_edges(self, tree: Edges, matrix: Float64Array) -> IndexArray:
        """Return the indices of the edges to remove."""
        sizes = np.concatenate([np.ones(len(matrix) + 1), matrix[:, 3]])
        is_removable = sizes[matrix[:, :2].astype(np.intp)].min(axis=1) >= self.min_cluster_size
        if self.n_clusters is None:
            threshold = self.distance_threshold
            thresholds = (
                self.inconsistency * _compute_local_mean_lengths(tree, self.depth)
                if threshold is None
                else threshold
            )
            return np.flatnonzero(is_removable & (tree.lengths > thresholds))
        if (max_cluster_count := int(is_removable.sum()) + 1) < self.n_clusters:
            raise ValueError(
                f"n_clusters={self.n_clusters} exceeds the {max_cluster_count} clusters that the "
                f"tree has with min_cluster_size={self.min_cluster_size}"
            )
        return np.flatnonzero(is_removable)[max_cluster_count - self.n_clusters :]


def _compute_local_mean_lengths(tree: Edges, depth: int) -> Float64Array:
    """Return, per edge, the larger of the mean edge lengths within `depth` hops of each endpoint.

    Zero-length edges join duplicate rows and carry no density information, so they are excluded.
    """

    def sum_nearby_edges(values: Float64Array) -> Float64Array:
        totals = np.zeros(tree.endpoints.shape)  # the sum beyond each endpoint of each edge
        for _ in range(depth):
            messages = values[:, None] + totals[:, ::-1]  # from that endpoint, through the edge
            totals = (
                np.bincount(tree.endpoints.ravel(), messages.ravel())[tree.endpoints] - messages
            )
        return totals

    counts = sum_nearby_edges(np.sign(tree.lengths))
    means: Float64Array = np.where(counts > 0, sum_nearby_edges(tree.lengths), 0) / np.maximum(
        counts, 1
    )
    return np.asarray(means.max(axis=1))

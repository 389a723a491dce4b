"""Spectral clustering."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import diags_array
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClusterMixin

from .. import _core
from .._estimators import AffinityInputMixin, record_input_features
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array, Int32Array
from .._unused_parameters import warn_if_set
from .._validation import as_data, check_choice, check_integer, check_number
from ..neighbors._base import warn_if_graph_overrides_metric
from ..neighbors._graph import KnnGraph, get_rows
from ..neighbors._sparse_graph import SparseGraph
from ._centers import check_cluster_count
from ._cuts import CUTS, compute_cut_value
from ._labels import relabel_by_first_occurrence, relabel_by_size
from ._lloyd import Lloyd
from ._networks import (
    AdjacencyMatrix,
    as_adjacency_matrix,
    build_neighbor_adjacency,
    build_rbf_adjacency,
    get_knn_graph,
    normalize_adjacency,
    rescale_weights,
)
from ._scaling import AffineScaling
from ._spectral_labels import assign_labels_by_qr, assign_labels_by_rotation

AFFINITIES = ("nearest_neighbors", "rbf", "precomputed")
LABEL_METHODS = ("kmeans", "discretize", "cluster_qr")
MAX_DENSE_VERTICES = 128  # up to this size, LAPACK's dense solver is faster


class SpectralClustering(AffinityInputMixin, ClusterMixin, BaseEstimator):
    """Clustering that minimizes a balanced cut of the neighbor graph or a weighted graph.

    It assigns labels from the eigenvectors of the relaxed cut problem, and then moves single
    vertices while the cut value decreases.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    cut : {"normalized", "ratio", "min_max"}, default="normalized"
        The objective; see `cut_value`. "min_max" has the strongest preference for balanced
        clusters, and "ratio" the weakest.
    affinity : {"nearest_neighbors", "rbf", "precomputed"}, default="nearest_neighbors"
        "rbf" weights every pair of rows by exp(-gamma * |a - b|^2), in quadratic time and memory.
        With "precomputed", `X` is a dense or sparse matrix of edge weights.
    gamma : float, default=1.0
        The coefficient of the "rbf" affinity.
    n_neighbors : int, default=None
        The number of neighbors. None means 15, or the neighbor count of `X` if it is a KnnGraph.
    metric : str, default="auto"
        A metric of `knn_graph`. "auto" is cosine for sparse rows and Euclidean otherwise.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        The method that derives labels from the eigenvectors, as in scikit-learn.
    n_init : int, default=10
        The number of k-means initializations.
    random_state : int, RandomState, Generator or None, default=None
        The random seed.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row, numbered in order of first occurrence.
    affinity_matrix_ : csr_array of shape (n_samples, n_samples)
        The symmetric edge weights.
    cut_value_ : float
        The value of the `cut` objective for `labels_`.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> SpectralClustering(2, n_neighbors=1).fit_predict([[0], [1], [10], [11]]).tolist()
    [0, 0, 1, 1]
    """

    gamma, assign_labels = 1.0, "kmeans"  # for pickles of version 0.1.0

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        cut: str = "normalized",
        affinity: str = "nearest_neighbors",
        gamma: float = 1.0,
        n_neighbors: int | None = None,
        metric: str = "auto",
        assign_labels: str = "kmeans",
        n_init: int = 10,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.cut = cut
        self.affinity = affinity
        self.gamma = gamma
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.assign_labels = assign_labels
        self.n_init = n_init
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike | DataMatrix | KnnGraph, y: None = None) -> Self:
        """Cluster the rows or vertices of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The input rows, their neighbor graph, or a square weight matrix if
            `affinity="precomputed"`.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        check_choice("cut", self.cut, CUTS)
        check_integer("n_init", self.n_init, 1)
        if check_choice("assign_labels", self.assign_labels, LABEL_METHODS) != "kmeans":
            warn_if_set(self, "n_init", condition=f"with assign_labels={self.assign_labels!r}")
        seed = draw_seed(self.random_state)
        data, adjacency = self._build_adjacency(X, seed)
        cluster_count = check_cluster_count(self.n_clusters, adjacency.shape[0])
        self.labels_ = relabel_by_first_occurrence(
            self._partition_graph(rescale_weights(adjacency), cluster_count, seed)
        )
        self.affinity_matrix_ = adjacency
        self.cut_value_ = compute_cut_value(adjacency, self.labels_, self.cut)
        record_input_features(self, X, data)
        return self

    def _build_adjacency(
        self, X: ArrayLike | DataMatrix | KnnGraph, seed: int
    ) -> tuple[DataMatrix, AdjacencyMatrix]:
        """Return the validated input, and the edge weights."""
        affinity = check_choice("affinity", self.affinity, AFFINITIES)
        condition = f"with affinity={affinity!r}"
        if affinity != "rbf":
            warn_if_set(self, "gamma", condition=condition)
        if affinity == "nearest_neighbors":
            warn_if_graph_overrides_metric(self, X)
            graph = get_knn_graph(X, self.n_neighbors, self.metric, seed, self.n_jobs)
            return graph.data, build_neighbor_adjacency(graph)
        warn_if_set(self, "n_neighbors", "metric", condition=condition)
        if affinity == "precomputed":
            adjacency = as_adjacency_matrix(X)
            return adjacency, adjacency
        data = as_data(get_rows(X))
        return data, build_rbf_adjacency(data, check_number("gamma", self.gamma, 0), self.n_jobs)

    def _assign_labels(
        self, execution: _core.ExecutionContext, vectors: Float64Array, seed: int
    ) -> Int32Array:
        if self.assign_labels == "cluster_qr":
            return assign_labels_by_qr(vectors)
        if self.assign_labels == "discretize":
            return assign_labels_by_rotation(vectors, seed)
        points = vectors.astype(np.float32)
        solver, scaling = (
            Lloyd(vectors.shape[1], n_init=self.n_init),
            AffineScaling.from_data(points),
        )
        return solver.fit(execution, points, np.ones(len(points)), scaling, seed).labels

    def _partition_graph(
        self, adjacency: AdjacencyMatrix, cluster_count: int, seed: int
    ) -> NDArray[Any]:
        component_count, components = connected_components(adjacency, connection="strong")
        if component_count >= cluster_count:
            # The cut is 0. Each of the largest components is a cluster, and the last cluster also
            # contains the remaining components.
            return np.minimum(relabel_by_size(components), cluster_count - 1)
        if self.cut == "ratio":
            degrees = adjacency.sum(axis=1)
            transitions = adjacency / degrees.max() + diags_array(
                1 - degrees / degrees.max(), format="csr"
            )
            factors = np.ones(len(degrees))
        else:
            transitions, factors = normalize_adjacency(adjacency)
        with open_execution_context(self.n_jobs) as execution:
            if len(factors) <= max(MAX_DENSE_VERTICES, 3 * cluster_count):
                vectors = np.linalg.eigh(transitions.toarray())[1][:, ::-1]
            else:
                vectors = _core.compute_graph_eigenvectors(
                    execution, SparseGraph.from_csr(transitions), cluster_count, seed
                )
            points = vectors[:, :cluster_count] * factors[:, None]
            labels = self._assign_labels(execution, points, seed)
            return _core.refine_cut(
                execution,
                SparseGraph.from_csr(adjacency),
                CUTS.index(self.cut),
                cluster_count,
                labels,
            )

"""Nested clusters at several scales."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import AffinityInputMixin, record_input_features, validate_new_input
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float32Array, IndexArray
from .._unused_parameters import warn_if_set
from .._validation import as_data, check_integer, iterate_row_blocks
from ..neighbors._base import warn_if_graph_overrides_metric
from ..neighbors._graph import DEFAULT_NEIGHBORS, DEFAULT_RECALL, KnnGraph, get_rows
from ..neighbors._index import Index, Neighbors
from ._centers import check_cluster_count
from ._labels import relabel_by_size
from ._levels import MAX_CLUSTERS, LevelBuilder
from ._networks import convert_to_float32, get_knn_graph, resolve_network
from ._row_graph import RowGraph, build_row_graph, get_rank_weights

MAX_NATURAL_LEAKAGE = 0.02  # the fraction of a separated cluster's edge weight that leaves it
ROWS_PER_NEIGHBOR = 6  # small data gets fewer neighbors, so that they stay within a cluster


class MultilevelClustering(AffinityInputMixin, ClusterMixin, BaseEstimator):
    """Nested clusters of the neighbor graph, from broad themes to fine topics.

    The default level is the Leiden partition that best combines many clusters with few edges
    between them. Coarser levels merge its clusters, and finer ones divide them. Every row belongs
    to a cluster, and a single blob is one cluster.

    Parameters
    ----------
    n_clusters : int, default=None
        The exact number of clusters of the default level, up to 2,000. By default, the data
        determines it.
    level : int, default=None
        The index in `levels_` of the level to use as `labels_`, instead of the default one.
    affinity : {"auto", "nearest_neighbors", "precomputed"}, default="auto"
        Whether `X` contains rows or the edge weights of a network, as for `Leiden`.
    metric : str, default="auto"
        A metric of `knn_graph`. "auto" is cosine for sparse rows and Euclidean otherwise.
    random_state : int, RandomState, Generator or None, default=0
        The random seed. An integer fixes the result for every `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    levels_ : list of ndarray of shape (n_samples,)
        Up to 6 nested labelings, coarse to fine, each numbered in descending order of size.
    level_ : int
        The index of `labels_` in `levels_`.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row at that level.
    n_clusters_ : int
        The number of clusters in `labels_`.
    membership_strengths_ : ndarray of shape (n_samples,)
        The weighted fraction of each row's neighbors that share its cluster in `labels_`.
    is_natural_ : bool
        Whether there are several clusters in `labels_`, with clear gaps between them.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 5))
    >>> MultilevelClustering().fit(X).n_clusters_
    1
    >>> X[:100] += 10
    >>> model = MultilevelClustering().fit(X)
    >>> np.bincount(model.labels_), model.predict([[9] * 5])
    (array([200, 100]), array([1]))
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        level: int | None = None,
        affinity: str = "auto",
        metric: str = "auto",
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.level = level
        self.affinity = affinity
        self.metric = metric
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike | DataMatrix | KnnGraph, y: None = None) -> Self:
        """Cluster the rows or vertices of `X` at each level.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The input rows, their neighbor graph, or a square matrix of edge weights. Up to 15
            neighbors of a graph are used.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if self.n_clusters is not None:
            check_integer("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        if self.level is not None:
            check_integer("level", self.level, -6, 5)
        seed, neighbors = draw_seed(self.random_state), None
        with open_execution_context(self.n_jobs) as execution:
            if (adjacency := resolve_network(execution, X, self.affinity)) is None:
                neighbors = self._get_neighbors(X, seed)
                data, graph = neighbors.data, build_row_graph(execution, neighbors, seed)
            else:
                warn_if_set(self, "metric", condition="with a network as X")
                data, weights = adjacency, convert_to_float32(adjacency).copy()
                graph = RowGraph(weights, np.arange(weights.shape[0], dtype=np.int32))
            self._fit_levels(LevelBuilder(execution, graph, neighbors, seed % 2**63))
        if neighbors is None:
            inner_weights = graph.restrict_to(self.labels_).sum(axis=1)
            strengths = inner_weights / np.maximum(graph.weights.sum(axis=1), 1e-35)
        else:
            strengths = _compute_strengths(self.labels_, neighbors)
        self.membership_strengths_ = np.minimum(strengths, 1)
        self._index = None
        if neighbors is not None and data is not None:
            self._index = Index(data, neighbors.metric, DEFAULT_RECALL, seed)
        record_input_features(self, X, data)
        return self

    def _get_neighbors(self, X: ArrayLike | DataMatrix | KnnGraph, seed: int) -> KnnGraph:
        rows = X if isinstance(X, KnnGraph) else as_data(X)
        warn_if_graph_overrides_metric(self, X)
        graph = get_knn_graph(rows, None, self.metric, seed, self.n_jobs)
        return graph.with_neighbors(min(graph.n_neighbors, get_neighbor_count(graph.n_samples)))

    def _fit_levels(self, builder: LevelBuilder) -> None:
        labels = builder.find_default_level()
        if self.n_clusters is not None:
            cluster_count = check_cluster_count(self.n_clusters, len(labels))
            if cluster_count > (distinct_count := builder.graph.weights.shape[0]):
                raise ValueError(
                    f"n_clusters={cluster_count} is too large; the number of distinct rows "
                    f"allows {distinct_count}"
                )
            labels = builder.set_cluster_count(labels, cluster_count)
        coarser = builder.find_coarser_levels(labels)
        finer = builder.find_finer_levels(labels) if labels.any() else []
        levels = [relabel_by_size(level) for level in (*coarser, labels, *finer)]
        if self.level is not None and not -len(levels) <= self.level < len(levels):
            counts = ", ".join(str(level.max() + 1) for level in levels)
            raise ValueError(
                f"level must be from 0 to {len(levels) - 1}, for {counts} clusters; "
                f"got {self.level}"
            )
        self.levels_ = levels
        self.level_ = len(coarser) if self.level is None else self.level % len(levels)
        self.labels_ = levels[self.level_]
        self.n_clusters_ = int(self.labels_.max()) + 1
        weights = builder.aggregate(self.labels_)
        is_separated = weights.diagonal() >= (1 - MAX_NATURAL_LEAKAGE) * weights.sum(axis=1)
        self.is_natural_ = bool(self.n_clusters_ > 1 and is_separated.all())

    @support_dask
    def predict(self, X: DataMatrix | KnnGraph) -> IndexArray:
        """Return the cluster of each new row, at the level of `labels_`.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The weighted vote of the nearest fitted rows. A fitted row gets its own label.
        """
        labels: IndexArray = self.predict_levels(X)[:, self.level_]
        return labels

    @support_dask
    def predict_levels(self, X: DataMatrix | KnnGraph) -> IndexArray:
        """Return the nested clusters of each new row.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_samples, n_features)
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples, n_levels)
            One column for each of `levels_`.
        """
        check_is_fitted(self)
        if self._index is None:
            raise ValueError(
                "predicting new rows requires feature rows in fit; got a network or a KnnGraph "
                "without data"
            )
        rows = validate_new_input(self, get_rows(X))
        neighbors = self._index.query(rows, get_neighbor_count(len(self._index)), self.n_jobs)
        return vote_on_levels(self.levels_, self.level_, neighbors)


def get_neighbor_count(row_count: int) -> int:
    return min(DEFAULT_NEIGHBORS, max(2, row_count // ROWS_PER_NEIGHBOR), row_count - 1)


def _compute_strengths(labels: IndexArray, graph: KnnGraph) -> Float32Array:
    weights, compact = get_rank_weights(graph.n_neighbors), labels.astype(np.int16)
    strengths = np.empty(len(labels), np.float32)
    for block in iterate_row_blocks(*graph.indices.shape):
        is_same = compact[graph.indices[block]] == compact[block, None]
        strengths[block] = np.einsum("ij,j->i", is_same, weights / weights.sum())
    return strengths


def vote_on_levels(levels: list[IndexArray], level_index: int, neighbors: Neighbors) -> IndexArray:
    """Return a column per level. After `level_index`, only the winning cluster's rows vote."""
    weights = np.tile(get_rank_weights(neighbors.indices.shape[1]), (len(neighbors.indices), 1))
    weights[neighbors.distances[:, 0] == 0, 1:] = 0
    rows = np.arange(len(weights))
    for level in levels[level_index:]:
        labels = level[neighbors.indices]
        votes = [(weights * (labels == column[:, None])).sum(axis=1) for column in labels.T]
        winners = np.argmax(votes, axis=0)
        weights *= labels == labels[rows, winners][:, None]
    return np.column_stack([level[neighbors.indices[rows, winners]] for level in levels])

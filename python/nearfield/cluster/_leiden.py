"""Community detection by the Leiden algorithm."""

from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin

from .._estimators import AffinityInputMixin, record_input_features
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix
from .._unused_parameters import warn_if_set
from .._validation import check_integer, check_number
from ..neighbors._base import warn_if_graph_overrides_metric
from ..neighbors._graph import KnnGraph
from ._communities import aggregate_graph, compute_modularity, find_communities
from ._labels import relabel_by_size
from ._networks import (
    build_neighbor_adjacency,
    convert_to_float32,
    get_knn_graph,
    resolve_network,
)


class Leiden(AffinityInputMixin, ClusterMixin, BaseEstimator):
    """Clustering that maximizes the modularity of a weighted graph or of the neighbor graph.

    This is the algorithm of Traag, Waltman and van Eck (2019). Every community is connected.

    Parameters
    ----------
    resolution : float, default=1.0
        The weight of the penalty on large communities. A higher one gives more communities.
    affinity : {"auto", "nearest_neighbors", "precomputed"}, default="auto"
        With "precomputed", `X` is a matrix of edge weights; the two directions of an edge are
        averaged, and self-loops are ignored. "auto" assumes that for a square matrix without
        negative entries that is sparse, or else symmetric with a zero diagonal.
    n_neighbors : int, default=None
        The number of neighbors. None means 15, or the neighbor count of `X` if it is a KnnGraph.
    metric : str, default="auto"
        A metric of `knn_graph`. "auto" is cosine for sparse rows and Euclidean otherwise.
    n_iterations : int, default=3
        The number of runs. Each improves the result of the previous one.
    random_state : int, RandomState, Generator or None, default=0
        The random seed. An integer fixes the result for every `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The community of each row, numbered in descending order of size.
    modularity_ : float
        The modularity of `labels_` at `resolution`.
    affinity_matrix_ : csr_array of shape (n_samples, n_samples)
        The symmetric edge weights.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> model = Leiden(n_neighbors=1).fit([[0], [1], [10], [11]])
    >>> model.labels_.tolist(), model.modularity_
    ([0, 0, 1, 1], 0.5)
    """

    def __init__(
        self,
        resolution: float = 1.0,
        *,
        affinity: str = "auto",
        n_neighbors: int | None = None,
        metric: str = "auto",
        n_iterations: int = 3,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.resolution = resolution
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.n_iterations = n_iterations
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike | DataMatrix | KnnGraph, y: None = None) -> Self:
        """Find the communities of the rows or vertices of `X`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The input rows, their neighbor graph, or a square matrix of edge weights.
        y : None, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        resolution = check_number("resolution", self.resolution, 0)
        iteration_count = check_integer("n_iterations", self.n_iterations, 1)
        seed = draw_seed(self.random_state)
        with open_execution_context(self.n_jobs) as execution:
            data = adjacency = resolve_network(execution, X, self.affinity)
            if adjacency is None:
                warn_if_graph_overrides_metric(self, X)
                graph = get_knn_graph(X, self.n_neighbors, self.metric, seed, self.n_jobs)
                data, adjacency = graph.data, build_neighbor_adjacency(graph)
            else:
                warn_if_set(self, "n_neighbors", "metric", condition="with a network as X")
            weights = convert_to_float32(adjacency)
            labels = find_communities(execution, weights, resolution, seed, iteration_count)
            aggregate = aggregate_graph(execution, weights, labels)
        self.labels_ = relabel_by_size(labels)
        self.modularity_ = compute_modularity(aggregate, resolution)
        self.affinity_matrix_ = adjacency
        record_input_features(self, X, data)
        return self

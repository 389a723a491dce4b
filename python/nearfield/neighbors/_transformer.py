"""The neighbor graph as a pipeline step."""

from typing import Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._runtime import RandomState
from .._validation import check_choice
from ._base import DEFAULT_NEIGHBORS, MODES, NeighborsBase
from ._graph import DEFAULT_RECALL, KnnGraph, NeighborsInput, validate_graph


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborsBase):
    """A transformer from rows to a sparse graph of their nearest fitted rows.

    Use it before an estimator with ``metric="precomputed"``, or as scanpy's ``transformer=``.
    As in scikit-learn, a fitted row is its own first neighbor.

    Parameters
    ----------
    mode : {"distance", "connectivity"}, default="distance"
        "distance" stores the distances of `n_neighbors` + 1 neighbors. "connectivity" stores ones.
    n_neighbors : int, default=5
        The number of neighbors.
    algorithm : {"auto", "brute", "kd_tree", "ball_tree"}, default="auto"
        "auto" searches approximately where that is faster. The others select the exact search,
        which uses a k-d tree where that is faster, and breaks ties by the lower row index.
    leaf_size : int, default=30
        scikit-learn's speed setting, which cannot change a result. It is only validated, because
        the SIMD width determines the leaf size of the k-d tree.
    metric : str, default="minkowski"
        "minkowski", "euclidean", "manhattan", "cosine", "correlation" or "precomputed". If `X` is
        a `KnnGraph`, its metric is used instead.
    p : {1, 2}, default=2
        The exponent of the Minkowski metric.
    target_recall : float, default=0.99
        The fraction of the true neighbors to find, for queries from the distribution of the
        fitted rows. 1 selects the exact search.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the approximate search. An integer fixes the result for every `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses every available CPU, and None uses one.

    Attributes
    ----------
    effective_metric_ : str
        The metric in use, with aliases and "minkowski" resolved.
    n_samples_fit_ : int
        The number of fitted rows.
    n_features_in_ : int
        The number of fitted columns.
    feature_names_in_ : ndarray of str
        The column names. Defined only if `X` had string column names.

    Examples
    --------
    >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0.0], [1.0], [3.0]]).toarray()
    array([[0., 1., 0.],
           [1., 0., 0.],
           [0., 2., 0.]])
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = DEFAULT_NEIGHBORS,  # scanpy reads this, so it cannot be None
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        target_recall: float = DEFAULT_RECALL,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.target_recall = target_recall
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: NeighborsInput, y: object = None) -> Self:
        """Index `X`.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_samples, n_features)
            The rows to index, or their square distance matrix if `metric="precomputed"`.
        y : object, default=None
            Ignored.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        self._fit_index(X, *self._resolve_data_and_metric(X))
        return self

    def transform(self, X: NeighborsInput) -> csr_matrix:
        """Return the graph from the queries to their nearest fitted rows.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features)
            The queries.

        Returns
        -------
        graph : csr_matrix of shape (n_queries, n_samples_fit)
            Each row is stored nearest first.
        """
        self._check_neighbor_count(len(self._get_fitted_index()))
        return self.kneighbors_graph(X, self._get_query_neighbor_count(), self.mode)

    def fit_transform(self, X: NeighborsInput, y: object = None) -> csr_matrix:
        """Fit, and return the graph of `X` by the search of `knn_graph`.

        This is much faster than `fit` followed by `transform`.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_samples, n_features)
            The rows to index, or their square distance matrix if `metric="precomputed"`.
        y : object, default=None
            Ignored.

        Returns
        -------
        graph : csr_matrix of shape (n_samples, n_samples)
            Each row is stored nearest first.
        """
        eager = self._get_query_neighbor_count() == 1  # no later search validates X
        self._fit_index(X, *self._resolve_data_and_metric(X), eager=eager)
        self._check_neighbor_count(self.n_samples_fit_)
        k = self._get_query_neighbor_count()
        indices = np.repeat(np.arange(self.n_samples_fit_)[:, None], k, axis=1)
        distances = np.zeros(indices.shape)
        if k > 1 and isinstance(X, KnnGraph) and (graph := validate_graph(X)).n_neighbors >= k - 1:
            graph = graph.with_neighbors(k - 1)
            distances[:, 1:], indices[:, 1:] = graph.distances, graph.indices
        elif k > 1:
            neighbors = self._index.query_fitted_rows(k - 1, self.n_jobs, allow_float64=False)
            distances[:, 1:], indices[:, 1:] = neighbors.distances, neighbors.indices
        return self._build_sparse_graph(distances, indices, self.mode)

    def _get_query_neighbor_count(self) -> int:
        return super()._get_query_neighbor_count() + (
            check_choice("mode", self.mode, MODES) == "distance"
        )

    def _check_neighbor_count(self, row_count: int) -> None:
        if (excess := self._get_query_neighbor_count() - row_count) > 0:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} is too large for n_samples = {row_count} "
                f"fitted rows; use at most {super()._get_query_neighbor_count() - excess}"
            )

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

"""The base class of the estimators that query neighbors."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._dask import support_dask
from .._estimators import record_input_features, validate_new_input
from .._runtime import RandomState, draw_seed
from .._types import DataMatrix, Float64Array, IndexArray
from .._unused_parameters import warn_if_set
from .._validation import as_data, check_choice, check_integer, check_number
from ._graph import KnnGraph, NeighborsInput, get_rows, validate_graph
from ._index import Index, Neighbors
from ._metrics import ALIASES, resolve_metric
from ._precomputed import PrecomputedIndex

if TYPE_CHECKING:
    from sklearn.utils import Tags

DEFAULT_NEIGHBORS = 5
ALGORITHMS = ("auto", "brute", "kd_tree", "ball_tree")
MODES = ("connectivity", "distance")


def warn_if_graph_overrides_metric(estimator: BaseEstimator, X: object) -> None:
    """Warn if `X` is a KnnGraph, and `estimator.metric` is set to another metric than its own."""
    if isinstance(X, KnnGraph) and X.data is not None:
        metric = estimator.metric
        if ALIASES.get(metric, metric) != ALIASES.get(X.metric, X.metric):
            warn_if_set(estimator, "metric", condition=f"with a KnnGraph of metric={X.metric!r}")


class NeighborsBase(BaseEstimator):
    n_neighbors: int | None
    algorithm: str
    leaf_size: int = 30  # for pickles of version 0.1.0
    metric: str
    p: float
    target_recall: float
    random_state: RandomState
    n_jobs: int | None

    @support_dask
    def kneighbors(
        self,
        X: "NeighborsInput | None" = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> tuple[Float64Array, IndexArray] | IndexArray:
        """Return the fitted rows nearest to each query, nearest first.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), default=None
            The queries. None queries each fitted row, and excludes it from its own neighbors.
        n_neighbors : int or None, default=None
            The number of neighbors. None uses the estimator's `n_neighbors`.
        return_distance : bool, default=True
            Whether to return the distances too.

        Returns
        -------
        distances : ndarray of float64, shape (n_queries, n_neighbors)
            Returned only if `return_distance` is True.
        indices : ndarray of int, shape (n_queries, n_neighbors)
            The indices of the neighbors among the fitted rows.
        """
        neighbors = self._search(X, n_neighbors)
        return neighbors[:2] if return_distance else neighbors.indices

    def kneighbors_graph(
        self,
        X: "NeighborsInput | None" = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> csr_matrix:
        """Return the result of `kneighbors` as a sparse matrix.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), default=None
            The queries. None queries each fitted row, and excludes it from its own neighbors.
        n_neighbors : int or None, default=None
            The number of neighbors. None uses the estimator's `n_neighbors`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether to store ones or distances.

        Returns
        -------
        graph : csr_matrix of shape (n_queries, n_samples_fit)
            Each row is stored nearest first.
        """
        distances, indices, _ = self._search(X, n_neighbors)
        return self._build_sparse_graph(distances, indices, mode)

    def _fit_index(
        self, X: NeighborsInput, data: DataMatrix, metric: str, *, eager: bool = True
    ) -> None:
        """Index `data` under `metric`, both from `_resolve_data_and_metric(X)`."""
        if self.n_neighbors is not None:
            check_integer("n_neighbors", self.n_neighbors, 1)
        target_recall = check_number("target_recall", self.target_recall, 0, 1)
        check_integer("leaf_size", self.leaf_size, 1)
        if check_choice("algorithm", self.algorithm, ALGORITHMS) != "auto":
            if target_recall < 1:
                warn_if_set(self, "target_recall", condition=f"with algorithm={self.algorithm!r}")
            target_recall = 1
        index = (
            PrecomputedIndex(data)
            if metric == "precomputed"
            else Index(data, metric, target_recall, draw_seed(self.random_state))
        )
        if eager:
            index.prepare(min(self._get_query_neighbor_count(), len(index)), self.n_jobs)
        record_input_features(self, X, data)
        self._index = index
        self.n_samples_fit_ = len(index)
        self.effective_metric_ = metric

    def _resolve_data_and_metric(self, X: NeighborsInput) -> tuple[DataMatrix, str]:
        if isinstance(X, KnnGraph):
            graph = validate_graph(X)
            warn_if_graph_overrides_metric(self, graph)
            if graph.data is None:
                return graph.to_sparse(), "precomputed"
            return graph.data, resolve_metric(graph.metric)
        metric = resolve_metric(self.metric, "minkowski", "precomputed")
        if metric == "minkowski":
            if self.p not in (1, 2):
                raise ValueError(f"p must be 1 (Manhattan) or 2 (Euclidean); got {self.p!r}")
            metric = "manhattan" if self.p == 1 else "euclidean"
        return as_data(X, min_rows=1), metric

    def _get_query_neighbor_count(self) -> int:
        """Return the number of neighbors that queries are expected to request."""
        return self.n_neighbors or DEFAULT_NEIGHBORS

    def _get_fitted_index(self) -> Index | PrecomputedIndex:
        if "_index" not in vars(self):
            check_is_fitted(self, "_index")
        return self._index

    def _resolve_neighbor_count(self, n_neighbors: int | None, max_count: int) -> int:
        """Return k. The default is clipped to `max_count`; a larger explicit count raises."""
        requested_count = self.n_neighbors if n_neighbors is None else n_neighbors
        k = (
            max(1, min(DEFAULT_NEIGHBORS, max_count))
            if requested_count is None
            else requested_count
        )
        if type(k) is not int or k < 1:
            k = check_integer("n_neighbors", k, 1)
        if k > max_count:
            raise ValueError(
                f"n_neighbors={k} is too large for n_samples = {len(self._index)} fitted rows; "
                f"use at most {max_count}"
            )
        return k

    def _search(self, X: "NeighborsInput | None", n_neighbors: int | None = None) -> Neighbors:
        index = self._get_fitted_index()
        if X is None:
            return index.query_fitted_rows(
                self._resolve_neighbor_count(n_neighbors, len(index) - 1), self.n_jobs
            )
        return index.query(
            validate_new_input(self, get_rows(X)),
            self._resolve_neighbor_count(n_neighbors, len(index)),
            self.n_jobs,
        )

    def _build_sparse_graph(
        self,
        distances: Float64Array,
        indices: IndexArray,
        mode: str,
        offsets: IndexArray | None = None,
    ) -> csr_matrix:
        """Return a csr_matrix, not a csr_array, for compatibility with scikit-learn and scanpy."""
        if offsets is None:
            offsets = np.arange(len(indices) + 1) * indices.shape[1]
        is_connectivity = check_choice("mode", mode, MODES) == "connectivity"
        values = np.ones(indices.size) if is_connectivity else distances.ravel()
        shape = (len(offsets) - 1, self.n_samples_fit_)
        return csr_matrix((values, indices.ravel(), offsets), shape=shape)

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

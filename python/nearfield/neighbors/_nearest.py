"""The unsupervised nearest-neighbor estimator."""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from .._estimators import validate_new_input
from .._runtime import RandomState
from .._validation import check_number
from ._base import NeighborsBase
from ._graph import DEFAULT_RECALL, NeighborsInput, get_rows
from ._precomputed import PrecomputedIndex

INITIAL_RADIUS_NEIGHBORS = 16
# Relative tolerances, so that rounding does not exclude a row that is exactly on the radius.
FLOAT32_TOLERANCE, FLOAT64_TOLERANCE = 2**-22, 2**-48


class NearestNeighbors(NeighborsBase):
    """An index that finds the fitted rows nearest to query rows. It can be pickled.

    The search is calibrated on a sample of the fitted rows to reach `target_recall`. Sparse rows
    are searched exactly, as are dense rows where that is as fast. The result of a query does not
    depend on the other rows of its batch.

    Parameters
    ----------
    n_neighbors : int or None, default=None
        The number of neighbors. None means 5, or all fitted rows if there are fewer.
    radius : float, default=1.0
        The default radius of `radius_neighbors`.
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
    >>> index = NearestNeighbors(n_neighbors=2).fit([[0.0], [1.0], [3.0]])
    >>> index.kneighbors([[2.5]])
    (array([[0.5, 1.5]]), array([[2, 1]]))
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        target_recall: float = DEFAULT_RECALL,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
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

    def radius_neighbors(
        self,
        X: "NeighborsInput | None" = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = True,
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]] | NDArray[np.object_]:
        """Return the fitted rows within `radius` of each query, nearest first.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), default=None
            The queries. None queries each fitted row, and excludes it from its own neighbors.
        radius : float or None, default=None
            The maximum distance, inclusive. None uses the estimator's `radius`.
        return_distance : bool, default=True
            Whether to return the distances too.
        sort_results : bool, default=True
            Ignored: the results are always sorted by distance.

        Returns
        -------
        distances : ndarray of object, shape (n_queries,)
            An array of distances per query. Returned only if `return_distance` is True.
        indices : ndarray of object, shape (n_queries,)
            An array of fitted row indices per query.
        """
        distances, indices = self._search_radius(X, radius)
        return (distances, indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: "NeighborsInput | None" = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = True,
    ) -> csr_matrix:
        """Return the result of `radius_neighbors` as a sparse matrix.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), default=None
            The queries. None queries each fitted row, and excludes it from its own neighbors.
        radius : float or None, default=None
            The maximum distance, inclusive. None uses the estimator's `radius`.
        mode : {"connectivity", "distance"}, default="connectivity"
            Whether to store ones or distances.
        sort_results : bool, default=True
            Ignored: the results are always sorted by distance.

        Returns
        -------
        graph : csr_matrix of shape (n_queries, n_samples_fit)
            Each row is stored nearest first.
        """
        distances, indices = self._search_radius(X, radius)
        offsets = np.cumsum([0, *map(len, indices)])
        return self._build_sparse_graph(
            np.concatenate(distances), np.concatenate(indices), mode, offsets
        )

    def _search_radius(
        self, X: "NeighborsInput | None", radius: float | None
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        """Quadruple k for each query until its k-th neighbor is outside the radius."""
        index = self._get_fitted_index()
        max_distance = check_number("radius", self.radius if radius is None else radius, 0)
        if isinstance(index, PrecomputedIndex):
            return self._search_precomputed_radius(index, X, max_distance)
        if X is None:
            index.verify_data()
        rows = index.data if X is None else validate_new_input(self, get_rows(X))
        distances, indices = np.empty((2, rows.shape[0]), object)
        pending_rows, k = np.arange(rows.shape[0]), INITIAL_RADIUS_NEIGHBORS
        while len(pending_rows):
            k = min(k, len(index))
            neighbors = index.query(rows[pending_rows], k, self.n_jobs)
            tolerance = FLOAT64_TOLERANCE if index.has_float64_distances(k) else FLOAT32_TOLERANCE
            is_inside = neighbors.distances <= max_distance * (1 + tolerance)
            is_complete = ~is_inside[:, -1] | (k >= len(index))
            if X is None:
                is_inside &= neighbors.indices != pending_rows[:, None]
            for position in np.flatnonzero(is_complete):
                distances[pending_rows[position]] = np.minimum(
                    neighbors.distances[position, is_inside[position]], max_distance
                )
                indices[pending_rows[position]] = neighbors.indices[position, is_inside[position]]
            pending_rows, k = pending_rows[~is_complete], 4 * k
        return distances, indices

    def _search_precomputed_radius(
        self, index: PrecomputedIndex, X: "NeighborsInput | None", radius: float
    ) -> tuple[NDArray[np.object_], NDArray[np.object_]]:
        matrix = None if X is None else validate_new_input(self, get_rows(X))
        row_count = len(index) if matrix is None else matrix.shape[0]
        entries = index.query_radius(matrix, radius)
        boundaries = np.searchsorted(entries.rows, np.arange(1, row_count))
        distances, indices = (
            np.fromiter(np.split(field, boundaries), object, row_count)
            for field in (entries.values.astype(np.float64), entries.columns.astype(np.intp))
        )
        return distances, indices

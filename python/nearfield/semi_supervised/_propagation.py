"""Label propagation on the neighbor graph."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import dijkstra
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from .. import _core
from .._dask import support_dask
from .._estimators import (
    AffinityInputMixin,
    record_input_features,
    validate_new_input,
    warn_if_not_converged,
)
from .._migration import MigratedState
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import BoolArray, DataMatrix, Float64Array, IndexArray
from .._validation import check_choice, check_integer, check_number
from ..cluster._networks import (
    AdjacencyMatrix,
    as_adjacency_matrix,
    build_neighbor_adjacency,
    get_knn_graph,
    normalize_adjacency,
    rescale_weights,
)
from ..neighbors._graph import DEFAULT_RECALL, KnnGraph, get_rows
from ..neighbors._index import Index, compute_inverse_distance_weights
from ..neighbors._sparse_graph import SparseGraph
from ._labels import PartialLabels

LANE_COUNT = 16  # the core requires a multiple of this many score columns
PREDICTION_NEIGHBOR_COUNT = 7  # the fitted rows whose distributions are averaged for a new row


class LabelPropagation(MigratedState, AffinityInputMixin, ClassifierMixin, BaseEstimator):
    """Label all rows by propagating a few labels over the neighbor graph (Zhou et al. 2004).

    Parameters
    ----------
    n_neighbors : int, default=None
        The number of neighbors per row. None uses 15, or all neighbors of a KnnGraph input.
    alpha : float, default=0.95
        The fraction of a row's score that comes from its neighbors, below 1. Larger values
        propagate labels farther.
    metric : str, default="auto"
        As in `knn_graph`. "auto" is cosine for sparse rows, and otherwise Euclidean.
    affinity : {"nearest_neighbors", "precomputed"}, default="nearest_neighbors"
        With "precomputed", `X` is a dense or sparse weight matrix, and `predict` is unavailable.
    max_iter : int, default=1000
        The maximum number of solver iterations.
    tol : float, default=1e-4
        The solver stops at this residual, relative to the initial residual.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the neighbor search.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    transduction_ : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    label_distributions_ : ndarray of shape (n_samples, n_classes)
        The normalized class scores of each row.
    confidence_ : ndarray of shape (n_samples,)
        The maximum of each row's distribution: a ranking, not a calibrated probability. It is 0
        for a row with no path to a labeled row; such a row takes the nearest labeled row's label.
    n_iter_ : int
        The number of solver iterations.

    Examples
    --------
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> LabelPropagation(2).fit(X, [7, -1, -1, -1, -1, 9]).transduction_.tolist()
    [7, 7, 7, 9, 9, 9]
    """

    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        alpha: float = 0.95,
        metric: str = "auto",
        affinity: str = "nearest_neighbors",
        max_iter: int = 1000,
        tol: float = 1e-4,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.alpha = alpha
        self.metric = metric
        self.affinity = affinity
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix | KnnGraph, y: ArrayLike) -> Self:
        """Propagate the labels of `y` to the unlabeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The rows, their neighbor graph, or a precomputed (n_samples, n_samples) affinity matrix.
        y : array-like of shape (n_samples,)
            The labels. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does.

        Returns
        -------
        self : LabelPropagation
            The fitted estimator.
        """
        check_number("alpha", self.alpha, 1e-3, 0.9999)
        check_integer("max_iter", self.max_iter, 1)
        check_number("tol", self.tol, 0, 1)
        seed, graph = draw_seed(self.random_state), None
        if (
            check_choice("affinity", self.affinity, ("nearest_neighbors", "precomputed"))
            == "precomputed"
        ):
            adjacency = rescale_weights(as_adjacency_matrix(X))
        else:
            graph = get_knn_graph(X, self.n_neighbors, self.metric, seed, self.n_jobs)
            adjacency = build_neighbor_adjacency(graph)
        labels = PartialLabels.from_target(y, adjacency.shape[0])
        distributions, self._total_scores, is_unreachable = self._propagate(
            adjacency, labels, graph
        )
        self._index = None
        if graph is not None and graph.data is not None:
            self._index = Index(graph.data, graph.metric, DEFAULT_RECALL, seed)

        record_input_features(self, X, adjacency if graph is None else graph.data)
        self.classes_, self.label_distributions_ = labels.classes, distributions
        self.transduction_ = labels.classes[distributions.argmax(axis=1)]
        self.confidence_ = np.where(is_unreachable, 0, distributions.max(axis=1))
        self._adjacency, self._is_labeled = adjacency, labels.class_indices >= 0
        return self

    def _propagate(
        self, adjacency: AdjacencyMatrix, labels: PartialLabels, graph: KnnGraph | None
    ) -> tuple[Float64Array, Float64Array, BoolArray]:
        """Return each row's distribution, its total score, and whether it is unreachable."""
        distributions, total_scores, converged = self._solve_distributions(adjacency, labels)
        warn_if_not_converged(converged, self, "increase max_iter, or decrease alpha")
        is_unreachable = distributions.max(axis=1) == 0
        if is_unreachable.any():
            distributions[is_unreachable] = self._impute_unreachable(
                distributions, is_unreachable, labels, graph
            )
        return distributions, total_scores, is_unreachable

    def _solve_distributions(
        self, adjacency: AdjacencyMatrix, labels: PartialLabels
    ) -> tuple[Float64Array, Float64Array, bool]:
        """Return the distributions (zero if unreachable), the total scores, and `converged`."""
        labeled_rows, class_count = labels.labeled_rows, len(labels.classes)
        class_indices = labels.class_indices[labeled_rows]
        seeds = np.zeros(
            (adjacency.shape[0], -(-class_count // LANE_COUNT) * LANE_COUNT), np.float32
        )
        # With unit seeds a frequent class dominates, and with 1 / count a rare class does.
        seeds[labeled_rows, class_indices] = labels.class_counts[class_indices] ** -0.5
        normalized, _ = normalize_adjacency(adjacency)
        with open_execution_context(self.n_jobs) as execution:
            scores, self.n_iter_ = _core.spread_labels(
                execution,
                SparseGraph.from_csr(normalized),
                seeds,
                self.alpha,
                self.max_iter,
                self.tol,
            )
        converged = self.n_iter_ < self.max_iter or bool(
            np.all(
                np.linalg.norm(seeds - scores + self.alpha * (normalized @ scores), axis=0)
                <= self.tol * np.linalg.norm(seeds, axis=0)
            )
        )
        distributions = np.maximum(scores[:, :class_count], 0, dtype=np.float64)
        total_scores = distributions.sum(axis=1)
        # Scores decay with graph distance, until they are below the solver's residual.
        min_score = self.tol / 10 * total_scores[labeled_rows].min()
        is_reliable = (total_scores > min_score) | (labels.class_indices >= 0)
        distributions *= (is_reliable / np.maximum(total_scores, 1e-300))[:, None]
        distributions[labeled_rows] = np.eye(class_count)[class_indices]
        if not is_reliable.all():
            _, _, sources = dijkstra(
                adjacency,
                indices=np.flatnonzero(is_reliable),
                unweighted=True,
                min_only=True,
                return_predecessors=True,
            )
            distributions[sources >= 0] = distributions[sources[sources >= 0]]
        return distributions, total_scores, converged

    def _impute_unreachable(
        self,
        distributions: Float64Array,
        is_unreachable: BoolArray,
        labels: PartialLabels,
        graph: KnnGraph | None,
    ) -> Float64Array:
        if graph is None or graph.data is None:
            return np.asarray(labels.class_counts / labels.class_counts.sum())
        labeled_index = Index(graph.data[labels.labeled_rows], graph.metric, DEFAULT_RECALL, 0)
        nearest = labeled_index.query(
            graph.data[np.flatnonzero(is_unreachable)], 1, self.n_jobs
        ).indices[:, 0]
        return distributions[labels.labeled_rows[nearest]]

    @support_dask
    def predict_proba(self, X: DataMatrix | KnnGraph) -> Float64Array:
        """Return the weighted mean distribution of the nearest fitted rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The class probabilities, with columns in the order of `classes_`.
        """
        check_is_fitted(self)
        if self._index is None:
            raise ValueError(
                "predicting new rows requires feature rows in fit; got a precomputed affinity or a "
                "KnnGraph without data"
            )
        rows = validate_new_input(self, get_rows(X))
        neighbor_count = min(PREDICTION_NEIGHBOR_COUNT, len(self._index))
        distances, indices, _ = self._index.query(rows, neighbor_count, self.n_jobs)
        # Inverse squared distance weights make a fitted row reproduce its fitted distribution.
        weights = compute_inverse_distance_weights(distances) ** 2
        distributions = np.einsum("ij,ijk->ik", weights, self.label_distributions_[indices])
        return np.asarray(distributions / distributions.sum(axis=1, keepdims=True))

    @support_dask
    def predict(self, X: DataMatrix | KnnGraph) -> NDArray[Any]:
        """Predict the labels of new rows. For the fitted rows, use `transduction_`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
            The new rows.

        Returns
        -------
        ndarray of shape (n_samples,)
            The most probable class of each row.
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[class_indices])

    def suggest(self, count: int = 10) -> IndexArray:
        """Return the unlabeled rows that are most informative to label next.

        They lie in regions of many uncertain rows, far from the labeled rows and from each other.

        Parameters
        ----------
        count : int, default=10
            The maximum number of rows to return.

        Returns
        -------
        ndarray of int
            The row indices, by descending utility.
        """
        check_is_fitted(self)
        count = min(check_integer("count", count, 1), int((~self._is_labeled).sum()))
        normalized, _ = normalize_adjacency(self._adjacency)
        uncertainty = (1 - self.confidence_ + 1e-6) / (
            self._total_scores + np.median(self._total_scores) + 1e-30
        )
        for _ in range(4):
            uncertainty = normalized @ uncertainty
        utility = np.where(self._is_labeled, -1, uncertainty)
        selected_indices = np.empty(count, np.intp)
        for rank in range(count):
            selected_row = selected_indices[rank] = np.argmax(utility)
            neighborhood = np.array([selected_row])
            for _ in range(3):  # rows nearer to the selected row add less information
                neighborhood = np.union1d(neighborhood, normalized[neighborhood].indices)
                utility[neighborhood] *= 0.5
            utility[selected_row] = -1
        return selected_indices

"""Classification and regression from the nearest fitted rows."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._dask import support_dask
from .._runtime import RandomState
from .._types import Float64Array, IndexArray
from .._validation import check_choice
from ._base import NeighborsBase
from ._graph import DEFAULT_RECALL, NeighborsInput
from ._index import compute_inverse_distance_weights

if TYPE_CHECKING:
    from sklearn.utils import Tags

MAX_VOTE_TABLE_SIZE = 2**22  # entries per batch, which bounds the memory for many classes


class NeighborsPredictor(NeighborsBase):
    def __init__(
        self,
        n_neighbors: int | None = None,
        *,
        weights: str | Callable[[Float64Array], ArrayLike] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        target_recall: float = DEFAULT_RECALL,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.target_recall = target_recall
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _validate_targets(
        self, y: ArrayLike | None, row_count: int, dtype: type | None
    ) -> NDArray[Any]:
        if self.weights is not None and not callable(self.weights):
            check_choice("weights", self.weights, ("uniform", "distance"))
        if y is None:
            raise ValueError("fit requires y to be passed, but the target y is None")
        targets = check_array(y, dtype=dtype, ensure_2d=False, copy=True, input_name="y")
        if len(targets) != row_count:
            raise ValueError(f"X has {row_count} rows, but y has {len(targets)}")
        return np.asarray(targets)

    def _find_weighted_neighbors(
        self, X: "NeighborsInput | None"
    ) -> tuple[IndexArray, Float64Array]:
        """Return the neighbors of each row, and their weights, which sum to 1."""
        distances, indices, _ = self._search(X)
        if self.weights in ("uniform", None):
            return indices, np.full(indices.shape, 1 / indices.shape[1])
        if callable(self.weights):
            weights = np.asarray(self.weights(distances), np.float64)
        else:
            weights = compute_inverse_distance_weights(distances)
        totals = weights.sum(axis=1, keepdims=True)
        if not (is_valid := (totals > 0) & (totals < np.inf)).all():
            raise ValueError(
                f"weights must have a positive, finite sum; the neighbors of row "
                f"{is_valid.argmin()} sum to {totals[is_valid.argmin(), 0]}"
            )
        return indices, weights / totals

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class KNeighborsClassifier(ClassifierMixin, NeighborsPredictor):
    """A classifier by the vote of the nearest fitted rows. Ties go to the first class in order.

    Parameters
    ----------
    n_neighbors : int or None, default=None
        The number of neighbors. None means 5, or all fitted rows if there are fewer.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        "distance" weights each neighbor by its inverse distance. A callable maps an array of
        distances to weights of the same shape. None means "uniform".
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
    classes_ : ndarray or list of ndarray
        The sorted class labels, with one array per output if `y` had several columns.
    outputs_2d_ : bool
        Whether `y` had several columns.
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
    >>> model = KNeighborsClassifier(1).fit([[0], [1], [5]], ["low", "low", "high"])
    >>> model.predict([[4]]).tolist()
    ['high']
    """

    def fit(self, X: NeighborsInput, y: ArrayLike) -> Self:
        """Index `X`, and store its labels.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_samples, n_features)
            The rows to index, or their square distance matrix if `metric="precomputed"`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The class labels.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data, metric = self._resolve_data_and_metric(X)
        targets = self._validate_targets(y, data.shape[0], None)
        if targets.shape[1:] == (1,):
            targets = column_or_1d(targets, warn=True)
        check_classification_targets(targets)
        columns = targets.reshape(len(targets), -1).T
        outputs = [np.unique(column, return_inverse=True) for column in columns]
        self._fit_index(X, data, metric)
        self._outputs = [(classes, codes) for classes, codes in outputs]
        self.outputs_2d_ = targets.ndim == 2
        self.classes_ = [classes for classes, _ in outputs] if self.outputs_2d_ else outputs[0][0]
        return self

    @support_dask
    def predict_proba(self, X: "NeighborsInput | None") -> Float64Array | list[Float64Array]:
        """Return each class's fraction of the weighted vote.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), or None
            The queries. None queries each fitted row, and excludes it from its own neighbors.

        Returns
        -------
        probabilities : ndarray of shape (n_queries, n_classes), or list of ndarray
            In the order of `classes_`, with one array per output if there are several.
        """
        indices, weights = self._find_weighted_neighbors(X)
        probabilities = [
            _sum_votes(codes[indices], weights, len(classes)) for classes, codes in self._outputs
        ]
        return probabilities if self.outputs_2d_ else probabilities[0]

    @support_dask
    def predict(self, X: "NeighborsInput | None") -> NDArray[Any]:
        """Return the class with the largest weighted vote.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), or None
            The queries. None queries each fitted row, and excludes it from its own neighbors.

        Returns
        -------
        y_pred : ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predicted labels.
        """
        indices, weights = self._find_weighted_neighbors(X)
        columns = []
        for classes, codes in self._outputs:
            batch_size = 1 + MAX_VOTE_TABLE_SIZE // len(classes)
            predicted_codes = [
                _sum_votes(
                    codes[indices[start : start + batch_size]],
                    weights[start : start + batch_size],
                    len(classes),
                ).argmax(axis=1)
                for start in range(0, len(indices), batch_size)
            ]
            columns.append(classes[np.concatenate(predicted_codes)])
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def __sklearn_tags__(self) -> "Tags":
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsRegressor(RegressorMixin, NeighborsPredictor):
    """A regressor that predicts the weighted mean target of the nearest fitted rows.

    Parameters
    ----------
    n_neighbors : int or None, default=None
        The number of neighbors. None means 5, or all fitted rows if there are fewer.
    weights : {"uniform", "distance"}, callable or None, default="uniform"
        "distance" weights each neighbor by its inverse distance. A callable maps an array of
        distances to weights of the same shape. None means "uniform".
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
    >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 90]).predict([[0.4]])
    array([15.])
    """

    def fit(self, X: NeighborsInput, y: ArrayLike) -> Self:
        """Index `X`, and store its targets.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_samples, n_features)
            The rows to index, or their square distance matrix if `metric="precomputed"`.
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
            The target values.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data, metric = self._resolve_data_and_metric(X)
        targets = self._validate_targets(y, data.shape[0], np.float64)
        self._fit_index(X, data, metric)
        self._targets = targets
        return self

    @support_dask
    def predict(self, X: "NeighborsInput | None") -> Float64Array:
        """Return the weighted mean target of each query's neighbors.

        Parameters
        ----------
        X : array-like, sparse matrix or KnnGraph of shape (n_queries, n_features), or None
            The queries. None queries each fitted row, and excludes it from its own neighbors.

        Returns
        -------
        y_pred : ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The predicted values.
        """
        indices, weights = self._find_weighted_neighbors(X)
        return np.asarray(np.einsum("ij,ij...->i...", weights, self._targets[indices]))


def _sum_votes(votes: IndexArray, weights: Float64Array, class_count: int) -> Float64Array:
    flat_indices = votes + class_count * np.arange(len(votes))[:, None]
    vote_sums = np.bincount(flat_indices.ravel(), weights.ravel(), class_count * len(votes))
    return np.asarray(vote_sums.reshape(len(votes), class_count), np.float64)

"""Learning to rank."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from .. import _core
from .._dask import support_dask
from .._estimators import (
    SparseInputMixin,
    record_input_features,
    validate_predict_input,
    validate_target,
    warn_if_not_converged,
)
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import as_data, check_integer, check_number, validate_sample_weight
from ._base import compute_linear_scores, validate_numeric_targets
from ._linear_objective import LinearObjective


class QueryGroups:
    """The order of the rows, sorted by query and then by relevance."""

    def __init__(self, relevance: Float64Array, groups: ArrayLike | None) -> None:
        query_indices = np.zeros(len(relevance), np.intp)
        if groups is not None:
            query_labels = validate_target(groups, len(relevance), "groups")
            if (query_labels != query_labels).any():
                raise ValueError(
                    f"item {np.argmax(query_labels != query_labels)} of groups is missing"
                )
            query_indices = np.unique(query_labels, return_inverse=True)[1]
        self.order = np.lexsort((relevance, query_indices))
        self.query_indices = query_indices[self.order]
        self.offsets = np.searchsorted(self.query_indices, np.arange(self.query_indices[-1] + 2))
        # A tie group is the set of rows with the same query and the same relevance.
        starts_tie_group = (np.diff(self.query_indices) != 0) | (
            np.diff(relevance[self.order]) != 0
        )
        self.tie_groups = np.append(0, starts_tie_group).cumsum()

    def compute_levels(self) -> Int32Array:
        """Return the 0-based dense rank of each row's relevance within its query."""
        levels = np.empty(len(self.order), np.int32)
        levels[self.order] = (
            self.tie_groups - self.tie_groups[self.offsets[:-1]][self.query_indices]
        )
        return levels

    def compute_pair_weights(self, weights: Float64Array) -> Float64Array:
        """Return, for each row, the total weight of the pairs that contain it."""
        sorted_weights, totals = weights[self.order], np.empty(len(weights))
        partner_weights = (
            np.bincount(self.query_indices, sorted_weights)[self.query_indices]
            - np.bincount(self.tie_groups, sorted_weights)[self.tie_groups]
        )
        totals[self.order] = sorted_weights * np.maximum(partner_weights, 0)
        return totals


class PairwiseRanker(SparseInputMixin, BaseEstimator):
    """A linear ranking SVM (Joachims 2002) for dense or sparse data.

    It minimizes |w|^2 / 2 plus C times the squared hinge loss of the score difference, over all
    pairs of rows that have the same query and different relevance. A query of n rows costs O(n log
    n).

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the regularization strength.
    tol : float, default=1e-6
        The solver stops when the estimated remaining decrease of the objective is less than this
        fraction of its value.
    max_iter : int, default=2000
        The maximum number of L-BFGS iterations.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The coefficients.
    n_iter_ : int
        The number of solver iterations.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> X, relevance = [[1], [2], [11], [12]], [5, 6, 0, 1]
    >>> ranker = PairwiseRanker().fit(X, relevance, groups=["a", "a", "b", "b"])
    >>> ranker.predict([[3], [9], [5]]).argsort()[::-1]
    array([1, 2, 0])
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        tol: float = 1e-6,
        max_iter: int = 2000,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def fit(
        self,
        X: DataMatrix,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit the ranker to the relevance `y` of the rows `X` within each query.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The relevance of each row. Higher values rank first.
        groups : array-like of shape (n_samples,), default=None
            The query of each row. None puts all rows in one query.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. The weight of a pair is the product of its row weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_data(X)
        queries = QueryGroups(validate_numeric_targets(y, data.shape[0]), groups)
        weights = validate_sample_weight(sample_weight, data.shape[0])
        if not (pair_weights := queries.compute_pair_weights(weights)).any():
            raise ValueError(
                "no query in groups has two rows with different y and nonzero sample_weight"
            )
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            strength = 1 / check_number("C", self.C, 1e-100, 1e100)
            objective = LinearObjective(execution, data, pair_weights, "squared_hinge", strength)
            result = _core.fit_ranking(
                execution,
                objective.design,
                objective.get_penalty(),
                objective.make_initial_model(1),
                queries.offsets,
                queries.order.astype(np.int32),
                queries.compute_levels(),
                weights / np.sqrt(pair_weights.sum()),
                check_integer("max_iter", self.max_iter, 1),
                check_number("tol", self.tol, 0),
            )
        (self.coef_,), _, self.n_iter_, converged = objective.make_solution(*result)
        warn_if_not_converged(converged, self)
        record_input_features(self, X, data)
        return self

    @support_dask
    def predict(self, X: DataMatrix) -> Float64Array:
        """Return the ranking score of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        scores : ndarray of shape (n_samples,)
            Within a query, the row with the highest score ranks first.
        """
        return compute_linear_scores(validate_predict_input(self, X), self.coef_, 0, self.n_jobs)

    def score(self, X: DataMatrix, y: ArrayLike, groups: ArrayLike | None = None) -> float:
        """Return the mean normalized discounted cumulative gain (NDCG) of the queries.

        The gains are the values of `y`, shifted to a minimum of 0 if any is negative.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.
        y : array-like of shape (n_samples,)
            The relevance of each row. Higher values rank first.
        groups : array-like of shape (n_samples,), default=None
            The query of each row. None puts all rows in one query.

        Returns
        -------
        ndcg : float
            The mean NDCG, from 0 to 1.
        """
        scores = self.predict(X)
        relevance = validate_numeric_targets(y, len(scores))
        gains = relevance - min(relevance.min(), 0)
        dcg, ideal_dcg = (
            _compute_dcg(QueryGroups(-values, groups), gains) for values in (scores, gains)
        )
        return (
            float(np.mean(dcg[ideal_dcg > 0] / ideal_dcg[ideal_dcg > 0]))
            if ideal_dcg.any()
            else 1.0
        )


def _compute_dcg(ranking: QueryGroups, gains: Float64Array) -> Float64Array:
    """Return the discounted cumulative gain of each query, averaging the gains of tied rows."""
    ranks = np.arange(len(gains)) - ranking.offsets[ranking.query_indices]
    mean_gains = np.bincount(ranking.tie_groups, gains[ranking.order]) / np.bincount(
        ranking.tie_groups
    )
    discounted_gains = mean_gains[ranking.tie_groups] / np.log2(ranks + 2)
    return np.asarray(np.bincount(ranking.query_indices, discounted_gains), np.float64)

"""Selection of the number of clusters."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import train_test_split

from .._types import DataMatrix, Float64Array, Int64Array
from .._validation import check_integer
from ..neighbors._graph import get_rows
from ._kmeans import KMeans

DEFAULT_COUNTS = (*range(1, 13), 14, 16, 20, 25)


class Elbow(NamedTuple):
    """The result of `elbow`.

    Attributes
    ----------
    counts : ndarray of shape (n_counts,)
        The evaluated cluster counts, in ascending order.
    costs : ndarray of shape (n_counts,)
        The cost at each count.
    best : int
        The suggested count.
    """

    counts: Int64Array
    costs: Float64Array
    best: int


def elbow(
    X: DataMatrix, counts: Iterable[int] | None = None, *, estimator: BaseEstimator | None = None
) -> Elbow:
    """Fit a model for each cluster count, and suggest a count from the cost curve.

    Parameters
    ----------
    X : array-like, sparse matrix or iterable
        Any input that `estimator` accepts.
    counts : iterable of int, default=None
        The counts to evaluate. None means 1 to 12, 14, 16, 20 and 25, up to half the row count.
    estimator : estimator, default=None
        An estimator with the parameter `n_clusters` or `n_components`. The cost is the first
        available of its `perplexity` on a held-out 20% of the rows, its `bic`, its `inertia_` and
        its negated `score`. None means `KMeans(random_state=0)`.

    Returns
    -------
    result : Elbow
        For BIC and perplexity, `best` minimizes the cost. For other costs it is the point farthest
        below the chord between the curve's endpoints, on a logarithmic scale if the costs are
        positive.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 5)) + 20 * np.eye(5)[np.arange(300) % 3]
    >>> elbow(X).best
    3
    """
    X = get_rows(X)
    model = KMeans(random_state=0) if estimator is None else estimator
    parameter_name = next(
        (name for name in ("n_clusters", "n_components") if name in model.get_params()), None
    )
    if parameter_name is None:
        raise TypeError(f"estimator must have n_clusters or n_components; got {model!r}")
    if counts is None:
        row_count = X.shape[0] if hasattr(X, "shape") else len(X)
        counts = [count for count in DEFAULT_COUNTS if count <= max(1, row_count // 2)]
    cluster_counts = np.unique([check_integer("each item of counts", count, 1) for count in counts])
    if not len(cluster_counts):
        raise ValueError("counts must not be empty")
    costs = np.array(
        [
            _compute_cost(clone(model).set_params(**{parameter_name: int(k)}), X)
            for k in cluster_counts
        ]
    )
    best_index = (
        costs.argmin()
        if hasattr(model, "bic") or _has_perplexity(model)
        else _find_knee(cluster_counts, costs)
    )
    return Elbow(cluster_counts, costs, int(cluster_counts[best_index]))


def _has_perplexity(model: BaseEstimator) -> bool:
    return callable(getattr(model, "perplexity", None))


def _compute_cost(model: BaseEstimator, X: DataMatrix) -> float:
    if _has_perplexity(model):
        train_rows, test_rows = train_test_split(X, test_size=0.2, random_state=0)
        return float(model.fit(train_rows).perplexity(test_rows))
    model.fit(X)
    if hasattr(model, "bic"):
        return float(model.bic(X))
    return float(model.inertia_ if hasattr(model, "inertia_") else -model.score(X))


def _find_knee(counts: Int64Array, costs: Float64Array) -> np.intp:
    if len(counts) < 3 or costs.min() == 0:
        return costs.argmin()
    curve = np.log(costs) if costs.min() > 0 else costs
    return np.argmin(curve - np.interp(counts, counts[[0, -1]], curve[[0, -1]]))

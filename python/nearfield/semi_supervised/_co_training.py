"""Co-training on two views of the rows."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from .._migration import make_global_resolver
from .._runtime import RandomState, draw_seed
from .._types import DataMatrix
from .._validation import as_data, is_sparse
from ._self_training import PseudoLabelingClassifier, Samples

ViewSelector: TypeAlias = ArrayLike | slice | Callable[[Samples], Samples]

__getattr__ = make_global_resolver(__name__)


class CoTrainingClassifier(PseudoLabelingClassifier):
    """Two classifiers on two views, which pseudo-label each other's rows (Blum and Mitchell 1998).

    Parameters
    ----------
    estimator : classifier
        The classifier of the first view, with `predict_proba` or `decision_function`.
    second_estimator : classifier, default=None
        The classifier of the second view. None uses a clone of `estimator`.
    views : pair of selectors, default=None
        Each is a column, a list or slice of columns, or a function of `X`. If None, the columns
        are split at random, or the words of each text alternate between the views.
    threshold : float, default=None
        Pseudo-label every row whose probability exceeds this. If None, each iteration takes more
        of the most confident rows, in the class proportions of the labeled rows. That needs no
        calibration, and prevents one class from dominating.
    max_iter : int, default=10
        The maximum number of labeling iterations.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the random column split.

    Attributes
    ----------
    estimators_ : list of two classifiers
        The classifiers fitted in the final iteration.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    transduction_ : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    labeled_iter_ : ndarray of shape (n_samples,)
        The iteration in which each row was first labeled: 0 if labeled in `y`, and -1 if never.
    n_iter_ : int
        The number of labeling iterations, at most `max_iter`.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        second_estimator: BaseEstimator | None = None,
        *,
        views: Sequence[ViewSelector] | None = None,
        threshold: float | None = None,
        max_iter: int = 10,
        random_state: RandomState = 0,
    ) -> None:
        self.estimator = estimator
        self.second_estimator = second_estimator
        self.views = views
        self.threshold = threshold
        self.max_iter = max_iter
        self.random_state = random_state

    def _get_base_estimators(self) -> Sequence[BaseEstimator]:
        return (
            self.estimator,
            self.estimator if self.second_estimator is None else self.second_estimator,
        )

    @property
    def estimators_(self) -> list[BaseEstimator]:
        """The two classifiers fitted in the final iteration."""
        return self._models

    def _select_views(self, X: Samples, is_fitting: bool) -> list[Samples]:
        if is_fitting:
            self._selectors = (
                self._make_default_selectors(X) if self.views is None else list(self.views)
            )
            if len(self._selectors) != 2:
                raise ValueError(f"views must be a pair; got {self.views!r}")
        return [_select_view(X, selector) for selector in self._selectors]

    def _make_default_selectors(self, X: Samples) -> list[ViewSelector]:
        if len(getattr(X, "shape", (0,))) == 1 and all(isinstance(item, str) for item in X):
            return [_select_even_words, _select_odd_words]
        column_count = as_data(X, min_rows=1).shape[1] if not hasattr(X, "iloc") else X.shape[1]
        if column_count < 2:
            raise ValueError(
                f"X must have at least 2 columns to form two views; got n_features={column_count}"
            )
        order = np.random.default_rng(draw_seed(self.random_state)).permutation(column_count)
        return [np.sort(order[0::2]), np.sort(order[1::2])]


def _select_even_words(texts: Sequence[str]) -> list[str]:
    return [" ".join(text.split()[0::2]) for text in texts]


def _select_odd_words(texts: Sequence[str]) -> list[str]:
    return [" ".join(text.split()[1::2]) for text in texts]


def _select_view(X: Samples, selector: ViewSelector) -> Samples:
    if callable(selector):
        return selector(X)
    if not hasattr(X, "iloc"):
        table: DataMatrix = X if is_sparse(X) else np.asarray(X)
        if table.ndim != 2:
            raise ValueError(
                f"X must be 2-D to select the columns of views; "
                f"got shape {table.shape}. Reshape your data"
            )
        return table[:, selector]
    has_names = not isinstance(selector, slice) and np.asarray(selector).dtype.kind in "UO"
    return X[selector] if has_names else X.iloc[:, selector]

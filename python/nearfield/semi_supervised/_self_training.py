"""Self-training, and the pseudo-labeling loop that co-training also uses."""

from collections.abc import Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._dask import support_dask
from .._types import Float64Array, IndexArray, Int32Array
from .._validation import check_integer, check_number, is_sparse
from ._labels import PartialLabels

# Whatever the base estimator accepts: a matrix, a DataFrame, texts or lists of tokens.
Samples: TypeAlias = Any

# An iteration predicts this many candidates per pseudo-label, and at least MIN_CANDIDATE_COUNT.
CANDIDATES_PER_LABEL = 4
MIN_CANDIDATE_COUNT = 2000


def _make_indexable(X: Samples) -> Samples:
    if is_sparse(X):
        return X.tocsr()
    if isinstance(X, list | tuple) and np.asarray(X[:1]).dtype.kind == "U":
        return X  # texts, or lists of tokens
    return X if hasattr(X, "iloc") else np.asarray(X)


def _take_rows(X: Samples, rows: IndexArray) -> Samples:
    if isinstance(X, list | tuple):
        return [X[row] for row in rows.tolist()]
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _predict_probabilities(model: BaseEstimator, X: Samples) -> Float64Array:
    """Return `predict_proba`, or else the softmax of the margins, which preserves their order."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(X), np.float64)
    if not hasattr(model, "decision_function"):
        raise TypeError(f"estimator must have predict_proba or decision_function; got {model!r}")
    margins = model.decision_function(X)
    return np.asarray(softmax(margins if margins.ndim == 2 else np.outer(margins, [0, 1]), axis=1))


def _select_confident_rows(
    predicted_classes: IndexArray, confidences: Float64Array, quotas: Float64Array
) -> IndexArray:
    """Return the most confident rows of each class, up to its quota. Ties favor earlier rows."""
    is_selected = np.zeros(len(confidences), bool)
    for class_index, quota in enumerate(np.ceil(quotas).astype(int)):
        rows = np.flatnonzero(predicted_classes == class_index)
        if quota < len(rows):
            values = confidences[rows]
            cutoff = np.partition(values, -quota)[-quota]
            rows = np.concatenate([rows[values > cutoff], rows[values == cutoff]])[:quota]
        is_selected[rows] = True
    return np.flatnonzero(is_selected)


class _Predictions:
    """The latest predicted class and confidence of each unlabeled row of one view."""

    def __init__(self, view: Samples, row_count: int) -> None:
        self._view, self._is_initialized = view, False
        self.classes, self.confidences = np.zeros(row_count, np.intp), np.zeros(row_count)

    def update_rows(self, model: BaseEstimator, quotas: Float64Array | None) -> IndexArray:
        """Predict the most confident rows within `quotas`, or all rows, and return them."""
        rows, view = np.arange(len(self.classes)), self._view
        if self._is_initialized and quotas is not None and quotas.sum() < len(rows):
            rows = _select_confident_rows(self.classes, self.confidences, quotas)
            view = _take_rows(view, rows)
        probabilities = _predict_probabilities(model, view)
        self.classes[rows] = classes = probabilities.argmax(axis=1)
        self.confidences[rows] = probabilities[np.arange(len(rows)), classes]
        self._is_initialized = True
        return rows


class PseudoLabelingClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """A base class in which each model pseudo-labels rows for another, in cyclic order."""

    threshold: float | None
    max_iter: int

    def _get_base_estimators(self) -> Sequence[BaseEstimator]:
        raise NotImplementedError

    def _select_views(self, X: Samples, is_fitting: bool) -> list[Samples]:
        return [X]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._get_base_estimators()[0]).input_tags
        return tags

    def _prepare_views(self, X: Samples, is_fitting: bool) -> list[Samples]:
        X = _make_indexable(X)
        if len(getattr(X, "shape", ())) == 2:
            validate_data(self, X, reset=is_fitting, skip_check_array=True)
        return [_make_indexable(view) for view in self._select_views(X, is_fitting)]

    def fit(self, X: Samples, y: ArrayLike) -> Self:
        """Fit the base estimators to the labeled rows and to iteratively assigned pseudo-labels.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} or list of str
            The training rows, in any form that the base estimators accept.
        y : array-like of shape (n_samples,)
            The labels. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        max_iter = check_integer("max_iter", self.max_iter, 0)
        if self.threshold is not None:
            check_number("threshold", self.threshold, 0, 1)
        views = self._prepare_views(X, is_fitting=True)
        labels = PartialLabels.from_target(
            y, views[0].shape[0] if hasattr(views[0], "shape") else len(views[0])
        )
        unlabeled_rows = np.flatnonzero(labels.class_indices < 0)
        unlabeled_views = [_take_rows(view, unlabeled_rows) for view in views]
        predictions = [_Predictions(view, len(unlabeled_rows)) for view in unlabeled_views]
        targets_by_view = [labels.class_indices] * len(views)
        self.labeled_iter_ = np.where(labels.class_indices >= 0, 0, -1)
        for self.n_iter_ in range(1, max_iter + 2):
            models = [
                _fit_clone(estimator, view, targets, labels.classes)
                for estimator, view, targets in zip(
                    self._get_base_estimators(), views, targets_by_view, strict=True
                )
            ]
            if self.n_iter_ > max_iter or not len(unlabeled_rows):
                break
            # The number of pseudo-labels grows geometrically, up to half of the unlabeled rows.
            initial_count = len(labels.labeled_rows)
            final_count = max(initial_count, len(unlabeled_rows) / 2)
            growth = (final_count / initial_count) ** (self.n_iter_ / max_iter)
            quotas = initial_count * growth * labels.class_counts / initial_count
            next_targets = [
                self._assign_pseudo_labels(*pair, labels, unlabeled_rows, quotas)
                for pair in zip(models, predictions, strict=True)
            ]
            next_targets = next_targets[1:] + next_targets[:1]
            if all(map(np.array_equal, next_targets, targets_by_view)):
                break
            targets_by_view = next_targets
            has_label = np.max(targets_by_view, axis=0) >= 0
            self.labeled_iter_[(self.labeled_iter_ < 0) & has_label] = self.n_iter_
        self.n_iter_ = min(self.n_iter_, max_iter)  # the final fit labels no rows
        self._models, self.classes_ = models, labels.classes
        class_indices = labels.class_indices.copy()
        if len(unlabeled_rows):
            probabilities = self._combine_probabilities(unlabeled_views)
            class_indices[unlabeled_rows] = probabilities.argmax(axis=1)
        self.transduction_ = labels.classes[class_indices]
        return self

    def _assign_pseudo_labels(
        self,
        model: BaseEstimator,
        predictions: _Predictions,
        labels: PartialLabels,
        unlabeled_rows: IndexArray,
        quotas: Float64Array,
    ) -> Int32Array:
        """Return the class indices of `labels`, extended with the most confident predictions.

        Pseudo-labels are reselected in each iteration, so that an incorrect one can be removed.
        """
        if self.threshold is None:
            factor = max(CANDIDATES_PER_LABEL, MIN_CANDIDATE_COUNT / quotas.sum())
            rows = predictions.update_rows(model, factor * quotas)
            classes, confidences = predictions.classes[rows], predictions.confidences[rows]
            rows = rows[_select_confident_rows(classes, confidences, quotas)]
        else:
            predictions.update_rows(model, None)
            rows = np.flatnonzero(predictions.confidences > self.threshold)
        targets = labels.class_indices.copy()
        targets[unlabeled_rows[rows]] = predictions.classes[rows]
        return targets

    def _combine_probabilities(self, views: list[Samples]) -> Float64Array:
        """Return the normalized geometric mean of the models' probabilities."""
        log_probabilities = [
            np.log(_predict_probabilities(*pair) + 1e-300)
            for pair in zip(self._models, views, strict=True)
        ]
        return np.asarray(softmax(np.mean(log_probabilities, axis=0), axis=1))

    @support_dask
    def predict_proba(self, X: Samples) -> Float64Array:
        """Return the class probabilities. If derived from margins, they are only a ranking.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} or list of str
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The class probabilities, with columns in the order of `classes_`.
        """
        check_is_fitted(self)
        return self._combine_probabilities(self._prepare_views(X, is_fitting=False))

    @support_dask
    def predict(self, X: Samples) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix, DataFrame} or list of str
            The rows to predict.

        Returns
        -------
        ndarray of shape (n_samples,)
            The most probable class of each row.
        """
        predicted_classes = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[predicted_classes])


def _fit_clone(
    estimator: BaseEstimator, view: Samples, targets: Int32Array, classes: NDArray[Any]
) -> BaseEstimator:
    rows = np.flatnonzero(targets >= 0)
    model = clone(estimator).fit(_take_rows(view, rows), classes[targets[rows]])
    if len(getattr(model, "classes_", classes)) == len(classes) - 1:
        raise ValueError(f"{estimator!r} treats the class -1 in y as unlabeled; rename the class")
    return model


class SelfTrainingClassifier(PseudoLabelingClassifier):
    """Refit a classifier repeatedly, with its most confident predictions as pseudo-labels.

    Parameters
    ----------
    estimator : classifier
        A classifier with `predict_proba` or `decision_function`. It may accept texts, as
        `TextClassifier` does.
    threshold : float, default=None
        Pseudo-label every row whose probability exceeds this. If None, each iteration takes more
        of the most confident rows, in the class proportions of the labeled rows. That needs no
        calibration, and prevents one class from dominating.
    max_iter : int, default=10
        The maximum number of labeling iterations.

    Attributes
    ----------
    estimator_ : classifier
        The classifier fitted in the final iteration.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    transduction_ : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    labeled_iter_ : ndarray of shape (n_samples,)
        The iteration in which each row was first labeled: 0 if labeled in `y`, and -1 if never.
    n_iter_ : int
        The number of labeling iterations, at most `max_iter`.

    Examples
    --------
    >>> from nearfield.text import TextClassifier
    >>> texts = ["cash", "lunch", "cash prize", "lunch today"]
    >>> model = SelfTrainingClassifier(TextClassifier()).fit(texts, ["spam", "ham", -1, -1])
    >>> model.predict(["prize"]).tolist()
    ['spam']
    """

    def __init__(
        self, estimator: BaseEstimator, *, threshold: float | None = None, max_iter: int = 10
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.max_iter = max_iter

    def _get_base_estimators(self) -> Sequence[BaseEstimator]:
        return [self.estimator]

    @property
    def estimator_(self) -> BaseEstimator:
        """The classifier fitted in the final iteration."""
        return self._models[0]

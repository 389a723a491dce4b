"""Target validation for supervised models, and prediction for linear models."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from .. import _core
from .._dask import support_dask
from .._estimators import (
    check_finite_scores,
    encode_classes,
    validate_predict_input,
    validate_target,
)
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import (
    as_data,
    as_matrix,
    check_finite,
    convert_to_core_input,
    validate_sample_weight,
)

ClassWeight: TypeAlias = Mapping[Any, float] | str | None


def validate_numeric_targets(
    y: ArrayLike, row_count: int, multi_output: bool = False
) -> Float64Array:
    """Return `y` as float64, with one value per row, or optionally 2-D if `multi_output`."""
    if not multi_output or y is None or np.asarray(y).ndim < 2:
        y = validate_target(y, row_count)
    targets = as_matrix(np.asarray(y).reshape(len(np.asarray(y)), -1), "y", 1).astype(np.float64)
    if len(targets) != row_count:
        raise ValueError(f"X has {row_count:,} rows, but y has {len(targets):,}")
    if not np.abs(targets).max() < 1e140:
        check_finite("y", targets)
        raise ValueError(
            f"y must have magnitude below 1e140; got {np.abs(targets).max():g}. Scale y"
        )
    return targets.reshape(np.asarray(y).shape)


class TrainingSet:
    """The validated rows, class indices and weights that a classifier is fitted on.

    class_weight="balanced" equalizes the classes' row counts, or with `balance_sample_weight`,
    their sums of sample_weight. Each estimator follows its scikit-learn counterpart.
    `classes` is for a batch, which may lack some of them.
    """

    def __init__(
        self,
        X: DataMatrix,
        y: ArrayLike,
        sample_weight: ArrayLike | None,
        class_weight: ClassWeight = None,
        min_class_count: int = 2,
        *,
        balance_sample_weight: bool = False,
        classes: NDArray[Any] | None = None,
    ) -> None:
        self.data = as_data(X, min_rows=1)
        labels = validate_target(y, self.data.shape[0])
        self.classes, self.class_indices = encode_classes(labels)
        if classes is not None:
            if len(unknown_labels := np.setdiff1d(self.classes, classes)):
                raise ValueError(
                    f"y has the label {unknown_labels[0]}, which is not in classes={classes}"
                )
            new_indices = np.searchsorted(classes, self.classes).astype(np.int32)
            self.classes, self.class_indices = classes, new_indices[self.class_indices]
        self.sample_weights = self.weights = validate_sample_weight(sample_weight, len(labels))
        if class_weight is not None:
            if balance_sample_weight and class_weight == "balanced":
                totals = np.bincount(self.class_indices, self.weights)
                factors = totals.mean() / np.where(totals > 0, totals, np.inf)
            else:
                factors = compute_class_weight(class_weight, classes=self.classes, y=labels)
            self.weights = validate_sample_weight(
                self.weights * factors[self.class_indices], len(labels)
            )
        if np.count_nonzero(np.bincount(self.class_indices, self.weights)) < min_class_count:
            only_class = self.classes[self.class_indices[self.weights.argmax()]]
            raise ValueError(
                "y must have at least 2 classes with nonzero weight; "
                f"got only one class, {only_class}"
            )

    @property
    def output_count(self) -> int:
        return 1 if len(self.classes) == 2 else len(self.classes)

    @property
    def rest_weights(self) -> Float64Array:
        """The weights of negative rows in one-versus-rest training, which omit the class weight."""
        return self.weights if self.output_count == 1 else self.sample_weights


def resolve_batch_classes(estimator: BaseEstimator, classes: ArrayLike | None) -> NDArray[Any]:
    """Return the sorted classes for `partial_fit`, which the first call determines."""
    fitted_classes: NDArray[Any] | None = getattr(estimator, "classes_", None)
    if classes is None:
        if fitted_classes is None:
            raise ValueError("classes must be passed on the first call to partial_fit")
        return fitted_classes
    sorted_classes = encode_classes(np.asarray(classes))[0]
    if fitted_classes is not None and not np.array_equal(sorted_classes, fitted_classes):
        raise ValueError(
            f"classes must be the same as on the first call, {fitted_classes}; got {sorted_classes}"
        )
    return sorted_classes


def compute_linear_scores(
    data: DataMatrix,
    coefficients: Float64Array,
    intercepts: Float64Array | float,
    n_jobs: int | None,
) -> Float64Array:
    """Return data @ coefficients.T + intercepts, in float64."""
    columns = np.atleast_2d(coefficients).T
    with open_execution_context(n_jobs) as execution:
        scores = _core.compute_linear_scores(
            execution, convert_to_core_input(data), columns, intercepts + np.zeros(columns.shape[1])
        )
    return check_finite_scores(scores, data).reshape(data.shape[0], *np.shape(coefficients)[:-1])


class SoftmaxProbabilityMixin:
    """A mixin for classifiers whose scores are log-probabilities up to a constant per row."""

    def _compute_logits(self, X: DataMatrix) -> Float64Array:
        """Return a new (n_samples, n_classes) array of unnormalized log-probabilities."""
        raise NotImplementedError

    @support_dask
    def predict_proba(self, X: DataMatrix) -> Float64Array:
        """Return the probability of each class for each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The class probabilities, with columns in the order of `classes_`.
        """
        scores = self._compute_logits(X)
        _core.normalize_scores(scores, False)
        return scores

    @support_dask
    def predict_log_proba(self, X: DataMatrix) -> Float64Array:
        """Return the log-probability of each class for each row.

        The result is accurate even where the probability underflows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The log-probabilities, with columns in the order of `classes_`.
        """
        scores = self._compute_logits(X)
        _core.normalize_scores(scores, True)
        return scores


class LinearClassifier(ClassifierMixin, BaseEstimator):
    """The base class of classifiers that predict with `coef_` and `intercept_`."""

    classes_: NDArray[Any]
    coef_: Float64Array
    intercept_: Float64Array
    n_jobs: int | None

    def _compute_relative_scores(self, X: DataMatrix) -> Float64Array:
        """Return `decision_function`, up to a constant for each row."""
        return self.decision_function(X)

    @support_dask
    def decision_function(self, X: DataMatrix) -> Float64Array:
        """Return the score of each class for each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        scores : ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes there is one score per row, which is positive for `classes_[1]`.
        """
        scores = compute_linear_scores(
            validate_predict_input(self, X), self.coef_, self.intercept_, self.n_jobs
        )
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @support_dask
    def predict(self, X: DataMatrix) -> NDArray[Any]:
        """Return the class with the highest score for each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The predicted class labels.
        """
        scores = self._compute_relative_scores(X)
        return self.classes_.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))

    def _compute_logits(self, X: DataMatrix) -> Float64Array:
        scores = self._compute_relative_scores(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros(len(scores)), scores])

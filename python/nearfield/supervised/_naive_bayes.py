"""Multinomial and Gaussian naive Bayes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags

from .. import _core
from .._dask import support_dask
from .._estimators import (
    SparseInputMixin,
    check_finite_scores,
    record_input_features,
    validate_predict_input,
)
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array
from .._validation import as_matrix, as_weights, check_number, convert_to_core_input, is_sparse
from ..decomposition._moments import Moments, WeightedRows
from ._base import (
    SoftmaxProbabilityMixin,
    TrainingSet,
    compute_linear_scores,
    resolve_batch_classes,
)


class NaiveBayes(ClassifierMixin, BaseEstimator, SoftmaxProbabilityMixin):
    """The base class of naive Bayes classifiers, which are fitted from per-class statistics."""

    n_jobs: int | None

    def _update_statistics(self, sample: WeightedRows, is_first_batch: bool) -> None:
        raise NotImplementedError

    def _compute_log_priors(
        self, priors: ArrayLike | None, name: str, counts: Float64Array
    ) -> Float64Array:
        """Return the log of the normalized `priors`, which default to `counts`."""
        weights = counts if priors is None else as_weights(priors, name, len(counts))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(weights / weights.sum()))

    def _fit_batch(self, X: DataMatrix, training: TrainingSet, is_first_batch: bool) -> Self:
        classes = training.classes
        if not is_first_batch:
            validate_predict_input(self, X)
        with open_execution_context(self.n_jobs) as execution:
            self._update_statistics(
                WeightedRows(
                    execution, training.data, training.weights, training.class_indices, len(classes)
                ),
                is_first_batch,
            )
        if is_first_batch:
            record_input_features(self, X, training.data)
        self.classes_ = classes
        return self

    def fit(self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier to the rows `X` and the labels `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Only `MultinomialNB` accepts sparse input.
        y : array-like of shape (n_samples,)
            The class label of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        training = TrainingSet(X, y, sample_weight, min_class_count=1)
        return self._fit_batch(X, training, is_first_batch=True)

    def partial_fit(
        self,
        X: DataMatrix,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Update the classifier with a batch of rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows. Only `MultinomialNB` accepts sparse input.
        y : array-like of shape (n_samples,)
            The class label of each row.
        classes : array-like of shape (n_classes,), default=None
            All class labels that can occur in `y`. Required on the first call.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        classes = resolve_batch_classes(self, classes)
        training = TrainingSet(X, y, sample_weight, min_class_count=1, classes=classes)
        return self._fit_batch(X, training, is_first_batch=not hasattr(self, "classes_"))

    @support_dask
    def predict_joint_log_proba(self, X: DataMatrix) -> Float64Array:
        """Return log P(row, class) for each row and class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The joint log-probabilities, with columns in the order of `classes_`.
        """
        return self._compute_logits(X)

    @support_dask
    def predict(self, X: DataMatrix) -> NDArray[Any]:
        """Return the most probable class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict. Sparse input requires an estimator that can be fitted on it.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The predicted class labels.
        """
        class_indices = self._compute_logits(X).argmax(axis=1)
        return np.asarray(self.classes_.take(class_indices))


class MultinomialNB(SparseInputMixin, NaiveBayes):
    """Naive Bayes for count features, such as word counts.

    The probability of a feature in a class is (its count in the class + alpha) / (the total count
    in the class + alpha * n_features).

    Parameters
    ----------
    alpha : float, default=1.0
        The additive smoothing. Values below 1e-10 are clipped to 1e-10.
    fit_prior : bool, default=True
        Whether the priors are the class frequencies. If False, they are uniform.
    class_prior : array-like of shape (n_classes,), default=None
        The prior probability of each class. It overrides `fit_prior`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    class_count_ : ndarray of shape (n_classes,)
        The total sample weight of each class.
    class_log_prior_ : ndarray of shape (n_classes,)
        The log prior probability of each class.
    feature_count_ : ndarray of shape (n_classes, n_features)
        The weighted count of each feature in each class.
    feature_log_prob_ : ndarray of shape (n_classes, n_features)
        The smoothed log P(feature given class).
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> MultinomialNB().fit([[2, 0], [0, 2]], ["ham", "spam"]).predict_proba([[1, 0]]).round(6)
    array([[0.75, 0.25]])
    """

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.classifier_tags.poor_score = True
        return tags

    def _update_statistics(self, sample: WeightedRows, is_first_batch: bool) -> None:
        totals, _, sums, _ = sample.compute_sums()
        check_nonnegative_counts(sample.data)
        if not is_first_batch:
            totals, sums = totals + self.class_count_, sums + self.feature_count_
        self._estimate_parameters(totals, sums)

    def _estimate_parameters(self, totals: Float64Array, counts: Float64Array) -> None:
        smoothed = np.add(counts, max(check_number("alpha", self.alpha, 0), 1e-10), order="F")
        weights = totals if self.fit_prior else np.ones(len(totals))
        self.class_log_prior_ = self._compute_log_priors(self.class_prior, "class_prior", weights)
        smoothed /= smoothed.sum(axis=1, keepdims=True)
        self.feature_log_prob_ = np.log(smoothed, out=smoothed)
        self.class_count_: Float64Array = totals
        self.feature_count_: Float64Array = counts

    def _compute_joint_log_likelihood(self, data: DataMatrix) -> Float64Array:
        scores = compute_linear_scores(data, self.feature_log_prob_, 0, self.n_jobs)
        return np.add(scores, self.class_log_prior_, out=scores)

    def _compute_logits(self, X: DataMatrix) -> Float64Array:
        return self._compute_joint_log_likelihood(validate_predict_input(self, X))


def check_nonnegative_counts(data: DataMatrix) -> None:
    """Raise ValueError with the row index if `data` contains a negative value."""
    if (data.data if is_sparse(data) else data).min(initial=0) < 0:
        row = (data < 0).nonzero()[0][0]
        raise ValueError(
            f"Negative values in data: X must contain counts, but row {row} has a negative value"
        )


class GaussianNB(NaiveBayes):
    """Naive Bayes with an independent Gaussian for each class and feature.

    Parameters
    ----------
    priors : array-like of shape (n_classes,), default=None
        The prior probability of each class. None uses the class frequencies.
    var_smoothing : float, default=1e-9
        The fraction of the largest feature variance that is added to every variance.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    class_count_ : ndarray of shape (n_classes,)
        The total sample weight of each class.
    class_prior_ : ndarray of shape (n_classes,)
        The prior probability of each class.
    theta_ : ndarray of shape (n_classes, n_features)
        The mean of each feature in each class.
    var_ : ndarray of shape (n_classes, n_features)
        The variance of each feature in each class, including `epsilon_`.
    epsilon_ : float
        The value that is added to every variance.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> GaussianNB().fit([[0], [1], [10], [12]], [0, 0, 1, 1]).predict([[3], [8]])
    array([0, 1])
    """

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = -1,
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.n_jobs = n_jobs

    def _update_statistics(self, sample: WeightedRows, is_first_batch: bool) -> None:
        as_matrix(sample.data, min_rows=1)
        moments = (
            sample.compute_moments()
            if is_first_batch
            else self._moments.merge(sample.compute_moments())
        )
        smoothing = max(check_number("var_smoothing", self.var_smoothing, 0), 1e-100)
        self.class_prior_ = np.exp(self._compute_log_priors(self.priors, "priors", moments.totals))
        self.epsilon_ = smoothing * (moments.pool()[1].max() or 1.0)
        self._moments: Moments = moments
        self.class_count_, self.theta_ = moments.totals, moments.means
        self.var_ = moments.variances + self.epsilon_

    def _compute_logits(self, X: DataMatrix) -> Float64Array:
        data = as_matrix(validate_predict_input(self, X), min_rows=1)
        with open_execution_context(self.n_jobs) as execution:
            scores = _core.compute_weighted_distances(
                execution, convert_to_core_input(data), self.theta_, -0.5 / self.var_
            )
        log_constants = self._compute_log_priors(None, "priors", self.class_prior_)
        log_constants -= np.log(2 * np.pi * self.var_).sum(axis=1) / 2
        return np.asarray(np.add(check_finite_scores(scores, data), log_constants, out=scores))

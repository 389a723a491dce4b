"""Naive Bayes with EM over unlabeled documents (Nigam et al. 2000)."""

from typing import NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._estimators import record_input_features, warn_if_not_converged
from .._runtime import open_execution_context
from .._types import DataMatrix
from .._validation import as_data, check_integer, check_number, compute_max_magnitude
from ..decomposition._moments import WeightedRows
from ..supervised._naive_bayes import MultinomialNB, check_nonnegative_counts
from ._labels import PartialLabels


class SemiSupervisedNB(MultinomialNB):
    """Multinomial naive Bayes that also learns from unlabeled rows, by expectation-maximization.

    Each iteration assigns the unlabeled rows to the classes by their posterior probabilities, and
    re-estimates the counts. This improves accuracy if the classes are clusters of the documents,
    as spam is, and can reduce it otherwise.

    Parameters
    ----------
    alpha : float, default=0.1
        The additive smoothing. With few labels, a value of 1 would dominate the smaller classes.
    fit_prior : bool, default=True
        Whether to estimate the class priors. If False, they are uniform.
    class_prior : array-like of shape (n_classes,), default=None
        Fixed class priors, which override `fit_prior`.
    unlabeled_weight : float, default=1.0
        The weight of an unlabeled row relative to a labeled row.
    max_iter : int, default=50
        The maximum number of EM iterations.
    tol : float, default=1e-4
        EM stops when the mean absolute change of a row's probabilities is below this.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    transduction_ : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    class_count_, class_log_prior_, feature_count_, feature_log_prob_ : ndarray
        As in `MultinomialNB`, including the weighted unlabeled rows.
    n_iter_ : int
        The number of EM iterations.

    Examples
    --------
    >>> X = [[2, 0, 0, 0], [0, 0, 2, 0], [3, 3, 0, 0], [0, 0, 3, 3]]
    >>> SemiSupervisedNB().fit(X, [0, 1, -1, -1]).predict([[0, 1, 0, 0], [0, 0, 0, 1]])
    array([0, 1])
    """

    def __init__(
        self,
        *,
        alpha: float = 0.1,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        unlabeled_weight: float = 1.0,
        max_iter: int = 50,
        tol: float = 1e-4,
        n_jobs: int | None = -1,
    ) -> None:
        super().__init__(alpha=alpha, fit_prior=fit_prior, class_prior=class_prior, n_jobs=n_jobs)
        self.unlabeled_weight = unlabeled_weight
        self.max_iter = max_iter
        self.tol = tol

    @property
    def partial_fit(self) -> NoReturn:
        """Unavailable, because EM requires all rows in one batch."""
        raise AttributeError(
            "partial_fit is unavailable, because EM requires all rows in one batch"
        )

    def fit(self, X: DataMatrix, y: ArrayLike) -> Self:  # type: ignore[override]
        """Fit the model to labeled and unlabeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The non-negative counts.
        y : array-like of shape (n_samples,)
            The labels. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does.

        Returns
        -------
        self : SemiSupervisedNB
            The fitted estimator.
        """
        max_iter = check_integer("max_iter", self.max_iter, 0)
        unlabeled_weight = check_number("unlabeled_weight", self.unlabeled_weight, 0, 1e6)
        tolerance = check_number("tol", self.tol, 0)
        data = as_data(X, min_rows=1)
        compute_max_magnitude(data)
        check_nonnegative_counts(data)
        labels = PartialLabels.from_target(y, data.shape[0])
        with open_execution_context(self.n_jobs) as execution:
            labeled_data = WeightedRows(
                execution,
                data[labels.labeled_rows],
                None,
                labels.class_indices[labels.labeled_rows],
                len(labels.classes),
            )
            class_totals, _, feature_counts, _ = labeled_data.compute_sums()
        self._estimate_parameters(class_totals, feature_counts)

        class_indices, unlabeled_rows = (
            labels.class_indices.copy(),
            np.flatnonzero(labels.class_indices < 0),
        )
        self.n_iter_ = 1
        if len(unlabeled_rows):
            unlabeled_data, previous_posteriors = (
                data[unlabeled_rows].astype(np.float64),
                np.zeros(1),
            )
            for self.n_iter_ in range(1, max_iter + 2):
                posteriors = self._compute_joint_log_likelihood(unlabeled_data)
                _core.normalize_scores(posteriors, False)
                converged = np.abs(posteriors - previous_posteriors).sum() < tolerance * len(
                    unlabeled_rows
                )
                if converged or self.n_iter_ > max_iter:
                    break
                previous_posteriors = posteriors
                self._estimate_parameters(
                    class_totals + unlabeled_weight * posteriors.sum(axis=0),
                    feature_counts + unlabeled_weight * (posteriors.T @ unlabeled_data),
                )
            warn_if_not_converged(converged or max_iter == 0, self)
            class_indices[unlabeled_rows] = posteriors.argmax(axis=1)
        self.n_iter_ = min(self.n_iter_, max_iter)  # the final E-step updates no parameters
        record_input_features(self, X, data)
        self.classes_, self.transduction_ = labels.classes, labels.classes[class_indices]
        return self

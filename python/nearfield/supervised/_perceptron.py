"""The perceptron."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._estimators import (
    SparseInputMixin,
    record_input_features,
    validate_predict_input,
    warn_if_not_converged,
)
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix
from .._validation import (
    check_integer,
    check_number,
    check_squarable,
    convert_to_core_input,
    is_sparse,
)
from ._base import ClassWeight, LinearClassifier, TrainingSet, resolve_batch_classes


class Perceptron(SparseInputMixin, LinearClassifier):
    """Rosenblatt's perceptron, with one-versus-rest training for multiple classes.

    Parameters
    ----------
    fit_intercept : bool, default=True
        Whether to fit an intercept. For sparse input its learning rate is `eta0` / 100, as in
        scikit-learn.
    max_iter : int, default=1000
        The maximum number of epochs.
    tol : float or None, default=1e-3
        Training of a class stops when its mean loss has not decreased by `tol` for
        `n_iter_no_change` epochs. None disables early stopping.
    shuffle : bool, default=True
        Whether to shuffle the rows before each epoch.
    eta0 : float, default=1.0
        The learning rate: the multiple of a misclassified row that is added to the coefficients.
    n_iter_no_change : int, default=5
        The number of consecutive epochs without progress after which training stops.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class, which multiplies `sample_weight`. "balanced" is inversely
        proportional to the class frequencies.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the shuffling.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients, with a single row if there are two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    n_iter_ : int
        The number of epochs that were run.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> Perceptron(tol=None).fit(X, [0, 0, 0, 1]).predict(X)
    array([0, 0, 0, 1])
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        eta0: float = 1.0,
        n_iter_no_change: int = 5,
        class_weight: ClassWeight = None,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.eta0 = eta0
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the classifier to the rows `X` and the labels `y`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The class label of each row.
        sample_weight : array-like of shape (n_samples,), default=None
            The non-negative weight of each row. None gives every row a weight of 1.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        training = TrainingSet(X, y, sample_weight, self.class_weight)
        converged = self._run_epochs(training, check_integer("max_iter", self.max_iter, 1))
        warn_if_not_converged(converged or self.tol is None, self)
        record_input_features(self, X, training.data)
        return self

    def partial_fit(
        self,
        X: DataMatrix,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Run one epoch on a batch of rows, starting from the current coefficients.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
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
        if self.class_weight == "balanced":
            raise ValueError(
                "partial_fit does not support class_weight='balanced', because a batch does not "
                "determine the class frequencies; pass a dict of weights"
            )
        classes, is_fitted = resolve_batch_classes(self, classes), hasattr(self, "classes_")
        if len(classes) < 2:
            raise ValueError(f"classes must have at least 2 labels; got only one class, {classes}")
        if is_fitted:
            validate_predict_input(self, X)
        training = TrainingSet(X, y, sample_weight, self.class_weight, 1, classes=classes)
        self._run_epochs(training, 1, warm_start=is_fitted)
        if not is_fitted:
            record_input_features(self, X, training.data)
        return self

    def _run_epochs(self, training: TrainingSet, max_epochs: int, warm_start: bool = False) -> bool:
        """Set the fitted attributes, and return whether training converged."""
        data, column_count = training.data, training.data.shape[1]
        check_squarable(data, 1e100)
        bias = float(self.fit_intercept) * (0.1 if is_sparse(data) else 1)
        model = np.zeros((column_count + 1, training.output_count))
        if warm_start:
            model[:-1], model[-1] = self.coef_.T, self.intercept_ / (bias or 1)
        with open_execution_context(self.n_jobs) as execution:
            model, self.n_iter_, converged = _core.fit_perceptron(
                execution,
                (convert_to_core_input(data), np.zeros(column_count), np.ones(column_count), bias),
                model,
                training.class_indices.astype(np.float64),
                training.weights,
                training.rest_weights,
                check_number("eta0", self.eta0, 1e-50, 1e50),
                max_epochs,
                -math.inf if self.tol is None else check_number("tol", self.tol, 0),
                check_integer("n_iter_no_change", self.n_iter_no_change, 1),
                bool(self.shuffle),
                draw_seed(self.random_state),
            )
        self.classes_ = training.classes
        self.coef_ = model[:-1].T
        self.intercept_ = model[-1] * bias
        return converged

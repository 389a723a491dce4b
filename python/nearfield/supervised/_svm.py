"""The kernel support vector machine."""

import math
from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from .. import _core
from .._dask import support_dask
from .._estimators import (
    SparseInputMixin,
    check_finite_scores,
    record_input_features,
    validate_predict_input,
    warn_if_not_converged,
)
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import (
    as_matrix,
    check_choice,
    check_integer,
    check_number,
    compute_max_magnitude,
    convert_to_core_input,
    get_compute_dtype,
    is_sparse,
)
from ..decomposition._moments import WeightedRows
from ._base import ClassWeight, TrainingSet, compute_linear_scores
from ._pairwise_probabilities import couple_probabilities, fit_sigmoids

if TYPE_CHECKING:
    from .._core import _Kernel

MAX_CLASSES = 2000
MAX_DECISIONS_PER_BATCH = 2**22
MAX_C = 1e100
CALIBRATION_FOLDS = 5
KERNELS = ("rbf", "linear", "poly", "precomputed")


def _check_probability_enabled(model: "SVC") -> bool:
    if not model.probability:
        raise AttributeError("predict_proba requires probability=True; got probability=False")
    return True


def _assign_folds(training: TrainingSet, seed: int) -> Int32Array:
    """Return a stratified random fold for each row, or -1 for a row with zero weight."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(training.weights))
    rows = rows[np.argsort(training.class_indices[rows], kind="stable")]
    folds = np.full(len(training.weights), -1, np.int32)
    folds[rows] = np.arange(len(rows)) % CALIBRATION_FOLDS
    return folds


class SVC(SparseInputMixin, ClassifierMixin, BaseEstimator):
    """A kernel support vector classifier for dense or sparse data, trained one-versus-one.

    Parameters
    ----------
    C : float, default=1.0
        The upper bound of each Lagrange multiplier: the inverse of the regularization strength.
        Infinity gives a hard margin, which converges only if the classes are separable.
    kernel : {"rbf", "linear", "poly", "precomputed"}, default="rbf"
        exp(-gamma * |a - b|^2), a . b, or (gamma * a . b + coef0)^degree. With "precomputed",
        `X` is the dense matrix of kernel values between its rows and the training rows.
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : float, "scale" or "auto", default="scale"
        The coefficient of the "rbf" and "poly" kernels. "scale" is 1 / (n_features * X.var()), and
        "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant term of the "poly" kernel.
    probability : bool, default=False
        Whether to provide `predict_proba`. It is calibrated by 5-fold cross-validation, which
        takes five more fits.
    tol : float, default=1e-3
        The maximum violation of the optimality conditions at convergence.
    cache_size : float, default=200
        The approximate memory for kernel values per thread, in megabytes.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class, which multiplies `sample_weight`. "balanced" is inversely
        proportional to the class frequencies.
    max_iter : int, default=-1
        The maximum number of SMO steps per pair of classes. -1 is max(10**7, 100 * n_samples).
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` returns one column per class or one per pair of classes.
    break_ties : bool, default=False
        Whether a tied vote is resolved by the decision values. If False, the first class wins.
    random_state : int, RandomState, Generator or None, default=None
        The seed of the folds of `probability`. Training is otherwise deterministic.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    n_support_ : ndarray of shape (n_classes,)
        The number of support vectors of each class.
    support_ : ndarray of shape (n_SV,)
        The row indices of the support vectors, sorted by class.
    support_vectors_ : ndarray or sparse array of shape (n_SV, n_features)
        The support vectors. Empty for a precomputed kernel.
    dual_coef_ : ndarray of shape (n_classes - 1, n_SV)
        The signed multipliers of the support vectors, in scikit-learn's layout.
    intercept_ : ndarray of shape (n_pairs,)
        The intercept of each pair of classes.
    n_iter_ : ndarray of shape (n_pairs,)
        The number of SMO steps for each pair of classes.
    coef_ : ndarray of shape (n_pairs, n_features)
        The primal coefficients. Defined only for the linear kernel.
    probA_, probB_ : ndarray of shape (n_pairs,)
        The slope and the intercept of each pair's sigmoid. Defined only if `probability` is True.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> model = SVC(kernel="linear").fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> model.support_vectors_.ravel(), model.dual_coef_, model.intercept_
    (array([1., 3.]), array([[-0.5,  0.5]]), array([-2.]))
    """

    probability = False  # for pickles of version 0.1.0

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: ClassWeight = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _make_kernel_parameters(self, sample: WeightedRows) -> "_Kernel":
        """Return the kernel tuple for `_core`. Centering would change the "poly" kernel."""
        name = check_choice("kernel", self.kernel, KERNELS)
        if name == "precomputed":
            matrix = as_matrix(sample.data, min_rows=1)
            compute_max_magnitude(matrix)
            if matrix.shape[0] != matrix.shape[1]:
                raise ValueError(
                    f"kernel='precomputed' requires a square matrix; X has shape {matrix.shape}"
                )
            return _core.KernelKind.precomputed, 1.0, 0.0, 1, np.zeros(len(matrix)), False
        mean, variances = sample.compute_moments().pool()
        center = mean * (name != "poly" and not is_sparse(sample.data))
        if name == "linear":
            return _core.KernelKind.polynomial, 1.0, 0.0, 1, center, False
        if isinstance(self.gamma, str):
            is_scaled = check_choice("gamma", self.gamma, ("scale", "auto")) == "scale"
            gamma = 1 / (
                (len(mean) * (variances.mean() + mean.var()) if is_scaled else len(mean)) or 1
            )
        else:
            gamma = check_number("gamma", self.gamma, 0)
        if name == "rbf":
            return (
                _core.KernelKind.rbf,
                gamma,
                0.0,
                1,
                center,
                get_compute_dtype(sample.data) == np.float32,
            )
        coef0 = check_number("coef0", self.coef0, -1e100, 1e100)
        degree = check_integer("degree", self.degree, 0)
        return _core.KernelKind.polynomial, gamma, coef0, degree, center, False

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
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        training = TrainingSet(X, y, sample_weight, self.class_weight)
        class_count = len(training.classes)
        if class_count > MAX_CLASSES:
            raise ValueError(f"y has {class_count:,} classes; the limit is {MAX_CLASSES:,}")
        with open_execution_context(self.n_jobs) as execution:
            sample = WeightedRows(execution, training.data, training.sample_weights)
            kernel = self._make_kernel_parameters(sample)
        converged = self._train(training, training.weights, kernel)
        for name in ("probA_", "probB_"):
            self.__dict__.pop(name, None)
        if self.probability:
            converged &= self._calibrate(training)
        warn_if_not_converged(converged, self, "scale X, decrease C, or increase max_iter")
        record_input_features(self, X, training.data)
        return self

    def _train(self, training: TrainingSet, weights: Float64Array, kernel: "_Kernel") -> bool:
        """Fit the rows that have nonzero `weights`, and return whether every pair converged."""
        data, class_indices = training.data, training.class_indices
        class_count = len(training.classes)
        cost = MAX_C if math.inf == self.C else check_number("C", self.C, 1e-100, MAX_C)
        max_steps = check_integer("max_iter", self.max_iter, -1, 2**62)
        kernel_value_capacity = check_number("cache_size", self.cache_size, 0, 1e6) * 1e5
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            duals, intercepts, self.n_iter_, converged = _core.train_svms(
                execution,
                convert_to_core_input(data),
                kernel,
                class_indices,
                class_count,
                cost * weights,
                check_number("tol", self.tol, 0),
                max_steps if max_steps >= 0 else max(10**7, 100 * len(class_indices)),
                max(64, math.isqrt(int(kernel_value_capacity))),
            )
        support = np.flatnonzero(duals.any(axis=0))
        support = support[np.argsort(class_indices[support], kind="stable")]
        sign = -1 if class_count == 2 else 1  # a binary decision is positive for classes_[1]
        self.classes_, self._kernel = training.classes, kernel
        self.support_ = support.astype(np.int32)
        self.support_vectors_ = (
            np.empty((0, 0)) if self.kernel == "precomputed" else data[support].astype(float)
        )
        self.n_support_ = np.bincount(class_indices[support], minlength=class_count).astype(
            np.int32
        )
        self.dual_coef_, self.intercept_ = sign * duals[:, support], sign * intercepts
        self.__dict__.pop("coef_", None)
        if self.kernel == "linear":
            vectors, center = self.support_vectors_, kernel[4]
            self.coef_ = self._combine_by_pair(vectors if is_sparse(vectors) else vectors - center)
            self.intercept_ -= self.coef_ @ center
        return bool(converged.all())

    def _calibrate(self, training: TrainingSet) -> bool:
        """Fit each pair's sigmoid to held-out decisions. Return whether every fold converged."""
        class_count, pair_count = len(training.classes), len(self.intercept_)
        pair_table = np.zeros((class_count, class_count), np.intp)
        pair_table[np.triu_indices(class_count, 1)] = np.arange(pair_count)
        # For each row, the other classes, and the pairs that they form with the row's class.
        labels, columns = training.class_indices[:, None], np.arange(class_count - 1)
        is_first_class = columns >= labels
        pairs = (pair_table + pair_table.T)[labels, columns + is_first_class]
        folds, decisions = (
            _assign_folds(training, draw_seed(self.random_state)),
            np.zeros(pairs.shape),
        )
        model, converged = copy(self), True
        for fold in range(folds.max() + 1):
            converged &= model._train(training, training.weights * (folds != fold), self._kernel)
            rows = np.flatnonzero(folds == fold)
            for batch, values in model._iterate_pair_decisions(training.data[rows]):
                decisions[rows[batch]] = np.take_along_axis(values, pairs[rows[batch]], axis=1)
        # class_weight moves the boundary, but must not change the frequencies to calibrate to.
        weights = training.sample_weights * (folds >= 0)
        self.probA_, self.probB_ = fit_sigmoids(
            pairs.ravel(),
            self._orient_to_first_class(decisions).ravel(),
            is_first_class.ravel(),
            np.repeat(weights / weights[folds >= 0].mean(), class_count - 1),
            pair_count,
        )
        return converged

    def _orient_to_first_class(self, decisions: Float64Array) -> Float64Array:
        return -decisions if len(self.classes_) == 2 else decisions

    def _combine_by_pair(self, vectors: DataMatrix) -> Float64Array:
        """Return each pair's sum of multipliers times `vectors`, one row per support vector."""
        class_count = len(self.classes_)
        class_ends = self.n_support_.cumsum()
        class_terms = np.array(
            [
                self.dual_coef_[:, start:end] @ vectors[start:end]
                for start, end in zip([0, *class_ends], class_ends, strict=False)
            ]
        )
        first, second = np.triu_indices(class_count, 1)
        return np.asfortranarray(class_terms[first, second - 1] + class_terms[second, first])

    def _compute_pair_decisions(self, data: DataMatrix) -> Float64Array:
        vectors = self.support_vectors_
        if "coef_" in vars(self):
            return compute_linear_scores(data, self.coef_, self.intercept_, self.n_jobs)
        if not len(self.support_):
            return np.tile(self.intercept_, (data.shape[0], 1))
        if self._kernel[0] == _core.KernelKind.precomputed:
            values = as_matrix(data, min_rows=1)[:, self.support_]
            return self._combine_by_pair(values.T).T + self.intercept_
        if is_sparse(data) != is_sparse(vectors):
            data = data.toarray() if is_sparse(data) else csr_array(data)
        with open_execution_context(self.n_jobs) as execution:
            return _core.compute_pair_decisions(
                execution,
                convert_to_core_input(data),
                convert_to_core_input(vectors),
                self._kernel,
                self.n_support_,
                self.dual_coef_,
                self.intercept_,
            )

    def _iterate_pair_decisions(self, data: DataMatrix) -> Iterator[tuple[slice, Float64Array]]:
        """Yield batches of rows and their pairwise decisions."""
        compute_max_magnitude(data)
        batch_size = 1 + MAX_DECISIONS_PER_BATCH // len(self.intercept_)
        for first_row in range(0, data.shape[0], batch_size):
            batch = slice(first_row, first_row + batch_size)
            rows = data[batch] if data.shape[0] > batch_size else data
            yield batch, check_finite_scores(self._compute_pair_decisions(rows), rows)

    def _compute_decisions(self, X: DataMatrix, output_format: str) -> Float64Array:
        """Return the pairwise decisions ("ovo"), the "votes", or tie-broken votes ("ovr")."""
        data = validate_predict_input(self, X, sort_indices=True)
        class_count = len(self.classes_)
        pair_indices = np.repeat(np.arange(len(self.intercept_)), 2)
        coordinates = np.column_stack(np.triu_indices(class_count, 1)).ravel(), pair_indices
        pair_signs = csr_array((np.tile([1.0, -1.0], len(self.intercept_)), coordinates))
        batch_scores = []
        for _, decisions in self._iterate_pair_decisions(data):
            if output_format == "ovo" or class_count == 2:
                batch_scores.append(decisions)
                continue
            # Class k starts with k votes, one from each pair in which it is second. A positive
            # decision moves the vote of that pair to its first class.
            votes = (pair_signs @ (decisions.T > 0)).T + np.arange(class_count)
            if output_format == "ovr":
                margins = (pair_signs @ decisions.T).T
                votes += margins / (3 * (np.abs(margins) + 1))
            batch_scores.append(votes)
        scores = np.concatenate(batch_scores)
        return scores[:, 0] if class_count == 2 else scores

    @support_dask
    def decision_function(self, X: DataMatrix) -> Float64Array:
        """Return the decision values of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        scores : ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            For "ovo", the decision of each pair. For "ovr", the votes of each class plus a
            tie-breaking term. With two classes, one value per row, which is positive for
            `classes_[1]`.
        """
        return self._compute_decisions(X, self.decision_function_shape)

    @support_dask
    def predict(self, X: DataMatrix) -> NDArray[Any]:
        """Return the class with the most one-versus-one votes for each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The predicted class labels.
        """
        votes = self._compute_decisions(X, "ovr" if self.break_ties else "votes")
        return self.classes_.take(votes > 0 if votes.ndim == 1 else votes.argmax(axis=1))

    @available_if(_check_probability_enabled)  # type: ignore[untyped-decorator]
    @support_dask
    def predict_proba(self, X: DataMatrix) -> Float64Array:
        """Return the probability of each class for each row. It requires `probability=True`.

        Near a boundary, the most probable class can differ from the result of `predict`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        probabilities : ndarray of shape (n_samples, n_classes)
            The class probabilities, with columns in the order of `classes_`.
        """
        data = validate_predict_input(self, X, sort_indices=True)
        if not hasattr(self, "probA_"):
            raise NotFittedError("SVC was fitted with probability=False; fit it again")
        sigmoids = np.array([self.probA_, self.probB_])
        batches = [
            couple_probabilities(self._orient_to_first_class(values), sigmoids, len(self.classes_))
            for _, values in self._iterate_pair_decisions(data)
        ]
        return np.concatenate(batches)

    @available_if(_check_probability_enabled)  # type: ignore[untyped-decorator]
    @support_dask
    def predict_log_proba(self, X: DataMatrix) -> Float64Array:
        """Return the logarithm of `predict_proba`. It requires `probability=True`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The rows to predict.

        Returns
        -------
        log_probabilities : ndarray of shape (n_samples, n_classes)
            The log-probabilities, with columns in the order of `classes_`.
        """
        return np.asarray(np.log(self.predict_proba(X)))

"""Logistic regression."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimators import SparseInputMixin, record_input_features, warn_if_not_converged
from .._runtime import RandomState, open_execution_context
from .._types import DataMatrix
from .._unused_parameters import warn_if_set
from .._validation import check_choice, check_number
from ._base import ClassWeight, LinearClassifier, SoftmaxProbabilityMixin, TrainingSet
from ._linear_objective import LinearObjective, Solution, SolverOptions


class LogisticRegression(SparseInputMixin, LinearClassifier, SoftmaxProbabilityMixin):
    """Binary or multinomial logistic regression (the maximum-entropy model), dense or sparse.

    It minimizes C times the total log loss, plus the penalty. The intercept is not penalized.

    Parameters
    ----------
    penalty : {"auto", "l2", "l1", "elasticnet"} or None, default="auto"
        The type of penalty. "auto" and "elasticnet" use `l1_ratio`, and None disables the penalty.
    C : float, default=1.0
        The inverse of the regularization strength. Infinity disables the penalty.
    l1_ratio : float or None, default=0.0
        The penalty is l1_ratio * |w|_1 + (1 - l1_ratio) / 2 * |w|^2.
    tol : float, default=1e-6
        The solver stops when the estimated remaining decrease of the objective is less than this
        fraction of its value.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class, which multiplies `sample_weight`. "balanced" is inversely
        proportional to the class frequencies.
    solver : {"lbfgs", "newton", "gd", "sgd", "minibatch"}, default="lbfgs"
        All solvers converge to the same optimum. Only "lbfgs" supports an L1 penalty.
        scikit-learn's other solver names are aliases of "lbfgs" or "newton".
    max_iter : int or None, default=None
        The maximum number of iterations. None is 2,000, or 100,000 for "gd".
    batch_size : int, default=32
        The number of rows per step of the "minibatch" solver.
    learning_rate : float or "auto", default="auto"
        The step size of "gd", "sgd" and "minibatch", on standardized columns. It is reduced after
        any epoch that increases the objective.
    warm_start : bool, default=False
        Whether to initialize the solver with the coefficients of the previous fit.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the order in which stochastic solvers visit the rows.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all CPUs.
    verbose : bool, default=False
        Whether to report progress.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients, with a single row if there are two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    n_iter_ : ndarray of shape (1,)
        The number of solver iterations.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> model = LogisticRegression().fit([[0], [1], [3], [4]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[2]]).round(3), model.predict([[9]]).tolist()
    (array([[0.5, 0.5]]), ['yes'])
    """

    def __init__(
        self,
        penalty: str | None = "auto",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        tol: float = 1e-6,
        fit_intercept: bool = True,
        class_weight: ClassWeight = None,
        solver: str = "lbfgs",
        max_iter: int | None = None,
        batch_size: int = 32,
        learning_rate: float | str = "auto",
        warm_start: bool = False,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.solver = solver
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.warm_start = warm_start
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _get_penalty_strengths(self) -> tuple[float, float]:
        """Return the strengths of the L2 and the L1 penalty."""
        condition = f"with penalty={self.penalty!r}"
        if self.penalty is None and math.inf != self.C:
            warn_if_set(self, "C", condition=condition)
        if self.penalty in (None, "l2", "l1") and (self.l1_ratio or 0) not in (
            0,
            self.penalty == "l1",
        ):
            warn_if_set(self, "l1_ratio", condition=condition)
        if self.penalty is None or math.inf == self.C:
            return 0, 0
        penalty = check_choice("penalty", self.penalty, ("auto", "l2", "l1", "elasticnet"))
        l1_ratio = {"l2": 0, "l1": 1}.get(
            penalty, check_number("l1_ratio", self.l1_ratio or 0, 0, 1)
        )
        strength = 1 / check_number("C", self.C, 1e-100)
        return strength * (1 - l1_ratio), strength * l1_ratio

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
        options = SolverOptions.from_estimator(self, self.solver)
        (l2, l1) = self._get_penalty_strengths()
        training = TrainingSet(X, y, sample_weight, self.class_weight, balance_sample_weight=True)
        data, output_count, initial_solution = training.data, training.output_count, None
        if self.warm_start and np.shape(getattr(self, "coef_", 0)) == (output_count, data.shape[1]):
            initial_solution = Solution(self.coef_, self.intercept_, 0, False)
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            loss = "logistic" if output_count == 1 else "softmax"
            objective = LinearObjective(
                execution, data, training.weights, loss, l2, l1, fit_intercept=self.fit_intercept
            )
            solution = objective.solve(
                training.class_indices, output_count, options, initial_solution
            )
        warn_if_not_converged(solution.converged, self)
        record_input_features(self, X, data)
        self.classes_, self.coef_ = training.classes, solution.coefficients
        self.intercept_ = solution.intercepts - (
            solution.intercepts.mean() if output_count > 1 else 0
        )
        self.n_iter_ = np.array([solution.iterations])
        return self

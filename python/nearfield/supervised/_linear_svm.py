"""The linear support vector machine."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._estimators import SparseInputMixin, record_input_features, warn_if_not_converged
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix
from .._unused_parameters import warn_if_set
from .._validation import check_choice, check_integer, check_number, is_sparse
from ..decomposition._moments import WeightedRows
from ._base import ClassWeight, LinearClassifier, TrainingSet
from ._linear_objective import LinearObjective, Solution, SolverOptions

# Dual descent needs fewer epochs on rows of similar norm, and can need thousands otherwise.
MAX_AUTO_DUAL_EPOCHS = 60


class LinearSVC(SparseInputMixin, LinearClassifier):
    """A one-versus-rest linear support vector classifier for large dense or sparse data.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        The norm of the penalty. "l1" requires loss="squared_hinge".
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
        The loss function.
    dual : "auto" or bool, default="auto"
        Whether to use dual coordinate descent, which is always used for loss="hinge" and never for
        penalty="l1". "auto" starts with it on sparse or wide data, and switches to the primal
        solver if it converges slowly.
    tol : float, default=1e-4
        The dual solver stops when the range of its projected gradient is at most `tol`. The primal
        solver stops when the estimated remaining relative decrease of the objective is `tol` / 100.
    C : float, default=1.0
        The inverse of the regularization strength.
    fit_intercept : bool, default=True
        Whether to fit an intercept.
    intercept_scaling : float, default=1.0
        As in scikit-learn, the intercept is the penalized coefficient of a constant column with
        this value.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class, which multiplies `sample_weight`. "balanced" is inversely
        proportional to the class frequencies.
    max_iter : int, default=2000
        The maximum number of epochs (dual) or iterations (primal).
    random_state : int, RandomState, Generator or None, default=0
        The seed of the order in which the dual solver visits the rows.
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
    n_iter_ : int
        The maximum number of iterations over the classes.
    n_features_in_ : int
        The number of features passed to `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The feature names passed to `fit`. Defined only if they are all strings.

    Examples
    --------
    >>> LinearSVC().fit([[-2], [-1], [1], [2]], list("aabb")).predict([[0.5]]).tolist()
    ['b']
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        class_weight: ClassWeight = None,
        max_iter: int = 2000,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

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
        is_l1 = check_choice("penalty", self.penalty, ("l2", "l1")) == "l1"
        is_hinge = check_choice("loss", self.loss, ("squared_hinge", "hinge")) == "hinge"
        if is_l1 and is_hinge:
            raise ValueError("penalty='l1' requires loss='squared_hinge'; got loss='hinge'")
        if self.dual not in ("auto", True, False):
            raise ValueError(f"dual must be 'auto', True or False; got {self.dual!r}")
        if is_l1 and self.dual:
            warn_if_set(self, "dual", condition="with penalty='l1'")
        if is_hinge and not self.dual:
            warn_if_set(self, "dual", condition="with loss='hinge'")
        for name in ("C", "intercept_scaling", "tol"):
            check_number(name, getattr(self, name), 1e-100, 1e100)
        check_integer("max_iter", self.max_iter, 1)
        training = TrainingSet(X, y, sample_weight, self.class_weight, balance_sample_weight=True)
        data, solution = training.data, None
        prefers_dual = is_sparse(data) or data.shape[0] < 2 * data.shape[1]
        with open_execution_context(self.n_jobs, self.verbose) as execution:
            if is_hinge or (self.dual != "auto" and self.dual and not is_l1):
                solution = self._solve_dual(execution, training, self.max_iter)
            else:
                if self.dual and prefers_dual and not is_l1:
                    solution = self._solve_dual(
                        execution, training, min(MAX_AUTO_DUAL_EPOCHS, self.max_iter)
                    )
                if solution is None or not solution.converged:
                    solution = self._solve_primal(execution, training, solution)
        warn_if_not_converged(solution.converged, self, "scale X, or increase max_iter")
        record_input_features(self, X, data)
        self.classes_ = training.classes
        self.coef_, self.intercept_, self.n_iter_, _ = solution
        return self

    def _solve_dual(
        self, execution: _core.ExecutionContext, training: TrainingSet, max_epochs: int
    ) -> Solution:
        sample, column_count = WeightedRows(execution, training.data), training.data.shape[1]
        sample.compute_sums()  # raises ValueError for non-finite values
        bias = float(self.fit_intercept) * self.intercept_scaling
        models, epoch_count, converged = _core.fit_dual(
            execution,
            (sample.rows, np.zeros(column_count), np.ones(column_count), bias),
            training.output_count,
            training.class_indices.astype(np.float64),
            self.C * training.weights,
            self.C * training.rest_weights,
            self.loss == "squared_hinge",
            max_epochs,
            self.tol,
            draw_seed(self.random_state),
        )
        coefficients = np.asfortranarray(models[:, :column_count])
        return Solution(coefficients, models[:, column_count] * bias, epoch_count, converged)

    def _solve_primal(
        self,
        execution: _core.ExecutionContext,
        training: TrainingSet,
        initial_solution: Solution | None,
    ) -> Solution:
        l2, l1 = (0, 1 / self.C) if self.penalty == "l1" else (1 / self.C, 0)
        objective = LinearObjective(
            execution,
            training.data,
            training.weights,
            "squared_hinge",
            l2,
            l1,
            fit_intercept=self.fit_intercept,
            intercept_scaling=self.intercept_scaling,
        )
        options = SolverOptions("lbfgs" if l1 else "newton", self.max_iter, self.tol / 100)
        solutions = []
        for output in range(training.output_count):
            is_positive = training.class_indices == (1 if training.output_count == 1 else output)
            weights = np.where(is_positive, training.weights, training.rest_weights)
            warm_start = initial_solution and Solution(
                initial_solution.coefficients[[output]],
                initial_solution.intercepts[[output]],
                0,
                False,
            )
            solutions.append(objective.solve(is_positive, 1, options, warm_start, weights))
        return Solution.stack(solutions)

"""The transductive SVM with multiple label switching (Sindhwani and Keerthi 2006)."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .._estimators import SparseInputMixin, record_input_features, warn_if_not_converged
from .._runtime import open_execution_context
from .._types import BoolArray, DataMatrix, Float64Array
from .._validation import as_data, as_weights, check_integer, check_number
from ..supervised._base import LinearClassifier, compute_linear_scores
from ..supervised._linear_objective import LinearObjective, Solution, SolverOptions
from ._labels import PartialLabels

ANNEALING_STAGE_COUNT = 8  # each stage doubles the weight of the unlabeled rows
SOLVER_OPTIONS = SolverOptions("newton", 200, 1e-4)


class TransductiveSVM(SparseInputMixin, LinearClassifier):
    """A linear SVM that also penalizes unlabeled rows inside its margin.

    The unlabeled rows get pseudo-labels in the class proportions. As their weight increases, pairs
    of pseudo-labels are switched while that lowers the objective, and the SVM is refitted with a
    warm start. More than two classes are trained one-vs-rest.

    Parameters
    ----------
    C : float, default=10.0
        The weight of a labeled row's squared hinge loss.
    unlabeled_weight : float, default=1.0
        The total weight of the unlabeled rows, relative to the total weight of the labeled rows.
    class_prior : array-like of shape (n_classes,), default=None
        The class proportions of the unlabeled rows. None uses those of the labeled rows.
    max_iter : int, default=20
        The maximum number of switching iterations at each weight.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses every CPU available to the process.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The coefficients, with a single row for two classes.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The intercepts.
    transduction_ : ndarray of shape (n_samples,)
        The labels of `y`, with predictions for the unlabeled rows.
    n_iter_ : int
        The largest iteration count for one class at one weight, at most `max_iter`.

    Examples
    --------
    >>> X = [[-4], [1], [-3], [-2], [2], [4]]
    >>> TransductiveSVM().fit(X, [0, 1, -1, -1, -1, -1]).transduction_
    array([0, 1, 0, 0, 1, 1])
    """

    def __init__(
        self,
        C: float = 10.0,
        *,
        unlabeled_weight: float = 1.0,
        class_prior: ArrayLike | None = None,
        max_iter: int = 20,
        n_jobs: int | None = -1,
    ) -> None:
        self.C = C
        self.unlabeled_weight = unlabeled_weight
        self.class_prior = class_prior
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix, y: ArrayLike) -> Self:
        """Fit the model to labeled and unlabeled rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The training rows.
        y : array-like of shape (n_samples,)
            The labels. None or NaN marks an unlabeled row; if `y` has neither, -1 or "-1" does.

        Returns
        -------
        self : TransductiveSVM
            The fitted estimator.
        """
        check_integer("max_iter", self.max_iter, 1)
        data = as_data(X, min_rows=1)
        labels = PartialLabels.from_target(y, data.shape[0])
        if (class_count := len(labels.classes)) < 2:
            raise ValueError(
                f"y must have at least 2 classes; got only one class, {labels.classes[0]}"
            )
        priors = labels.class_counts if self.class_prior is None else self.class_prior
        class_weights = as_weights(priors, "class_prior", class_count)
        is_unlabeled = labels.class_indices < 0
        total_unlabeled_weight = check_number(
            "unlabeled_weight", self.unlabeled_weight, 0, 1e6
        ) * len(labels.labeled_rows)
        weights = np.where(is_unlabeled, total_unlabeled_weight / max(1, is_unlabeled.sum()), 1)
        with open_execution_context(self.n_jobs) as execution:
            l2_penalty = 1 / check_number("C", self.C, 1e-100, 1e100)
            objective = LinearObjective(execution, data, weights, "squared_hinge", l2_penalty)
            solution = Solution.stack(
                [
                    self._fit_binary(
                        objective,
                        data,
                        labels.class_indices == class_index,
                        is_unlabeled,
                        weights,
                        positive_fraction,
                    )
                    for class_index, positive_fraction in list(
                        enumerate(class_weights / class_weights.sum())
                    )[class_count == 2 :]
                ]
            )
        warn_if_not_converged(solution.converged, self)
        record_input_features(self, X, data)
        self.classes_, (self.coef_, self.intercept_, self.n_iter_, _) = labels.classes, solution
        self.transduction_ = np.where(
            is_unlabeled, self.predict(X), labels.classes[labels.class_indices]
        )
        return self

    def _fit_binary(
        self,
        objective: LinearObjective,
        data: DataMatrix,
        is_positive: BoolArray,
        is_unlabeled: BoolArray,
        weights: Float64Array,
        positive_fraction: float,
    ) -> Solution:
        solution, iteration_count = (
            objective.solve(is_positive, 1, SOLVER_OPTIONS, weights=weights * ~is_unlabeled),
            1,
        )
        unlabeled_rows = np.flatnonzero(is_unlabeled)
        unlabeled_data, positive_count = (
            data[unlabeled_rows],
            round(positive_fraction * len(unlabeled_rows)),
        )
        converged = True
        for stage in range(ANNEALING_STAGE_COUNT if len(unlabeled_rows) else 0):
            stage_weights = np.where(
                is_unlabeled, weights / 2 ** (ANNEALING_STAGE_COUNT - 1 - stage), weights
            )
            for iteration in range(self.max_iter + 1):
                # Applying every switch that lowers the objective is equivalent to labeling by rank.
                scores = compute_linear_scores(
                    unlabeled_data, solution.coefficients[0], 0, self.n_jobs
                )
                is_predicted_positive = np.zeros(len(unlabeled_rows), bool)
                is_predicted_positive[
                    np.argpartition(-scores, positive_count - 1)[:positive_count]
                ] = True
                converged = iteration > 0 and np.array_equal(
                    is_predicted_positive, is_positive[unlabeled_rows]
                )
                if converged or iteration == self.max_iter:
                    break
                is_positive[unlabeled_rows] = is_predicted_positive
                solution = objective.solve(is_positive, 1, SOLVER_OPTIONS, solution, stage_weights)
                iteration_count = max(iteration_count, iteration + 1)
        return solution._replace(
            iterations=iteration_count, converged=converged and solution.converged
        )

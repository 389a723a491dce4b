"""n_iter_ never exceeds max_iter, and a solver that max_iter stops raises ConvergenceWarning."""

import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from nearfield import cluster, semi_supervised, supervised

X = np.random.default_rng(0).poisson(3, (120, 8)).astype(float)
LABELS = np.arange(120) % 3
PARTIAL_LABELS = np.where(np.arange(120) % 10, -1, LABELS)
WIDE_X = sparse.random(120, 3000, 0.02, "csr", random_state=0)

SOLVERS = [
    (cluster.GaussianMixture(3, tol=1e-9, random_state=0), X, None),
    (semi_supervised.LabelPropagation(), X, PARTIAL_LABELS),
    (semi_supervised.SemiSupervisedNB(), X, PARTIAL_LABELS),
    (semi_supervised.TransductiveSVM(C=0.01), X, PARTIAL_LABELS),
    (supervised.LinearRegression(), WIDE_X, LABELS),
    (supervised.Ridge(), WIDE_X, LABELS),
    (supervised.LinearSVC(), X, LABELS),
    (supervised.LogisticRegression(), X, LABELS),
    (supervised.Perceptron(), X, LABELS),
    (supervised.SVC(), X, LABELS),
]


@pytest.mark.parametrize(
    ("model", "rows", "y"), SOLVERS, ids=[type(case[0]).__name__ for case in SOLVERS]
)
def test_solver_warns_when_max_iter_is_reached(model, rows, y):
    with pytest.warns(ConvergenceWarning):
        model = clone(model).set_params(max_iter=1).fit(rows, y)
    assert np.max(model.n_iter_) == 1


@pytest.mark.parametrize("name", ["LabelPropagation", "TransductiveSVM"])
def test_solver_does_not_warn_when_last_iteration_converges(name):
    model = getattr(semi_supervised, name)()
    with warnings.catch_warnings(action="error", category=ConvergenceWarning):
        model.set_params(max_iter=model.fit(X, PARTIAL_LABELS).n_iter_).fit(X, PARTIAL_LABELS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("max_iter", [0, 1, 2])
@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (semi_supervised.SelfTrainingClassifier(supervised.GaussianNB()), X),
        (semi_supervised.CoTrainingClassifier(supervised.GaussianNB()), X),
        (semi_supervised.SemiSupervisedNB(), X),
        (cluster.GaussianMixture(3, tol=1e-9, random_state=0), X),
        (supervised.LinearRegression(), WIDE_X),
        (supervised.Ridge(), WIDE_X),
        (supervised.Ridge(solver="gd"), X),
    ],
)
def test_n_iter_equals_max_iter_when_it_is_reached(model, rows, max_iter):
    assert clone(model).set_params(max_iter=max_iter).fit(rows, PARTIAL_LABELS).n_iter_ == max_iter

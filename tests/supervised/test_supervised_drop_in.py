"""Options and methods of scikit-learn's supervised models, compared with scikit-learn."""

import pickle

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn import linear_model, svm, tree
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import cross_val_predict

from nearfield import supervised
from nearfield.supervised import SVC, Perceptron, Ridge
from nearfield.supervised._pairwise_probabilities import couple_probabilities, fit_sigmoids


def make_classes(class_count, row_count=240):
    return make_blobs(row_count, 4, centers=class_count, center_box=(-2, 2), random_state=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("class_count", "cache_size"), [(2, 0), (4, 200)])
def test_precomputed_kernel_matches_scikit_learn(class_count, cache_size, dtype):
    """cache_size=0 limits the working set to a part of the rows."""
    X, y = make_classes(class_count)
    kernel, weights = laplacian_kernel(X, X[:203]).astype(dtype), 1.0 + np.arange(203) % 3
    options = {"kernel": "precomputed", "tol": 1e-7, "decision_function_shape": "ovo"}
    expected = svm.SVC(**options).fit(kernel[:203], y[:203], weights)
    actual = SVC(cache_size=cache_size, **options).fit(kernel[:203], y[:203], weights)
    assert_array_equal(actual.support_, expected.support_)
    assert_allclose(actual.decision_function(kernel), expected.decision_function(kernel), atol=1e-4)
    assert_array_equal(actual.predict(kernel[203:]), expected.predict(kernel[203:]))


def test_precomputed_kernel_equals_builtin_kernel_in_cross_validation():
    X, y = make_classes(3)
    options = {"probability": True, "random_state": 0, "tol": 1e-8}
    expected, actual = (
        cross_val_predict(model, data, y, cv=2, method="predict_proba")
        for model, data in (
            (SVC(gamma=0.3, **options), X),
            (SVC(kernel="precomputed", **options), rbf_kernel(X, gamma=0.3)),
        )
    )
    assert_allclose(actual, expected, atol=1e-5)


def test_precomputed_kernel_rejects_invalid_matrices():
    model, y = SVC(kernel="precomputed"), [0, 1, 1]
    with pytest.raises(ValueError, match="square matrix"):
        model.fit(np.ones((3, 2)), y)
    with pytest.raises(ValueError, match="row 1 of X"):
        model.fit(np.diag([1, np.nan, 1]), y)
    with pytest.raises(TypeError, match="sparse"):
        model.fit(csr_matrix(np.eye(3)), y)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.fit(np.eye(3), y).predict(np.eye(2))


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    ("class_count", "options"),
    [
        (2, {}),
        (2, {"kernel": "linear", "class_weight": {0: 3}}),
        (4, {"kernel": "linear"}),
        (4, {}),
    ],
)
def test_svc_probabilities_match_scikit_learn(class_count, options):
    """The two libraries draw different folds."""
    X, y = make_classes(class_count, 600)
    expected = svm.SVC(probability=True, random_state=0, **options).fit(X, y).predict_proba(X)
    model = SVC(probability=True, random_state=0, **options).fit(X, y)
    actual = model.predict_proba(X)
    assert np.abs(actual - expected).mean() < 0.01
    assert_allclose(actual.sum(axis=1), 1)
    assert_allclose(model.predict_log_proba(X), np.log(actual))
    assert_array_equal(model.decision_function(X), SVC(**options).fit(X, y).decision_function(X))


def test_sigmoids_minimize_platt_loss():
    rng = np.random.default_rng(0)
    is_first, pairs = rng.random(90) < 0.3, np.arange(90) % 3
    decisions = (2 * is_first - 1) * np.array([0.5, 20, 0])[pairs] + rng.normal(size=90) * (
        pairs < 2
    )
    actual = fit_sigmoids(pairs, decisions, is_first, np.ones(90), 3)
    for pair in range(3):
        values, labels = decisions[pairs == pair], is_first[pairs == pair]
        targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))

        def compute_loss(parameters, values=values, targets=targets):
            exponents = parameters[0] * values + parameters[1]
            return targets @ np.logaddexp(0, exponents) + (1 - targets) @ np.logaddexp(
                0, -exponents
            )

        assert_allclose(actual[:, pair], minimize(compute_loss, [0, 0]).x, atol=1e-3)


def test_coupling_recovers_consistent_probabilities():
    expected = np.random.default_rng(0).dirichlet(np.ones(4), 5)
    first, second = np.triu_indices(4, 1)
    log_odds = np.log(expected[:, first] / expected[:, second])
    assert_allclose(couple_probabilities(log_odds, np.array([[-1.0], [0.0]]), 4), expected)


def test_binary_probability_is_sigmoid_of_decision():
    X, y = make_classes(2)
    model = SVC(probability=True, random_state=0).fit(csr_matrix(X), y)
    expected = expit(model.probB_ - model.probA_ * model.decision_function(X))
    assert_allclose(model.predict_proba(X)[:, 1], expected, atol=1e-6)


def test_svc_probabilities_are_valid_for_single_row_and_zero_weight_classes():
    model = SVC(probability=True, random_state=0)
    model.fit([[0], [1], [5], [9]], list("aabc"), sample_weight=[1, 1, 1, 0])
    probabilities = model.predict_proba([[0], [9]])
    assert (probabilities > 0).all()
    assert_allclose(probabilities.sum(axis=1), 1)


def test_svc_predict_proba_requires_fit_with_probability():
    model = SVC(probability=True).fit(*make_classes(2))
    assert not hasattr(model.set_params(probability=False), "predict_proba")
    model.fit(*make_classes(2)).set_params(probability=True)
    with pytest.raises(NotFittedError, match="probability=False"):
        model.predict_proba(np.zeros((1, 4)))


def test_infinite_c_gives_hard_margin():
    X, y = make_blobs(60, 3, centers=2, random_state=0)
    expected = svm.SVC(kernel="linear", C=1e9, tol=1e-8).fit(X, y)
    assert_allclose(SVC(kernel="linear", C=np.inf, tol=1e-8).fit(X, y).coef_, expected.coef_, 1e-4)


@pytest.fixture(params=["DecisionTreeClassifier", "DecisionTreeRegressor"])
def fitted_trees(request):
    """Our tree and scikit-learn's, on data with no tied splits."""
    X, y = make_classes(3)
    X = X.astype(np.float32)
    y = y if request.param.endswith("Classifier") else np.sin(X).sum(axis=1)
    options = {"max_depth": 2, "min_samples_leaf": 20, "random_state": 0}
    return [getattr(module, request.param)(**options).fit(X, y) for module in (supervised, tree)]


def test_tree_exports_match_scikit_learn(fitted_trees):
    actual, expected = fitted_trees
    options = {"feature_names": list("abcd"), "filled": True, "class_names": True}
    assert tree.export_graphviz(actual, **options) == tree.export_graphviz(expected, **options)
    axes = FigureCanvasAgg(Figure()).figure.subplots()
    actual_labels, expected_labels = (
        [box.get_text() for box in tree.plot_tree(model, ax=axes, **options)]
        for model in fitted_trees
    )
    assert actual_labels == expected_labels
    options = {"feature_names": list("abcd"), "show_weights": True}
    assert tree.export_text(actual, **options) == tree.export_text(expected, **options)


def test_unpickled_tree_without_feature_count_can_be_exported(fitted_trees):
    actual, expected = fitted_trees
    actual.tree_ = type(actual.tree_)(*actual.tree_[:-1])
    actual, names = pickle.loads(pickle.dumps(actual)), list("abcd")
    assert tree.export_text(actual, feature_names=names) == tree.export_text(
        expected, feature_names=names
    )


@pytest.mark.parametrize("features", [[0], [3, 1]])
def test_tree_partial_dependence_matches_scikit_learn(features):
    X = make_classes(3)[0].astype(np.float32)
    actual, expected = (
        partial_dependence(
            module.DecisionTreeRegressor(min_samples_leaf=15).fit(X, np.sin(X).sum(axis=1)),
            X,
            features,
            grid_resolution=7,
        )["average"]
        for module in (supervised, tree)
    )
    assert_allclose(actual, expected, atol=1e-9)


def test_tree_log_probability_is_negative_infinity_for_absent_class():
    model = supervised.DecisionTreeClassifier().fit([[0], [0], [1]], [0, 1, 1])
    assert_allclose(model.predict_log_proba([[0], [1]]), [[np.log(0.5)] * 2, [-np.inf, 0]])


@pytest.mark.parametrize("convert", [np.asarray, csr_matrix])
@pytest.mark.parametrize("options", [{}, {"fit_intercept": False}, {"class_weight": {1: 3.0}}])
@pytest.mark.parametrize("class_count", [2, 3])
def test_perceptron_partial_fit_matches_scikit_learn(class_count, options, convert):
    X, y = make_classes(class_count)
    actual, expected = (
        module.Perceptron(shuffle=False, eta0=0.5, **options)
        for module in (supervised, linear_model)
    )
    # The first batch has only one class.
    for rows in (np.flatnonzero(y == 1)[:3], slice(100), slice(100, None)):
        for model in (actual, expected):
            model.partial_fit(
                convert(X[rows]), y[rows], np.arange(class_count), 1 + X[rows, 0] ** 2
            )
    assert_allclose(actual.coef_, expected.coef_, atol=1e-9)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-9)


def test_perceptron_partial_fit_rejects_inconsistent_batches():
    with pytest.raises(ValueError, match="classes must be passed"):
        Perceptron().partial_fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="balanced"):
        Perceptron(class_weight="balanced").partial_fit([[0], [1]], [0, 1], [0, 1])
    model = Perceptron().fit([[-1], [1]], [0, 1])
    with pytest.raises(ValueError, match="label 2"):
        model.partial_fit([[0]], [2])
    with pytest.raises(ValueError, match="same as on the first call"):
        model.partial_fit([[0]], [0], [0, 2])
    with pytest.raises(ValueError, match="expecting 1 features"):
        model.partial_fit([[0, 1]], [0])


@pytest.mark.parametrize("solver", ["auto", "newton"])
def test_ridge_alpha_per_target_matches_scikit_learn(solver):
    X, alphas = make_classes(3)[0], np.array([0, 5, 500])
    expected = linear_model.Ridge(alphas).fit(X, np.sin(X[:, :3]))
    actual = Ridge(alphas, solver=solver, tol=1e-15).fit(X, np.sin(X[:, :3]))
    assert_allclose(actual.predict(X), expected.predict(X), atol=1e-6)
    with pytest.raises(ValueError, match=r"alpha must .* shape \(2,\)"):
        actual.fit(X, X[:, :2])


@pytest.mark.parametrize("fit_intercept", [True, False])
def test_wide_ridge_with_small_alpha_matches_scikit_learn_without_svd(fit_intercept, monkeypatch):
    rng = np.random.default_rng(0)
    X, y, weights = 100 * rng.normal(size=(20, 90)), rng.normal(size=20), np.arange(1, 21) / 10
    expected = linear_model.Ridge(0.01, fit_intercept=fit_intercept, solver="svd").fit(
        X, y, weights
    )
    monkeypatch.delattr("scipy.linalg.svd")
    actual = Ridge(0.01, fit_intercept=fit_intercept).fit(X, y, weights)
    assert_allclose(actual.coef_, expected.coef_, rtol=1e-8)


def test_positive_ridge_with_lbfgs_matches_scikit_learn():
    X = make_classes(3)[0]
    options, y = {"positive": True, "solver": "lbfgs", "tol": 1e-10}, X @ [1, -1, 2, -2]
    expected = linear_model.Ridge(**options).fit(X, y)
    assert_allclose(Ridge(**options).fit(X, y).coef_, expected.coef_, atol=1e-4)

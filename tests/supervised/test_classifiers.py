import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from sklearn import discriminant_analysis, linear_model, naive_bayes, svm
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import ndcg_score

from helpers import load_sms, make_overlapping_classes
from nearfield import supervised
from nearfield.supervised import LinearSVC, LogisticRegression, PairwiseRanker

parametrize_matrix_format = pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
parametrize_class_count = pytest.mark.parametrize("class_count", [2, 4])


@pytest.mark.kernels
@parametrize_matrix_format
@parametrize_class_count
@pytest.mark.parametrize("solver", ["lbfgs", "newton", "gd", "sgd", "minibatch"])
def test_logistic_regression_matches_scikit_learn(to_matrix, class_count, solver):
    X, y = make_overlapping_classes(class_count=class_count)
    options = {"C": 0.5, "class_weight": {0: 2}}
    expected = linear_model.LogisticRegression(solver="newton-cholesky", tol=1e-12, **options).fit(
        X, y
    )
    actual = LogisticRegression(solver=solver, tol=1e-13, **options).fit(to_matrix(X), y)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-5)
    assert_allclose(actual.predict_proba(to_matrix(X)), expected.predict_proba(X), atol=1e-5)
    assert_allclose(
        actual.predict_log_proba(to_matrix(X)), expected.predict_log_proba(X), atol=1e-4
    )
    with_default_tol = LogisticRegression(solver=solver, **options).fit(to_matrix(X), y)
    assert_allclose(with_default_tol.predict_proba(X), expected.predict_proba(X), atol=3e-3)


@parametrize_matrix_format
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_logistic_regression_with_l1_satisfies_optimality_conditions(to_matrix, l1_ratio):
    X, y = make_overlapping_classes(class_count=3)
    model = LogisticRegression(C=0.05, l1_ratio=l1_ratio, tol=1e-13).fit(to_matrix(X), y)
    residuals, W = model.predict_proba(X) - np.eye(3)[y], model.coef_
    gradient = 0.05 * residuals.T @ X + (1 - l1_ratio) * W
    assert 0 < np.count_nonzero(W) < W.size
    assert_allclose(gradient[W != 0], -l1_ratio * np.sign(W[W != 0]), atol=1e-4)
    assert np.abs(gradient[W == 0]).max() <= l1_ratio + 1e-4
    assert_allclose(residuals.sum(axis=0), 0, atol=1e-3)


@pytest.mark.parametrize("solver", ["lbfgs", "newton"])
def test_logistic_regression_is_affine_invariant_and_fits_separable_data(solver):
    X, y = make_overlapping_classes(column_count=3)
    model = LogisticRegression(None, solver=solver, tol=1e-12)
    expected, rescaled = model.fit(X, y).predict_proba(X), X * [1e-20, 1e20, 1] + [0, 0, 1e8]
    assert_allclose(model.fit(rescaled, y).predict_proba(rescaled), expected, atol=1e-5)
    assert model.fit(X, X[:, 0] > 0.3).score(X, X[:, 0] > 0.3) == 1


def test_warm_start_reduces_iteration_count():
    model = LogisticRegression(warm_start=True, tol=1e-10).fit(*make_overlapping_classes())
    assert (
        model.n_iter_[0]
        > 2 * model.set_params(tol=1e-6).fit(*make_overlapping_classes()).n_iter_[0]
    )


@parametrize_matrix_format
@parametrize_class_count
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_perceptron_matches_scikit_learn_without_shuffling(to_matrix, class_count):
    X, y = make_overlapping_classes(class_count=class_count)
    options = {"shuffle": False, "eta0": 0.5, "class_weight": {1: 3}}
    expected = linear_model.Perceptron(**options).fit(to_matrix(X), y)
    actual = supervised.Perceptron(**options).fit(to_matrix(X), y)
    assert actual.n_iter_ == expected.n_iter_
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=1e-8)


@pytest.mark.kernels
@parametrize_matrix_format
@parametrize_class_count
@pytest.mark.parametrize(
    "options",
    [{}, {"dual": True}, {"dual": False}, {"loss": "hinge"}, {"penalty": "l1"}],
    ids=str,
)
def test_linear_svc_matches_liblinear(to_matrix, class_count, options):
    X, y = make_overlapping_classes(class_count=class_count)
    parameters = {"C": 0.1, "tol": 1e-9, "max_iter": 10**5, "class_weight": {1: 2}, **options}
    expected = svm.LinearSVC(**parameters).fit(X, y)
    actual = LinearSVC(**parameters).fit(to_matrix(X), y)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=2e-4)


def test_linear_svc_converges_on_unscaled_sparse_input():
    X, y = make_overlapping_classes()
    X = X * np.logspace(0, 3, X.shape[1])
    expected = svm.LinearSVC(dual=False, tol=1e-12, max_iter=10**5).fit(X, y)
    actual = LinearSVC().fit(sparse.csr_array(X), y)
    assert_allclose(actual.decision_function(X), expected.decision_function(X), atol=3e-3)


@pytest.mark.kernels
@parametrize_class_count
@pytest.mark.parametrize("name", ["MultinomialNB", "GaussianNB"])
def test_naive_bayes_fit_and_partial_fit_match_scikit_learn(name, class_count):
    X, y = make_overlapping_classes(class_count=class_count)
    X, incremental = np.abs(X), getattr(supervised, name)()
    expected = getattr(naive_bayes, name)().fit(X, y).predict_joint_log_proba(X)
    for rows in np.array_split(np.argsort(y), 7):
        incremental.partial_fit(X[rows], y[rows], classes=range(class_count))
        assert_allclose(incremental.predict_proba(X).sum(axis=1), 1)
    for model in incremental, getattr(supervised, name)().fit(X, y):
        assert_allclose(model.predict_joint_log_proba(X), expected, rtol=1e-10)
    with pytest.raises(ValueError, match="label 9"):
        incremental.partial_fit(X[:1], [9])


def test_multinomial_nb_has_expected_accuracy_on_sms_spam():
    texts, labels = load_sms()
    vectorizer = CountVectorizer().fit(texts[:4000])
    model = supervised.MultinomialNB().fit(vectorizer.transform(texts[:4000]), labels[:4000])
    assert round(model.score(vectorizer.transform(texts[4000:]), labels[4000:]), 4) == 0.9854


@parametrize_class_count
@pytest.mark.parametrize("row_count", [300, 16])
@pytest.mark.parametrize(
    "options",
    [{}, {"solver": "lsqr", "shrinkage": 0.3}, {"solver": "eigen", "shrinkage": "auto"}],
    ids=str,
)
def test_discriminant_analysis_matches_scikit_learn(class_count, row_count, options):
    X, y = make_overlapping_classes(row_count, 20, class_count)
    X_test = make_overlapping_classes(50, 20, class_count, seed=1)[0]
    expected = discriminant_analysis.LinearDiscriminantAnalysis(**options).fit(X, y)
    actual = supervised.LinearDiscriminantAnalysis(**options).fit(X, y)
    assert_allclose(actual.predict_proba(X_test), expected.predict_proba(X_test), atol=1e-8)
    if not options:
        assert_allclose(
            np.abs(actual.transform(X_test)), np.abs(expected.transform(X_test)), atol=1e-8
        )
        assert_allclose(actual.explained_variance_ratio_, expected.explained_variance_ratio_)


@parametrize_matrix_format
@pytest.mark.parametrize("level_count", [2, 5, 1000])
def test_ranker_minimizes_explicit_pairwise_loss(to_matrix, level_count):
    generator = np.random.default_rng(level_count)
    X = make_overlapping_classes(90, 5)[0]
    groups = generator.integers(6, size=90)
    weights = generator.random(90)
    y = (
        np.argsort(np.argsort(X @ np.arange(5) + 3 * generator.standard_normal(90)))
        * level_count
        // 90
    )
    more_relevant, less_relevant = np.nonzero((groups[:, None] == groups) & (y[:, None] > y))
    differences = X[more_relevant] - X[less_relevant]
    pair_weights = 0.3 * weights[more_relevant] * weights[less_relevant]
    optimum = minimize(
        lambda w: w @ w / 2 + pair_weights @ np.maximum(1 - differences @ w, 0) ** 2,
        np.zeros(5),
        tol=1e-10,
    )
    model = PairwiseRanker(0.3, tol=1e-12).fit(to_matrix(X), y, groups.astype(str), weights)
    assert_allclose(model.coef_, optimum.x, atol=1e-5)
    query_scores = [
        ndcg_score([y[groups == query]], [model.predict(X[groups == query])]) for query in range(6)
    ]
    assert model.score(X, y, groups) == pytest.approx(np.mean(query_scores))


def test_ranker_raises_without_comparable_pair():
    with pytest.raises(ValueError, match="no query in groups has two rows"):
        PairwiseRanker().fit([[0], [1], [2]], [1, 1, 2], groups=[0, 0, 1])

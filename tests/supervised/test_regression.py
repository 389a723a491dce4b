import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import linear_model
from sklearn.preprocessing import PolynomialFeatures

from nearfield.supervised import BasisFunctions, BayesianLinearRegression, LinearRegression, Ridge


def make_linear_data(row_count=200, column_count=7, seed=0):
    generator = np.random.default_rng(seed)
    X = (
        generator.standard_normal((row_count, column_count))
        * generator.uniform(0.2, 5, column_count)
        + 1
    )
    return X, X @ generator.standard_normal(column_count) + 3 + generator.standard_normal(row_count)


@pytest.mark.kernels
@given(st.integers(1, 60), st.integers(1, 40), st.sampled_from([0, 1e-3, 5]), st.booleans())
def test_direct_solver_matches_scikit_learn(row_count, column_count, alpha, fit_intercept):
    X, y = make_linear_data(row_count, column_count)
    Y, weights = np.column_stack([y, X[:, 0] ** 2]), 1 + np.arange(row_count) % 3
    expected = linear_model.Ridge(alpha, solver="svd") if alpha else linear_model.LinearRegression()
    expected.set_params(fit_intercept=fit_intercept).fit(X, Y, weights)
    actual = Ridge(alpha, fit_intercept=fit_intercept).fit(X, Y, weights)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-7)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-7)


@pytest.mark.parametrize("solver", ["newton", "lbfgs", "gd", "sgd", "minibatch"])
@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("alpha", [0, 30])
def test_iterative_solver_matches_direct_solver(solver, to_matrix, alpha):
    X, y = make_linear_data()
    X[X < 0.5] = 0
    expected = Ridge(alpha).fit(X, y)
    actual = Ridge(alpha, solver=solver, tol=1e-13).fit(to_matrix(X), y)
    assert_allclose(actual.coef_, expected.coef_, atol=1e-5)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-5)


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize("shape", [(3000, 200), (200, 3000)])
def test_ridge_on_large_sparse_input_matches_dense(alpha, shape):
    X = sparse.random_array(shape, density=0.05, format="csr", rng=0)
    y = X @ np.linspace(-1, 1, shape[1]) + np.sin(np.arange(shape[0])) + 50
    assert_allclose(Ridge(alpha).fit(X, y).coef_, Ridge(alpha).fit(X.toarray(), y).coef_, atol=1e-3)


def test_linear_regression_is_accurate_on_ill_conditioned_polynomial():
    X = BasisFunctions(degree=11).fit_transform(np.linspace(0, 1, 9000)[:, None])
    assert np.linalg.cond(X) > 1e7
    assert_allclose(LinearRegression().fit(X, X.sum(axis=1)).coef_, 1, atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_regression_returns_minimum_norm_for_collinear_columns(dtype):
    X, y = make_linear_data(column_count=3)
    X = np.column_stack([X, X[:, 0] + 2 * X[:, 1], np.full(len(X), 0.1)])
    minimum_norm = np.linalg.pinv(X - X.mean(axis=0), 1e-10) @ y
    assert_allclose(LinearRegression().fit(X.astype(dtype), y).coef_, minimum_norm, atol=1e-5)


def test_linear_regression_is_invariant_to_column_scale_and_offset():
    X, y = make_linear_data(column_count=3)
    rescaled = X * [1e-20, 1e20, 1] + [0, 0, 1e9]
    expected = LinearRegression().fit(X, y).predict(X)
    assert_allclose(LinearRegression().fit(rescaled, y).predict(rescaled), expected, atol=1e-5)


def test_positive_linear_regression_matches_scikit_learn():
    X, y = make_linear_data()
    expected = linear_model.LinearRegression(positive=True).fit(X, y).coef_
    assert_allclose(LinearRegression(positive=True).fit(X, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("solver", ["gd", "sgd", "minibatch"])
def test_gradient_descent_converges_from_excessive_learning_rate(solver):
    X, y = make_linear_data()
    actual = LinearRegression(solver=solver, learning_rate=1000).fit(X, y)
    assert_allclose(actual.coef_, LinearRegression().fit(X, y).coef_, atol=1e-3)


@pytest.mark.parametrize("row_count", [4, 50])
def test_bayesian_posterior_matches_closed_form(row_count):
    (X, y), X_test = make_linear_data(row_count), make_linear_data(5, seed=1)[0]
    model = BayesianLinearRegression(2, 0.5, fit_intercept=False).fit(X, y)
    covariance = np.linalg.inv(2 * np.eye(7) + 0.5 * X.T @ X)
    assert_allclose(model.sigma_, covariance, atol=1e-12)
    assert_allclose(model.coef_, 0.5 * covariance @ X.T @ y)
    expected_std = np.sqrt(2 + np.einsum("ij,jk,ik->i", X_test, covariance, X_test))
    assert_allclose(model.predict(X_test, return_std=True)[1], expected_std)
    marginal = stats.multivariate_normal(np.zeros(row_count), X @ X.T / 2 + 2 * np.eye(row_count))
    assert model.log_evidence_ == pytest.approx(marginal.logpdf(y))


def test_bayesian_intercept_equals_limit_of_wide_prior():
    X, y = make_linear_data(30)
    flat = BayesianLinearRegression(2, 0.5).fit(X, y)
    X_with_constant = np.column_stack([X, np.full(30, 1e5)])
    wide = BayesianLinearRegression(2, 0.5, fit_intercept=False).fit(X_with_constant, y)
    assert_allclose(flat.predict(X, True), wide.predict(X_with_constant, True), atol=1e-6)
    prior_at_zero = stats.norm(0, 1e5 / np.sqrt(2)).logpdf(0)
    assert flat.log_evidence_ + prior_at_zero == pytest.approx(wide.log_evidence_)


@pytest.mark.parametrize("scale", [1, 1e-20, 1e20])
def test_bayesian_precisions_match_scikit_learn_at_any_scale(scale):
    X, y = make_linear_data()
    expected = linear_model.BayesianRidge(fit_intercept=False, tol=1e-12).fit(X, y)
    actual = BayesianLinearRegression(fit_intercept=False).fit(X, y * scale)
    precisions = np.array([actual.prior_precision_, actual.noise_precision_]) * scale**2
    assert_allclose(precisions, [expected.lambda_, expected.alpha_], rtol=1e-5)


@given(st.lists(st.integers(1, 39), unique=True), st.sampled_from([None, 3.0]))
def test_bayesian_partial_fit_matches_fit(batch_boundaries, prior):
    X, y = make_linear_data(40)
    expected = BayesianLinearRegression(prior).fit(X, y)
    incremental = BayesianLinearRegression(prior)
    for batch in np.split(np.arange(40), sorted(batch_boundaries)):
        incremental.partial_fit(X[batch], y[batch])
    assert_allclose(incremental.predict(X, True), expected.predict(X, True), rtol=1e-7)
    assert incremental.log_evidence_ == pytest.approx(expected.log_evidence_)


def test_bayesian_samples_match_posterior_moments():
    X, y = make_linear_data(12)
    model = BayesianLinearRegression(1, 2).fit(X, y)
    assert_allclose(np.cov(model.sample_posterior(40_000)[0].T), model.sigma_, atol=0.01)
    draws, (mean, std) = model.sample_y(X, 40_000), model.predict(X, return_std=True)
    assert_allclose(draws.mean(axis=1), mean, atol=0.02)
    assert_allclose(draws.var(axis=1) + 1 / 2, std**2, rtol=0.03)


@pytest.mark.parametrize("degree", [1, 2, 4])
def test_polynomial_basis_matches_scikit_learn(degree):
    X = make_linear_data(20, 3)[0]
    actual, expected = BasisFunctions(degree=degree), PolynomialFeatures(degree, include_bias=False)
    assert_allclose(actual.fit_transform(X), expected.fit_transform(X))
    assert list(actual.get_feature_names_out()) == list(expected.get_feature_names_out())


def test_gaussian_and_sigmoid_bases_match_formulas():
    X, z = [[0.0], [4.0]], np.array([[0.5, -0.5, -1.5]])
    assert_allclose(
        BasisFunctions("gaussian", n_centers=3).fit(X).transform([[1]]), np.exp(-z * z / 2)
    )
    assert_allclose(
        BasisFunctions("sigmoid", n_centers=3).fit(X).transform([[1]]), 1 / (1 + np.exp(-z))
    )


def test_basis_functions_reject_excessive_count_and_overflow():
    with pytest.raises(ValueError, match="more than 1,000,000"):
        BasisFunctions(degree=9).fit(np.ones((2, 500)))
    with pytest.raises(ValueError, match="overflows float32"):
        BasisFunctions().fit_transform(np.float32([[1e20]]))

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import gaussian_process, svm
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import kernels

from helpers import make_overlapping_classes
from nearfield.supervised import SVC, GaussianProcessRegressor


@pytest.mark.kernels
@pytest.mark.parametrize("to_matrix", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_svc_matches_libsvm(to_matrix, class_count, kernel):
    X, y = make_overlapping_classes(class_count=class_count)
    options = {"kernel": kernel, "coef0": 1, "tol": 1e-8, "class_weight": {1: 2}}
    expected, actual = svm.SVC(**options).fit(X, y), SVC(**options).fit(to_matrix(X), y)
    assert_array_equal(actual.support_, expected.support_)
    assert_array_equal(actual.n_support_, expected.n_support_)
    assert_allclose(sparse.csr_array(actual.support_vectors_).toarray(), expected.support_vectors_)
    assert_allclose(actual.dual_coef_, expected.dual_coef_, atol=1e-3)
    assert_allclose(actual.intercept_, expected.intercept_, atol=1e-4)
    X_test = make_overlapping_classes(class_count=class_count, seed=1)[0]
    assert_array_equal(actual.predict(X_test), expected.predict(X_test))
    for shape in "ovr", "ovo":
        for model in actual, expected:
            model.set_params(decision_function_shape=shape)
        assert_allclose(
            actual.decision_function(to_matrix(X_test)),
            expected.decision_function(X_test),
            atol=1e-3,
        )


@pytest.mark.kernels
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("cache_size", [200, 0])
def test_svc_matches_libsvm_with_multiple_working_sets(dtype, cache_size):
    X, y = make_overlapping_classes(1500)
    expected = svm.SVC(C=5, tol=1e-6).fit(X, y).decision_function(X)
    actual = SVC(C=5, cache_size=cache_size).fit(X.astype(dtype), y).decision_function(X)
    assert_allclose(actual, expected, atol=5e-3)


@pytest.mark.parametrize(("scale", "offset"), [(1e-20, 0), (1e20, 0), (1, 1e3)])
def test_rbf_svc_is_invariant_to_scale_and_offset(scale, offset):
    X, y = make_overlapping_classes()
    rescaled = (X * scale + offset).astype(np.float32)
    expected = SVC(tol=1e-5).fit(X, y).decision_function(X)
    assert_allclose(SVC(tol=1e-5).fit(rescaled, y).decision_function(rescaled), expected, atol=1e-3)


def test_svc_terminates_on_ill_conditioned_input():
    X, y = make_overlapping_classes(40, 3)
    with pytest.warns(ConvergenceWarning, match="scale X"):
        model = SVC(kernel="linear", C=1e12).fit(X * 1e6, np.arange(40) // 2 % 2)
    assert np.isfinite(model.decision_function(X)).all()
    with pytest.raises(ValueError, match="kernel overflows"):
        SVC(kernel="poly", gamma=1e30, degree=20).fit(X, y)
    assert len(set(SVC().fit(np.ones((600, 2)), np.arange(600) % 2).predict(X[:, :2]))) == 1


def test_svc_never_predicts_zero_weight_class():
    X, y = make_overlapping_classes(class_count=3)
    assert set(SVC().fit(X, y, sample_weight=y != 1).predict(X)) == {0, 2}


def make_sine_data(row_count=60, seed=0):
    generator = np.random.default_rng(seed)
    X = generator.uniform(-2, 2, (row_count, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] / 2 + 0.1 * generator.standard_normal(row_count)


KERNELS = [
    2.0 * kernels.RBF([1, 2, 3]) + kernels.WhiteKernel(0.1),
    kernels.RBF(1.5) * 0.5 + 3.0 + 2.0 * kernels.WhiteKernel(0.1),
    *(
        1.5 * kernels.Matern([1, 2, 3], nu=nu) + kernels.WhiteKernel(0.1)
        for nu in (0.5, 1.5, 2.5, np.inf)
    ),
    kernels.DotProduct(2.0) * 0.3 + kernels.Matern(2.0, "fixed") + kernels.WhiteKernel(0.1),
    (kernels.RBF([1, 2, 3]) + 1.0) * (kernels.RationalQuadratic() + kernels.WhiteKernel(0.1))
    + kernels.DotProduct() ** 2,
]


@pytest.mark.kernels
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("target_count", [1, 2])
def test_gaussian_process_matches_scikit_learn(kernel, target_count):
    (X, y), X_test = make_sine_data(), make_sine_data(9, seed=1)[0]
    y = y if target_count == 1 else np.column_stack([y, 5 * y**2])
    options = {"optimizer": None, "normalize_y": True, "alpha": np.linspace(0, 0.1, len(X))}
    expected = gaussian_process.GaussianProcessRegressor(kernel, **options).fit(X, y)
    actual = GaussianProcessRegressor(kernel, **options).fit(X, y)
    calls = [
        lambda model: model.log_marginal_likelihood(kernel.theta + 0.1, eval_gradient=True),
        lambda model: model.predict(X_test, return_std=True),
        lambda model: model.predict(X_test, return_cov=True),
    ]
    for call in calls:
        for actual_value, expected_value in zip(call(actual), call(expected), strict=True):
            assert_allclose(actual_value, expected_value, rtol=1e-7, atol=1e-9)
    draws = actual.sample_y(X_test, 20_000)
    assert_allclose(draws.std(axis=-1), actual.predict(X_test, return_std=True)[1], rtol=0.03)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_process_reaches_scikit_learn_marginal_likelihood():
    expected = gaussian_process.GaussianProcessRegressor(KERNELS[0]).fit(*make_sine_data())
    actual = GaussianProcessRegressor(KERNELS[0], n_restarts_optimizer=1, random_state=0).fit(
        *make_sine_data()
    )
    assert actual.log_marginal_likelihood_value_ >= expected.log_marginal_likelihood_value_ - 1e-4


@pytest.mark.parametrize("kernel", [None, "matern", "rbf + linear"])
def test_gaussian_process_named_kernels_are_accurate_and_calibrated_at_any_scale(kernel):
    X, y = make_sine_data(120)
    X_test, y_test = make_sine_data(400, seed=1)
    column_scales = np.array([1e-6, 1e6, 1])
    model = GaussianProcessRegressor(kernel).fit(X * column_scales, 1e4 * y + 1e7)
    mean, std = model.predict(X_test * column_scales, return_std=True)
    errors = mean - 1e4 * y_test - 1e7
    assert errors.std() < 0.13e4
    assert 0.8 < (errors / std).std() < 1.25


def test_gaussian_process_rejects_too_many_rows_and_singular_covariance():
    with pytest.raises(ValueError, match="limit is 20,000"):
        GaussianProcessRegressor().fit(np.zeros((20_001, 1)), np.zeros(20_001))
    with pytest.raises(ValueError, match="increase alpha"):
        GaussianProcessRegressor(kernels.RBF(), alpha=0).fit([[1], [1]], [0, 1])

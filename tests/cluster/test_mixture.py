from functools import partial

import numpy as np
import pytest
from sklearn import mixture as sklearn_mixture

from helpers import make_blobs, make_curved_manifold
from nearfield.cluster import GaussianMixture

parametrize_covariance_type = pytest.mark.parametrize(
    "covariance_type", ["full", "tied", "diag", "spherical"]
)
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.kernels
@parametrize_covariance_type
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-7), (np.float32, 2e-3)])
@pytest.mark.parametrize("feature_count", [1, 29])
def test_mixture_matches_scikit_learn_from_same_init(
    covariance_type, dtype, tolerance, feature_count
):
    X = (
        make_curved_manifold(900, feature_count)
        + np.random.default_rng(0).normal(0, 0.2, (900, feature_count))
    ).astype(dtype)
    X_float64 = X.astype(np.float64)
    initial = sklearn_mixture.GaussianMixture(
        3, covariance_type=covariance_type, max_iter=1, random_state=0
    ).fit(X_float64)
    initial_parameters = {
        f"{name}_init": getattr(initial, f"{name}_") for name in ("weights", "means", "precisions")
    }
    options = {
        "covariance_type": covariance_type,
        "max_iter": 4,
        "tol": 0,
        "reg_covar": 1e-6,
        **initial_parameters,
    }
    actual = GaussianMixture(3, **options).fit(X)
    expected = sklearn_mixture.GaussianMixture(3, **options).fit(X_float64)
    assert_close = partial(np.testing.assert_allclose, rtol=tolerance / 2, atol=tolerance / 2)
    for name in ("weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"):
        assert_close(getattr(actual, name), getattr(expected, name))
    for name in ("predict_proba", "score_samples", "bic", "aic"):
        assert_close(getattr(actual, name)(X), getattr(expected, name)(X_float64))


@parametrize_covariance_type
def test_lower_bound_increases_monotonically_and_equals_score(covariance_type):
    X = make_curved_manifold(2000, 8).astype(np.float64)
    model = GaussianMixture(
        6, covariance_type=covariance_type, tol=0, max_iter=25, random_state=0
    ).fit(X)
    assert model.n_iter_ == 25
    assert (np.diff(model.lower_bounds_) > 0).all()
    assert model.lower_bound_ == pytest.approx(model.score(X))


@parametrize_covariance_type
def test_sample_weight_equals_repetition_and_samples_match_model(covariance_type):
    X, _ = make_blobs(300, 4, 3)
    weights = np.arange(300) % 4
    options = {"covariance_type": covariance_type, "means_init": X[:3], "random_state": 0}
    weighted = GaussianMixture(3, **options).fit(X, sample_weight=weights)
    repeated = GaussianMixture(3, **options).fit(np.repeat(X, weights, axis=0))
    assert weighted.covariances_ == pytest.approx(repeated.covariances_)
    rows, labels = weighted.sample(30_000)
    refitted = GaussianMixture(3, **options).fit(rows)
    assert refitted.covariances_ == pytest.approx(weighted.covariances_, abs=0.08)
    assert np.array_equal(refitted.predict(rows), labels)


@parametrize_covariance_type
def test_components_are_robust_to_outlier_and_constant_columns(covariance_type):
    X, labels = make_blobs(300, 4, 3)
    rows = np.vstack([X, X[0] * 1e9])
    rows = np.column_stack([rows, np.full(301, 0.1), [*labels, 0]])
    actual = GaussianMixture(4, covariance_type=covariance_type, random_state=0).fit_predict(rows)
    assert sorted(np.bincount(actual)) == [1, 100, 100, 100]


def test_score_samples_accepts_unaligned_parameters():
    """Arrays that a Dask worker deserializes can be unaligned."""
    X = make_blobs(200)[0]
    model = GaussianMixture(4, random_state=0).fit(X)
    expected = model.score_samples(X)
    unaligned = np.frombuffer(b"\0" + model.means_.tobytes(), offset=1).reshape(model.means_.shape)
    assert not unaligned.flags.aligned
    model.means_ = unaligned
    assert np.array_equal(model.score_samples(X), expected)


@parametrize_covariance_type
def test_reg_covar_is_applied_after_initial_parameters(covariance_type):
    """The regularized steps lower the likelihood, and EM continues until it stops changing."""
    X = make_blobs(300, 4, 3)[0].astype(np.float64)
    initial = sklearn_mixture.GaussianMixture(
        3, covariance_type=covariance_type, random_state=0
    ).fit(X)
    options = {
        f"{name}_init": getattr(initial, f"{name}_") for name in ("weights", "means", "precisions")
    }
    options |= {"covariance_type": covariance_type, "reg_covar": 5.0, "tol": 1e-6}
    expected = sklearn_mixture.GaussianMixture(3, **options).fit(X)
    actual = GaussianMixture(3, **options).fit(X)
    assert actual.covariances_ == pytest.approx(expected.covariances_, abs=1e-2)


def test_initial_parameters_replace_estimates():
    """Only one row is nearest to means_init[1]; precisions_init replaces its zero variance."""
    X = np.array([[0.0], [1.0], [2.0], [3.0], [5.0]])
    options = {"covariance_type": "spherical", "reg_covar": 0, "tol": 10, "max_iter": 1}
    options |= {"weights_init": [0.5, 0.5], "means_init": [[1.5], [5.0]]}
    options |= {"precisions_init": [0.1, 0.1]}
    expected = sklearn_mixture.GaussianMixture(2, **options).fit(X)
    assert GaussianMixture(2, **options).fit(X).covariances_ == pytest.approx(expected.covariances_)

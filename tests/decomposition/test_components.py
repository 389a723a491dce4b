import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse, stats
from sklearn import decomposition as sklearn_decomposition

from helpers import make_count_matrix
from nearfield.decomposition import LSA, PCA


def make_decaying_spectrum(row_count, column_count, seed=0):
    """Return rows whose variance decays by a third per axis, down to a constant minimum."""
    generator = np.random.default_rng(seed)
    rank = min(column_count, 60)
    axes = np.linalg.qr(generator.standard_normal((column_count, rank)))[0].T
    return (
        generator.standard_normal((row_count, rank)) * (0.8 ** np.arange(rank) + 1e-3) @ axes + 0.3
    )


@pytest.mark.kernels
@given(st.integers(4, 50), st.integers(3, 40), st.booleans(), st.booleans())
def test_pca_matches_scikit_learn_for_any_shape(row_count, column_count, whiten, is_sparse):
    X = make_decaying_spectrum(row_count, column_count)
    expected = sklearn_decomposition.PCA(2, whiten=whiten, svd_solver="full").fit(X)
    data = sparse.csr_array(X) if is_sparse else X
    actual = PCA(2, whiten=whiten).fit(data)
    for name in ["components", "explained_variance", "explained_variance_ratio", "noise_variance"]:
        assert_allclose(getattr(actual, f"{name}_"), getattr(expected, f"{name}_"), atol=1e-9)
    scores = actual.transform(data)
    assert_allclose(scores, expected.transform(X), atol=1e-9)
    assert_allclose(actual.inverse_transform(scores), expected.inverse_transform(scores), atol=1e-9)


def test_pca_with_variance_fraction_matches_scikit_learn():
    X = make_decaying_spectrum(200, 12)
    actual, expected = PCA(0.9).fit(X), sklearn_decomposition.PCA(0.9).fit(X)
    assert actual.n_components_ == expected.n_components_
    assert_allclose(actual.score_samples(X), expected.score_samples(X))


@pytest.fixture(scope="module")
def large_problem():
    X = make_decaying_spectrum(1100, 1050)
    return X, PCA(5, svd_solver="covariance_eigh").fit(X)


@pytest.mark.parametrize("solver", ["auto", "arpack", "randomized"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_pca_solvers_return_equal_components(large_problem, solver, convert):
    X, expected = large_problem
    actual = PCA(5, svd_solver=solver).fit(convert(X))
    assert_allclose(actual.components_, expected.components_, atol=1e-5)
    assert_allclose(actual.explained_variance_, expected.explained_variance_, rtol=1e-5)


def test_pca_resolves_small_variances_beside_dominant_column(large_problem):
    X = large_problem[0].copy()
    X[:, 0] = 1e5 * np.sin(np.arange(len(X)))
    expected = PCA(4, svd_solver="covariance_eigh").fit(X).explained_variance_
    assert_allclose(PCA(4).fit(X).explained_variance_, expected, rtol=1e-3)


@pytest.mark.parametrize("shape", [(300, 10), (10, 300), (1100, 1050)])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [(np.float32, 1e-20, 0), (np.float32, 1e20, 0), (np.float32, 1, 100), (np.float64, 1, 1e10)],
)
def test_pca_scores_are_shift_invariant_and_scale_equivariant(shape, dtype, scale, offset):
    X = make_decaying_spectrum(*shape)
    scores = PCA(3).fit_transform((X * scale + offset).astype(dtype))
    assert scores.dtype == dtype
    assert_allclose(scores / scale, PCA(3).fit_transform(X), atol=2e-4)


def test_pca_whitening_does_not_amplify_zero_variance_components():
    X = make_decaying_spectrum(50, 3) @ np.ones((3, 5))
    assert np.abs(PCA(whiten=True).fit_transform(X)).max() < 10


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(400, 2000), (2000, 400), (1500, 1500)])
@pytest.mark.parametrize("algorithm", ["randomized", "arpack"])
def test_lsa_matches_exact_truncated_svd(shape, algorithm):
    X = make_count_matrix(*shape)[0]
    expected = sklearn_decomposition.TruncatedSVD(6, algorithm="arpack", random_state=0).fit(X)
    actual = LSA(6, algorithm=algorithm).fit(X)
    assert_allclose(actual.singular_values_, expected.singular_values_, rtol=1e-5)
    assert_allclose(actual.explained_variance_ratio_, expected.explained_variance_ratio_, rtol=1e-3)
    actual_rows, expected_rows = (
        model.inverse_transform(model.transform(X[:50])) for model in (actual, expected)
    )
    assert_allclose(actual_rows, expected_rows, atol=1e-2)


def test_n_components_above_max_rank_raises_value_error():
    with pytest.raises(ValueError, match="n_components=4 must be at most"):
        LSA(4).fit(np.eye(3))


@pytest.mark.parametrize("n_components", [2, 3])
@pytest.mark.parametrize("scales", [[1e5, 1, 0.5], [1, 1e-5, 5e-6]])
def test_pca_score_includes_axes_of_small_variance(n_components, scales):
    """The variances span 4e10, which float64 resolves."""
    X = np.random.default_rng(0).normal(size=(200, 3)) * scales
    covariance, centered = np.cov(X.T), X - X.mean(axis=0)
    squared_distances = np.sum(centered * np.linalg.solve(covariance, centered.T).T, axis=1)
    expected = -(squared_distances + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert_allclose(PCA(n_components).fit(X).score_samples(X), expected, atol=1e-3)


@pytest.mark.parametrize("n_components", [2, 3, 4])
@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_pca_score_of_singular_covariance_is_density_on_its_support(n_components, scale):
    generator = np.random.default_rng(0)
    coordinates = generator.normal(size=(200, 2)) * scale
    axes = np.linalg.qr(generator.normal(size=(4, 4)))[0]
    X = coordinates @ axes[:2] + 3 * scale
    model = PCA(n_components).fit(X)
    normal = stats.multivariate_normal(coordinates.mean(axis=0), np.cov(coordinates.T))
    assert_allclose(model.score_samples(X), normal.logpdf(coordinates))
    assert (model.score_samples(X + scale * axes[2]) == -np.inf).all()

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from nearfield.numerics import cross_entropy, entropy, kl_divergence, mle

COUNTS = arrays(float, 5, elements=st.just(0.0) | st.floats(1e-100, 1e100)).filter(np.any)


@given(COUNTS, COUNTS)
def test_information_measures_match_scipy_and_satisfy_identities(p, q):
    tolerances = {"rel": 1e-9, "abs": 1e-12}
    assert entropy(p, base=2) == pytest.approx(stats.entropy(p, base=2), **tolerances)
    assert kl_divergence(p, q) == pytest.approx(stats.entropy(p, q), **tolerances)
    assert cross_entropy(p, q) == pytest.approx(entropy(p) + kl_divergence(p, q), **tolerances)
    assert kl_divergence(p, q) >= 0 == kl_divergence(p, p)


def test_kl_is_accurate_near_zero_and_finite_at_the_extremes():
    assert kl_divergence([0.5 + 2**-30, 0.5 - 2**-30], [1, 1]) == pytest.approx(
        2**-59, rel=1e-5, abs=0
    )
    assert kl_divergence([1, 0], [5e-324, 1]) == pytest.approx(-np.log(5e-324))
    assert entropy([1e308] * 4, base=2) == 2


def test_information_measures_support_axis_and_broadcasting():
    P = np.random.default_rng(0).random((4, 3))
    np.testing.assert_allclose(entropy(P, axis=0), stats.entropy(P, axis=0))
    np.testing.assert_allclose(kl_divergence(P, P[0], axis=1), stats.entropy(P, P[:1], axis=1))


@pytest.mark.parametrize("p", [[], [0, 0], [1, -1], [1, np.nan], [1, np.inf], [1, 2, 3], [1]])
def test_kl_divergence_rejects_invalid_or_mismatched_p(p):
    with pytest.raises(ValueError, match=r"^p "):
        kl_divergence(p, [1, 1])


def test_discrete_estimates_match_closed_form():
    assert mle("bernoulli", [1, 0, 1, 1]).p == 0.75
    assert mle("bernoulli", [0, 0]).log_likelihood == 0
    estimate = mle("binomial", [3, 9], trials=[10, 20])
    assert estimate.p == 12 / 30
    assert estimate.log_likelihood == pytest.approx(stats.binom.logpmf([3, 9], [10, 20], 0.4).sum())
    estimate = mle("multinomial", [[1, 0, 3], [2, 0, 2]])
    assert estimate.p.tolist() == [3 / 8, 0, 5 / 8]
    expected = stats.multinomial.logpmf([[1, 0, 3], [2, 0, 2]], 4, estimate.p).sum()
    assert estimate.log_likelihood == pytest.approx(expected)


def test_gaussian_estimate_matches_scipy():
    X = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 2], [0, 1]] + 1e9
    univariate, bivariate = mle("gaussian", X[:, 0]), mle("gaussian", X)
    assert (univariate.mean, univariate.variance**0.5) == pytest.approx(stats.norm.fit(X[:, 0]))
    np.testing.assert_allclose(bivariate.covariance, np.cov(X.T, bias=True))
    density = stats.multivariate_normal(bivariate.mean, bivariate.covariance)
    assert bivariate.log_likelihood == pytest.approx(density.logpdf(X).sum())


@pytest.mark.parametrize("df", [0.5, 1, 3, 12])
@pytest.mark.parametrize("is_df_fixed", [False, True])
def test_student_t_likelihood_is_at_least_scipy_likelihood(df, is_df_fixed):
    x = stats.t.rvs(df, 5, 2, 2000, random_state=0)
    estimate = mle("student_t", x, df=df if is_df_fixed else None)
    scipy_parameters = stats.t.fit(x, **({"fdf": df} if is_df_fixed else {}))
    assert estimate.converged
    assert estimate.log_likelihood == pytest.approx(
        stats.t.logpdf(x, estimate.df, estimate.location, estimate.scale).sum()
    )
    assert estimate.log_likelihood >= stats.t.logpdf(x, *scipy_parameters).sum() - 1e-6
    assert mle("student_t", x * 1e-20, df=df if is_df_fixed else None).scale == pytest.approx(
        estimate.scale * 1e-20, abs=0, rel=1e-5
    )


def test_student_t_returns_infinite_df_for_light_tails():
    x = np.linspace(0, 1, 50)
    estimate = mle("student_t", x)
    assert (estimate.df, estimate.location, estimate.scale) == pytest.approx((np.inf, 0.5, x.std()))


def test_mixture_weights_minimize_kl_divergence():
    components, frequencies = np.array([[0.1, 0.2, 0.7], [0.4, 0.5, 0.1]]), [0.3, 0.2, 0.5]
    estimate = mle("mixture", frequencies, components=components)
    assert (estimate.shares[0], estimate.converged) == (pytest.approx(0.635155, abs=1e-6), True)
    grid = np.linspace(0, 1, 10_001)
    divergences = kl_divergence(frequencies, np.column_stack([grid, 1 - grid]) @ components)
    assert grid[divergences.argmin()] == pytest.approx(estimate.shares[0], abs=1e-4)
    assert mle("mixture", [0, 0, 9], components=components).shares == pytest.approx(
        [1, 0], abs=1e-9
    )


@pytest.mark.parametrize("seed", range(5))
def test_mixture_recovers_true_weights(seed):
    rng = np.random.default_rng(seed)
    components, weights = rng.dirichlet(np.full(40, 0.1), 8), rng.dirichlet(np.full(8, 0.5))
    estimate = mle("mixture", weights @ components, components=components)
    assert (estimate.shares, estimate.converged) == (pytest.approx(weights, abs=1e-5), True)


@pytest.mark.parametrize(
    ("arguments", "parameters", "message"),
    [
        (("poisson", [1]), {}, "'gaussian'"),
        (("gaussian", []), {}, "shape"),
        (("gaussian", [1, np.nan]), {}, "finite"),
        (("bernoulli", [0, 2]), {}, "item 1"),
        (("binomial", 11), {"trials": 10}, "from 0 to"),
        (("student_t", [1, 1, 1, 2]), {}, "no maximum"),
        (("mixture", [1, 1]), {"components": [[1, 0]]}, "outcome 1"),
    ],
)
def test_mle_rejects_invalid_arguments(arguments, parameters, message):
    with pytest.raises(ValueError, match=message):
        mle(*arguments, **parameters)


def test_mixture_preserves_rare_components():
    counts = np.array([1e6, 1, 1])
    estimate = mle("mixture", counts, components=np.eye(3))
    assert estimate.converged
    np.testing.assert_allclose(estimate.shares, counts / counts.sum())

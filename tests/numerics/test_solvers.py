import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import rosen, rosen_der, rosen_hess

from nearfield.numerics import bisect, gradient_descent, newton, newton_minimize

for_each_minimizer = pytest.mark.parametrize("minimize", [newton_minimize, gradient_descent])


def test_root_finders_match_known_results():
    assert [bisect(lambda k, n=n: k * k - n, 0, n, integer=True).x for n in (11, 1369)] == [3, 37]
    for derivative in (None, lambda x: math.log(x) + 1):
        result = newton(lambda x: x * math.log(x) - 16, 1, derivative)
        assert (result.x, result.converged) == (pytest.approx(7.792741452820329, rel=1e-15), True)
    assert newton(lambda x: x**4 - x**2 + 1, 0.001).converged is False


@given(st.integers(0, 10**60))
def test_integer_bisection_is_exact_at_any_size(n):
    result = bisect(lambda k: k * k - n, 0, n, integer=True)
    assert (result.x, result.converged) == (math.isqrt(n), True)
    assert bisect(lambda k: n - k * k, n + 1, 0, integer=True).x == math.isqrt(n)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=5), st.sampled_from([1, -1]))
def test_real_bisection_returns_exact_float_root(roots, sign):
    batch = bisect(lambda x: sign * (x - np.array(roots)), -1e300, 1e300)
    single = bisect(lambda x: sign * (x - roots[0]), 1e300, -1e300)
    assert (batch.x.tolist(), single.x) == (roots, roots[0])
    assert batch.converged.all()
    assert single.converged is True
    assert single.iterations <= 64


def test_integer_bisection_supports_full_int64_range():
    targets = np.array([-(2**63), -3, 2**62 + 1, 2**63 - 1])
    result = bisect(lambda k: (k > targets) * 1 - (k < targets), -(2**63), 2**63 - 1, integer=True)
    np.testing.assert_array_equal(result.x, targets)


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (np.cos, True),
        (lambda x: np.cbrt(x * x - 2), True),
        (lambda x: x**3 - 3.9 * x**2 + 5.07 * x - 2.197, True),
        (np.tan, False),
        (lambda x: 1 / (x - 1.5), False),
        (lambda x: np.where(x < 1.3, -1.0, 1.0), False),
        (lambda x: np.where(abs(x - 1.5) < 0.2, np.nan, x - 1.5), False),
    ],
)
def test_bisection_does_not_converge_at_poles_jumps_or_nan(f, expected):
    assert bisect(f, 1, 2).converged is expected
    assert bisect(f, [1, 1], 2).converged.tolist() == [expected] * 2


def test_bisection_rejects_invalid_bracket():
    with pytest.raises(ValueError, match="different signs"):
        bisect(np.exp, 0, 1)
    with pytest.raises(ValueError, match="problem 1"):
        bisect(lambda x: x - np.array([0.5, 5]), 0, 1)
    with pytest.raises(ValueError, match="finite"):
        bisect(np.sin, -1, np.inf)


@pytest.mark.parametrize(
    ("f", "x0", "root"),
    [
        (lambda x: (x - 1) ** 2, 3, 1),
        (lambda x: x**3, 1, 0),
        (np.sin, 0, 0),
        (lambda x: np.exp(x) - 1, 1, 0),
        (lambda x: 1e-200 * (x * x - 4), 1, 2),
        (lambda x: x * x - 1e-40, 3e-20, 1e-20),
        (lambda x: x * x + 1, 0, None),
        (lambda x: np.exp(-x), 0, None),
        (lambda x: np.exp(-x), 740, None),
        (np.cbrt, 1, None),
        (lambda x: x**3 - 2 * x + 2, 0, None),
        (lambda x: 1 / x, 1, None),
        (np.log, 5, None),
    ],
)
def test_newton_reports_convergence_only_at_roots(f, x0, root):
    result = newton(f, x0)
    assert result.converged is (root is not None)
    assert np.isfinite(result.x)
    assert root is None or abs(result.x - root) <= 1e-6 * (root or 1)


def test_newton_does_not_converge_on_small_step_from_large_derivative():
    assert not newton(lambda x: x - 5, 1, lambda x: 1e30).converged


def test_newton_reports_convergence_per_problem():
    squares = np.array([[2.0, 9], [-1, 1e10]])
    result = newton(lambda x: x * x - squares, 1.5, lambda x: 2 * x)
    assert result.converged.tolist() == [[True, True], [False, True]]
    np.testing.assert_allclose(
        result.x[result.converged], np.sqrt(squares[squares > 0]), rtol=1e-15
    )


def test_minimizer_steps_match_closed_form_on_quadratic():
    H, b = np.array([[3.0, 1], [1, 2]]), np.array([1.0, -4])
    problem = (lambda w: w @ H @ w / 2 - b @ w, [5, 5], lambda w: H @ w - b)
    result = newton_minimize(*problem, lambda w: H, max_iter=1)
    np.testing.assert_allclose(result.x, np.linalg.solve(H, b))
    result = gradient_descent(*problem, learning_rate=0.1, max_iter=1)
    np.testing.assert_allclose(result.x, [5, 5] - 0.1 * (H @ [5, 5] - b))
    assert not result.converged
    assert gradient_descent(*problem, learning_rate=0.1).converged


@pytest.mark.parametrize(
    ("minimize", "derivatives"),
    [
        (newton_minimize, (rosen_der, rosen_hess)),
        (newton_minimize, ()),
        (gradient_descent, (rosen_der,)),
    ],
)
def test_minimizers_solve_rosenbrock(minimize, derivatives):
    result = minimize(rosen, [-1.2, 1], *derivatives)
    assert result.converged
    np.testing.assert_allclose(result.x, 1, atol=1e-5)


@for_each_minimizer
@pytest.mark.parametrize(
    "f", [lambda x: -x * x, lambda x: x, lambda x: np.exp(-x), lambda x: x**3, np.log]
)
def test_minimizers_do_not_converge_without_minimum(minimize, f):
    result = minimize(f, 1.0, max_iter=300)
    assert result.converged is False
    assert np.isfinite(result.x)


def test_minimizers_escape_or_reject_maxima_and_saddle_points():
    for f, x0 in [(np.cos, 0.0), (lambda w: w[0] ** 2 + (w[1] ** 2 - 1) ** 2 - 1, [0.0, 0.0])]:
        result = newton_minimize(f, x0)
        assert (result.value, result.converged) == (pytest.approx(-1), True)
        assert not gradient_descent(f, x0).converged


@for_each_minimizer
@pytest.mark.parametrize("scale", [1e-20, 1, 1e20])
def test_minimizers_solve_batches_at_any_scale(minimize, scale):
    centers = np.random.default_rng(0).normal(size=(50, 3))
    by_entry = minimize(lambda x: scale * np.cosh(x - centers), np.zeros((50, 3)))
    by_row = minimize(lambda x: scale * np.cosh(x - centers).sum(axis=1), np.zeros((50, 3)))
    assert (by_entry.converged.shape, by_row.converged.shape) == ((50, 3), (50,))
    for result in (by_entry, by_row):
        assert result.converged.all()
        np.testing.assert_allclose(result.x, centers, atol=1e-6)


@for_each_minimizer
@pytest.mark.parametrize(
    ("f", "x0", "expected"),
    [
        (lambda x: x * math.log(x), 3, 1 / math.e),
        (lambda x: x - math.log(x), 5, 1),
        (lambda x: math.exp(x) - 2 * x, -10, math.log(2)),
        (lambda x: (x - 1e12) ** 2, 0, 1e12),
        (lambda x: (x - 3) ** 2, 1e-12, 3),
    ],
)
def test_minimizers_converge_despite_domain_errors_and_flat_regions(minimize, f, x0, expected):
    result = minimize(f, x0)
    assert (result.x, result.converged) == (pytest.approx(expected), True)


@for_each_minimizer
def test_minimizers_distinguish_minima_from_rounding_plateaus(minimize):
    result = minimize(lambda x: (x - 3) ** 2 + 1e12, 0)
    assert (result.x, result.converged) == (pytest.approx(3, abs=0.05), True)
    assert minimize(lambda x: max(0, x) ** 2 + 1, 2).converged
    assert not minimize(lambda x: x**3 + 1, 0, lambda x: 3 * x * x).converged


def test_newton_converts_only_math_errors_to_nan():
    assert not newton(lambda x: math.log(x) - 1, 10).converged
    with pytest.raises(ValueError, match="invalid literal"):
        newton(lambda x: x - 2, 1, lambda x: int("one"))


@pytest.mark.parametrize(
    ("f", "x0", "root"),
    [
        (lambda x: x - 1e12, 0, 1e12),
        (lambda x: x * x - 1e20, 1, 1e10),
        (lambda x: (x - 1) ** 3, 3, 1),
    ],
)
def test_newton_finds_distant_and_multiple_roots(f, x0, root):
    result = newton(f, x0)
    assert (result.x, result.converged) == (pytest.approx(root, rel=1e-8), True)


def test_newton_minimizes_a_quartic_and_badly_scaled_least_squares():
    result = newton_minimize(lambda x: x**4, 1)
    assert (result.x, result.converged) == (pytest.approx(0, abs=1e-5), True)
    A, scales = np.random.default_rng(0).normal(size=(30, 3)), np.array([1, 1e-4, 1e6])
    X, y = A * scales, A @ [1, 2, 3] + np.cos(np.arange(30))
    result = newton_minimize(
        lambda w: ((X @ w - y) ** 2).sum(), np.zeros(3), lambda w: 2 * (X @ w - y) @ X
    )
    assert result.converged
    np.testing.assert_allclose(result.x * scales, np.linalg.lstsq(A, y)[0], rtol=1e-6)

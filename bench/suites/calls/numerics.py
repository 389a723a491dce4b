"""Solvers and statistics. The size is the number of problems, variables or values."""

import numpy as np
from scipy import optimize, stats
from scipy.optimize import elementwise

from nearfield import numerics, tables

from ...case import Workloads
from .registry import register_benchmark


def _generate_cubes(problem_count: int) -> np.ndarray | float:
    return np.random.default_rng(0).uniform(1, 900, problem_count) if problem_count > 1 else 20.0


@register_benchmark("SciPy", 1, 100_000, 1_000_000)
def prepare_newton(problem_count: int) -> Workloads:
    cubes = _generate_cubes(problem_count)
    arguments = lambda x: x * x * x - cubes, cubes * 0 + 5, lambda x: 3 * x * x
    yield lambda: numerics.newton(*arguments)
    yield lambda: optimize.newton(*arguments, tol=1e-10)


@register_benchmark("SciPy", 1, 10_000, 100_000)
def prepare_bisect(problem_count: int) -> Workloads:
    cubes = _generate_cubes(problem_count)
    yield lambda: numerics.bisect(lambda x: x * x * x - cubes, 0, 10)
    if problem_count == 1:
        yield lambda: optimize.bisect(lambda x: x * x * x - cubes, 0, 10, xtol=1e-300)
    else:
        yield lambda: elementwise.find_root(
            lambda x, cube: x * x * x - cube, (0, 10), args=(cubes,)
        )


@register_benchmark("SciPy", 2, 20, 200)
def prepare_newton_minimize(variable_count: int) -> Workloads:
    objective, gradient, hessian = optimize.rosen, optimize.rosen_der, optimize.rosen_hess
    x0 = np.zeros(variable_count)
    yield lambda: numerics.newton_minimize(objective, x0, gradient, hessian, max_iter=5000)
    yield lambda: optimize.minimize(objective, x0, jac=gradient, hess=hessian, method="trust-exact")


@register_benchmark("SciPy", 10, 1_000_000, 10_000_000)
def prepare_kl_divergence(value_count: int) -> Workloads:
    p, q = np.random.default_rng(0).random((2, value_count))
    yield lambda: numerics.kl_divergence(p, q)
    yield lambda: stats.entropy(p, q)


@register_benchmark("SciPy", 10, 1_000_000, 10_000_000)
def prepare_gaussian_mle(value_count: int) -> Workloads:
    values = np.random.default_rng(0).normal(size=value_count)
    yield lambda: numerics.mle("gaussian", values)
    yield lambda: stats.norm.fit(values)


@register_benchmark("ckmeans", 100, 100_000, 1_000_000)
def prepare_three_bins(value_count: int) -> Workloads:
    values = np.random.default_rng(0).gamma(2, size=value_count)
    yield lambda: tables.optimal_bins(values, 3)
    from ckmeans import ckmeans

    yield lambda: ckmeans(values, 3)

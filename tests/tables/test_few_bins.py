"""Binning into so few bins that most cuts are pruned, against dynamic programming on all cuts."""

import numpy as np
import pytest

from nearfield.tables import optimal_bins

GENERATORS = {
    "gamma": lambda rng, size: rng.gamma(2, size=size),
    "evenly_spaced": lambda rng, size: np.arange(size, dtype=float),
    "heavy_tails": lambda rng, size: rng.standard_cauchy(size),
    "equal_modes": lambda rng, size: rng.normal(size=size) + 12 * (np.arange(size) % 7),
}


def compute_min_error(values, weights, bin_count):
    prefixes = (np.cumsum(np.r_[0, weights * values**power]) for power in range(3))
    total_weights, sums, squares = (prefix - prefix[:, None] for prefix in prefixes)
    with np.errstate(invalid="ignore"):
        errors = np.where(total_weights > 0, squares - sums**2 / total_weights, np.inf)
    best = errors[0]
    for _ in range(bin_count - 1):
        best = (best[:, None] + errors).min(axis=0)
    return best[-1]


@pytest.mark.kernels
@pytest.mark.parametrize("distribution", GENERATORS)
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize(("value_count", "bin_count"), [(130, 2), (500, 3), (1200, 4)])
def test_error_is_minimal(distribution, is_weighted, value_count, bin_count):
    rng = np.random.default_rng(value_count)
    values = np.sort(GENERATORS[distribution](rng, value_count))
    weights = rng.lognormal(0, 2, value_count) if is_weighted else np.ones(value_count)
    result = optimal_bins(values, bin_count, weights=weights)
    assert len(result.bins) == bin_count
    assert result.sse == pytest.approx(compute_min_error(values, weights, bin_count), rel=1e-9)

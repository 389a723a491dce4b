from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearfield.tables import OptimalBinner, optimal_bins

EXAMPLE = [3, 1, 18, 11, 13, 17]


def compute_exact_error(pairs):
    total = sum(weight for _, weight in pairs)
    mean = total and sum(Fraction(value) * weight for value, weight in pairs) / total
    return sum(weight * (Fraction(value) - mean) ** 2 for value, weight in pairs)


def compute_min_errors(values, max_bin_count):
    """Return the minimum error for 1 to `max_bin_count` bins, by quadratic dynamic programming."""
    value_count = len(values)
    errors = np.full((value_count + 1, value_count + 1), np.inf)
    for start in range(value_count):
        suffix = values[start:] - values[start]
        errors[start, start + 1 :] = np.cumsum(suffix**2) - np.cumsum(suffix) ** 2 / np.arange(
            1, len(suffix) + 1
        )
    min_errors = [errors[0]]
    while len(min_errors) < max_bin_count:
        min_errors.append((min_errors[-1][:, None] + errors).min(axis=0))
    return [row[-1] for row in min_errors]


def test_optimal_bins_matches_reference_example():
    ordered = optimal_bins(EXAMPLE, 4, sort=False, table=True)
    assert ([bin_values.tolist() for bin_values in ordered.bins], ordered.sse) == (
        [[3, 1], [18], [11, 13], [17]],
        4,
    )
    _ = np.nan
    expected_table = [
        [_, _, _, 56 / 3, 8, 0],
        [_, _, 56 / 3, 2, 0, _],
        [_, 56 / 3, 2, 0, _, _],
        [4, 2, 0, _, _, _],
    ]
    np.testing.assert_allclose(ordered.table, expected_table)
    assert ordered.labels.tolist() == [0, 0, 1, 2, 2, 3]
    assert optimal_bins(EXAMPLE, 4).sse == 2.5


@settings(max_examples=400)
@given(
    pairs=st.lists(
        st.tuples(
            st.builds(
                float.__add__,
                st.sampled_from([0.0, 0.0, -1e9, 1e11]),
                st.integers(-6, 6).map(float),
            ),
            st.integers(0, 3),
        ),
        min_size=1,
        max_size=8,
    ).filter(lambda pairs: any(weight for _, weight in pairs)),
    sort=st.booleans(),
    data=st.data(),
)
def test_optimal_bins_matches_exhaustive_search_in_exact_arithmetic(pairs, sort, data):
    values, weights = map(np.array, zip(*pairs, strict=True))
    n_bins = data.draw(st.integers(1, np.count_nonzero(weights)))
    ordered_pairs = sorted(pairs) if sort else pairs
    expected = min(
        sum(
            compute_exact_error(ordered_pairs[start:end])
            for start, end in pairwise([0, *cuts, len(pairs)])
        )
        for cuts in combinations(range(1, len(pairs)), n_bins - 1)
    )
    binning = optimal_bins(values, n_bins, sort=sort, weights=weights)
    groups = [np.flatnonzero(binning.labels == label) for label in range(len(binning.bins))]
    actual = sum(compute_exact_error([pairs[index] for index in group]) for group in groups)
    assert [float(actual), binning.sse] == pytest.approx([float(expected)] * 2, rel=1e-9, abs=1e-9)
    assert len(binning.bins) == (min(n_bins, len(set(values[weights > 0]))) if sort else n_bins)
    for group, bin_values, mean in zip(groups, binning.bins, binning.means, strict=True):
        assert sorted(values[group]) == sorted(bin_values)
        assert mean == pytest.approx(np.average(values[group], weights=weights[group]), abs=1e-3)
    if sort:
        np.testing.assert_array_equal(
            np.searchsorted(binning.edges, values, "right"), binning.labels
        )


GENERATORS = {
    "log-normal": lambda rng: rng.lognormal(0, 2, 900),
    "evenly spaced with tied optima": lambda rng: np.arange(900.0),
    "descending": lambda rng: -np.sort(rng.normal(size=900)),
    "random walk": lambda rng: rng.normal(size=900).cumsum(),
    "steps": lambda rng: np.repeat(rng.normal(0, 5, 30), 30) + rng.normal(size=900),
    "few values": lambda rng: rng.integers(0, 3, 900).astype(float),
    "outliers": lambda rng: np.r_[-1e40, rng.normal(size=898), 1e30],
}


@pytest.mark.parametrize("generate_values", GENERATORS.values(), ids=GENERATORS)
@pytest.mark.parametrize("sort", [True, False])
def test_optimal_bins_matches_quadratic_dynamic_program(generate_values, sort):
    values = generate_values(np.random.default_rng(0))
    expected = compute_min_errors(np.sort(values) if sort else values, 500)
    for n_bins in (1, 2, 3, 4, 7, 20, 101, 500):
        actual = optimal_bins(values, n_bins, sort=sort).sse
        assert actual == pytest.approx(expected[n_bins - 1], rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (float, 1e-200, 0),
        (float, 1e140, 0),
        (float, 1, 1e15),
        (np.int64, 1, 2**62),
        (np.float32, 1, 1e6),
    ],
)
def test_optimal_bins_is_invariant_to_offset_and_scale(sort, dtype, scale, offset):
    values = np.random.default_rng(0).integers(0, 10_000, 3000)
    expected = optimal_bins(values, 9, sort=sort)
    actual = optimal_bins(values.astype(dtype) * dtype(scale) + dtype(offset), 9, sort=sort)
    np.testing.assert_array_equal(actual.labels, expected.labels)
    assert actual.sse == pytest.approx(expected.sse * scale**2)


def test_binner_encodes_and_decodes_columns():
    frame = pd.DataFrame({"a": [1, 2, 10, 12, 30], "b": [7, 7, 7, 8, 8]})
    binner = OptimalBinner(3).set_output(transform="pandas").fit(frame)
    codes = binner.transform(pd.DataFrame({"a": [-9, 6, 99], "b": [7.4, 7.5, 0]}))
    assert codes.to_dict("list") == {"a": [0, 1, 2], "b": [0, 1, 0]}
    assert binner.inverse_transform(codes).tolist() == [[1.5, 7], [11, 8], [30, 7]]
    assert [edges.tolist() for edges in binner.bin_edges_] == [[1, 6, 21, 30], [7, 7.5, 8]]
    assert OptimalBinner(2, encode="mean").fit_transform(frame)[0].tolist() == [6.25, 7]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2], {"n_bins": 3}, "exceeds the 2 values"),
        ([1, 2], {"n_bins": 0}, "n_bins"),
        ([], {"n_bins": 1}, "0 sample"),
        ([[1], [2]], {"n_bins": 1}, "1-D"),
        ([1, np.nan], {"n_bins": 1}, "row 1 "),
        ([1, 2], {"n_bins": 1, "weights": [1, -1]}, "item 1 of weights"),
        ([1, 2], {"n_bins": 1, "table": True}, "sort=False"),
        (np.resize([0, 1], 10**5), {"n_bins": 10**4, "sort": False}, "at most"),
    ],
)
def test_optimal_bins_rejects_invalid_arguments(values, options, message):
    with pytest.raises(ValueError, match=message):
        optimal_bins(values, **options)

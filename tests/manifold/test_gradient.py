"""Tests of each term of t-SNE's objective against a NumPy reference implementation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.special import rel_entr
from scipy.stats import entropy

from helpers import make_curved_manifold
from nearfield import _core
from nearfield.neighbors import knn_graph

EXECUTION = _core.ExecutionContext(2)


def to_graph_arrays(matrix):
    return matrix.indptr.astype(np.int64), matrix.indices, matrix.data.astype(np.float32)


def compute_row_affinities(distances, perplexity):
    """Return p(j|i) for one row of distances."""
    matrix = csr_array(np.vstack([np.ones(len(distances))] * len(distances)))
    matrix.data = np.tile(distances, len(distances))
    return _core.compute_conditional_affinities(EXECUTION, to_graph_arrays(matrix), perplexity)[
        : len(distances)
    ]


def make_problem(row_count, dimensions, std):
    weights = knn_graph(make_curved_manifold(row_count), min(12, row_count - 1)).to_sparse()
    weights.data = _core.compute_conditional_affinities(EXECUTION, to_graph_arrays(weights), 4)
    P = (weights + weights.T).toarray().astype(np.float64)
    Y = std * np.random.default_rng(0).standard_normal((row_count, dimensions), np.float32)
    return to_graph_arrays(weights), P / P.sum(), Y


def compute_kernel(Y):
    return 1 / (1 + cdist(Y, Y, "sqeuclidean")) - np.eye(len(Y))


def compute_divergence(P, Y):
    kernel = compute_kernel(Y)
    return rel_entr(P, kernel / kernel.sum()).sum()


def compute_gradient(P, Y):
    kernel = compute_kernel(Y)
    forces = 4 * (P - kernel / kernel.sum()) * kernel
    return forces.sum(axis=1, keepdims=True) * Y - forces @ Y


def compute_relative_error(actual, expected):
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


@pytest.mark.kernels
@given(
    seed=st.integers(0, 1000),
    distance_count=st.integers(8, 200),
    perplexity_fraction=st.floats(0.15, 0.9),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    offset=st.sampled_from([0, 1e4]),
)
def test_affinities_match_perplexity_for_any_scale_and_offset(
    seed, distance_count, perplexity_fraction, scale, offset
):
    spacing = np.random.default_rng(seed).permutation(1000)[:distance_count] / 100
    distances = ((offset + spacing) * scale).astype(np.float32)
    p = compute_row_affinities(distances, perplexity_fraction * distance_count)
    assert p.sum() == pytest.approx(1, abs=1e-5)
    assert np.exp(entropy(p)) == pytest.approx(perplexity_fraction * distance_count, rel=1e-3)


@pytest.mark.kernels
def test_affinities_are_gaussian_in_distance():
    distances = np.linspace(1, 2, 30, dtype=np.float32)
    derivatives = np.diff(np.log(compute_row_affinities(distances, 12))) / np.diff(distances**2)
    np.testing.assert_allclose(derivatives, derivatives[0], rtol=1e-3)


@pytest.mark.kernels
@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_exact_gradient_matches_finite_differences(dimensions):
    edges, P, Y = make_problem(37, dimensions, 2)
    steps = 1e-5 * np.eye(Y.size).reshape(-1, *Y.shape)
    derivatives = [
        (compute_divergence(P, Y + step) - compute_divergence(P, Y - step)) / 2e-5 for step in steps
    ]
    divergence, actual = _core.compute_tsne_gradient(EXECUTION, edges, Y, None)
    assert divergence == pytest.approx(compute_divergence(P, Y), rel=1e-3)
    assert compute_relative_error(actual.ravel(), derivatives) < 2e-3


@pytest.mark.kernels
@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("row_count", [3, 16, 17, 65, 1100])
def test_barnes_hut_at_angle_zero_matches_exact_gradient(row_count, dimensions):
    edges, P, Y = make_problem(row_count, dimensions, 10)
    exact_gradient, tree_gradient = (
        _core.compute_tsne_gradient(EXECUTION, edges, Y, angle)[1] for angle in (None, 0)
    )
    assert compute_relative_error(tree_gradient, exact_gradient) < 1e-5
    assert compute_relative_error(exact_gradient, compute_gradient(P, Y)) < 2e-3


@pytest.mark.parametrize("dimensions", [1, 2, 3])
@pytest.mark.parametrize("std", [0.01, 1, 30])
def test_barnes_hut_at_default_angle_approximates_exact_gradient(dimensions, std):
    edges, P, Y = make_problem(800, dimensions, std)
    divergence, actual = _core.compute_tsne_gradient(EXECUTION, edges, Y, 0.7)
    assert divergence == pytest.approx(compute_divergence(P, Y), rel=2e-3)
    assert compute_relative_error(actual, compute_gradient(P, Y)) < 0.06


def test_gradient_is_exact_if_edges_are_merged_in_several_passes():
    generator = np.random.default_rng(0)
    weights = generator.random((2900, 2900), np.float32) ** 8  # over 2^23 edges
    np.fill_diagonal(weights, 0)
    P = (weights + weights.T) / (2 * weights.sum(dtype=np.float64))
    Y = generator.standard_normal((len(P), 2), np.float32)
    edges = to_graph_arrays(csr_array(weights))
    divergence, actual = _core.compute_tsne_gradient(EXECUTION, edges, Y, None)
    assert divergence == pytest.approx(compute_divergence(P, Y), rel=1e-3)
    assert compute_relative_error(actual, compute_gradient(P, Y)) < 2e-3

"""Compares `KnnGraph.with_neighbors` for a larger count with brute force."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from helpers import (
    METRICS,
    assert_valid_graph,
    compute_recall,
    compute_true_distances,
    make_curved_manifold,
)
from nearfield import _core
from nearfield.neighbors import KnnGraph, knn_graph

ROW_COUNT = 12_003
X = make_curved_manifold(ROW_COUNT)
ROWS = np.arange(ROW_COUNT)[:, None]


def assert_approximates_brute_force(graph, dense_rows, k):
    assert graph.n_neighbors == k
    assert not graph.exact  # the brute-force fallback would take quadratic time
    assert_valid_graph(graph)
    assert graph.recall >= 0.99
    assert compute_recall(graph, dense_rows) == pytest.approx(graph.recall, abs=0.005)
    rows = np.arange(0, len(dense_rows), 199)
    true_distances = compute_true_distances(dense_rows, rows, graph.metric)
    expected = np.take_along_axis(true_distances, graph.indices[rows], 1)
    assert_allclose(graph.distances[rows], expected, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("initial_k", "k"), [(1, 5), (2, 60), (15, 16), (15, 90)])
def test_widened_graph_matches_brute_force(metric, initial_k, k):
    actual = knn_graph(X, initial_k, metric=metric).with_neighbors(k)
    assert actual.metric == metric
    assert_approximates_brute_force(actual, X, k)


BAD_EDGES = {
    "random": np.random.default_rng(0).integers(ROW_COUNT, size=(ROW_COUNT, 5)),
    "self-loops": np.tile(ROWS, 5),
    "single hub": np.zeros((ROW_COUNT, 5), np.uint8),
    "components of 4": ROWS ^ [1, 2, 3],
    "out of range": np.tile([-1, ROW_COUNT, 2**31 - 1, -(2**40)], (ROW_COUNT, 1)),
    "no edges": np.empty((ROW_COUNT, 0), np.int32),
}


@pytest.mark.parametrize("indices", BAD_EDGES.values(), ids=BAD_EDGES)
def test_widening_recovers_from_bad_edges_and_distances(indices):
    graph = KnnGraph(indices, np.zeros(indices.shape), data=X, recall=1.0)
    assert_approximates_brute_force(graph.with_neighbors(30), X, 30)


@pytest.mark.parametrize("noise", [0, 1e-3], ids=["duplicates", "tight clusters"])
@pytest.mark.parametrize("component_size", [8, 16, 100])
def test_widening_connects_small_components(component_size, noise):
    generator = np.random.default_rng(0)
    rows = generator.permutation(X[: 16_000 // component_size].repeat(component_size, axis=0))
    rows += noise * generator.standard_normal(rows.shape, np.float32)
    actual = knn_graph(rows, 5).with_neighbors(45)
    if component_size == 16:  # the forward links stay in a component; `knn_graph` is exact here too
        assert_valid_graph(actual)
        assert compute_recall(actual, rows) >= 0.985
    else:
        assert_approximates_brute_force(actual, rows, 45)


def test_nn_descent_builds_and_widens_graph_of_sparse_rows():
    dense_rows = np.maximum(make_curved_manifold(70_000, 40), 0)
    graph = knn_graph(csr_array(dense_rows), 8)
    assert_approximates_brute_force(graph, dense_rows, 8)
    assert_approximates_brute_force(graph.with_neighbors(20), dense_rows, 20)


def test_widening_reaches_recall_on_gaussian_noise():
    rows = np.random.default_rng(0).standard_normal((12_000, 48), np.float32)
    assert compute_recall(knn_graph(rows, 5).with_neighbors(20), rows) >= 0.985


def test_widening_keeps_every_exact_initial_edge():
    """A new search would miss some of these edges."""
    rows = make_curved_manifold(ROW_COUNT, 40, intrinsic_dimension=12)
    initial = replace(knn_graph(rows, 15, target_recall=1), exact=False)
    actual = initial.with_neighbors(20)
    assert not actual.exact
    assert_allclose(actual.distances[:, :15], initial.distances, rtol=1e-5)


@pytest.mark.parametrize("initial_k", [1, 15])
def test_widening_is_bitwise_equal_at_any_thread_count(initial_k):
    graph = knn_graph(X, initial_k)
    expected, actual = (graph.with_neighbors(40, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert_array_equal(actual.indices, expected.indices)
    assert_array_equal(actual.distances, expected.distances)
    assert actual.recall == expected.recall


@pytest.mark.parametrize(("row_count", "target_recall"), [(300, 0.99), (ROW_COUNT, 1)])
def test_widened_exact_graph_is_exact(row_count, target_recall):
    actual = knn_graph(X[:row_count], 5, target_recall=target_recall).with_neighbors(20)
    expected = knn_graph(X[:row_count], 20, target_recall=1)
    assert actual.exact
    assert_array_equal(actual.indices, expected.indices)
    assert_array_equal(actual.distances, expected.distances)


def test_widening_reports_progress_and_propagates_interrupt():
    arguments = X, _core.Metric.euclidean, knn_graph(X, 5).indices, 300, 0.99, 0
    fractions = []
    execution = _core.ExecutionContext(2, lambda _, fraction: fractions.append(fraction))
    _core.widen_knn_graph(execution, *arguments)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert fractions == sorted(fractions)

    def interrupt_search(_, fraction):
        if 0 < fraction < 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        _core.widen_knn_graph(_core.ExecutionContext(1, interrupt_search), *arguments)


def test_widening_rejects_invalid_counts():
    graph = knn_graph(X[:10], 3)
    with pytest.raises(ValueError, match="at most 9"):
        graph.with_neighbors(10)
    with pytest.raises(ValueError, match="10 rows, but its data has 20"):
        replace(graph, data=X[:20]).with_neighbors(5)

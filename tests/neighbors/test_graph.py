import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from helpers import (
    METRICS,
    assert_valid_graph,
    compute_recall,
    compute_true_distances,
    make_curved_manifold,
)
from nearfield.neighbors import KnnGraph, knn_graph


@pytest.mark.kernels
@given(st.data(), st.sampled_from(["euclidean", "manhattan"]))
def test_exact_graph_matches_brute_force_with_ties_broken_by_index(data, metric):
    shape = data.draw(st.tuples(st.integers(2, 70), st.integers(1, 35)))
    X = data.draw(arrays(np.int8, shape, elements=st.integers(-3, 3)))
    k = data.draw(st.integers(1, len(X) - 1))
    distances = compute_true_distances(X, np.arange(len(X)), metric)
    graph = knn_graph(X, k, metric=metric)
    assert graph.exact
    np.testing.assert_array_equal(graph.indices, np.argsort(distances, kind="stable")[:, :k])
    np.testing.assert_allclose(graph.distances, np.sort(distances)[:, :k], rtol=1e-6)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("shape", "k"),  # with much fewer rows, the exact search would be faster
    [
        pytest.param((12_001, 7), 1, marks=pytest.mark.kernels),
        pytest.param((9001, 24), 15, marks=pytest.mark.kernels),
        ((12_001, 50), 90),
        ((4003, 301), 15),
    ],
    ids=str,
)
def test_approximate_graph_reaches_target_recall_with_true_distances(metric, shape, k):
    X = make_curved_manifold(*shape)
    graph = knn_graph(X, k, metric=metric)
    assert not graph.exact
    assert_valid_graph(graph)
    assert graph.recall >= 0.99
    assert compute_recall(graph, X) >= 0.985
    rows = np.arange(0, len(X), 199)
    expected = np.take_along_axis(compute_true_distances(X, rows, metric), graph.indices[rows], 1)
    np.testing.assert_allclose(graph.distances[rows], expected, rtol=1e-4, atol=1e-12)


@pytest.mark.parametrize("column_count", [16, 64])
def test_knn_graph_reaches_recall_on_gaussian_noise(column_count):
    X = np.random.default_rng(0).standard_normal((20_000, column_count), np.float32)
    assert compute_recall(knn_graph(X), X) >= 0.985


@pytest.mark.parametrize("target_recall", [0.8, 0.999, 1])
def test_reported_recall_reaches_target_and_matches_true_recall(target_recall):
    X = make_curved_manifold(12_000, 40, intrinsic_dimension=12)
    graph = knn_graph(X, target_recall=target_recall)
    assert graph.recall >= target_recall
    assert graph.recall == pytest.approx(
        compute_recall(graph, X, 1000), abs=0.1 * (1 - target_recall) + 1e-3
    )


def test_to_sparse_stores_distances_and_explicit_zeros():
    matrix = knn_graph([[0], [0], [3]], 1).to_sparse()
    assert matrix.toarray().tolist() == [[0, 0, 0], [0, 0, 0], [3, 0, 0]]
    assert matrix.nnz == 3


def test_with_neighbors_truncates_and_widens_unpickled_graph():
    X = make_curved_manifold(300)
    graph = pickle.loads(pickle.dumps(knn_graph(X, 10, metric="cosine")))
    for k in (4, 25):
        expected = knn_graph(X, k, metric="cosine").indices
        np.testing.assert_array_equal(graph.with_neighbors(k).indices, expected)
    with pytest.raises(ValueError, match="no data"):
        KnnGraph(graph.indices, graph.distances).with_neighbors(11)

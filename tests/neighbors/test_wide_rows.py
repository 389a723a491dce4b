"""Graphs and queries of rows that are wide enough to be searched on byte codes."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import (
    assert_valid_graph,
    compute_distances,
    compute_recall,
    compute_true_distances,
    make_curved_manifold,
)
from nearfield.neighbors import NearestNeighbors, knn_graph


def make_embeddings(row_count=6000, column_count=200, seed=0):
    rows = make_curved_manifold(row_count, column_count, intrinsic_dimension=14, seed=seed)
    return rows.astype(np.float32)


def scale_one_column(X, rng):
    X[:, -1] *= 30


def replace_one_column_by_large_values(X, rng):
    X[:, 3] = rng.uniform(0, 1e5, len(X))


def add_outliers(X, rng):
    X[::500] *= 1e6


def duplicate_rows(X, rng):
    X[:2000] = X[0]
    X[2000:3000] = X[3000:4000]


def add_near_duplicates(X, rng):
    X[:3000] = np.repeat(X[:30], 100, axis=0) + 1e-3 * rng.standard_normal(X[:3000].shape)


def vary_row_norms(X, rng):
    X *= rng.lognormal(0, 1.5, (len(X), 1))


def separate_clusters(X, rng):
    X += 100 * rng.standard_normal((5, X.shape[1]))[rng.integers(5, size=len(X))]


def replace_by_noise(X, rng):
    X[:] = rng.standard_normal(X.shape)


DISTORTIONS = [
    scale_one_column,
    replace_one_column_by_large_values,
    add_outliers,
    duplicate_rows,
    add_near_duplicates,
    vary_row_norms,
    separate_clusters,
    replace_by_noise,
]


def assert_true_distances(graph, X):
    rows = np.arange(0, len(X), 97)
    distances = compute_true_distances(X, rows, graph.metric)
    expected = np.take_along_axis(distances, graph.indices[rows], 1)
    np.testing.assert_allclose(graph.distances[rows], expected, rtol=1e-4, atol=1e-12)


def compute_query_recall(indices, distances):
    kth_distances = np.sort(distances)[:, indices.shape[1] - 1, None]
    return np.mean(np.take_along_axis(distances, indices, 1) <= kth_distances * (1 + 1e-6))


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("metric", "column_count", "k"),
    [("cosine", 384, 15), ("euclidean", 129, 1), ("correlation", 200, 90)],
)
def test_graph_matches_brute_force(metric, column_count, k):
    X = make_embeddings(5003, column_count)
    graph = knn_graph(X, k, metric=metric)
    assert not graph.exact
    assert_valid_graph(graph)
    assert graph.recall >= 0.99
    assert compute_recall(graph, X) >= 0.985
    assert_true_distances(graph, X)


@pytest.mark.parametrize("distort", DISTORTIONS)
def test_graph_and_queries_keep_their_recall_on_distorted_rows(distort):
    X = make_embeddings()
    distort(X, np.random.default_rng(0))
    graph = knn_graph(X)
    assert_valid_graph(graph)
    assert compute_recall(graph, X) >= 0.985
    assert_true_distances(graph, X)

    queries, fitted_rows = X[7::20], np.delete(X, np.s_[7::20], axis=0)
    distances, indices = NearestNeighbors(10).fit(fitted_rows).kneighbors(queries)
    true_distances = compute_distances(queries, fitted_rows)
    assert compute_query_recall(indices, true_distances) >= 0.975
    np.testing.assert_allclose(distances, np.take_along_axis(true_distances, indices, 1), rtol=1e-4)


@settings(max_examples=8)
@given(st.integers(4000, 5000), st.integers(96, 270), st.integers(1, 60), st.integers(0, 100))
def test_graph_is_valid_for_any_shape(row_count, column_count, k, seed):
    X = make_embeddings(row_count, column_count, seed)
    graph = knn_graph(X, k, random_state=seed)
    assert_valid_graph(graph)
    assert compute_recall(graph, X, 300) >= 0.97


@pytest.mark.parametrize("target_recall", [0.8, 0.95, 0.999])
def test_reported_recall_matches_true_recall(target_recall):
    X = make_embeddings(8000, 128)
    graph = knn_graph(X, target_recall=target_recall)
    assert graph.recall >= target_recall
    assert graph.recall == pytest.approx(
        compute_recall(graph, X, 1000), abs=0.1 * (1 - target_recall) + 1e-3
    )


def test_zero_rows_are_at_cosine_distance_zero_from_each_other_only():
    X = make_embeddings(column_count=128)
    X[::200] = 0
    graph = knn_graph(X, metric="cosine")
    assert not graph.distances[::200].any()
    assert (graph.indices[::200] % 200 == 0).all()
    assert (graph.distances[1::200] > 0).all()
    distances, _ = NearestNeighbors(3, metric="cosine").fit(X[X.any(axis=1)]).kneighbors(X[:1])
    np.testing.assert_allclose(distances, 1, rtol=1e-6)


def test_results_do_not_depend_on_the_thread_count():
    X = make_embeddings(9000)
    duplicate_rows(X, None)
    graphs = [knn_graph(X, n_jobs=n_jobs) for n_jobs in (1, 2, 7)]
    results = [NearestNeighbors(n_jobs=n_jobs).fit(X).kneighbors(X[::9] + 0.1) for n_jobs in (1, 7)]
    for graph in graphs[1:]:
        np.testing.assert_array_equal(graph.indices, graphs[0].indices)
        np.testing.assert_array_equal(graph.distances, graphs[0].distances)
    np.testing.assert_array_equal(results[0], results[1])


@pytest.mark.kernels
def test_queries_match_brute_force_in_any_batch_and_after_pickling():
    X = make_embeddings(6300)
    queries, fitted_rows = X[:300], X[300:]
    index = NearestNeighbors(10, metric="cosine").fit(fitted_rows)
    distances, indices = index.kneighbors(queries)
    assert compute_query_recall(indices, compute_distances(queries, fitted_rows, "cosine")) >= 0.975
    restored = pickle.loads(pickle.dumps(index))
    np.testing.assert_array_equal(restored.kneighbors(queries), (distances, indices))
    np.testing.assert_array_equal(index.kneighbors(queries[5:6]), (distances[5:6], indices[5:6]))


def test_corrupt_cell_offsets_are_rejected():
    X = make_embeddings(4000)
    index = pickle.loads(pickle.dumps(NearestNeighbors().fit(X)))
    index._index._saved_layers[2][1] = len(X) + 1
    with pytest.raises(ValueError, match="corrupt"):
        index.kneighbors(X[:1])


@pytest.mark.kernels
def test_query_for_many_neighbors_is_exact():
    X = make_embeddings(4040).astype(np.float64)
    queries, fitted_rows = X[:40], X[40:]
    distances, indices = NearestNeighbors().fit(fitted_rows).kneighbors(queries, 200)
    true_distances = compute_distances(queries, fitted_rows)
    np.testing.assert_array_equal(indices, np.argsort(true_distances)[:, :200])
    np.testing.assert_allclose(distances, np.sort(true_distances)[:, :200], rtol=1e-12)

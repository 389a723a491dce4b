"""Compares the approximate search of text-like sparse rows with brute force."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances

from helpers import assert_valid_graph
from nearfield import _core
from nearfield.neighbors import KnnGraph, knn_graph
from nearfield.neighbors._metrics import convert_rows_and_metric

# Enough rows that the exact search is slower.
ROW_COUNT = 24_003
COLUMN_COUNT = 20_000


def make_tf_idf_rows(words_per_row=16):
    """Return unit TF-IDF rows of Zipf-distributed words."""
    generator = np.random.default_rng(0)
    words = (COLUMN_COUNT ** generator.random(ROW_COUNT * words_per_row)).astype(np.int32) - 1
    coordinates = np.repeat(np.arange(ROW_COUNT, dtype=np.int32), words_per_row), words
    counts = sparse.csr_array((np.ones(len(words)), coordinates), (ROW_COUNT, COLUMN_COUNT))
    return sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))


X = make_tf_idf_rows()


def assert_reaches_recall(graph, target_recall):
    """Assert true distances and the recall on a sample of rows."""
    rows = np.arange(0, graph.n_samples, 120)
    assert_valid_graph(graph)
    assert graph.recall >= target_recall
    true_distances = pairwise_distances(graph.data[rows], graph.data, graph.metric)
    true_distances[np.arange(len(rows)), rows] = np.inf
    expected = np.take_along_axis(true_distances, graph.indices[rows], 1)
    assert_allclose(graph.distances[rows], expected, rtol=1e-4, atol=1e-6)
    kth_distances = np.partition(true_distances, graph.n_neighbors - 1)[:, [graph.n_neighbors - 1]]
    miss_rate = np.mean(expected > kth_distances + 1e-6)
    assert miss_rate <= 1.5 * (1 - target_recall)  # allows for the error of both samples


@pytest.mark.parametrize(
    ("metric", "k", "target_recall"),
    [("cosine", 15, 0.99), ("euclidean", 45, 0.95)],
)
def test_approximate_graph_reaches_target_recall(metric, k, target_recall):
    graph = knn_graph(X, k, metric=metric, target_recall=target_recall)
    assert not graph.exact
    assert_reaches_recall(graph, target_recall)


@pytest.mark.kernels
def test_approximate_graph_is_bitwise_equal_at_any_thread_count():
    expected, actual = (
        knn_graph(X, metric="cosine", target_recall=0.9, n_jobs=n_jobs) for n_jobs in (1, 3)
    )
    assert not actual.exact
    assert_reaches_recall(actual, 0.9)
    assert_array_equal(actual.indices, expected.indices)
    assert_array_equal(actual.distances, expected.distances)
    assert actual.recall == expected.recall


def test_widened_graph_reaches_target_recall():
    no_edges = np.empty((ROW_COUNT, 0), np.int32)
    graph = KnnGraph(no_edges, np.empty((ROW_COUNT, 0)), "cosine", X).with_neighbors(15)
    assert not graph.exact
    assert_reaches_recall(graph, 0.99)


def test_signed_entries_reach_target_recall():
    signed = X.copy()
    signed.data *= np.random.default_rng(1).choice([-1, 1], X.nnz)
    graph = knn_graph(signed, metric="cosine", target_recall=0.9)
    assert not graph.exact
    assert_reaches_recall(graph, 0.9)


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
def test_zero_duplicate_and_disjoint_rows_have_exact_distances(metric):
    zero_row = sparse.csr_array((1, COLUMN_COUNT))
    rows = sparse.vstack([X, X[[7] * 500], zero_row])
    rows = sparse.csr_array(sparse.block_diag([rows, sparse.eye_array(3)]))
    graph = knn_graph(rows, metric=metric, target_recall=0.9)
    assert not graph.exact
    assert_valid_graph(graph)
    assert_array_equal(graph.distances[ROW_COUNT : ROW_COUNT + 500], 0)
    assert_allclose(graph.distances[-4], 1, rtol=1e-6)
    disjoint_distances = [1] * 15 if metric == "cosine" else [1] + [2**0.5] * 14
    assert_allclose(graph.distances[-3:], [disjoint_distances] * 3, rtol=1e-6)


def test_search_falls_back_to_exact_if_all_postings_have_equal_impact():
    columns = np.random.default_rng(2).integers(20, size=(ROW_COUNT, 20)) + np.arange(0, 400, 20)
    offsets = np.arange(0, columns.size + 1, 20)
    rows = sparse.csr_array((np.ones(columns.size), columns.ravel(), offsets))
    graph = knn_graph(rows, metric="cosine")
    assert graph.exact
    assert_reaches_recall(graph, 1)


def test_search_reports_progress_and_propagates_interrupt():
    def interrupt_search(_, fraction):
        if 0 < fraction < 1:
            raise KeyboardInterrupt

    execution = _core.ExecutionContext(1, interrupt_search)
    with pytest.raises(KeyboardInterrupt):
        _core.build_knn_graph(execution, *convert_rows_and_metric(X, "cosine"), 15, 0.99, 0)

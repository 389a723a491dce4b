import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse

from helpers import (
    METRICS,
    assert_valid_graph,
    compute_true_distances,
    make_count_matrix,
    make_curved_manifold,
)
from nearfield.neighbors import NearestNeighbors, knn_graph


@pytest.mark.kernels
@given(st.data(), st.sampled_from(METRICS))
def test_sparse_and_dense_rows_have_the_same_distances(data, metric):
    shape = data.draw(st.tuples(st.integers(4, 50), st.integers(1, 30)))
    X = data.draw(arrays(np.int8, shape, elements=st.integers(-3, 3), fill=st.just(0)))
    k = data.draw(st.integers(1, len(X) // 2))
    graph = knn_graph(sparse.csr_array(X), k, metric=metric)
    assert_valid_graph(graph)
    expected = knn_graph(X, k, metric=metric).distances
    np.testing.assert_allclose(graph.distances, expected, rtol=1e-4, atol=1e-5)

    def query_distances(fitted, queries):
        return NearestNeighbors(k, metric=metric).fit(fitted[::2]).kneighbors(queries[1::2])[0]

    for inputs in [(sparse.csr_array(X),) * 2, (sparse.csr_array(X), X), (X, sparse.csr_array(X))]:
        np.testing.assert_allclose(
            query_distances(*inputs), query_distances(X, X), rtol=1e-4, atol=1e-5
        )


@pytest.mark.parametrize("metric", METRICS)
def test_count_matrix_graph_matches_brute_force(metric):
    X = make_count_matrix(2500, 800)[0]
    graph, rows = knn_graph(X, metric=metric), np.arange(0, 2500, 25)
    expected = np.sort(compute_true_distances(X.toarray(), rows, metric))[:, :15]
    np.testing.assert_allclose(graph.distances[rows], expected, rtol=1e-4, atol=1e-6)


@pytest.mark.kernels
@pytest.mark.parametrize("metric", METRICS)
def test_single_query_is_bitwise_equal_to_batch_query(metric):
    X = make_count_matrix(5043, 800)[0] * 0.37
    index = NearestNeighbors(7, metric=metric).fit(X[:5003])
    single_results = [np.hstack(index.kneighbors(X[[row]]))[0] for row in range(4990, 5043)]
    np.testing.assert_array_equal(single_results, np.hstack(index.kneighbors(X[4990:])))


@pytest.mark.kernels
@pytest.mark.parametrize("metric", ["cosine", "correlation"])
def test_zero_rows_have_valid_neighbors(metric):
    X = sparse.vstack([sparse.csr_array((3, 800)), make_count_matrix(200, 800)[0]])
    graph = knn_graph(X, metric=metric)
    assert_valid_graph(graph)
    np.testing.assert_allclose(graph.distances[0], [0, 0] + [1] * 13, atol=1e-6)
    assert_valid_graph(knn_graph(sparse.csr_array((40, 7)), metric=metric))


@pytest.mark.kernels
def test_query_supports_huge_column_count_and_unseen_columns():
    def make_rows(columns):
        return sparse.csr_array(([3.0, 4.0], columns, [0, 1, 2]), shape=(2, 2**31 - 4))

    distances, indices = (
        NearestNeighbors(2).fit(make_rows([5, 10**9])).kneighbors(make_rows([7, 10**9]))
    )
    np.testing.assert_allclose(distances, [[18**0.5, 5], [0, 5]], rtol=1e-6)
    assert indices.tolist() == [[0, 1], [1, 0]]


def make_noncanonical_csr(X):
    """Return `X` with each entry stored as two halves, and columns in descending order."""
    X = X[::-1]
    parts = (np.repeat(X.data / 2, 2)[::-1], np.repeat(X.indices, 2)[::-1])
    return sparse.csr_array((*parts, 2 * (X.nnz - X.indptr[::-1])), shape=X.shape)


@pytest.mark.parametrize(
    "convert", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix, make_noncanonical_csr]
)
def test_sparse_formats_give_equal_graphs_and_are_not_modified(convert):
    X = make_count_matrix(300, 500)[0]
    converted = convert(X)
    original_values = converted.data.copy()
    np.testing.assert_array_equal(knn_graph(converted).indices, knn_graph(X).indices)
    np.testing.assert_array_equal(converted.data, original_values)


@pytest.mark.kernels
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-67, 0), (2.0**67, 0), (1, 1e12)])
def test_knn_graph_is_invariant_to_offset_and_scale(scale, offset):
    X = np.round(make_curved_manifold(300) * 100).astype(np.float64)
    actual = knn_graph(sparse.csr_array(X * scale + offset))
    np.testing.assert_allclose(actual.distances, knn_graph(X).distances * scale, rtol=1e-4)


def test_nan_error_reports_row_index():
    X = make_count_matrix(100, 500)[0]
    X.data[X.indptr[37]] = np.nan
    with pytest.raises(ValueError, match="row 37 "):
        knn_graph(X)

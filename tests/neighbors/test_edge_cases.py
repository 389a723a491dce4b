import numpy as np
import pandas as pd
import pytest

from helpers import METRICS, assert_valid_graph, compute_recall, make_curved_manifold
from nearfield.neighbors import knn_graph

each_row_count = pytest.mark.parametrize("row_count", [300, 10_000], ids=["exact", "approximate"])


@each_row_count
@pytest.mark.parametrize("metric", METRICS)
def test_equal_rows_have_distinct_neighbors_at_distance_zero(row_count, metric):
    graph = knn_graph(np.full((row_count, 20), 0.1), metric=metric)
    assert_valid_graph(graph)
    assert not graph.distances.any()


@each_row_count
@pytest.mark.parametrize("copy_count", [3, 50])
def test_knn_graph_reaches_recall_with_duplicates(row_count, copy_count):
    X = np.repeat(make_curved_manifold(row_count // copy_count), copy_count, axis=0)
    X = np.random.default_rng(0).permutation(X)
    graph = knn_graph(X)
    assert_valid_graph(graph)
    assert compute_recall(graph, X) >= 0.985


@each_row_count
def test_knn_graph_reaches_recall_on_nearly_collinear_rows(row_count):
    generator = np.random.default_rng(0)
    X = generator.random((row_count, 1)) * generator.random(40) + 1e-9 * generator.random(
        (row_count, 40)
    )
    graph = knn_graph(X)
    assert compute_recall(graph, X) >= 0.985
    assert graph.exact == (row_count < 1000)  # the brute-force fallback would take quadratic time


@each_row_count
@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [
        (np.float32, 1, 1e6),
        (np.float64, 1, 1e14),
        (np.int64, 1, 2**62),
        (np.float32, 2.0**-67, 0),
        (np.float32, 2.0**67, 0),
        (np.float64, 2.0**-800, 0),
        (np.float64, 2.0**800, 0),
    ],
)
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_knn_graph_is_invariant_to_offset_and_scale(row_count, dtype, scale, offset, metric):
    X = np.round(make_curved_manifold(row_count) * 1000).astype(dtype)
    expected, actual = (knn_graph(Y, metric=metric) for Y in (X, X * dtype(scale) + dtype(offset)))
    np.testing.assert_array_equal(actual.indices, expected.indices)
    np.testing.assert_allclose(
        actual.distances, expected.distances.astype(float) * scale, rtol=1e-6
    )


@each_row_count
@pytest.mark.parametrize("metric", METRICS)
def test_outlier_does_not_reduce_recall(row_count, metric):
    X = make_curved_manifold(row_count)
    X[5, ::2] = 1e15
    assert compute_recall(knn_graph(X, metric=metric), X) >= 0.985


@each_row_count
def test_knn_graph_reaches_recall_on_distant_clusters(row_count):
    X = make_curved_manifold(row_count).astype(np.float64)
    X[::2, 0] += 1e4
    assert compute_recall(knn_graph(X), X) >= 0.985


@each_row_count
@pytest.mark.parametrize(("metric", "value"), [("cosine", 0), ("correlation", 0.1)])
def test_zero_norm_rows_have_distances_zero_and_one(row_count, metric, value):
    X = make_curved_manifold(row_count)
    X[:3] = value
    graph = knn_graph(X, metric=metric)
    assert_valid_graph(graph)
    assert graph.indices[0, :2].tolist() == [1, 2]
    np.testing.assert_allclose(graph.distances[0], [0, 0] + [1] * 13, atol=1e-6)


def create_memory_map(X, directory):
    np.save(directory / "rows.npy", X)
    return np.load(directory / "rows.npy", mmap_mode="r")


CONVERTERS = {
    "float64": lambda X, _: X.astype(np.float64),
    "float16": lambda X, _: X.astype(np.float16),
    "int64": lambda X, _: X.astype(np.int64),
    "big-endian": lambda X, _: X.astype(">f4"),
    "Fortran": lambda X, _: np.asfortranarray(X),
    "strided": lambda X, _: np.repeat(X, 2, axis=1)[:, ::2],
    "memory-mapped": create_memory_map,
    "DataFrame": lambda X, _: pd.DataFrame(X),
    "nullable DataFrame": lambda X, _: pd.DataFrame(X).astype("Int32"),
    "lists": lambda X, _: X.tolist(),
}


@pytest.mark.parametrize("convert", CONVERTERS.values(), ids=CONVERTERS)
def test_knn_graph_is_invariant_to_array_format(convert, tmp_path):
    X = np.round(make_curved_manifold(500) * 100)
    X.flags.writeable = False
    expected, actual = knn_graph(X), knn_graph(convert(X, tmp_path))
    np.testing.assert_array_equal(actual.indices, expected.indices)
    np.testing.assert_array_equal(actual.distances, expected.distances)


def test_n_neighbors_is_clipped_by_default_and_rejected_if_too_large():
    X = make_curved_manifold(5)
    assert knn_graph(X).n_neighbors == 4
    with pytest.raises(ValueError, match="at most 4"):
        knn_graph(X, 5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_nonfinite_value_error_reports_row_index(metric, value):
    X = make_curved_manifold(100)
    X[37, 3] = value
    with pytest.raises(ValueError, match="row 37 "):
        knn_graph(X, metric=metric)


@pytest.mark.parametrize(
    ("X", "options", "error", "message"),
    [
        ([1, 2, 3], {}, ValueError, "2-D"),
        ([[1, 2]], {}, ValueError, "1 sample"),
        (np.empty((5, 0)), {}, ValueError, "0 feature"),
        ([["a"], ["b"]], {}, ValueError, "must contain numbers"),
        ([[1j], [2]], {}, ValueError, "Complex"),
        ([[1], [None]], {}, ValueError, "row 1 "),
        (np.ma.masked_equal([[1], [2]], 2), {}, ValueError, "row 1 "),
        ([[1], [2], [3], [1e38]], {}, ValueError, "row 3 is over 1e22"),
        ([[1], [2]], {"n_neighbors": 0}, ValueError, "n_neighbors"),
        ([[1], [2]], {"n_neighbors": 1.0}, TypeError, "n_neighbors"),
        ([[1], [2]], {"metric": "nope"}, ValueError, "'euclidean'"),
        ([[1], [2]], {"target_recall": 99}, ValueError, "target_recall"),
    ],
)
def test_invalid_input_raises_descriptive_error(X, options, error, message):
    with pytest.raises(error, match=message):
        knn_graph(X, **options)

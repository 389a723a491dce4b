"""The search reads float16, int8, uint8 and memory-mapped rows without a float32 copy."""

import contextlib
import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from helpers import METRICS, make_curved_manifold, measure_peak_allocation, save_and_memory_map
from nearfield import _core
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import KNeighborsClassifier, NearestNeighbors, _index, knn_graph

NARROW_DTYPES = [np.float16, np.int8, np.uint8]
MODIFIED_ROW_ERROR = "row 7 of the fitted X was modified after fit"


def make_rows(dtype, row_count=400, column_count=37):
    """Return rows that span the range of an 8-bit `dtype`."""
    X = make_curved_manifold(row_count, column_count)
    if np.dtype(dtype).kind == "f":
        return X.astype(dtype)
    return np.floor(128 * X + (128 if dtype is np.uint8 else 0)).astype(dtype)


def assert_same_graph(actual, expected):
    assert_array_equal(actual.indices, expected.indices)
    assert_array_equal(actual.distances, expected.distances, strict=True)


@pytest.mark.kernels
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("dtype", NARROW_DTYPES)
def test_exact_search_equals_that_of_float32_copy(dtype, metric):
    X = make_rows(dtype)
    X[3], X[5] = 0, X[4]
    converted = X.astype(np.float32)
    assert_same_graph(knn_graph(X, metric=metric), knn_graph(converted, metric=metric))
    expected = NearestNeighbors(metric=metric).fit(converted[:300]).kneighbors(converted)
    for fitted, queries in (X, X), (X, converted), (converted, X):
        actual = NearestNeighbors(metric=metric).fit(fitted[:300]).kneighbors(queries)
        assert_array_equal(actual, expected)


@pytest.mark.parametrize("dtype", NARROW_DTYPES)
def test_approximate_search_equals_that_of_float32_copy(dtype):
    X = make_rows(dtype, 12_000)
    actual, expected = (knn_graph(rows, 5, target_recall=0.8) for rows in (X, X.astype(np.float32)))
    assert not actual.exact
    assert_same_graph(actual, expected)


@pytest.mark.kernels
def test_every_finite_float16_value_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    values = values[np.isfinite(values)]
    queries = np.diag(np.ones(19, np.float16))[np.arange(len(values)) % 19] * values[:, None]
    model = NearestNeighbors(n_neighbors=1).fit(np.full((2, 19), -1.0) * [[0], [1e6]])
    assert_array_equal(model.kneighbors(queries)[0][:, 0], np.abs(values))
    model.fit(np.full((1, 19), 4.0))
    assert_array_equal(model.kneighbors(queries), model.kneighbors(queries.astype(np.float32)))


@pytest.mark.kernels
@pytest.mark.parametrize("column", [0, 36])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_non_finite_float16_value_is_rejected(value, column):
    X = make_rows(np.float16)
    X[7, column] = value
    with pytest.raises(ValueError, match="row 7 contains NaN or infinity"):
        knn_graph(X)


@pytest.mark.parametrize("dtype", NARROW_DTYPES)
def test_any_memory_layout_gives_the_same_graph(dtype):
    X = make_rows(dtype, 100)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), dtype, offset=1).reshape(X.shape)
    swapped = X.astype(X.dtype.newbyteorder())
    for rows in np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], unaligned, swapped:
        assert_same_graph(knn_graph(rows), knn_graph(X))


@pytest.mark.parametrize("dtype", NARROW_DTYPES)
@pytest.mark.parametrize("model", [TSNE(max_iter=20), LargeVis(samples_per_row=50)], ids=repr)
def test_embedding_equals_that_of_float32_copy(model, dtype):
    X = make_rows(dtype, 200)
    actual, expected = (
        model.set_params(random_state=0).fit(rows[:150]).transform(rows)
        for rows in (X, X.astype(np.float32))
    )
    assert_array_equal(actual, expected)


@pytest.mark.parametrize("dtype", [*NARROW_DTYPES, np.float32])
def test_memory_mapped_rows_are_not_copied(dtype, tmp_path):
    X = save_and_memory_map(make_rows(dtype, 150, 4000), tmp_path / "X.npy")
    operations = [
        lambda: knn_graph(X).with_neighbors(20),
        lambda: NearestNeighbors().fit(X).kneighbors(X),
        lambda: KNeighborsClassifier().fit(X, np.arange(len(X)) % 2).predict(X),
        lambda: TSNE(max_iter=1, random_state=0).fit(X).transform(X),
        lambda: LargeVis(samples_per_row=1, random_state=0).fit(X).transform(X),
    ]
    for operation in operations:
        assert measure_peak_allocation(operation) < X.size / 2


def test_small_array_is_copied():
    X = make_rows(np.float16)
    queries, model = X[:20].copy(), NearestNeighbors().fit(X)
    expected = model.kneighbors(queries)
    X[:] = 0
    assert_array_equal(model.kneighbors(queries), expected)


@pytest.fixture
def _reference_all_arrays(monkeypatch):
    monkeypatch.setattr(_index, "MAX_COPIED_BYTES", 0)


@pytest.mark.kernels
@pytest.mark.usefixtures("_reference_all_arrays")
@pytest.mark.parametrize("column", [0, 36])
@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.int8])
def test_modification_before_index_is_built_raises(dtype, column):
    X = make_rows(dtype, 100)
    queries, model = X[:20].copy(), TSNE(max_iter=1, random_state=0).fit(X)
    X[7, column] = ~X[7, column] if dtype is np.int8 else -X[7, column]
    for operation in lambda: model.transform(queries), lambda: pickle.dumps(model):
        with pytest.raises(ValueError, match=MODIFIED_ROW_ERROR):
            operation()
    X[7] = queries[7]
    assert_array_equal(model.transform(queries), model.embedding_[:20])


@pytest.mark.usefixtures("_reference_all_arrays")
@pytest.mark.parametrize("algorithm", ["brute", "auto"])
def test_modification_after_index_is_built_raises_or_has_no_effect(algorithm):
    X = make_rows(np.float32, 3000)
    queries = X[:30, None].copy()
    model = NearestNeighbors(algorithm=algorithm, radius=0.1).fit(X)
    expected = [model.kneighbors(query) for query in queries]
    X[7] = X[7, ::-1]
    for operation in model.kneighbors, model.radius_neighbors, lambda: model.kneighbors(queries[7]):
        with pytest.raises(ValueError, match=MODIFIED_ROW_ERROR):
            operation()
    for query, neighbors in zip(queries, expected, strict=True):
        with contextlib.suppress(ValueError):
            assert_array_equal(model.kneighbors(query), neighbors)


def test_modification_of_memory_mapped_file_raises(tmp_path):
    X = save_and_memory_map(make_rows(np.float16, 100), tmp_path / "X.npy")
    model = LargeVis(samples_per_row=1, random_state=0).fit(X)
    np.load(tmp_path / "X.npy", mmap_mode="r+")[7] = 0
    with pytest.raises(ValueError, match=MODIFIED_ROW_ERROR):
        model.transform(X[:1])


def test_pickle_and_deep_copy_contain_the_referenced_rows(tmp_path):
    rows = make_rows(np.float16, 100)
    model = NearestNeighbors().fit(save_and_memory_map(rows, tmp_path / "X.npy"))
    expected, serialized, copied = model.kneighbors(rows), pickle.dumps(model), copy.deepcopy(model)
    np.load(tmp_path / "X.npy", mmap_mode="r+")[:] = 0
    for restored in pickle.loads(serialized), copied:
        assert_array_equal(restored.kneighbors(rows), expected)


@pytest.mark.kernels
def test_checksum_function_is_stable():
    """Pickles store checksums, and are loaded at any SIMD level."""
    rows = np.arange(2 * 103, dtype=np.uint8).reshape(2, -1)
    checksums = _core.compute_row_checksums(_core.ExecutionContext(1), rows)
    assert checksums.tolist() == [688734812, 2599050818]

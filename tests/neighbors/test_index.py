import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import neighbors as sklearn_neighbors
from sklearn.exceptions import NotFittedError

from helpers import METRICS, compute_distances, make_blobs, make_curved_manifold
from nearfield.neighbors import NearestNeighbors, knn_graph

MANIFOLD = make_curved_manifold(12_400, 33)
FITTED, QUERIES = MANIFOLD[:12_000], MANIFOLD[12_000:]


def compute_query_recall(index, fitted, queries, k=10):
    """Return the recall. Assert that neighbors are distinct, sorted and at their true distances."""
    distances, indices = index.kneighbors(queries, k)
    true_distances = compute_distances(queries, fitted, index.effective_metric_)
    actual = np.take_along_axis(true_distances, indices, 1)
    np.testing.assert_allclose(distances, actual, rtol=1e-4, atol=1e-12)
    assert (np.diff(np.sort(indices)) > 0).all()
    assert (np.diff(distances) >= 0).all()
    return np.mean(actual <= np.partition(true_distances, k - 1)[:, [k - 1]] * (1 + 1e-6))


@pytest.fixture(scope="module")
def index():
    return NearestNeighbors(10).fit(FITTED)


@pytest.mark.kernels
@given(st.data(), st.sampled_from(["euclidean", "manhattan"]))
def test_exact_queries_match_brute_force_with_ties_broken_by_index(data, metric):
    column_count = data.draw(st.integers(1, 35))
    shapes = st.tuples(st.integers(1, 40), st.just(column_count))
    X, queries = (data.draw(arrays(np.int8, shapes, elements=st.integers(-3, 3))) for _ in range(2))
    k = data.draw(st.integers(1, len(X)))
    distances, indices = NearestNeighbors(k, metric=metric).fit(X).kneighbors(queries)
    true_distances = compute_distances(queries, X, metric)
    np.testing.assert_array_equal(indices, np.argsort(true_distances, kind="stable")[:, :k])
    np.testing.assert_allclose(distances, np.sort(true_distances)[:, :k], rtol=1e-6)


@pytest.mark.kernels
@pytest.mark.parametrize("metric", METRICS)
def test_beam_search_reaches_target_recall(metric):
    index = NearestNeighbors(metric=metric).fit(FITTED)
    assert all(compute_query_recall(index, FITTED, QUERIES, k) >= 0.98 for k in (1, 10, 50))
    assert all(index._index._beam_widths.values())  # no query used the exact search


def test_query_recall_follows_algorithm_and_target_recall():
    assert (
        compute_query_recall(NearestNeighbors(algorithm="brute").fit(FITTED), FITTED, QUERIES) == 1
    )
    assert (
        0.8
        <= compute_query_recall(NearestNeighbors(target_recall=0.8).fit(FITTED), FITTED, QUERIES)
        < 1
    )


def make_edge_cases():
    generator = np.random.default_rng(0)
    far_apart = MANIFOLD.astype(np.float64)
    far_apart[::2, 0] += 1e4
    with_outlier = MANIFOLD.copy()
    with_outlier[5] = 1e15
    many_clusters = np.repeat(20 * generator.standard_normal((200, 33)), 62, axis=0) + MANIFOLD
    return {
        "all equal": np.ones((12_400, 8)),
        "duplicates": np.tile(make_curved_manifold(124), (100, 1)),
        "collinear": generator.random((12_400, 1)) * np.ones(30)
        + 1e-9 * generator.random((12_400, 30)),
        "noise": generator.standard_normal((12_400, 48)),
        "far apart": far_apart,
        "separate clusters": make_blobs(12_400, 20, 20)[0],
        "many small clusters": generator.permutation(many_clusters),
        "outlier": with_outlier,
        "offset": np.round(MANIFOLD * 1000).astype(np.float64) + 1e14,
        "tiny": MANIFOLD * np.float32(1e-20),
        "huge": MANIFOLD * np.float32(1e20),
    }


@pytest.mark.parametrize("X", make_edge_cases().values(), ids=make_edge_cases())
def test_queries_reach_recall_on_edge_cases(X):
    assert (
        compute_query_recall(NearestNeighbors(10).fit(X[:12_000]), X[:12_000], X[12_000:]) >= 0.98
    )


def test_out_of_distribution_queries_keep_high_recall(index):
    assert compute_query_recall(index, FITTED, 30 * QUERIES) >= 0.9


def test_integers_above_float64_precision_have_exact_distances():
    X = np.array([[10], [20], [31]]) + 2**62
    distances, indices = NearestNeighbors(2).fit(X).kneighbors(X - 6)
    assert (distances.tolist(), indices[:, 0].tolist()) == ([[6, 16], [4, 6], [5, 6]], [0, 0, 1])


def test_query_of_fitted_row_returns_that_row(index):
    distances, indices = index.kneighbors(FITTED, 1)
    assert not distances.any()
    np.testing.assert_array_equal(indices.ravel(), np.arange(len(FITTED)))


@pytest.mark.kernels
def test_query_result_is_independent_of_batch_and_thread_count(index):
    expected = np.hstack(index.kneighbors(QUERIES))
    with ThreadPoolExecutor(3) as pool:
        single_results = list(
            pool.map(lambda row: np.hstack(index.kneighbors([row]))[0], QUERIES[::-1])
        )
    np.testing.assert_array_equal(single_results[::-1], expected)
    for n_jobs in (1, 5):
        refitted = NearestNeighbors(10, n_jobs=n_jobs).fit(FITTED)
        np.testing.assert_array_equal(np.hstack(refitted.kneighbors(QUERIES)), expected)


def test_pickle_preserves_results_and_corrupt_layers_are_rejected(index):
    pickled = pickle.dumps(index)
    reloaded = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    np.testing.assert_array_equal(reloaded.kneighbors(QUERIES), index.kneighbors(QUERIES))
    corrupt = pickle.loads(pickled)
    corrupt._index._saved_layers[1][0][7, 0] = len(FITTED)
    with pytest.raises(ValueError, match="corrupt"):
        corrupt.kneighbors(QUERIES)


def test_modifying_input_after_fit_does_not_affect_results():
    X = FITTED[:200].copy()
    index = NearestNeighbors().fit(X)
    expected = index.kneighbors(FITTED[:50])
    X[:] = 0
    for model in (index, pickle.loads(pickle.dumps(index))):
        np.testing.assert_array_equal(model.kneighbors(FITTED[:50]), expected)


@pytest.mark.parametrize("queries", [None, QUERIES[:40]], ids=["fitted", "new"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cityblock"}, {"metric": "cosine"}])
def test_graph_methods_match_sklearn(queries, mode, options):
    X = FITTED[:150].astype(np.float64)
    radius = np.median(knn_graph(X, 20, metric=options.get("metric", "l1")).distances) * 1.001
    models = (
        NearestNeighbors(**options).fit(X),
        sklearn_neighbors.NearestNeighbors(**options).fit(X),
    )
    for method, size in [("kneighbors_graph", 7), ("radius_neighbors_graph", radius)]:
        actual, expected = (
            getattr(model, method)(queries, size, mode).toarray() for model in models
        )
        np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_fit_on_graph_uses_its_data_and_metric():
    index = NearestNeighbors().fit(knn_graph(FITTED[:300], metric="cosine"))
    assert index.effective_metric_ == "cosine"
    assert compute_query_recall(index, FITTED[:300], QUERIES) == 1


def test_n_neighbors_is_clipped_by_default_and_rejected_if_too_large():
    index = NearestNeighbors().fit(FITTED[:3])
    assert (index.kneighbors(QUERIES)[1].shape, index.kneighbors()[1].shape) == ((400, 3), (3, 2))
    with pytest.raises(ValueError, match="at most 3"):
        index.kneighbors(QUERIES, 4)


def test_invalid_input_raises_descriptive_error(index):
    with pytest.raises(NotFittedError):
        NearestNeighbors().kneighbors(QUERIES)
    with pytest.raises(ValueError, match="expecting 33 features"):
        index.kneighbors(QUERIES[:, :5])
    with pytest.raises(ValueError, match="row 1 contains NaN"):
        index.kneighbors([QUERIES[0], np.full(33, np.nan)])
    with pytest.raises(ValueError, match="row 0 is over 1e7 times"):
        index.kneighbors(QUERIES[:1] * 1e12)
    with pytest.raises(ValueError, match="p must be"):
        NearestNeighbors(p=3).fit(QUERIES)
    frame = pd.DataFrame(QUERIES[:, :2], columns=["a", "b"])
    for fitted in (frame, knn_graph(frame, 2).with_neighbors(3)):
        with pytest.raises(ValueError, match="same order"):
            NearestNeighbors().fit(fitted).kneighbors(frame[["b", "a"]])

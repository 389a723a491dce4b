"""Exact searches agree with float64 distances on rows that float32 cannot distinguish."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from helpers import METRICS
from nearfield.cluster import MSTClustering
from nearfield.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    NearestNeighbors,
    knn_graph,
)

each_format = pytest.mark.parametrize("convert", [np.asarray, csr_array], ids=["dense", "sparse"])
each_column_count = pytest.mark.parametrize("column_count", [3, 20])


def make_bursts(generator, column_count, row_count=400):
    """Return unit-width clusters at large offsets, with duplicate rows and zeros in one column."""
    centers = generator.uniform(-1e8, 1e8, (generator.choice([3, 40]), column_count))
    centers[:, -1] *= np.arange(len(centers)) % 2
    X = centers[generator.integers(len(centers), size=row_count)]
    X += generator.normal(size=X.shape) * (X != 0)
    X[generator.integers(row_count, size=60)] = X[generator.integers(4, size=60)]
    return X


def make_near_ties(generator, column_count, row_count=400):
    """Return grid points, perturbed by less than float32 resolves."""
    grid = generator.integers(3, size=(row_count, column_count)) + np.arange(column_count) % 3 * 3
    return grid * (1 + 1e-9 * generator.normal(size=grid.shape))


def compute_distances(queries, X, metric):
    """Use differences of unit vectors for angular metrics, because 1 - cosine cancels."""
    if metric in ("euclidean", "manhattan"):
        return cdist(queries, X, metric.replace("manhattan", "cityblock"))
    if metric == "correlation":
        queries, X = (rows - rows.mean(axis=1, keepdims=True) for rows in (queries, X))
    queries, X = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (queries, X))
    return cdist(queries, X, "sqeuclidean") / 2


def assert_nearest(distances, indices, expected, metric, rtol=1e-13):
    """Compare square roots, so that the rounding error of a normalized row is absolute."""
    atol = 0 if metric in ("euclidean", "manhattan") else 1e-14
    smallest = np.sqrt(np.sort(expected)[:, : indices.shape[1]])
    assert_allclose(np.sqrt(np.take_along_axis(expected, indices, 1)), smallest, 1e-13, atol)
    assert_allclose(np.sqrt(distances), smallest, rtol, atol)
    assert (np.diff(np.sort(indices)) > 0).all()


@pytest.mark.kernels
@each_format
@each_column_count
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("make_rows", [make_bursts, make_near_ties])
def test_exact_search_matches_float64_distances(make_rows, metric, column_count, convert):
    for seed, k in enumerate([1, 7, 40]):
        X, queries = np.split(make_rows(np.random.default_rng(seed), column_count), [350])
        model = NearestNeighbors(k, algorithm="brute", metric=metric).fit(convert(X))
        expected = compute_distances(queries, X, metric)
        assert_nearest(*model.kneighbors(convert(queries)), expected, metric)
        expected = compute_distances(X, X, metric) + np.diag(np.full(len(X), np.inf))
        assert_nearest(*model.kneighbors(), expected, metric)
        graph = knn_graph(convert(X), k, metric=metric)
        assert graph.exact
        assert graph.distances.dtype == np.float32
        assert_nearest(graph.distances.astype(float), graph.indices, expected, metric, rtol=3e-5)


@each_format
@each_column_count
@pytest.mark.parametrize("max_offset", [1, 2**45])
def test_int64_ties_are_broken_by_index_at_any_thread_count(max_offset, column_count, convert):
    generator = np.random.default_rng(0)
    offsets = generator.integers(max_offset, size=(5, column_count))
    X = offsets[generator.integers(5, size=1200)] + generator.integers(2, size=(1200, column_count))
    distances = cdist(X, X)
    expected = np.argsort(distances, kind="stable")[:, :45]
    for n_jobs in (1, 3):
        model = NearestNeighbors(45, algorithm="brute", n_jobs=n_jobs).fit(convert(X))
        actual_distances, indices = model.kneighbors(convert(X))
        assert_array_equal(indices, expected)
        assert_array_equal(actual_distances, np.take_along_axis(distances, expected, 1))


def test_estimators_are_exact_for_timestamps():
    """The rows are bursts of 10 events within 5 seconds, distributed over one year."""
    generator = np.random.default_rng(0)
    timestamps = 1.7e9 + generator.uniform(0, 3e7, 50).repeat(10) + generator.uniform(0, 5, 500)
    X = np.column_stack([timestamps, generator.normal(size=500)])
    distances = cdist(X, X) + np.diag(np.full(len(X), np.inf))
    nearest, y = distances.argmin(axis=1), np.arange(len(X)) % 7
    model = pickle.loads(pickle.dumps(NearestNeighbors(1).fit(X)))
    assert_allclose(model.kneighbors()[0][:, 0], distances.min(axis=1), rtol=1e-14)
    for row, indices in zip(distances, model.radius_neighbors(radius=2)[1], strict=True):
        assert_array_equal(np.sort(indices), np.flatnonzero(row <= 2))
    for estimator in (KNeighborsClassifier(1), KNeighborsRegressor(1)):
        assert_array_equal(estimator.fit(X, y).predict(None), y[nearest])
    assert_array_equal(KNeighborsTransformer(n_neighbors=1).fit_transform(X).indices[1::2], nearest)


def test_radius_is_resolved_in_float64():
    model = NearestNeighbors(radius=1).fit([[1 + 1e-10], [-1], [1 - 1e-10]])
    assert model.radius_neighbors([[0.0]], return_distance=False)[0].tolist() == [2, 1]


@each_format
@each_column_count
@pytest.mark.parametrize("metric", METRICS)
def test_spanning_tree_is_minimal_for_bursts(metric, column_count, convert):
    for seed in range(3):
        X = make_bursts(np.random.default_rng(seed), column_count)
        distinct = np.unique(X, axis=0)
        # SciPy treats small entries of a dense matrix as missing edges.
        tree = minimum_spanning_tree(csr_array(compute_distances(distinct, distinct, metric)))
        lengths = MSTClustering(2, metric=metric).fit(convert(X)).lengths_
        assert_allclose(lengths[-tree.nnz :], np.sort(tree.data), rtol=4e-5, atol=1e-22)
        assert not lengths[: -tree.nnz].any()

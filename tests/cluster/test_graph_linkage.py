"""Hierarchies on a KnnGraph, where missing edges count, and under `connectivity`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform
from sklearn import cluster as sklearn_cluster
from sklearn.datasets import load_digits
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score

from nearfield.cluster import AgglomerativeClustering, linkage
from nearfield.neighbors import knn_graph

parametrize_method = pytest.mark.parametrize("method", ["average", "complete"])


def make_edge_lengths(graph):
    """Return a symmetric dense matrix of edge lengths, with 0 for a missing edge."""
    lengths = graph.to_sparse().toarray().astype(np.float64)
    return np.maximum(lengths, lengths.T)


@parametrize_method
def test_linkage_on_graph_recovers_digit_classes(method):
    X, classes = load_digits(return_X_y=True)
    labels = AgglomerativeClustering(10, linkage=method).fit_predict(knn_graph(X))
    assert adjusted_rand_score(classes, labels) > 0.75
    model = AgglomerativeClustering(10, linkage=method, n_neighbors=15)
    assert_array_equal(model.fit_predict(X), labels)


@pytest.mark.parametrize("seed", range(5))
def test_average_linkage_matches_scipy_with_missing_edges_at_twice_the_longest(seed):
    graph = knn_graph(np.random.default_rng(seed).normal(size=(200, 4)), 3 + 4 * seed)
    lengths = make_edge_lengths(graph)
    filled = squareform(np.where(lengths > 0, lengths, 2 * lengths.max()), checks=False)
    expected = hierarchy.cophenet(hierarchy.linkage(filled, "average"))
    assert_allclose(hierarchy.cophenet(linkage(graph, "average")), expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_complete_linkage_merges_a_closest_pair(seed):
    graph = knn_graph(np.random.default_rng(seed).normal(size=(40, 3)), 5)
    lengths = make_edge_lengths(graph)

    def compute_distance(first_rows, second_rows):
        block = lengths[np.ix_(first_rows, second_rows)]
        return block.max() if block.all() else lengths.max() * (1 + np.mean(block == 0))

    clusters = {row: [row] for row in range(40)}
    for step, (first, second, height, _) in enumerate(linkage(graph, "complete")):
        pair = clusters.pop(first), clusters.pop(second)
        assert height == pytest.approx(compute_distance(*pair), rel=1e-5)
        for other in clusters.values():
            assert min(compute_distance(rows, other) for rows in pair) > height * (1 - 1e-5)
        clusters[40 + step] = pair[0] + pair[1]


@parametrize_method
def test_components_merge_last_even_with_hubs(method):
    """Every duplicate row links to the same 15 rows, which become hubs."""
    X = np.vstack([np.zeros((1200, 2)), 50 + np.random.default_rng(0).normal(size=(20, 2))])
    model = AgglomerativeClustering(2, linkage=method).fit(knn_graph(X))
    assert_array_equal(model.labels_, np.repeat([0, 1], [1200, 20]))
    assert hierarchy.is_monotonic(model.linkage_matrix_)


@pytest.mark.parametrize(("method", "threshold"), [("ward", 10), ("complete", 10), ("single", 9)])
def test_distance_threshold_with_connectivity_matches_scikit_learn(method, threshold):
    """With a connectivity matrix, Ward's merge distances are not monotonic."""
    X = np.random.default_rng(0).normal(size=(100, 50))
    options = {
        "n_clusters": None,
        "linkage": method,
        "distance_threshold": threshold,
        "connectivity": grid_to_graph(10, 10),
    }
    expected = sklearn_cluster.AgglomerativeClustering(**options).fit(X)
    actual = AgglomerativeClustering(**options).fit(X)
    assert actual.n_clusters_ == expected.n_clusters_
    assert adjusted_rand_score(actual.labels_, expected.labels_) == 1

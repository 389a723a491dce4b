"""The exact search with a k-d tree, which is used in low dimensions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy

from helpers import assert_valid_graph, compute_distances, compute_true_distances
from nearfield.cluster import linkage
from nearfield.neighbors import NearestNeighbors, knn_graph


@st.composite
def draw_points(draw):
    """Draw Gaussian points, optionally clustered or rounded to a grid with many tied distances."""
    generator = np.random.default_rng(draw(st.integers(0, 2**32)))
    X = generator.standard_normal((draw(st.integers(129, 700)), draw(st.integers(1, 6))))
    cluster_offsets = 50 * generator.integers(3, size=(len(X), 1))
    return draw(st.sampled_from([X, X + cluster_offsets, X.round(), X.round() + cluster_offsets]))


METRICS = st.sampled_from(["euclidean", "manhattan"])


@pytest.mark.kernels
@given(draw_points(), st.integers(1, 100), METRICS)
def test_kd_tree_graph_matches_brute_force(X, k, metric):
    graph = knn_graph(X, k, metric=metric)
    assert_valid_graph(graph)
    true_distances = compute_true_distances(X, np.arange(len(X)), metric)
    assert np.allclose(graph.distances, np.sort(true_distances)[:, :k], atol=1e-4)
    assert np.allclose(
        np.take_along_axis(true_distances, graph.indices, 1), graph.distances, atol=1e-4
    )


@pytest.mark.kernels
@given(draw_points(), st.integers(1, 100), METRICS, st.sampled_from([1, 100, 1e4]))
def test_kd_tree_queries_match_brute_force_at_any_scale(X, k, metric, query_scale):
    queries = query_scale * np.random.default_rng(k).standard_normal((40, X.shape[1]))
    actual = NearestNeighbors(k, metric=metric).fit(X).kneighbors(queries)[0]
    assert np.allclose(actual, np.sort(compute_distances(queries, X, metric))[:, :k], atol=1e-4)


@pytest.mark.kernels
@given(draw_points(), METRICS)
def test_single_linkage_matches_scipy(X, metric):
    expected = hierarchy.linkage(X, "single", metric.replace("manhattan", "cityblock"))
    assert np.allclose(linkage(X, "single", metric=metric)[:, 2], expected[:, 2], atol=1e-4)


def test_duplicates_are_ordered_by_index_in_subquadratic_time():
    X = np.arange(400_000)[:, None] % 2
    assert (knn_graph(X, 2).indices[4:] == X[4:] + np.array([0, 2])).all()
    assert linkage(X, "single")[:, 2].sum() == 1

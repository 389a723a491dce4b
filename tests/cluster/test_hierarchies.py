from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster as sklearn_cluster
from sklearn.metrics import adjusted_rand_score

from helpers import METRICS, make_blobs, make_curved_manifold
from nearfield import plot
from nearfield.cluster import AgglomerativeClustering, MSTClustering, elbow, linkage
from nearfield.neighbors import knn_graph

METHODS = ["single", "complete", "average", "centroid", "ward"]
parametrize_method = pytest.mark.parametrize("method", METHODS)


@parametrize_method
@pytest.mark.parametrize("shape", [(2, 1), (17, 1), (2300, 3), (300, 70)])
def test_linkage_matches_scipy(method, shape):
    X = np.random.default_rng(0).standard_normal(shape)
    np.testing.assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-9)


@pytest.mark.parametrize("method", METHODS[:3])
@pytest.mark.parametrize("metric", METRICS)
def test_linkage_matches_scipy_for_each_metric_and_input_format(method, metric):
    X = make_curved_manifold(150).astype(np.float64)
    distances = pdist(X, metric.replace("manhattan", "cityblock"))
    expected = hierarchy.linkage(distances, method)
    for source, name in ((X, metric), (distances, metric), (squareform(distances), "precomputed")):
        np.testing.assert_allclose(linkage(source, method, name), expected, rtol=1e-7)
    if metric != "correlation":
        np.testing.assert_allclose(linkage(csr_array(X), method, metric), expected, rtol=1e-7)


@given(st.sampled_from(METHODS), st.integers(2, 40), st.integers(0, 99))
def test_linkage_with_ties_merges_a_closest_pair(method, row_count, seed):
    X = np.random.default_rng(seed).integers(4, size=(row_count, 2)).astype(float)
    distances = squareform(pdist(X))

    def compute_distance(first_rows, second_rows):
        if method in METHODS[:3]:
            return {"single": np.min, "complete": np.max, "average": np.mean}[method](
                distances[first_rows][:, second_rows]
            )
        factor = (
            2 * len(first_rows) * len(second_rows) / (len(first_rows) + len(second_rows))
            if method == "ward"
            else 1
        )
        return factor**0.5 * np.linalg.norm(
            X[first_rows].mean(axis=0) - X[second_rows].mean(axis=0)
        )

    clusters = {row: [row] for row in range(row_count)}
    for step, (first, second, height, _) in enumerate(linkage(X, method)):
        first_rows, second_rows = clusters.pop(first), clusters.pop(second)
        assert height == pytest.approx(compute_distance(first_rows, second_rows), abs=1e-9)
        assert all(
            compute_distance(rows, other) > height - 1e-9
            for other in clusters.values()
            for rows in (first_rows, second_rows)
        )
        clusters[row_count + step] = first_rows + second_rows


@parametrize_method
def test_linkage_with_complete_connectivity_matches_unconstrained(method):
    X = np.random.default_rng(0).standard_normal((120, 4))
    for connectivity in (knn_graph(X, 119), np.ones((120, 120))):
        np.testing.assert_allclose(
            linkage(X, method, connectivity=connectivity), hierarchy.linkage(X, method), rtol=1e-5
        )


def test_ward_on_graph_matches_scikit_learn():
    X = make_curved_manifold(1500).astype(np.float64)
    graph = knn_graph(X, 6)
    expected = sklearn_cluster.AgglomerativeClustering(
        9, connectivity=graph.to_sparse(), compute_distances=True
    ).fit(X)
    actual = AgglomerativeClustering(9).fit(graph)
    assert adjusted_rand_score(actual.labels_, expected.labels_) == 1
    assert np.sort(actual.distances_) == pytest.approx(np.sort(expected.distances_), rel=1e-5)


@pytest.mark.parametrize("method", METHODS[:3])
def test_linkage_on_graph_without_data_separates_components(method):
    X, labels = make_blobs(200)
    model = AgglomerativeClustering(4, linkage=method).fit(replace(knn_graph(X), data=None))
    assert np.array_equal(model.labels_, labels)


def test_cut_by_count_and_threshold_matches_scipy():
    X = make_curved_manifold(300)
    model = AgglomerativeClustering(distance_threshold=6).fit(X)
    assert (
        adjusted_rand_score(model.labels_, hierarchy.fcluster(model.linkage_matrix_, 6, "distance"))
        == 1
    )
    assert (
        adjusted_rand_score(model.cut(7), hierarchy.fcluster(model.linkage_matrix_, 7, "maxclust"))
        == 1
    )
    with pytest.raises(ValueError, match="not both"):
        model.cut(2, distance_threshold=1)


def test_linkage_rejects_distance_matrix_larger_than_memory():
    with pytest.raises(ValueError, match="KnnGraph"):
        linkage(np.zeros((3_000_000, 1)), "average")


def test_spanning_tree_has_minimum_weight():
    X, labels = make_blobs(1500, 30, 30)
    model = MSTClustering(distance_threshold=20).fit(X)
    assert model.lengths_.sum() == pytest.approx(minimum_spanning_tree(squareform(pdist(X))).sum())
    assert np.array_equal(model.labels_, labels)


def test_inconsistent_edges_separate_clusters_of_different_density():
    steps = np.r_[np.full(30, 0.1), 1, np.full(30, 0.1), 20, np.full(30, 3.0)]
    X = np.cumsum(np.r_[0, steps])[:, None]
    assert np.array_equal(MSTClustering().fit_predict(X), np.repeat([0, 1, 2], 31))


def test_min_cluster_size_prevents_outlier_cluster():
    X, labels = make_blobs(200)
    model = MSTClustering(4, min_cluster_size=5).fit(np.vstack([X, X[0] * 9]))
    assert np.array_equal(model.labels_, [*labels, 0])


def test_dendrogram_leaves_match_scipy_and_elbow_plot_shows_best_count():
    X, _ = make_blobs(200)
    model = AgglomerativeClustering(4).fit(X)
    ax = plot.dendrogram(model, max_leaves=20)
    expected = hierarchy.dendrogram(model.linkage_matrix_, 20, "lastp", no_plot=True)["ivl"]
    assert [text.get_text() for text in ax.get_xticklabels()] == expected
    assert len(np.unique(ax.collections[0].get_colors(), axis=0)) == 5
    assert plot.elbow(elbow(X)).get_legend().get_texts()[0].get_text() == "suggested: 4"


def test_mst_handles_wide_sparse_and_zero_rows_without_densifying():
    X = csr_array(([1.0, 1, 1, 2], ([0, 1, 1, 2], [0, 0, 7, 10**9])), (5, 10**9 + 1))
    heights = MSTClustering(2, metric="cosine").fit(X).lengths_
    assert heights == pytest.approx([0, 1 - 0.5**0.5, 1, 1])

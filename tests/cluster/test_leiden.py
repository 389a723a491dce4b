import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, csr_array, random_array, triu
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import adjusted_rand_score

from helpers import make_blobs, make_curved_manifold
from nearfield.cluster import Leiden
from nearfield.neighbors import knn_graph


def compute_modularity(weights, labels, resolution=1):
    degrees, total = weights.sum(axis=1), weights.sum()
    terms = weights - resolution * np.outer(degrees, degrees) / total
    return terms[np.equal.outer(labels, labels)].sum() / total


def count_connected_parts(weights, labels):
    edges = csr_array(weights).tocoo()
    edges.data = edges.data * (labels[edges.row] == labels[edges.col])
    edges.eliminate_zeros()
    return connected_components(edges, directed=False)[0]


def make_clique_ring(clique_count, size=5):
    weights = block_diag([1 - np.eye(size)] * clique_count).toarray()
    firsts = np.arange(clique_count) * size
    weights[firsts, firsts - 1] = weights[firsts - 1, firsts] = 1
    return weights


def test_resolution_limit_of_clique_ring():
    """Fortunato and Barthelemy (2007): 30 cliques score 0.876, and pairs of them 0.888."""
    weights = make_clique_ring(30)
    assert Leiden().fit(weights).modularity_ > 0.884
    labels = Leiden(2).fit_predict(weights)
    assert adjusted_rand_score(labels, np.arange(150) // 5) == 1
    assert compute_modularity(weights, labels) == pytest.approx(0.876, abs=5e-4)
    assert not Leiden(0).fit_predict(weights).any()


@pytest.mark.parametrize("seed", range(3))
def test_small_weighted_graph_reaches_brute_force_optimum(seed):
    rng = np.random.default_rng(seed)
    weights = np.triu(rng.exponential(size=(7, 7)) ** 3, 1)
    weights += weights.T
    partitions = itertools.product(*map(range, range(1, 8)))
    expected = max(compute_modularity(weights, labels) for labels in partitions)
    assert Leiden().fit(weights).modularity_ == pytest.approx(expected, abs=1e-6)


@given(st.integers(2, 60), st.floats(0.02, 0.5), st.floats(0.1, 8), st.integers(0, 99))
def test_communities_are_connected_and_modularity_is_exact(size, density, resolution, seed):
    weights = triu(random_array((size, size), density=density, rng=seed), 1).toarray()
    weights += weights.T
    model = Leiden(resolution, random_state=seed).fit(csr_array(weights))
    assert count_connected_parts(weights, model.labels_) == model.labels_.max() + 1
    expected = compute_modularity(weights, model.labels_, resolution) if weights.any() else 0
    assert model.modularity_ == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def large_graph():
    return knn_graph(make_curved_manifold(12_000))


def test_parallel_result_is_connected_and_independent_of_thread_count(large_graph):
    models = [Leiden(n_jobs=n_jobs).fit(large_graph) for n_jobs in (1, 2, 5)]
    for model in models[1:]:
        assert np.array_equal(model.labels_, models[0].labels_)
        assert model.modularity_ == models[0].modularity_
    assert count_connected_parts(model.affinity_matrix_, model.labels_) == model.labels_.max() + 1


def test_modularity_matches_igraph(large_graph):
    igraph = pytest.importorskip("igraph")
    model = Leiden().fit(large_graph)
    edges = triu(model.affinity_matrix_).tocoo()
    graph = igraph.Graph(12_000, np.column_stack([edges.row, edges.col]))
    assert graph.modularity(model.labels_, edges.data) == pytest.approx(model.modularity_)
    expected = graph.community_leiden("modularity", weights=edges.data).membership
    assert model.modularity_ > graph.modularity(expected, edges.data) - 0.01


@pytest.mark.parametrize(
    "convert",
    [
        csr_array,
        lambda weights: csr_array(weights * 1e-60),
        lambda weights: csr_array(weights * 1e60),
        lambda weights: csr_array(weights.astype(bool)),
        lambda weights: csr_array(np.triu(weights)),
        lambda weights: csr_array(weights + np.eye(40)),
    ],
    ids=["sparse", "tiny", "huge", "boolean", "one direction", "self-loops"],
)
def test_equivalent_matrices_give_equal_modularity(convert):
    weights = make_clique_ring(8)
    expected = compute_modularity(weights, np.arange(40) // 5)
    assert Leiden().fit(convert(weights)).modularity_ == pytest.approx(expected)


def test_square_matrix_of_features_is_not_a_network():
    X, labels = make_blobs(60, 60, cluster_count=3)
    assert adjusted_rand_score(labels, Leiden().fit_predict(np.abs(X))) == 1


@pytest.mark.parametrize("value", [-1, np.nan])
def test_invalid_weight_is_rejected(value):
    weights = make_clique_ring(3)
    weights[0, 1] = weights[1, 0] = value
    with pytest.raises(ValueError, match=r"egative|NaN"):
        Leiden(affinity="precomputed").fit(csr_array(weights))

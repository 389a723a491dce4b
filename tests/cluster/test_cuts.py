import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import block_diag, diags_array
from scipy.sparse.linalg import eigsh
from sklearn.cluster import KMeans
from sklearn.datasets import make_moons
from sklearn.metrics import adjusted_rand_score

from nearfield.cluster import SpectralClustering, cut_value, min_cut

CUTS = ["ratio", "normalized", "min_max"]


def make_planted_partition(vertex_count, density, seed):
    rng = np.random.default_rng(seed)
    partition = np.arange(vertex_count) % 2
    probabilities = density * np.where(partition[:, None] == partition, 1, 0.15)
    upper = np.triu(
        rng.integers(1, 5, (vertex_count, vertex_count))
        * (rng.random((vertex_count, vertex_count)) < probabilities),
        1,
    )
    return (upper + upper.T) / 3


@given(st.integers(2, 40), st.floats(0.2, 1), st.integers(0, 999))
def test_min_cut_matches_networkx(vertex_count, density, seed):
    networkx = pytest.importorskip("networkx")
    weights = make_planted_partition(vertex_count, density, seed)
    graph = networkx.from_numpy_array(weights)
    value, labels = min_cut(weights)
    assert value == pytest.approx(
        networkx.stoer_wagner(graph)[0] if networkx.is_connected(graph) else 0
    )
    assert 0 < labels.sum() < vertex_count
    assert weights[labels == 0][:, labels == 1].sum() == pytest.approx(value)


def test_min_cut_of_large_cycle_removes_two_edges():
    vertex_count = 50_000
    ring = diags_array(
        [1.0, 1.0], offsets=[1, 1 - vertex_count], shape=(vertex_count, vertex_count)
    )
    assert min_cut(ring + ring.T).value == 2


def test_cut_value_matches_definitions():
    weights, labels = make_planted_partition(30, 0.8, 0), np.arange(30) % 3
    boundary_weights = np.array(
        [weights[labels == label][:, labels != label].sum() for label in range(3)]
    )
    internal_weights = np.array(
        [weights[labels == label][:, labels == label].sum() for label in range(3)]
    )
    denominators = {
        "plain": 2,
        "ratio": 10,
        "normalized": boundary_weights + internal_weights,
        "min_max": internal_weights,
    }
    for cut, denominator in denominators.items():
        assert cut_value(weights, labels, cut) == pytest.approx(
            (boundary_weights / denominator).sum()
        )


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("vertex_count", [40, 400])
def test_spectral_clustering_recovers_planted_partition(cut, vertex_count):
    weights = make_planted_partition(vertex_count, 0.7, 1)
    model = SpectralClustering(2, cut=cut, affinity="precomputed", random_state=0).fit(weights)
    assert np.array_equal(model.labels_, np.arange(vertex_count) % 2)
    assert model.cut_value_ == pytest.approx(cut_value(weights, model.labels_, cut))


@pytest.mark.parametrize("cut", CUTS[:2])
def test_spectral_cut_on_moons_is_lower_than_with_exact_eigenvectors(cut):
    X, _ = make_moons(8000, noise=0.09, random_state=0)
    model = SpectralClustering(2, cut=cut, random_state=0).fit(X)
    weights = model.affinity_matrix_
    degrees = diags_array(weights.sum(axis=1))
    vectors = eigsh(degrees - weights, 2, degrees if cut == "normalized" else None, sigma=-1e-6)[1]
    expected_labels = KMeans(2, random_state=0).fit_predict(vectors)
    assert adjusted_rand_score(expected_labels, model.labels_) > 0.97
    assert model.cut_value_ < cut_value(weights, expected_labels, cut)


@pytest.mark.parametrize("cluster_count", [2, 3, 4])
def test_spectral_clustering_handles_components_and_isolated_vertex(cluster_count):
    adjacency = block_diag(
        [make_planted_partition(200, 0.5, 0), make_planted_partition(20, 1, 0), [[0]]]
    )
    model = SpectralClustering(cluster_count, affinity="precomputed", random_state=0).fit(adjacency)
    assert len(set(model.labels_)) == cluster_count
    assert (model.cut_value_ == 0) == (cluster_count <= 3)

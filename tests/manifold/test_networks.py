import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from helpers import get_data_path
from nearfield.io._input_file import InputFile
from nearfield.io._largevis import read_edges
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import KNeighborsClassifier, knn_graph

pytestmark = pytest.mark.parametrize("estimator_class", [TSNE, LargeVis])


def embed_network(estimator_class, network, **options):
    return estimator_class(metric="adjacency", random_state=0, **options).fit_transform(network)


def make_communities(vertex_count=1200, community_count=8):
    """Return a power-law network and its labels. About 1/6 of edges are between communities."""
    rng = np.random.default_rng(0)
    labels, degree_weights = (
        np.arange(vertex_count) % community_count,
        1 + rng.pareto(2, vertex_count),
    )
    probabilities = np.outer(degree_weights, degree_weights) * np.where(
        labels[:, None] == labels, 0.02, 0.0005
    )
    edges = np.triu(rng.random((vertex_count, vertex_count)) < probabilities, 1)
    return sparse.csr_array(edges | edges.T), labels


def test_embedding_recovers_planted_communities(estimator_class):
    network, labels = make_communities()
    y_pred = (
        KNeighborsClassifier(10).fit(embed_network(estimator_class, network), labels).predict(None)
    )
    assert np.mean(y_pred == labels) > 0.93


def test_grid_embedding_preserves_global_distances(estimator_class):
    coordinates = np.indices((50, 36)).reshape(2, -1).T
    graph = knn_graph(coordinates, 4).to_sparse() == 1
    assert (
        spearmanr(
            pdist(coordinates[::7]), pdist(embed_network(estimator_class, graph)[::7])
        ).statistic
        > 0.95
    )


def test_edge_weights_separate_communities_in_complete_graph(estimator_class):
    labels = np.arange(120) % 3
    embedding = embed_network(estimator_class, np.where(labels[:, None] == labels, 1, 1e-3))
    assert (KNeighborsClassifier().fit(embedding, labels).predict(None) == labels).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda A: A.toarray(),
        lambda A: A * 2.0**-700,
        lambda A: A * 2.0**700,
        lambda A: A.astype(np.float32),
        lambda A: sparse.coo_matrix(A + 5 * sparse.eye_array(A.shape[0])),
    ],
    ids=["dense", "small scale", "large scale", "float32", "self-loops"],
)
def test_embedding_is_invariant_to_format_scale_and_self_loops(estimator_class, convert):
    network = make_communities(200)[0]
    np.testing.assert_array_equal(
        embed_network(estimator_class, convert(network)), embed_network(estimator_class, network)
    )


def test_components_and_isolated_vertices_are_not_collapsed(estimator_class):
    pair, star = np.array([[0, 1], [1, 0]]), np.pad(np.ones((1, 59)), [(0, 59), (1, 0)])
    components = [
        make_communities(600)[0],
        make_communities(300, 2)[0],
        star,
        *[pair] * 10,
        np.zeros((30, 30)),
    ]
    embedding = embed_network(estimator_class, sparse.block_diag(components))
    width = np.ptp(embedding, axis=0).max()
    assert np.ptp(embedding[:600], axis=0).min() > 0.25 * width
    assert np.ptp(embedding[600:900], axis=0).min() > 0.08 * width
    assert pdist(embedding[-30:]).min() > 1e-3 * width
    pair_distances = np.linalg.norm(embedding[960:980:2] - embedding[961:980:2], axis=1)
    assert pair_distances.max() < 0.03 * width


def test_coauthor_edges_are_embedding_neighbors(estimator_class):
    network = read_edges(InputFile(get_data_path("condmat_network.txt.gz")).text)[0]
    is_neighbor = knn_graph(embed_network(estimator_class, network), 30).to_sparse() > 0
    assert is_neighbor.multiply(network > 0).sum() > 0.35 * network.nnz


def test_invalid_network_input_raises_value_error(estimator_class):
    with pytest.raises(ValueError, match="row 1 has a negative"):
        embed_network(estimator_class, np.array([[0, 1], [-1, 0]]))
    with pytest.raises(ValueError, match="at least 1 edge"):
        embed_network(estimator_class, sparse.eye_array(5))
    with pytest.raises(ValueError, match="init='pca' requires feature data"):
        embed_network(estimator_class, np.ones((5, 5)), init="pca")
    with pytest.raises(ValueError, match="fitted on feature data"):
        estimator_class(metric="adjacency").fit(np.ones((5, 5))).transform(np.ones((2, 5)))

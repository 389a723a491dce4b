import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy

from helpers import make_blobs, make_count_matrix, make_curved_manifold
from nearfield.manifold import LargeVis, affinity_graph, map_quality
from nearfield.neighbors import KnnGraph, knn_graph


def compute_log_likelihood(W, Y, negative_count, gamma):
    """Return the paper's objective, with the reference implementation's softening of 0.1."""
    squared_distances = cdist(Y, Y, "sqeuclidean")
    degrees = W.sum(axis=1)
    probabilities = degrees**0.75 / np.sum(degrees**0.75)
    repulsion_terms = np.log((0.1 + squared_distances) / (1 + squared_distances)) / 0.9
    return np.sum(
        -W * np.log1p(squared_distances)
        + negative_count * gamma * np.outer(degrees, probabilities) * repulsion_terms
    )


@pytest.mark.parametrize("dimensions", [1, 2, 3, 7, 16])
@pytest.mark.parametrize(
    ("negative_count", "gamma"),
    [pytest.param(5, 7.0, marks=pytest.mark.kernels), (2, 3.0), (1, 0.0)],
)
def test_mean_step_matches_objective_gradient(dimensions, negative_count, gamma):
    rng = np.random.default_rng(0)
    vertex_count, samples_per_row, learning_rate = 19, 640, 3e-5
    # Degrees differ tenfold or more, and points are too far apart for gradient clipping to apply.
    strengths = np.outer(*[np.geomspace(1, 20, vertex_count)] * 2)
    W = np.triu(rng.random((vertex_count, vertex_count)) < 0.4, 1) * strengths
    W += W.T
    Y = rng.standard_normal((vertex_count, dimensions))
    Y[:, 0] = np.arange(vertex_count) - vertex_count // 2
    Y = (Y * 1.8 / pdist(Y).min()).astype(np.float32)

    steps = 1e-4 * np.eye(Y.size).reshape(-1, *Y.shape)
    forward, backward = (
        np.array(
            [compute_log_likelihood(W, Y + sign * step, negative_count, gamma) for step in steps]
        )
        for sign in (1, -1)
    )
    expected = ((forward - backward) / 2e-4).reshape(Y.shape)

    options = {
        "n_negatives": negative_count,
        "gamma": gamma,
        "samples_per_row": samples_per_row,
        "init": Y,
    }
    model = LargeVis(dimensions, metric="adjacency", learning_rate=learning_rate, **options)
    mean_displacement = np.mean(
        [model.set_params(random_state=seed).fit_transform(W) - Y for seed in range(40)], 0
    )
    # A vertex takes 2 * samples_per_row steps at a mean rate of learning_rate / 2. Each expected
    # step is the gradient divided by twice its degree.
    actual = (
        mean_displacement / (samples_per_row * learning_rate) * 2 * W.sum(axis=1, keepdims=True)
    )
    assert np.linalg.norm(actual - expected) < 0.05 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("dimensions", "min_recall"),
    [(1, 0.3), (2, 0.5), (3, 0.55), pytest.param(10, 0.55, marks=pytest.mark.kernels)],
)
def test_digits_embedding_meets_quality_thresholds(digits, dimensions, min_recall):
    X, y = digits
    embedding = LargeVis(dimensions, random_state=0).fit_transform(X)
    quality = map_quality(X, embedding, y)
    assert (embedding.shape, embedding.dtype) == ((len(X), dimensions), np.float32)
    assert quality.recall > min_recall
    assert quality.accuracy > (0.96 if dimensions > 1 else 0.9)


@pytest.mark.parametrize(
    "options",
    [
        {"init": "spectral"},
        {"init": "spectral", "n_components": 16},
        {"n_neighbors": 150, "perplexity": 50, "samples_per_row": 10_000, "init": "random"},
    ],
    ids=["spectral", "max dimensions", "paper settings"],
)
def test_nondefault_settings_preserve_class_structure(digits, options):
    X, y = digits
    embedding = LargeVis(random_state=0, **options).fit_transform(X)
    assert map_quality(X, embedding, y).accuracy > 0.97


def test_graph_input_with_or_without_data_matches_matrix_input():
    X = make_curved_manifold(400)
    graph, expected = knn_graph(X, 60), LargeVis(random_state=0).fit_transform(X)
    np.testing.assert_array_equal(LargeVis(random_state=0).fit_transform(graph), expected)
    embedding_without_data = LargeVis(random_state=0).fit_transform(
        KnnGraph(graph.indices, graph.distances)
    )
    assert map_quality(X, embedding_without_data).recall > map_quality(X, expected).recall - 0.03


@pytest.mark.parametrize("perplexity", [1.5, 4, 15, 40])
def test_sparse_affinities_tie_nearest_neighbors_and_match_perplexity(perplexity):
    model = LargeVis(perplexity=perplexity, metric="cosine", random_state=0)
    X = make_count_matrix(300, 3000)[0]
    weights = model._make_affinity_options().compute_affinities(X).weights.values.reshape(300, -1)
    np.testing.assert_allclose(np.exp(entropy(weights, axis=1)), perplexity, rtol=1e-3)
    tied_counts = (weights == weights.max(axis=1, keepdims=True)).sum(axis=1)
    assert tied_counts.min() == int(2 * perplexity / 3)


def test_affinity_graph_matches_sklearn_joint_probabilities():
    from sklearn.manifold._t_sne import _joint_probabilities_nn

    X = make_curved_manifold(200)
    expected = csr_array(_joint_probabilities_nn(knn_graph(X, 30).to_sparse() ** 2, 10, 0))
    actual = affinity_graph(X, perplexity=10)
    np.testing.assert_allclose(actual.toarray(), 200 * expected.toarray(), atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 17}, "n_components"),
        ({"n_neighbors": 50}, "at most 49"),
        ({"n_neighbors": 5, "perplexity": 20}, "more than the 5 neighbors"),
        ({"n_negatives": 0}, "n_negatives"),
        ({"gamma": -1}, "gamma"),
        ({"samples_per_row": -1}, "samples_per_row"),
        ({"metric": "adjacency"}, "square"),
    ],
)
def test_invalid_parameters_raise_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        LargeVis(**options).fit(make_blobs(50)[0])

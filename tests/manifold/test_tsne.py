import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import spearmanr
from sklearn.manifold import TSNE as SklearnTSNE
from threadpoolctl import threadpool_limits

from helpers import make_blobs, make_curved_manifold
from nearfield.manifold import TSNE, _tsne, map_quality
from nearfield.neighbors import KnnGraph, knn_graph


@pytest.mark.parametrize(
    ("dimensions", "min_recall"),
    [(1, 0.40), pytest.param(2, 0.57, marks=pytest.mark.kernels), (3, 0.62)],
)
def test_digits_embedding_meets_quality_thresholds(digits, dimensions, min_recall):
    X, y = digits
    embedding = TSNE(dimensions, random_state=0).fit_transform(X)
    quality = map_quality(X, embedding, y)
    assert (embedding.shape, embedding.dtype) == ((len(X), dimensions), np.float32)
    assert quality.recall > min_recall
    assert quality.accuracy > 0.96


@pytest.mark.parametrize("method", ["barnes_hut", "exact"])
def test_final_divergence_matches_sklearn(digits, method):
    X = digits[0][:300]
    with threadpool_limits(1):  # OpenMP threads spin while other tests occupy the CPUs
        expected = SklearnTSNE(method=method, random_state=0).fit(X).kl_divergence_
    actual = TSNE(method=method, random_state=0).fit(X).kl_divergence_
    assert actual == pytest.approx(expected, rel=0.08)


def test_divergence_of_fixed_embedding_matches_sklearn(digits):
    X = digits[0][:200]
    expected = SklearnTSNE(method="exact", max_iter=400, random_state=0).fit(X)
    actual = TSNE(method="exact", init=expected.embedding_, max_iter=0).fit(X)
    np.testing.assert_array_equal(actual.embedding_, expected.embedding_)
    assert actual.kl_divergence_ == pytest.approx(expected.kl_divergence_, rel=5e-3)


def test_divergence_of_sampled_edges_approximates_exact_divergence(digits, monkeypatch):
    expected = TSNE(max_iter=50, random_state=0).fit(digits[0])
    monkeypatch.setattr(_tsne, "MAX_ROWS_FOR_EXACT_DIVERGENCE", 0)
    actual = TSNE(max_iter=50, random_state=0).fit(digits[0])
    np.testing.assert_array_equal(actual.embedding_, expected.embedding_)
    assert actual.kl_divergence_ == pytest.approx(expected.kl_divergence_, rel=0.01)


@pytest.mark.parametrize("init", ["pca", "spectral", "random"])
def test_each_init_method_preserves_class_structure(digits, init):
    X, y = digits
    assert map_quality(X, TSNE(init=init, random_state=0).fit_transform(X), y).accuracy > 0.97


@pytest.mark.kernels
def test_pca_init_matches_principal_components():
    X = np.random.default_rng(0).standard_normal((3000, 70)) * 0.8 ** np.arange(70) + 100
    init = TSNE(max_iter=0, random_state=0).fit_transform(X)
    scores = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[0]
    assert all(abs(np.corrcoef(init[:, j], scores[:, j])[0, 1]) > 0.999 for j in (0, 1))


@pytest.mark.kernels
def test_spectral_init_is_monotonic_along_spiral():
    angles = np.linspace(3, 15, 1500)
    X = np.column_stack([angles * np.cos(angles), angles * np.sin(angles)])
    init = TSNE(init="spectral", max_iter=0, random_state=0).fit_transform(X)
    assert abs(spearmanr(init[:, 0], angles).statistic) > 0.99


@pytest.mark.parametrize("k", [5, 90, 120])
def test_graph_input_matches_matrix_input_for_any_neighbor_count(k):
    X = make_curved_manifold(400)
    from_graph = TSNE(random_state=0).fit_transform(knn_graph(X, k, metric="cosine"))
    np.testing.assert_array_equal(
        from_graph, TSNE(metric="cosine", random_state=0).fit_transform(X)
    )


@pytest.mark.parametrize("input_format", ["dense", "sparse", "graph without data"])
def test_precomputed_distances_match_divergence_of_matrix_input(input_format):
    X = make_curved_manifold(400)
    fitted, graph = TSNE(random_state=0).fit(X), knn_graph(X, 90)
    distances = {
        "dense": cdist(X, X) * 1e200,
        "sparse": graph.to_sparse(),
        "graph without data": KnnGraph(graph.indices, graph.distances),
    }[input_format]
    scored = TSNE(metric="precomputed", init=fitted.embedding_, max_iter=0).fit(distances)
    assert scored.kl_divergence_ == pytest.approx(fitted.kl_divergence_, rel=1e-3)
    actual = TSNE(metric="precomputed", random_state=0).fit(distances)
    assert actual.kl_divergence_ == pytest.approx(fitted.kl_divergence_, rel=0.1)


def test_internal_reordering_preserves_output_row_order():
    X = make_curved_manifold(31_000, 8, intrinsic_dimension=2)
    model = TSNE(max_iter=100, perplexity=10, random_state=0).fit(X)
    rescored = TSNE(max_iter=0, perplexity=10, init=model.embedding_).fit(X)
    assert map_quality(X, model.embedding_).recall > 0.6
    assert rescored.kl_divergence_ == pytest.approx(model.kl_divergence_, rel=1e-3)


def test_min_grad_norm_triggers_early_stopping():
    assert TSNE(min_grad_norm=1, max_iter=1000).fit(make_curved_manifold(100)).n_iter_ == 250


def test_pandas_output_has_feature_names_and_input_index():
    frame = pd.DataFrame(make_curved_manifold(30, 3), columns=list("abc"), index=range(30, 60))
    model = TSNE().set_output(transform="pandas")
    actual = model.fit_transform(frame)
    assert list(model.feature_names_in_) == list("abc")
    assert list(actual.columns) == ["tsne0", "tsne1"]
    assert actual.index.equals(frame.index)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"perplexity": 50}, "less than n_samples"),
        ({"perplexity": 0}, "perplexity"),
        ({"n_components": 4}, "n_components"),
        ({"angle": 2}, "angle"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"method": "fft"}, "'barnes_hut'"),
        ({"init": "nope"}, "'pca'"),
        ({"init": np.ones((3, 2))}, "shape"),
        ({"init": np.ones((50, 2))}, "at least 2 distinct points"),
        ({"init": np.full((50, 2), np.nan)}, "row 0 of init"),
        ({"metric": "precomputed"}, "square"),
    ],
)
def test_invalid_parameters_raise_value_error(options, message):
    with pytest.raises(ValueError, match=message):
        TSNE(**options).fit(make_blobs(50)[0])


def test_exact_method_rejects_input_above_row_limit():
    with pytest.raises(ValueError, match="at most 10,000 rows"):
        TSNE(method="exact").fit(np.zeros((10_001, 1)))


@pytest.mark.parametrize(
    ("indices", "distances", "message"),
    [
        ([[1], [2]], [[1], [1]], "row 1 .* out of range"),
        ([[0], [0]], [[0], [1]], "row 0 .* itself"),
        ([[1], [0]], [[1], [np.nan]], "row 1 .* NaN"),
    ],
)
def test_invalid_graph_raises_value_error(indices, distances, message):
    with pytest.raises(ValueError, match=message):
        TSNE().fit(KnnGraph(np.array(indices), np.array(distances)))

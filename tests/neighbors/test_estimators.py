"""Compares the transformer, the classifier and the regressor with scikit-learn's."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import neighbors as sklearn_neighbors
from sklearn.cluster import DBSCAN, SpectralClustering
from sklearn.manifold import TSNE, Isomap
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from helpers import compute_distances, make_blobs, make_curved_manifold
from nearfield import neighbors as nearfield_neighbors
from nearfield.neighbors import KNeighborsClassifier, KNeighborsTransformer, knn_graph

X, QUERIES = np.split(make_curved_manifold(400).astype(np.float64), [300])
CLASSES = np.array(list("abc"))[np.digitize(X[:, 0], [-0.3, 0.3])]
each_weighting = pytest.mark.parametrize("weights", ["uniform", "distance", lambda d: np.exp(-d)])


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("k", [1, 6])
def test_transformer_matches_sklearn(mode, k):
    models = [
        library.KNeighborsTransformer(mode=mode, n_neighbors=k)
        for library in (nearfield_neighbors, sklearn_neighbors)
    ]
    for call in (lambda model: model.fit_transform(X), lambda model: model.transform(QUERIES)):
        actual, expected = map(call, models)
        assert type(actual) is type(expected)
        np.testing.assert_array_equal(actual.indices, expected.indices)
        np.testing.assert_allclose(actual.data, expected.data, atol=1e-6)


def test_transformer_reuses_graph_and_lists_self_before_duplicates():
    duplicated = np.vstack([X, X])
    actual = KNeighborsTransformer().fit_transform(knn_graph(duplicated))
    np.testing.assert_array_equal(actual.indices[::6], np.arange(600))
    np.testing.assert_array_equal(
        actual.data, KNeighborsTransformer().fit_transform(duplicated).data
    )


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
@pytest.mark.parametrize(
    "final_step",
    [
        Isomap(n_neighbors=10, metric="precomputed"),
        sklearn_neighbors.KNeighborsRegressor(10, metric="precomputed"),
        nearfield_neighbors.KNeighborsRegressor(10, metric="precomputed"),
    ],
)
def test_pipeline_output_matches_sklearn_transformer(final_step):
    def run_pipeline(library):
        pipeline = make_pipeline(library.KNeighborsTransformer(n_neighbors=10), final_step).fit(
            X, X[:, 0]
        )
        return (
            pipeline.transform(QUERIES)
            if isinstance(final_step, Isomap)
            else pipeline.predict(QUERIES)
        )

    np.testing.assert_allclose(
        run_pipeline(nearfield_neighbors), run_pipeline(sklearn_neighbors), atol=1e-4
    )


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_transformer_output_is_accepted_by_sklearn_clusterers_and_tsne():
    rows, labels = make_blobs(200)
    graph = KNeighborsTransformer(n_neighbors=31).fit_transform(rows)
    for clusterer in (
        DBSCAN(8, metric="precomputed"),
        SpectralClustering(4, affinity="precomputed_nearest_neighbors", random_state=0),
    ):
        assert adjusted_rand_score(labels, clusterer.fit_predict(graph)) == 1
    with threadpool_limits(1):  # OpenMP threads spin while other tests occupy the CPUs
        embedding = TSNE(metric="precomputed", init="random", perplexity=10).fit_transform(graph)
    assert np.mean(KNeighborsClassifier().fit(embedding, labels).predict(None) == labels) > 0.99


def test_scanpy_accepts_transformer():
    scanpy = pytest.importorskip("scanpy")

    def compute_graphs(library):
        cells = scanpy.AnnData(X)
        transformer = library.KNeighborsTransformer(n_neighbors=15)
        scanpy.pp.neighbors(cells, transformer=transformer, method="gauss")
        return cells.obsp["distances"].toarray(), cells.obsp["connectivities"].toarray()

    np.testing.assert_allclose(
        compute_graphs(nearfield_neighbors), compute_graphs(sklearn_neighbors), atol=1e-5
    )


@each_weighting
@pytest.mark.parametrize("y", [CLASSES, X[:, :3] > 0], ids=["one output", "three"])
@pytest.mark.parametrize("queries", [np.vstack([QUERIES, X[:5]]), None], ids=["new", "fitted"])
def test_classifier_matches_sklearn(weights, y, queries):
    actual = nearfield_neighbors.KNeighborsClassifier(4, weights=weights).fit(X, y)
    expected = sklearn_neighbors.KNeighborsClassifier(4, weights=weights, algorithm="kd_tree").fit(
        X, y
    )
    np.testing.assert_array_equal(actual.predict(queries), expected.predict(queries))
    np.testing.assert_allclose(
        actual.predict_proba(queries), expected.predict_proba(queries), atol=1e-6
    )


@each_weighting
@pytest.mark.parametrize("y", [X[:, 0], X[:, :2]], ids=["one output", "two"])
@pytest.mark.parametrize("convert", [np.asarray, csr_array])
def test_regressor_matches_sklearn(weights, y, convert):
    queries = np.vstack([QUERIES, X[:5]])
    actual = (
        nearfield_neighbors.KNeighborsRegressor(weights=weights)
        .fit(convert(X), y)
        .predict(convert(queries))
    )
    expected = sklearn_neighbors.KNeighborsRegressor(weights=weights, algorithm="kd_tree").fit(X, y)
    np.testing.assert_allclose(actual, expected.predict(queries), atol=1e-5)


def test_precomputed_metric_matches_direct_predictions():
    model = KNeighborsClassifier(metric="precomputed").fit(compute_distances(X, X), CLASSES)
    direct = KNeighborsClassifier().fit(X, CLASSES)
    np.testing.assert_array_equal(
        model.predict(compute_distances(QUERIES, X)), direct.predict(QUERIES)
    )
    np.testing.assert_array_equal(model.predict(None), direct.predict(None))
    ragged = sklearn_neighbors.radius_neighbors_graph(X, 4, mode="distance")
    np.testing.assert_array_equal(model.predict(ragged), direct.predict(None))
    with pytest.raises(ValueError, match="5 neighbors are required, but row 0"):
        model.predict(knn_graph(X, 3).to_sparse())


def test_invalid_input_raises_descriptive_error():
    with pytest.raises(ValueError, match="300 rows, but y has 10"):
        KNeighborsClassifier().fit(X, CLASSES[:10])
    with pytest.raises(ValueError, match="neighbors of row 0 sum to 0"):
        KNeighborsClassifier(weights=np.zeros_like).fit(X, CLASSES).predict(QUERIES)
    with pytest.raises(ValueError, match="row 1 contains NaN"):
        KNeighborsTransformer(mode="connectivity", n_neighbors=1).fit_transform([[0], [np.nan]])
    with pytest.raises(ValueError, match="at most 3"):
        KNeighborsTransformer().fit_transform(X[:4])

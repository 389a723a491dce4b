"""Options of scikit-learn's clustering estimators, compared with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster, mixture
from sklearn.datasets import make_blobs, make_moons
from sklearn.feature_extraction.image import grid_to_graph
from sklearn.metrics import adjusted_rand_score

from nearfield.cluster import (
    AgglomerativeClustering,
    GaussianMixture,
    KMeans,
    SpectralClustering,
    linkage,
)
from nearfield.neighbors import knn_graph

X, LABELS = make_blobs(90, centers=[[0, 0], [7, 0], [2, 8]], random_state=0)
COVARIANCE_TYPES = ["full", "tied", "diag", "spherical"]


@pytest.mark.parametrize("assign_labels", ["kmeans", "discretize", "cluster_qr"])
@pytest.mark.parametrize(
    ("data", "cluster_count", "gamma"),
    [(X, 3, 0.2), (make_moons(200, noise=0.05, random_state=0)[0], 2, 40)],
    ids=["blobs", "moons"],
)
def test_rbf_spectral_clustering_matches_scikit_learn(data, cluster_count, gamma, assign_labels):
    options = {"affinity": "rbf", "gamma": gamma, "assign_labels": assign_labels, "random_state": 0}
    expected = cluster.SpectralClustering(cluster_count, **options).fit(data)
    actual = SpectralClustering(cluster_count, **options).fit(data)
    assert adjusted_rand_score(actual.labels_, expected.labels_) == 1
    weights = actual.affinity_matrix_.toarray() + np.eye(len(data))
    assert_allclose(weights, expected.affinity_matrix_, atol=1e-9)


@pytest.mark.parametrize("convert", [csr_matrix, knn_graph, lambda rows: rows + 1e9])
def test_rbf_affinity_is_independent_of_input_format_and_offset(convert):
    model = SpectralClustering(3, affinity="rbf", gamma=0.2, random_state=0).fit(convert(X))
    expected = np.exp(-0.2 * cdist(X, X) ** 2) - np.eye(len(X))
    assert_allclose(model.affinity_matrix_.toarray(), expected, atol=1e-6)


def test_compute_distances_matches_scikit_learn():
    expected = cluster.AgglomerativeClustering(3, compute_distances=True).fit(X)
    model = AgglomerativeClustering(3, compute_distances=True).fit(X)
    assert_allclose(model.distances_, expected.distances_)
    assert not hasattr(model.set_params(compute_distances=False).fit(X), "distances_")
    assert model.cut(distance_threshold=expected.distances_[-2] - 1e-6).max() == 2
    assert hasattr(model.set_params(n_clusters=None, distance_threshold=5).fit(X), "distances_")


@pytest.mark.parametrize("method", ["single", "complete", "average"])
@pytest.mark.parametrize("is_connected", [True, False])
def test_precomputed_distances_with_connectivity_match_rows(method, is_connected):
    connectivity = grid_to_graph(9, 10) if is_connected else knn_graph(X, 2)
    # The lengths of a KnnGraph are float32, so the reference takes only its edges.
    edges = connectivity if is_connected else connectivity.to_sparse()
    expected = linkage(X, method, connectivity=edges)
    for distances in (cdist(X, X), pdist(X)):
        actual = linkage(distances, method, "precomputed", connectivity=connectivity)
        assert_allclose(actual, expected, rtol=1e-6)


def test_precomputed_distances_with_connectivity_match_scikit_learn():
    options = {"metric": "precomputed", "linkage": "complete", "connectivity": grid_to_graph(9, 10)}
    distances = cdist(X, X, "chebyshev")
    expected = cluster.AgglomerativeClustering(4, **options).fit_predict(distances)
    actual = AgglomerativeClustering(4, **options).fit_predict(distances)
    assert adjusted_rand_score(actual, expected) == 1


@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random", "random_from_data"])
def test_mixture_initializations_reach_optimum_of_scikit_learn(init_params):
    options = {"covariance_type": "diag", "tol": 1e-7, "max_iter": 1000, "random_state": 0}
    expected = mixture.GaussianMixture(3, **options).fit(X)
    actual = GaussianMixture(3, init_params=init_params, n_init=4, **options).fit(X)
    assert actual.score(X) == pytest.approx(expected.score(X), abs=1e-4)


def test_mixture_initializations_differ():
    means = {
        name: GaussianMixture(7, init_params=name, max_iter=0, random_state=0).fit(X).means_
        for name in ("kmeans", "k-means++", "random", "random_from_data")
    }
    assert len({values.tobytes() for values in means.values()}) == 4
    assert np.abs(means["random"] - X.mean(axis=0)).max() < 1


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_mixture_warm_start_matches_scikit_learn(covariance_type):
    initial = GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(X[:20])
    options = {"covariance_type": covariance_type, "max_iter": 1, "tol": 0, "reg_covar": 1e-6}
    options |= {
        f"{name}_init": getattr(initial, f"{name}_") for name in ("weights", "means", "precisions")
    }
    actual = GaussianMixture(2, warm_start=True, **options)
    expected = mixture.GaussianMixture(2, warm_start=True, **options)
    for rows in (X, X[:50], X * 1.1):
        assert_allclose(actual.fit(rows).means_, expected.fit(rows).means_, atol=1e-7)
        assert_allclose(actual.covariances_, expected.covariances_, atol=1e-7)
    with pytest.raises(ValueError, match="warm_start=True requires"):
        actual.set_params(n_components=3).fit(X)


@pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
def test_mixture_scores_with_parameters_assigned_from_scikit_learn(covariance_type):
    expected = mixture.GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    actual = GaussianMixture(3, covariance_type=covariance_type)
    for name in ("weights_", "means_", "covariances_", "precisions_cholesky_"):
        setattr(actual, name, getattr(expected, name))
    assert_allclose(actual.predict_proba(X), expected.predict_proba(X), atol=1e-9)
    assert actual.bic(X) == pytest.approx(expected.bic(X))
    with pytest.raises(ValueError, match="means_ has 2"):
        actual.predict(X[:, :1])


@pytest.fixture
def synchronous_dask():
    with pytest.importorskip("dask").config.set(scheduler="synchronous"):
        yield


@pytest.mark.usefixtures("synchronous_dask")
def test_kmeans_fits_dask_array_with_sparse_blocks():
    array = pytest.importorskip("dask.array").from_array(X, (40, 2)).map_blocks(csr_matrix)
    assert adjusted_rand_score(KMeans(3, random_state=0).fit(array).labels_.compute(), LABELS) == 1


@pytest.mark.usefixtures("synchronous_dask")
@pytest.mark.parametrize("estimator_type", [KMeans, GaussianMixture])
def test_fit_records_columns_of_dask_dataframe(estimator_type):
    frame = pytest.importorskip("pandas").DataFrame(X, columns=["a", "b"])
    partitioned = pytest.importorskip("dask.dataframe").from_pandas(frame, 2)
    model = estimator_type(3, random_state=0).fit(partitioned)
    assert_array_equal(model.feature_names_in_, ["a", "b"])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a"]])

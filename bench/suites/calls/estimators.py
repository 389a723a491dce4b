"""Estimators on inputs that they were not tuned for. The size is the number of rows."""

from functools import partial

import numpy as np
import sklearn.cluster
import sklearn.neighbors
import sklearn.semi_supervised
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from nearfield import cluster, graphical, neighbors, semi_supervised

from ...case import Workloads
from .registry import register_benchmark

SIZES = 200, 20_000, 200_000


def _generate_blobs(row_count: int, feature_count: int) -> tuple[np.ndarray, np.ndarray]:
    return make_blobs(
        row_count, feature_count, centers=12, cluster_std=feature_count**0.5, random_state=0
    )


@register_benchmark("SciPy", *SIZES)
def prepare_graph_2d(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 2)[0]
    yield lambda: neighbors.knn_graph(X)
    yield lambda: KDTree(X).query(X, 16, workers=-1)


@register_benchmark("SciPy", *SIZES)
def prepare_exact_graph_3d(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 3)[0]
    yield lambda: neighbors.knn_graph(X, target_recall=1)
    yield lambda: KDTree(X).query(X, 16, workers=-1)


def _prepare_knn_classifiers(row_count: int, feature_count: int) -> Workloads:
    X, y = _generate_blobs(2 * row_count, feature_count)

    def fit_and_predict(classifier_type: type) -> np.ndarray:
        classifier = classifier_type(5, n_jobs=-1)
        return classifier.fit(X[:row_count], y[:row_count]).predict(X[row_count:])

    yield partial(fit_and_predict, neighbors.KNeighborsClassifier)
    yield partial(fit_and_predict, sklearn.neighbors.KNeighborsClassifier)


@register_benchmark("scikit-learn", *SIZES)
def prepare_classify_3d(row_count: int) -> Workloads:
    return _prepare_knn_classifiers(row_count, 3)


@register_benchmark("scikit-learn", 200, 4000, 40_000)
def prepare_classify_30d(row_count: int) -> Workloads:
    return _prepare_knn_classifiers(row_count, 30)


@register_benchmark("quitefastmst", *SIZES)
def prepare_spanning_tree_2d(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 2)[0]
    yield lambda: cluster.linkage(X, "single")
    import quitefastmst

    yield lambda: quitefastmst.mst_euclid(X)


@register_benchmark("fastcluster", 200, 2000, 20_000)
def prepare_ward_2d(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 2)[0]
    yield lambda: cluster.linkage(X)
    import fastcluster

    yield lambda: fastcluster.linkage_vector(X, "ward")


@register_benchmark("fastcluster", 100, 1000, 10_000)
def prepare_complete_linkage(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 10)[0]
    yield lambda: cluster.linkage(X, "complete")
    import fastcluster

    yield lambda: fastcluster.linkage(X, "complete")


@register_benchmark("scikit-learn", *SIZES)
def prepare_kmeans_3d(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 3)[0]
    yield partial(cluster.KMeans(12, random_state=0).fit, X)
    yield partial(sklearn.cluster.KMeans(12, random_state=0).fit, X)


@register_benchmark("scikit-learn", *SIZES)
def prepare_bfr(row_count: int) -> Workloads:
    X = _generate_blobs(row_count, 20)[0]

    def run_minibatch_epoch() -> np.ndarray:
        model = sklearn.cluster.MiniBatchKMeans(12, random_state=0)
        for start in range(0, row_count, model.batch_size):
            model.partial_fit(X[start : start + model.batch_size])
        return model.predict(X)

    yield lambda: cluster.BFR(12, random_state=0).fit(X)
    yield run_minibatch_epoch


@register_benchmark("NetworkX", 20, 50, 500)
def prepare_min_cut(node_count: int) -> Workloads:
    import networkx  # it also generates the input

    graph = networkx.connected_watts_strogatz_graph(node_count, 6, 0.2, seed=0)
    yield partial(cluster.min_cut, networkx.to_scipy_sparse_array(graph))
    yield partial(networkx.stoer_wagner, graph)


@register_benchmark("scikit-learn", *SIZES)
def prepare_self_training(row_count: int) -> Workloads:
    X, y = _generate_blobs(row_count, 10)
    y[100:] = -1
    yield partial(semi_supervised.SelfTrainingClassifier(GaussianNB()).fit, X, y)
    # With these options, both label half of the rows in ten iterations.
    peer = sklearn.semi_supervised.SelfTrainingClassifier(
        GaussianNB(), criterion="k_best", k_best=row_count // 20
    )
    yield partial(peer.fit, X, y)


@register_benchmark("hmmlearn", 200, 5000, 50_000)
def prepare_gaussian_hmm(row_count: int) -> Workloads:
    X, y = _generate_blobs(row_count, 4)
    X, options = X[np.argsort(y)], {"n_iter": 10, "tol": -np.inf, "random_state": 0}
    model = graphical.GaussianHMM(6, covariance_type="diag", **options)
    yield lambda: model.fit(X).predict(X)
    from hmmlearn.hmm import GaussianHMM

    yield lambda: GaussianHMM(6, implementation="scaling", **options).fit(X).predict(X)

import warnings

import numpy as np
import pytest
from sklearn.base import clone

from nearfield.cluster import (
    AgglomerativeClustering,
    GaussianMixture,
    KMeans,
    Leiden,
    MSTClustering,
    MultilevelClustering,
    SpectralClustering,
)
from nearfield.neighbors import NearestNeighbors, knn_graph
from nearfield.supervised import (
    BasisFunctions,
    LinearRegression,
    LinearSVC,
    LogisticRegression,
    Ridge,
)

X, Y = np.random.default_rng(0).normal(size=(30, 2)), np.arange(30) % 2


@pytest.mark.parametrize(
    ("estimator", "name", "value"),
    [
        (SpectralClustering(2), "gamma", 0.5),
        (SpectralClustering(2, affinity="rbf"), "n_neighbors", 5),
        (SpectralClustering(2, affinity="rbf"), "metric", "cosine"),
        (SpectralClustering(2, assign_labels="cluster_qr"), "n_init", 3),
        (GaussianMixture(1, means_init=[[0, 0]]), "init_params", "k-means++"),
        (NearestNeighbors(algorithm="kd_tree"), "target_recall", 0.5),
        (KMeans(2, init=[[0, 0], [1, 1]]), "n_init", 3),
        (BasisFunctions(), "width", 2.0),
        (BasisFunctions("gaussian"), "degree", 3),
        (LinearSVC("l1"), "dual", True),
        (LinearSVC(loss="hinge"), "dual", False),
        (LinearRegression(), "learning_rate", 0.1),
        (Ridge(solver="sgd"), "batch_size", 8),
        (LogisticRegression(None), "C", 5.0),
        (LogisticRegression("l2"), "l1_ratio", 0.5),
        (LogisticRegression("l1"), "l1_ratio", 0.5),
    ],
    ids=str,
)
def test_inapplicable_parameter_warns_only_if_set(estimator, name, value):
    with warnings.catch_warnings(action="error"):
        clone(estimator).fit(X, Y)
    with pytest.warns(UserWarning, match=f"{name}=.* has no effect"):
        clone(estimator).set_params(**{name: value}).fit(X, Y)


@pytest.mark.parametrize(
    "estimator_type",
    [
        AgglomerativeClustering,
        Leiden,
        MSTClustering,
        MultilevelClustering,
        NearestNeighbors,
        SpectralClustering,
    ],
)
def test_metric_warns_only_if_it_differs_from_metric_of_graph(estimator_type):
    graph = knn_graph(X, 5)
    with warnings.catch_warnings(action="error"):
        estimator_type(metric="l2").fit(graph)
    with pytest.warns(UserWarning, match="metric='cosine' has no effect"):
        estimator_type(metric="cosine").fit(graph)


@pytest.mark.parametrize("estimator_type", [Leiden, MultilevelClustering])
def test_metric_warns_for_network(estimator_type):
    with pytest.warns(UserWarning, match="metric='cosine' has no effect"):
        estimator_type(metric="cosine").fit(1 - np.eye(5))

"""Clustering and label propagation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

CENTER_COUNT, COMPONENT_COUNT, CLUSTER_COUNT, NEIGHBOR_COUNT = 100, 20, 10, 15


def run_nearfield_kmeans(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.cluster import KMeans

    return KMeans(CENTER_COUNT, random_state=0, n_jobs=n_jobs).fit(X).cluster_centers_


def run_faiss_kmeans(X: np.ndarray, n_jobs: int) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(
        X.shape[1],
        CENTER_COUNT,
        niter=100,
        max_points_per_centroid=len(X),
        min_points_per_centroid=1,
    )
    model.train(X)
    return model.centroids


def run_sklearn_kmeans(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from sklearn.cluster import KMeans

    return KMeans(CENTER_COUNT, random_state=0).fit(X).cluster_centers_


def fit_nearfield_mixture(X: np.ndarray, n_jobs: int) -> BaseEstimator:
    from nearfield.cluster import GaussianMixture

    return GaussianMixture(COMPONENT_COUNT, random_state=0, n_jobs=n_jobs).fit(X)


def fit_sklearn_mixture(X: np.ndarray, n_jobs: int) -> BaseEstimator:
    from sklearn.mixture import GaussianMixture

    # In float32, the covariance of a component with few rows is singular.
    X = X if len(X) > 10_000 else X.astype(float)
    return GaussianMixture(COMPONENT_COUNT, random_state=0).fit(X)


def run_nearfield_linkage(X: np.ndarray, n_jobs: int, method: str) -> np.ndarray:
    from nearfield.cluster import linkage

    return linkage(X, method, n_jobs=n_jobs)[:, 2]


def run_fastcluster_linkage(X: np.ndarray, n_jobs: int, method: str) -> np.ndarray:
    import fastcluster

    linkage = fastcluster.linkage_vector if method == "ward" else fastcluster.linkage
    return linkage(X, method)[:, 2]


def run_nearfield_mst(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.cluster import MSTClustering

    return MSTClustering(CLUSTER_COUNT, n_jobs=n_jobs).fit(X).lengths_


def run_quitefastmst(X: np.ndarray, n_jobs: int) -> np.ndarray:
    import quitefastmst

    return quitefastmst.mst_euclid(X)[0]


def run_nearfield_spectral(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.cluster import SpectralClustering

    return SpectralClustering(CLUSTER_COUNT, random_state=0, n_jobs=n_jobs).fit_predict(X)


def run_sklearn_spectral(X: np.ndarray, n_jobs: int) -> np.ndarray:
    from sklearn.cluster import SpectralClustering

    model = SpectralClustering(
        CLUSTER_COUNT,
        eigen_solver="lobpcg",
        affinity="nearest_neighbors",
        n_neighbors=NEIGHBOR_COUNT,
        random_state=0,
        n_jobs=n_jobs,
    )
    return model.fit_predict(X)


def run_nearfield_propagation(X: np.ndarray, y: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.semi_supervised import LabelPropagation

    return LabelPropagation(n_jobs=n_jobs).fit(X, y).transduction_


def run_sklearn_propagation(X: np.ndarray, y: np.ndarray, n_jobs: int) -> np.ndarray:
    from sklearn.semi_supervised import LabelSpreading

    model = LabelSpreading(
        "knn", n_neighbors=NEIGHBOR_COUNT, alpha=0.99, max_iter=1000, n_jobs=n_jobs
    )
    return model.fit(X, y).transduction_

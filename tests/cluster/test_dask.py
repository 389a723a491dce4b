"""Tests on a local Dask cluster with two worker processes."""

import os
from unittest import mock

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from helpers import make_blobs, make_curved_manifold, make_topic_texts
from nearfield.cluster import BFR, GaussianMixture, KMeans, _kmeans
from nearfield.manifold import LargeVis
from nearfield.neighbors import KNeighborsClassifier, NearestNeighbors
from nearfield.semi_supervised import LabelPropagation
from nearfield.text import TextClassifier

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")

X = make_curved_manifold(3000, 6).astype(np.float64)


@pytest.fixture(scope="module", autouse=True)
def _start_client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with (
        mock.patch.dict(os.environ),  # starting a worker sets OMP_NUM_THREADS in this process
        distributed.LocalCluster(processes=True, **options) as cluster,
        distributed.Client(cluster),
    ):
        yield


def make_dask_array(rows=X):
    return da.from_array(rows, chunks=((1000, 0, 1, len(rows) - 1001), 4))


def test_kmeans_converges_on_all_rows_regardless_of_sample_size(monkeypatch):
    monkeypatch.setattr(_kmeans, "SAMPLE_SIZE", 1)
    weights = np.arange(len(X)) % 3
    model = KMeans(3, tol=0, random_state=0).fit(make_dask_array(), sample_weight=weights)
    expected = KMeans(3, init=model.cluster_centers_, tol=0).fit(X, sample_weight=weights)
    assert model.cluster_centers_ == pytest.approx(expected.cluster_centers_)
    assert model.inertia_ == pytest.approx(expected.inertia_)
    assert np.array_equal(model.labels_.compute(), expected.labels_)
    assert model.score(make_dask_array()) == pytest.approx(expected.score(X))


def test_gaussian_mixture_matches_in_memory_fit():
    actual, expected = (
        GaussianMixture(3, random_state=0).fit(rows) for rows in (make_dask_array(), X)
    )
    assert actual.covariances_ == pytest.approx(expected.covariances_)
    assert actual.bic(make_dask_array()) == pytest.approx(expected.bic(X))


def test_bfr_merges_block_statistics():
    rows, labels = make_blobs(3000)
    order = np.argsort(labels)
    model = BFR(4, random_state=0).fit(make_dask_array(rows[order]))
    assert adjusted_rand_score(labels[order], model.labels_.compute()) == 1
    assert model.inertia_ == pytest.approx(KMeans(4, random_state=0).fit(rows).inertia_)


def test_fitted_models_predict_blockwise():
    sample, labels = X[:500], (X[:500, 0] > 0) * 1
    for method in (
        LargeVis(random_state=0).fit(sample).transform,
        KNeighborsClassifier().fit(sample, labels).predict_proba,
        LabelPropagation().fit(sample, labels).predict,
    ):
        assert np.array_equal(method(make_dask_array()).compute(), method(X))
    index = NearestNeighbors(3).fit(sample)
    for actual, expected in zip(
        index.kneighbors(make_dask_array()), index.kneighbors(X), strict=True
    ):
        assert np.array_equal(actual.compute(), expected)
    texts, topics = make_topic_texts(300)
    model = TextClassifier(buckets=1000).fit(texts, topics)
    assert np.array_equal(model.predict(da.from_array(np.array(texts), 100)).compute(), topics)

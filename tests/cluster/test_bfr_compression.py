"""The sufficient statistics of BFR, against sums over the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_blobs

from nearfield.cluster import BFR


def generate_clusters(row_count, column_count):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, row_count)
    return rng.normal(size=(row_count, column_count)) + 30 * labels[:, None], labels


@pytest.mark.kernels
@pytest.mark.parametrize("column_count", [1, 5, 33])
@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1, 1e9), (1e-60, 0), (1e60, 0)])
def test_statistics_equal_those_of_the_true_clusters(column_count, scale, offset):
    rows, labels = generate_clusters(2001, column_count)
    weights = np.random.default_rng(1).integers(0, 4, len(rows)).astype(float)
    model = BFR(3, max_groups=37, chunk_size=500, random_state=0)
    model.fit(rows * scale + offset, sample_weight=weights)

    means = np.array([np.average(rows, 0, weights * (labels == label)) for label in range(3)])
    centers = (model.cluster_centers_ - offset) / scale
    assert_allclose(centers[np.argsort(centers[:, 0])], means, atol=1e-4)
    inertia = weights @ np.square(rows - means[labels]).sum(axis=1)
    assert model.inertia_ / scale**2 == pytest.approx(inertia, rel=1e-5)
    assert model.discard_set_.weights.sum() > 0
    assert model.compression_set_.size + model.retained_set_.size <= 37


def test_outlier_does_not_merge_the_other_clusters():
    rows, labels = generate_clusters(3000, 4)
    rows[0] = 1e12
    model = BFR(4, max_groups=40, random_state=0).fit(rows)
    assert len(set(zip(labels[1:], model.labels_[1:], strict=True))) == 3
    assert len(set(model.labels_)) == 4


def test_result_does_not_depend_on_thread_count_or_memory_layout():
    rows, _ = generate_clusters(20_000, 6)
    serial = BFR(5, chunk_size=8000, random_state=0, n_jobs=1).fit(rows)
    parallel = BFR(5, chunk_size=8000, random_state=0, n_jobs=3).fit(np.asfortranarray(rows))
    assert_array_equal(serial.cluster_centers_, parallel.cluster_centers_)


def test_chunk_of_zero_weights_is_ignored():
    rows, _ = generate_clusters(300, 2)
    weights = np.repeat([0.0, 1.0, 0.0], 100)
    actual = BFR(3, chunk_size=100, random_state=0).fit(rows, sample_weight=weights)
    expected = BFR(3, random_state=0).fit(rows[100:200])
    assert actual.inertia_ == pytest.approx(expected.inertia_)


def test_noisy_wide_rows_reach_the_inertia_of_the_true_clusters():
    X, labels = make_blobs(17_000, 100, centers=12, cluster_std=20, random_state=0)
    expected = sum(np.square(X[labels == i] - X[labels == i].mean(0)).sum() for i in range(12))
    assert -BFR(12, random_state=0).fit(X).score(X) < 1.01 * expected

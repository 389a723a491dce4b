"""The spanning tree of low-dimensional rows, against SciPy's single linkage."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from nearfield.cluster import MSTClustering, linkage


def generate_rows(layout, row_count, column_count):
    rng = np.random.default_rng(row_count)
    rows = rng.normal(size=(row_count, column_count))
    if layout == "grid":  # tied edges and duplicate rows
        return np.round(3 * rows)
    if layout == "separated":
        return 1e-6 * rows + rng.integers(0, 3, rows.shape)
    if layout == "outlier":
        rows[row_count // 2] = 1e40
    return np.zeros_like(rows) if layout == "constant" else rows


@pytest.mark.kernels
@pytest.mark.parametrize("layout", ["normal", "grid", "separated", "outlier", "constant"])
@pytest.mark.parametrize("column_count", [1, 2, 3, 4, 5])
def test_edge_lengths_match_single_linkage(layout, column_count):
    for row_count in (2, 15, 16, 17, 33, 700):
        X = generate_rows(layout, row_count, column_count)
        model = MSTClustering(1).fit(X)
        assert_allclose(model.lengths_, hierarchy.linkage(pdist(X), "single")[:, 2], rtol=1e-12)
        differences = X[model.edges_[:, 0]] - X[model.edges_[:, 1]]
        assert_allclose(model.lengths_, np.linalg.norm(differences, axis=1), rtol=1e-12)


@pytest.mark.parametrize("layout", ["normal", "grid"])
def test_tree_of_several_chunks_is_exact_at_any_thread_count(layout):
    X = generate_rows(layout, 9000, 2)
    serial, parallel = (MSTClustering(1, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3))
    assert_array_equal(serial.edges_, parallel.edges_)
    padded = np.pad(X, [(0, 0), (0, 4)])  # wide rows use the brute-force search
    assert_allclose(serial.lengths_, MSTClustering(1).fit(padded).lengths_, rtol=1e-4)


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_extreme_scales_change_only_the_heights(scale):
    X = generate_rows("normal", 100, 2)
    assert_array_equal(linkage(X * scale, "single"), linkage(X, "single") * [1, 1, scale, 1])


def test_integers_beyond_float64_precision_have_exact_lengths():
    X = 2**60 + np.array([[0], [1], [3], [7]])
    assert MSTClustering(1).fit(X).lengths_.tolist() == [1, 2, 4]

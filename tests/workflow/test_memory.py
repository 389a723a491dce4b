"""The steps of a map process large matrices in blocks of rows."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from helpers import make_blobs, measure_peak_allocation, save_and_memory_map
from nearfield import _validation
from nearfield.cluster._labels import compute_cluster_means
from nearfield.manifold import TSNE
from nearfield.neighbors import knn_graph
from nearfield.workflow import DatasetMap, _prediction


@pytest.fixture(autouse=True)
def _use_small_blocks(monkeypatch):
    monkeypatch.setattr(_validation, "VALUES_PER_BLOCK", 2**14)


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_map_of_npy_file_equals_that_of_float32_rows_without_a_copy(dtype, tmp_path):
    X = save_and_memory_map(make_blobs(4000, 300)[0].astype(dtype), tmp_path / "X.npy")
    expected = DatasetMap(method="largevis", perplexity=2).fit(X.astype(np.float32))
    expected_report = expected.describe_clusters()
    actual = DatasetMap(method="largevis", perplexity=2)
    peak_bytes = measure_peak_allocation(lambda: actual.fit(tmp_path / "X.npy").cluster_names_)
    assert peak_bytes < 4 * X.size
    assert_array_equal(actual.embedding_, expected.embedding_)
    assert actual.describe_clusters() == expected_report


def test_memory_of_file_prediction_does_not_grow_with_the_file(monkeypatch):
    """Both files exceed ROWS_PER_BATCH and VALUES_PER_BLOCK, which bound the temporary arrays."""
    monkeypatch.setattr(_prediction, "ROWS_PER_BATCH", 500)
    X = make_blobs(8000, 100)[0].astype(np.float32)
    dataset_map = DatasetMap(method="largevis").fit(X[:100])
    peaks = []
    for row_count in 1000, len(X):
        np.save("new.npy", X[:row_count])
        export = partial(dataset_map.export_predictions, "new.npy", "out.csv")
        peaks.append(measure_peak_allocation(export))
    assert peaks[1] - peaks[0] < X.nbytes / 10
    assert len(pd.read_csv("out.csv")) == len(X)


def test_cluster_means_span_blocks():
    X, labels = make_blobs(1000, 100)
    expected = [X[labels == label].mean(axis=0) for label in range(4)]
    assert_allclose(compute_cluster_means(X, labels), expected, atol=1e-12)


def test_errors_report_rows_beyond_the_first_block(tmp_path):
    X = make_blobs(1000, 100)[0]
    graph = knn_graph(X, 50)
    graph.indices[900, 3] = 900
    with pytest.raises(ValueError, match="row 900 of the graph has itself"):
        TSNE().fit(graph)
    X[800, 5] = np.nan
    np.save(tmp_path / "X.npy", X)
    with pytest.raises(ValueError, match=r"row 800 of .* contains NaN"):
        DatasetMap().fit(tmp_path / "X.npy")

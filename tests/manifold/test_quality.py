import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr

from helpers import compute_true_distances, make_blobs, make_curved_manifold
from nearfield.manifold import map_quality
from nearfield.neighbors import KnnGraph, knn_graph


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_scores_match_brute_force(metric):
    X = make_curved_manifold(300)
    embedding, labels, rows = X[:, :2], (X[:, 5] > 0).astype(int), np.arange(300)
    true_neighbors = compute_true_distances(X, rows, metric).argsort()[:, :10]
    embedding_neighbors = compute_true_distances(embedding, rows).argsort()[:, :10]
    quality = map_quality(X, embedding, labels, metric=metric)
    assert quality.recall == pytest.approx(
        (true_neighbors[:, :, None] == embedding_neighbors[:, None]).sum() / true_neighbors.size
    )
    assert quality.accuracy == np.mean((labels[embedding_neighbors].sum(axis=1) > 5) == labels)
    assert quality.rank == pytest.approx(spearmanr(pdist(X, metric), pdist(embedding))[0], abs=1e-5)


def test_graph_without_data_yields_only_recall():
    X = make_curved_manifold(200)
    graph = knn_graph(X)
    quality = map_quality(KnnGraph(graph.indices, graph.distances), X[:, :2])
    assert (quality.recall, quality.rank) == (map_quality(graph, X[:, :2]).recall, None)


@pytest.mark.parametrize("missing_label", [-1, None, np.nan, pd.NA])
def test_accuracy_excludes_unlabeled_rows(missing_label):
    X, classes = make_blobs(400)
    labels = pd.Series(np.array(list("abcd"))[classes], dtype=object)
    labels[100:] = missing_label
    assert map_quality(X, X[:, :4], labels).accuracy == 1


def test_row_count_mismatch_raises_value_error():
    with pytest.raises(ValueError, match="5 rows, but the embedding has 4"):
        map_quality(np.eye(5), np.eye(4))

import itertools
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import block_diag, csr_array
from sklearn.datasets import load_wine, make_blobs
from sklearn.metrics import adjusted_rand_score

from helpers import make_count_matrix
from nearfield.cluster import MultilevelClustering, _row_graph
from nearfield.neighbors import knn_graph


def assert_valid_levels(model):
    assert 1 <= len(model.levels_) <= 6
    assert model.labels_ is model.levels_[model.level_]
    for level in model.levels_:
        sizes = np.bincount(level)
        assert sizes.min() > 0
        assert (np.diff(sizes) <= 0).all()
    for coarse, fine in itertools.pairwise(model.levels_):
        assert coarse.max() < fine.max() == len(set(zip(coarse, fine, strict=True))) - 1
    assert ((model.membership_strengths_ >= 0) & (model.membership_strengths_ <= 1)).all()


def make_themes(row_count=2400):
    """Return rows of 4 themes of 3 topics each, and their topics."""
    rng, topics = np.random.default_rng(0), np.arange(row_count) % 12
    centers = 12 * np.eye(20)[topics // 3] + 7 * np.eye(20)[4 + topics]
    return centers + rng.standard_normal((row_count, 20)), topics


def test_levels_recover_themes_and_topics():
    X, topics = make_themes()
    model = MultilevelClustering().fit(X)
    assert_valid_levels(model)
    assert adjusted_rand_score(topics, model.labels_) > 0.99
    assert adjusted_rand_score(topics // 3, model.levels_[model.level_ - 1]) == 1
    assert np.array_equal(MultilevelClustering(level=0).fit_predict(X), model.levels_[0])
    with pytest.raises(ValueError, match="level must be from 0 to 2, for 4, 12, "):
        MultilevelClustering(level=4).fit(X)


@pytest.mark.parametrize("shape", [(60, 2), (2000, 2), (500, 10), (2000, 50), (300, 384)])
def test_single_blob_is_one_cluster(shape):
    model = MultilevelClustering().fit(np.random.default_rng(0).standard_normal(shape))
    assert (model.n_clusters_, len(model.levels_), model.is_natural_) == (1, 1, False)


def test_unequal_clusters_are_neither_split_nor_merged():
    X, labels = make_blobs([2000, 1000, 500, 200, 100, 50, 30, 20], 50, random_state=0)
    assert adjusted_rand_score(labels, MultilevelClustering().fit_predict(X)) == 1


def test_small_real_tables_are_not_taken_for_one_blob(digits):
    X, labels = load_wine(return_X_y=True)
    assert adjusted_rand_score(labels, MultilevelClustering().fit_predict(X / X.std(axis=0))) > 0.6
    assert MultilevelClustering().fit(digits[0][:100]).n_clusters_ > 3


def test_digits_agree_with_classes_and_between_seeds(digits):
    models = [MultilevelClustering(random_state=seed).fit(digits[0]) for seed in (0, 1)]
    assert adjusted_rand_score(digits[1], models[0].labels_) > 0.75
    assert adjusted_rand_score(models[0].labels_, models[1].labels_) > 0.85


@pytest.mark.parametrize("cluster_count", [1, 2, 10, 37, 600])
def test_n_clusters_is_exact(digits, cluster_count):
    model = MultilevelClustering(cluster_count).fit(digits[0])
    assert_valid_levels(model)
    assert model.n_clusters_ == cluster_count


@settings(max_examples=30)
@given(st.integers(2, 80), st.integers(1, 12), st.integers(0, 99), st.booleans())
def test_equal_rows_share_a_cluster_at_any_count(row_count, distinct_count, seed, has_count):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(distinct_count, size=row_count)
    cluster_count = int(rng.integers(1, len(set(kinds)) + 1)) if has_count else None
    X = rng.standard_normal((distinct_count, 3))[kinds]
    model = MultilevelClustering(cluster_count).fit(X)
    assert_valid_levels(model)
    assert model.n_clusters_ == (cluster_count or model.n_clusters_)
    assert len(set(zip(kinds, model.levels_[-1], strict=True))) == len(set(kinds))


@pytest.mark.parametrize("transform", [lambda X: X * 1e-20, lambda X: X * 1e20, lambda X: X + 1e8])
def test_scale_and_offset_do_not_change_clusters(transform):
    X, topics = make_themes(600)
    model = MultilevelClustering(4).fit(transform(X))
    assert adjusted_rand_score(topics // 3, model.labels_) == 1


def test_grouped_rows_give_equal_levels_at_any_thread_count(monkeypatch):
    monkeypatch.setattr(_row_graph, "MAX_UNGROUPED_ROWS", 1000)
    monkeypatch.setattr(_row_graph, "GROUPING_RESOLUTION", 200)
    X, topics = make_themes(12_000)
    graph = knn_graph(X)
    first, second = (MultilevelClustering(n_jobs=n_jobs).fit(graph) for n_jobs in (1, 3))
    assert np.array_equal(first.levels_, second.levels_)
    assert adjusted_rand_score(topics, first.labels_) > 0.99


def test_predict_is_nested_independent_of_batch_and_equal_on_fitted_rows(digits):
    X, X_new = digits[0][:1400], digits[0][1400:]
    model = MultilevelClustering().fit(X)
    assert np.array_equal(model.predict_levels(X).T, model.levels_)
    predicted = model.predict_levels(X_new)
    assert set(map(tuple, predicted)) <= set(zip(*model.levels_, strict=True))
    assert np.array_equal(model.predict(X_new[::-7]), predicted[::-7, model.level_])
    assert adjusted_rand_score(digits[1][1400:], model.predict(X_new)) > 0.75


def test_misplaced_rows_have_low_membership_strength(digits):
    model = MultilevelClustering().fit(digits[0])
    majority = [
        np.bincount(digits[1][model.labels_ == n]).argmax() for n in range(model.n_clusters_)
    ]
    is_correct = np.take(majority, model.labels_) == digits[1]
    strengths = model.membership_strengths_
    assert strengths[~is_correct].mean() < strengths[is_correct].mean() - 0.15


def test_sparse_rows_and_graph_without_data():
    counts, topics = make_count_matrix(900, 500)
    assert adjusted_rand_score(topics, MultilevelClustering().fit_predict(counts)) > 0.9
    model = MultilevelClustering(6).fit(replace(knn_graph(counts, metric="cosine"), data=None))
    assert adjusted_rand_score(topics, model.labels_) > 0.9
    with pytest.raises(ValueError, match="requires feature rows"):
        model.predict(counts)


@pytest.mark.parametrize("cluster_count", [None, 2, 8])
def test_network_with_isolated_vertices(cluster_count):
    network = csr_array(block_diag([1 - np.eye(size) for size in (30, 20, 10, 1, 1, 1)]))
    model = MultilevelClustering(cluster_count).fit(network)
    assert_valid_levels(model)
    assert model.n_clusters_ == (cluster_count or 3)

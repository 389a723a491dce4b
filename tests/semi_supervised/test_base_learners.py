"""The float32 and multithreaded implementations of the base learners."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from threadpoolctl import threadpool_info, threadpool_limits

from helpers import make_count_matrix, make_overlapping_classes
from nearfield.semi_supervised import SemiSupervisedNB, _base_learners, _kernel_ridge, fill_labels
from nearfield.semi_supervised._labeling_features import LabelingFeatures
from nearfield.semi_supervised._parallel import limit_blas_threads
from nearfield.semi_supervised._word_naive_bayes import fit_naive_bayes

X, Y_TRUE = make_overlapping_classes(1200, class_count=3)
Y = np.where(np.arange(1200) < 300, Y_TRUE, -1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_naive_bayes_equals_the_estimator_and_excludes_an_absent_class():
    counts, topics = make_count_matrix(300, 200, topic_count=3)
    y = np.where(np.arange(300) < 12, topics + 1, -1)
    expected = SemiSupervisedNB(max_iter=10, tol=0).fit(counts, y)
    actual = fit_naive_bayes(csr_array(counts, dtype=np.float32), y, 4)
    assert actual[:-1, 1:] == pytest.approx(expected.feature_log_prob_.T, abs=1e-3)
    assert np.exp(actual[-1]) == pytest.approx([0, *np.exp(expected.class_log_prior_)], abs=1e-4)


@pytest.mark.parametrize("max_centers", [300, 100])
def test_result_is_independent_of_the_thread_count(monkeypatch, max_centers):
    monkeypatch.setattr(_base_learners, "MAX_CENTERS", max_centers)
    monkeypatch.setattr(_kernel_ridge, "ROWS_PER_COVARIANCE_BATCH", 64)
    texts = [f"topic{'abc'[label] if row % 2 else ''}" for row, label in enumerate(Y_TRUE)]
    expected, actual = (fill_labels(X, Y, texts=texts, n_jobs=n_jobs) for n_jobs in (1, 3))
    np.testing.assert_array_equal(actual.labels, expected.labels)
    np.testing.assert_array_equal(actual.confidence, expected.confidence)


def test_leave_one_out_predictions_of_unrelated_rows_are_exactly_zero():
    targets = np.random.default_rng(0).normal(size=(20, 3))
    assert not _kernel_ridge.fit_kernel_ridge(np.eye(20, dtype=np.float32), targets, 0.3)[1].any()


def test_nystrom_ridge_holds_out_a_prefix_of_the_rows(monkeypatch):
    distances = np.square(X[:300, None] - X[:20]).mean(axis=2)
    kernel, targets = np.exp(-distances).astype(np.float32), np.eye(3)[Y_TRUE[:300]]
    arguments = kernel[:20], kernel.__getitem__, np.arange(300), targets, 0.3
    _, expected = _kernel_ridge.fit_nystrom_ridge(*arguments, 300, 1)
    monkeypatch.setattr(_kernel_ridge, "ROWS_PER_COVARIANCE_BATCH", 64)
    _, actual = _kernel_ridge.fit_nystrom_ridge(*arguments, 100, 1)
    assert actual == pytest.approx(expected[:100], abs=1e-4)


def test_overlapping_calls_restore_the_blas_thread_count():
    with threadpool_limits(2, "blas"):
        expected, first, second = threadpool_info(), limit_blas_threads(), limit_blas_threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        second.__exit__(None, None, None)
        assert threadpool_info() == expected


def test_sparse_column_with_a_large_offset_is_accepted():
    rows = csr_array(np.column_stack([10 * np.eye(3)[Y_TRUE] + X[:, :3], X[:, 3] + 1e5]))
    assert np.mean(fill_labels(rows, Y).labels == Y_TRUE) > 0.99


def test_cached_name_scores_follow_the_names():
    features = LabelingFeatures(X, None, "euclidean", 0, 1)
    expected = features.compute_name_scores(X[:3])[:, ::-1]
    assert features.compute_name_scores(X[2::-1]) == pytest.approx(expected, abs=1e-5)

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_moons
from sklearn.metrics import f1_score

from helpers import load_sms, make_overlapping_classes
from nearfield.semi_supervised import fill_labels
from nearfield.text import TextEmbedder
from nearfield.workflow import DatasetMap


def mask_labels(y_true, labeled_count, seed=0):
    return np.where(
        np.random.default_rng(seed).permutation(len(y_true)) < labeled_count, y_true, -1
    )


def test_confidence_is_calibrated_and_accuracy_is_unbiased():
    X, y_true = make_overlapping_classes(4000, class_count=3)
    y = mask_labels(y_true, 600)
    filled = fill_labels(X, y)
    np.testing.assert_array_equal(filled.labels[y >= 0], y[y >= 0])
    is_correct, confidence = (filled.labels == y_true)[y < 0], filled.confidence[y < 0]
    for quartile in np.array_split(np.argsort(confidence), 4):
        assert is_correct[quartile].mean() == pytest.approx(confidence[quartile].mean(), abs=0.07)
    results = [fill_labels(X, mask_labels(y_true, 600, seed)) for seed in range(8)]
    errors = [
        result.accuracy - np.mean((result.labels == y_true)[result.confidence > 0])
        for result in results
    ]
    assert abs(np.mean(errors)) < 0.02  # three standard errors
    expected = binomtest(round(filled.accuracy * 600), 600).proportion_ci(method="wilson")
    assert filled.interval == pytest.approx(tuple(expected), abs=1e-4)
    assert filled.interval[0] < filled.recall @ filled.given / 600 < filled.interval[1]
    assert filled.accuracy == pytest.approx(confidence.mean())
    uncertain_rows = filled.to_check(10)
    assert (y[uncertain_rows] < 0).all()
    assert filled.confidence[uncertain_rows].max() < np.quantile(confidence, 0.05)


def test_random_labels_yield_low_confidence():
    X, y = (
        make_overlapping_classes(1000)[0],
        mask_labels(np.random.default_rng(1).integers(2, size=1000), 200),
    )
    filled = fill_labels(X, y)
    assert filled.interval[0] < filled.baseline
    assert np.nanmean(filled.confidence) < 0.62


def test_fill_labels_accepts_singleton_class_but_rejects_all_singletons():
    filled = fill_labels([[0], [1], [2], [10], [11]], ["a", "a", None, "b", None])
    assert filled.labels[[0, 1, 3]].tolist() == ["a", "a", "b"]
    assert np.isfinite(filled.confidence[[2, 4]]).all()
    with pytest.raises(ValueError, match="each requires several examples"):
        fill_labels(np.eye(40), mask_labels(np.arange(40), 30))


def test_report_uses_the_singular_for_one_row():
    X, y_true = make_overlapping_classes(100)
    X[-1] += 30
    dataset_map = DatasetMap().fit(X)
    dataset_map.fill_labels(np.append(y_true[:-1], -1))
    report = dataset_map.describe_labels()
    assert "filled 1 cell by" in report
    assert "from 1 row unlike every labeled row" in report


def test_labels_follow_curved_clusters():
    X, y_true = make_moons(1000, noise=0.05, random_state=0)
    assert np.mean(fill_labels(X, mask_labels(y_true, 10)).labels == y_true) > 0.97


def test_spam_f1_reaches_target_with_100_labels():
    texts, labels = load_sms()
    X, y_true, scores = TextEmbedder().fit_transform(texts), (labels == "spam").astype(int), []
    for seed in range(10):
        y = mask_labels(y_true, 100, seed)
        scores.append(f1_score(y_true[y < 0], fill_labels(X, y, texts=texts).labels[y < 0]))
    assert np.mean(scores) >= 0.91

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import block_diag
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from helpers import make_blobs, make_topic_texts
from nearfield.neighbors import knn_graph
from nearfield.semi_supervised import (
    CoTrainingClassifier,
    LabelPropagation,
    SelfTrainingClassifier,
    distant_labels,
)
from nearfield.text import TextClassifier


def keep_first_labels(labeled_count, labels):
    return np.where(np.arange(len(labels)) < labeled_count, labels, -1)


@pytest.mark.kernels
@pytest.mark.parametrize("class_count", [3, 20])
def test_propagation_matches_closed_form(class_count):
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((150, 150)) ** 20, 1)
    weights += weights.T
    y = keep_first_labels(41, np.arange(150) % class_count)
    model = LabelPropagation(affinity="precomputed", alpha=0.9, tol=1e-6).fit(weights, y)
    seeds = (y[:, None] == np.arange(class_count)) / np.sqrt(np.bincount(y[:41]))
    degrees = np.sqrt(weights.sum(axis=1))
    scores = np.linalg.solve(np.eye(150) - 0.9 * weights / np.outer(degrees, degrees), seeds)[41:]
    assert model.label_distributions_[41:] == pytest.approx(
        scores / scores.sum(axis=1, keepdims=True), abs=1e-4
    )
    assert np.array_equal(model.transduction_[:41], y[:41])


def test_propagation_labels_both_halves_of_a_long_chain():
    y = np.r_[0, np.full(9998, -1), 1]
    actual = LabelPropagation(2).fit(np.arange(10_000.0)[:, None], y).transduction_
    assert np.mean(actual == (np.arange(10_000) >= 5000)) > 0.99


def test_unreachable_rows_have_zero_confidence_and_are_suggested():
    X, labels = make_blobs(400)
    model = LabelPropagation().fit(knn_graph(X), keep_first_labels(3, labels))
    assert np.array_equal(model.confidence_ == 0, labels == 3)
    assert np.array_equal(model.transduction_[labels < 3], labels[labels < 3])
    assert labels[model.suggest(1)] == 3
    assert sorted(model.suggest(1000)) == list(range(3, 400))
    model = LabelPropagation(affinity="precomputed").fit(
        block_diag([np.ones((3, 3)), [[0]]]), [0, 1, -1, -1]
    )
    assert model.label_distributions_[3].tolist() == [0.5, 0.5]


@pytest.mark.parametrize("missing", [-1, None, np.nan])
def test_string_labels_accept_each_unlabeled_marker(missing):
    X, _ = make_blobs(80, cluster_count=2)
    for container in (list, pd.Series):
        model = LabelPropagation().fit(X, container(["a", "b"] + [missing] * 78))
        assert model.predict(X[:4] + 0.1).tolist() == ["a", "b", "a", "b"]


def test_propagation_beats_supervised_baseline_and_suggestions_improve_it(digits):
    X, y_true = digits
    y = keep_first_labels(30, y_true)
    model = LabelPropagation().fit(X, y)
    is_correct = model.transduction_ == y_true
    assert (
        is_correct.mean()
        > LogisticRegression().fit(X[:30] / 16, y_true[:30]).score(X / 16, y_true) + 0.08
    )
    assert model.confidence_[is_correct].mean() > model.confidence_[~is_correct].mean() + 0.1
    suggested_rows = model.suggest(20)
    y[suggested_rows] = y_true[suggested_rows]
    accuracies = [
        np.mean(LabelPropagation().fit(X, labels).transduction_ == y_true)
        for labels in (y, keep_first_labels(50, y_true))
    ]
    assert accuracies[0] > accuracies[1]


@pytest.mark.parametrize("wrapper", [SelfTrainingClassifier, CoTrainingClassifier])
def test_unlabeled_texts_improve_a_text_classifier(wrapper):
    texts, topics = make_topic_texts(800, vocabulary_size=400, length=8)
    classifier = TextClassifier(epochs=10, buckets=10_000, random_state=0)
    baseline_accuracy = classifier.fit(texts[:16], topics[:16]).score(texts, topics)
    model = wrapper(classifier).fit(texts, keep_first_labels(16, topics))
    assert model.score(texts, topics) > baseline_accuracy + 0.1
    assert np.array_equal(model.labeled_iter_ == 0, np.arange(800) < 16)


def test_co_training_accepts_named_views_and_margin_only_classifiers():
    X, labels = make_blobs(200, 4, 2)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = CoTrainingClassifier(LinearSVC(), LogisticRegression(), views=(["a", "c"], ["b", "d"]))
    assert np.array_equal(model.fit(frame, keep_first_labels(4, labels)).predict(frame), labels)
    assert model.estimators_[1].feature_names_in_.tolist() == ["b", "d"]
    strict_model = SelfTrainingClassifier(LogisticRegression(), threshold=1).fit(
        X, keep_first_labels(4, labels)
    )
    assert (strict_model.labeled_iter_[4:] == -1).all()


def test_distant_labels_match_the_longest_whole_name():
    facts = pd.DataFrame(
        [
            ("born_in", "Ada", "New York"),
            ("lives_in", "Ada", "New York"),
            ("near", "York", "Leeds"),
        ],
        columns=["relation", "head", "tail"],
    )
    sentences = ["In NEW YORK, Ada grew up.", "Adam left New York for Leeds", "York alone"]
    assert list(zip(*distant_labels(facts, sentences), strict=True)) == [
        ("in __tail__ __head__ grew up", "born_in", 0, ("Ada", "New York")),
        ("in __tail__ __head__ grew up", "lives_in", 0, ("Ada", "New York")),
        ("adam left __head__ for __tail__", "none", 1, ("New York", "Leeds")),
    ]
    assert len(distant_labels(facts, sentences, negative_label=None).texts) == 2
    with pytest.raises(ValueError, match=r"facts\[0\] lacks"):
        distant_labels([("Ada", np.nan, "born_in")], sentences)

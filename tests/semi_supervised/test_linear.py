import re

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import f1_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from helpers import load_sms, make_count_matrix
from nearfield.semi_supervised import SemiSupervisedNB, TransductiveSVM


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_matches_naive_bayes_on_weighted_copies():
    X, y_true = make_count_matrix(90, 200, topic_count=3)
    X, y = X.toarray(), np.where(np.arange(90) < 6, y_true, -1)
    model = MultinomialNB().fit(X[:6], y[:6])
    for _ in range(3):
        weights = np.append(np.ones(6), 0.2 * model.predict_proba(X[6:]).T)
        labels = np.append(y[:6], np.repeat(range(3), 84))
        model = MultinomialNB().fit(np.vstack([X[:6], *[X[6:]] * 3]), labels, weights)
    actual = SemiSupervisedNB(alpha=1, unlabeled_weight=0.2, max_iter=3, tol=0).fit(X, y)
    assert_allclose(actual.predict_joint_log_proba(X), model.predict_joint_log_proba(X))


@pytest.mark.parametrize("class_count", [2, 3])
def test_transductive_svm_beats_supervised_svm_on_new_rows(class_count):
    rng = np.random.default_rng(0)
    y_true = np.arange(1200) % class_count
    X = np.column_stack(
        [
            3 * np.eye(class_count)[y_true] + 0.3 * rng.standard_normal((1200, class_count)),
            rng.standard_normal((1200, 60)),
        ]
    )
    y = np.where(np.arange(600) < 4 * class_count, y_true[:600], -1)
    baseline_accuracy = (
        LinearSVC().fit(X[: 4 * class_count], y[: 4 * class_count]).score(X[600:], y_true[600:])
    )
    model = TransductiveSVM().fit(X[:600], y)
    assert model.score(X[600:], y_true[600:]) > max(0.99, baseline_accuracy + 0.02)


@pytest.mark.parametrize("model", [SemiSupervisedNB(), TransductiveSVM()], ids=str)
def test_transduction_preserves_incorrect_known_labels(model):
    X, y_true = make_count_matrix(200, 300, topic_count=2)
    y = np.array(["ab"[label] if index < 40 else None for index, label in enumerate(y_true)])
    y[0] = "b"
    assert_array_equal(model.fit(X, y).transduction_[:40], y[:40])
    # The labeled class proportions are 21:19, while the true classes are balanced.
    assert np.mean(model.transduction_ == np.array(["a", "b"])[y_true]) >= 0.975


def test_unlabeled_rows_improve_spam_f1_with_50_labels():
    texts, labels = load_sms()
    counts = CountVectorizer(binary=True).fit_transform(
        [re.sub(r"\d", "0", text) for text in texts]
    )
    y_true = (labels == "spam").astype(int)
    y = np.where(np.arange(len(y_true)) < 50, y_true, -1)
    for X, supervised, semi_supervised in (
        (counts, MultinomialNB(alpha=0.1), SemiSupervisedNB()),
        (TfidfTransformer().fit_transform(counts), LinearSVC(C=10), TransductiveSVM()),
    ):
        baseline_f1 = f1_score(y_true[50:], supervised.fit(X[:50], y[:50]).predict(X[50:]))
        assert (
            f1_score(y_true[50:], semi_supervised.fit(X, y).transduction_[50:]) > baseline_f1 + 0.03
        )

"""Self-training on more rows than an early iteration predicts."""

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB

from nearfield.semi_supervised import SelfTrainingClassifier


def test_candidate_pool_predicts_fewer_rows_at_supervised_accuracy():
    predicted_counts = []

    class CountingClassifier(GaussianNB):
        def predict_proba(self, X):
            predicted_counts.append(len(X))
            return super().predict_proba(X)

    X, y = make_blobs(10_000, 10, centers=4, cluster_std=4, random_state=0)
    model = SelfTrainingClassifier(CountingClassifier()).fit(X, np.r_[y[:40], [-1] * 9960])
    assert predicted_counts[0] == predicted_counts[-1] == 9960
    assert sum(predicted_counts) < 0.7 * 9960 * len(predicted_counts)
    assert np.count_nonzero(model.labeled_iter_ > 0) >= 0.45 * 9960
    assert np.mean(model.transduction_ == y) >= GaussianNB().fit(X, y).score(X, y) - 0.02

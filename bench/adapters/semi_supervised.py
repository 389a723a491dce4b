"""Prediction of all labels from partial labels, in which -1 marks an unlabeled row."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from nearfield.semi_supervised import COPKMeans

from ..case import Implementation, Workloads
from ..data.datasets import Dataset, Matrix
from ..data.splits import mask_labels
from ..environment import limit_size

# Maps a Dataset and its partial labels to a label for every row.
Method = Callable[[Any, np.ndarray], np.ndarray]


def create_trials(
    methods: Mapping[str, Method], labeled_count: int, trial_count: int
) -> dict[str, Implementation]:
    """Return implementations that apply each method to the same `trial_count` random label masks.

    Their output is the input of `score_trials`.
    """

    def prepare_trials(method: Method, dataset: Dataset, n_jobs: int) -> Workloads:
        seeds = range(limit_size(trial_count, 1))
        masked_labels = [mask_labels(dataset.y, labeled_count, seed) for seed in seeds]
        yield lambda: [(y, method(dataset, y)) for y in masked_labels]

    return {name: partial(prepare_trials, method) for name, method in methods.items()}


def predict_supervised(classifier: BaseEstimator, X: Matrix, y: np.ndarray) -> np.ndarray:
    labeled_rows = np.flatnonzero(y >= 0)
    return classifier.fit(X[labeled_rows], y[labeled_rows]).predict(X)


def predict_transductive(estimator: BaseEstimator, X: Matrix, y: np.ndarray) -> np.ndarray:
    return estimator.fit(X, y).transduction_


def run_cop_kmeans(X: Matrix, y: np.ndarray) -> np.ndarray:
    """Cluster with the constraints that `y` implies, and map each cluster to its class."""
    labeled_rows = np.flatnonzero(y >= 0)
    class_count = len(np.unique(y[labeled_rows]))
    pairs = labeled_rows[np.column_stack(np.triu_indices(len(labeled_rows), 1))]
    is_same_class = y[pairs[:, 0]] == y[pairs[:, 1]]
    model = COPKMeans(class_count, random_state=0)
    model.fit(X, must_link=pairs[is_same_class], cannot_link=pairs[~is_same_class])
    cluster_classes = np.zeros(class_count, int)
    cluster_classes[model.labels_[labeled_rows]] = y[labeled_rows]
    return cluster_classes[model.labels_]

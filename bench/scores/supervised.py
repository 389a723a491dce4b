"""Scores of supervised and semi-supervised models, and of decompositions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..case import Scores
from ..data.datasets import Dataset
from ..data.splits import TrainTestSplit

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


def score_model(split: TrainTestSplit, model: BaseEstimator) -> Scores:
    if hasattr(model, "log_marginal_likelihood_value_"):
        return {"-log evidence": -model.log_marginal_likelihood_value_}
    if not hasattr(model, "predict"):
        return {"explained": float(np.sum(getattr(model, "explained_variance_ratio_", 1)))}
    scores = {"score": model.score(split.test.X, split.test.y)}
    if type(model).__name__ == "LogisticRegression":
        scores["objective"] = _compute_logistic_objective(split.train, model)
    return scores


def score_labels(dataset: Dataset, y_pred: np.ndarray) -> Scores:
    return {"accuracy": np.mean(dataset.y == y_pred)}


def score_trials(dataset: Dataset, trials: Sequence[tuple[np.ndarray, np.ndarray]]) -> Scores:
    """Return the mean score on the unlabeled rows: F1 for two classes, and accuracy otherwise.

    Each trial is a pair of the masked labels and the predictions for all rows.
    """
    from sklearn.metrics import accuracy_score, f1_score

    name, metric = ("F1", f1_score) if dataset.y.max() == 1 else ("accuracy", accuracy_score)
    return {name: np.mean([metric(dataset.y[y < 0], y_pred[y < 0]) for y, y_pred in trials])}


def _compute_logistic_objective(train: Dataset, model: BaseEstimator) -> float:
    from scipy.special import log_softmax

    coefficients = model.coef_.astype(np.float64)
    log_probabilities = log_softmax(train.X @ coefficients.T + model.intercept_, axis=1)
    class_indices = np.searchsorted(model.classes_, train.y)
    log_likelihood = log_probabilities[np.arange(len(class_indices)), class_indices].sum()
    return float(np.sum(coefficients**2) / 2 - log_likelihood)

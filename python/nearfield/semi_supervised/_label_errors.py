"""The probability that each label is wrong, from leave-one-out predictions.

A neighbor vote and a ridge regression predict each row's class without its own label. Their
weights are fitted together with a noise rate: the probability that a label was replaced by a random
one. Bayes' rule then gives the probability that a label differs from the true class.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import softmax

from .._runtime import RandomState
from .._types import Float64Array, IndexArray
from .._validation import is_sparse
from ..neighbors._graph import KnnGraph, get_rows, knn_graph

NEIGHBOR_COUNT = 30
MIN_LABELED_FRACTION = 0.5  # below it, too few of the graph's neighbors have a label
VOTE_SMOOTHING = 0.02
RIDGE_PENALTY = 0.3  # relative to the mean eigenvalue of the scatter matrix
MAX_RIDGE_FEATURES = 2048
MAX_FIT_SCORES = 400_000  # rows times classes
MIN_FIT_ROWS = 500
# Noise that resembles class overlap cannot be estimated, so a small rate is always assumed.
MIN_NOISE_RATE, MAX_NOISE_RATE = 0.02, 0.5
# Of a class's labels. Otherwise noise could explain a whole rare class that the features miss.
MAX_NOISE_FRACTION = 0.4
WEIGHT_PENALTY = 0.02
SCORES_PER_BATCH = 2**21


class LabelErrors(NamedTuple):
    rows: IndexArray  # by descending score
    suggested_classes: IndexArray  # the most probable class other than the row's label
    scores: Float64Array  # the probability that the label is wrong


def rank_label_errors(
    graph: KnnGraph,
    class_indices: IndexArray,
    *,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> LabelErrors:
    """Score the rows whose class has at least two rows. A class index of -1 marks no label."""
    is_repeated = np.append(np.bincount(class_indices[class_indices >= 0]) > 1, False)
    rows = np.flatnonzero(is_repeated[class_indices])
    classes, labels = np.unique(class_indices[rows], return_inverse=True)
    if len(classes) < 2:
        return LabelErrors(rows[:0], rows[:0], np.empty(0))
    if len(rows) < MIN_LABELED_FRACTION * graph.n_samples:
        graph = knn_graph(
            get_rows(graph)[rows],
            min(NEIGHBOR_COUNT, len(rows) - 1),
            metric=graph.metric,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        scorer = LeaveOneOutScorer(graph, np.arange(len(rows)), labels)
    else:
        scorer = LeaveOneOutScorer(graph, rows, labels)
    fit_count = min(len(rows), max(MIN_FIT_ROWS, MAX_FIT_SCORES // len(classes)))
    sample = np.random.default_rng(0).choice(len(rows), fit_count, replace=False)
    prior = np.bincount(labels) / len(labels)
    weights, noise_rate = _fit_noise_model(scorer.compute_scores(sample), labels[sample], prior)
    class_noise = _compute_class_noise(noise_rate, prior)
    suggestions, scores = np.empty(len(rows), np.intp), np.empty(len(rows))
    for batch in _split_rows(len(rows), len(classes)):
        probabilities = softmax(scorer.compute_scores(batch) @ weights, axis=1)
        given = np.arange(len(batch)), labels[batch]
        clean, noise = (1 - class_noise.sum()) * probabilities[given], class_noise[labels[batch]]
        scores[batch] = noise * (1 - probabilities[given]) / (clean + noise)
        probabilities[given] = -1
        suggestions[batch] = probabilities.argmax(axis=1)
    order = np.argsort(-scores, kind="stable")
    return LabelErrors(rows[order], classes[suggestions[order]], scores[order])


class LeaveOneOutScorer:
    """Class scores for the `rows` of a graph, none of which depends on its own row's label."""

    def __init__(self, graph: KnnGraph, rows: IndexArray, labels: IndexArray) -> None:
        self._graph, self._rows, self._labels = graph, rows, labels
        self._counts, self._data = np.bincount(labels), get_rows(graph)
        self._graph_labels = np.full(graph.n_samples, -1)
        self._graph_labels[rows] = labels
        self._uses_ridge = not is_sparse(self._data) and self._data.shape[1] <= MAX_RIDGE_FEATURES
        if self._uses_ridge:
            self._fit_ridge()

    def compute_scores(self, indices: IndexArray) -> Float64Array:
        """Return an array of shape (indices, classes, predictors). The last one is the prior."""
        targets = self._encode_labels(indices)
        scores = [np.log(self._compute_votes(indices) + VOTE_SMOOTHING)]
        if self._uses_ridge:
            scores.append(self._predict_ridge(indices, targets))
        # Leaving a row out of the counts would reveal its label when the classes are balanced.
        return np.stack([*scores, np.broadcast_to(np.log(self._counts), targets.shape)], axis=2)

    def _encode_labels(self, indices: IndexArray) -> Float64Array:
        return np.asarray(self._labels[indices, None] == np.arange(len(self._counts)), np.float64)

    def _compute_votes(self, indices: IndexArray) -> Float64Array:
        labels = self._graph_labels[self._graph.indices[self._rows[indices]]]
        ranks, class_count = np.cumsum(labels >= 0, axis=1), len(self._counts)
        weights = ((labels >= 0) & (ranks <= NEIGHBOR_COUNT)) / (ranks + 1)
        keys = np.arange(len(indices))[:, None] * class_count + np.maximum(labels, 0)
        votes = np.bincount(keys.ravel(), weights.ravel(), len(indices) * class_count)
        totals = np.maximum(weights.sum(axis=1, keepdims=True), 1e-9)
        return np.asarray(votes.reshape(-1, class_count) / totals)

    def _get_features(self, indices: IndexArray) -> Float64Array:
        return np.asarray(self._data[self._rows[indices]], np.float64)

    def _fit_ridge(self) -> None:
        row_count, width = len(self._rows), self._data.shape[1]
        batches = _split_rows(row_count, max(width, len(self._counts)))
        self._mean = sum(self._get_features(batch).sum(axis=0) for batch in batches) / row_count
        scatter, class_sums = np.zeros((width, width)), np.zeros((width, len(self._counts)))
        for batch in batches:
            features = self._get_features(batch) - self._mean
            scatter += features.T @ features
            class_sums += features.T @ self._encode_labels(batch)
        penalty = RIDGE_PENALTY * np.trace(scatter) / min(width, row_count) or 1.0
        self._precision = solve(scatter + penalty * np.eye(width), np.eye(width), assume_a="pos")
        self._coefficients = self._precision @ class_sums

    def _predict_ridge(self, indices: IndexArray, targets: Float64Array) -> Float64Array:
        features, row_count = self._get_features(indices) - self._mean, len(self._rows)
        leverages = np.sum(features @ self._precision * features, axis=1)[:, None] + 1 / row_count
        fitted = features @ self._coefficients + self._counts / row_count
        return np.asarray((fitted - leverages * targets) / (1 - leverages))


def _split_rows(row_count: int, width: int) -> list[IndexArray]:
    batch_size = np.clip(SCORES_PER_BATCH // width, 1, 4096)
    return np.split(np.arange(row_count), range(batch_size, row_count, batch_size))


def _compute_class_noise(noise_rate: float, prior: Float64Array) -> Float64Array:
    """Return the probability that noise assigns each class to a row."""
    return np.minimum(noise_rate / len(prior), MAX_NOISE_FRACTION * prior)


def _fit_noise_model(
    scores: Float64Array, labels: IndexArray, prior: Float64Array
) -> tuple[Float64Array, float]:
    """Return the weights of `scores` and the noise rate that maximize the labels' likelihood."""
    given = np.arange(len(labels)), labels

    def compute_loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
        weights, noise_rate = parameters[:-1], parameters[-1]
        probabilities = softmax(scores @ weights, axis=1)
        class_noise = _compute_class_noise(noise_rate, prior)
        clean = (1 - class_noise.sum()) * probabilities[given]
        likelihoods = clean + class_noise[labels]
        slopes = (class_noise < MAX_NOISE_FRACTION * prior) / len(prior)
        residuals = scores[given] - (probabilities[:, None] @ scores)[:, 0]
        weight_gradient = WEIGHT_PENALTY * weights - (clean / likelihoods) @ residuals
        noise_gradient = np.sum(
            (slopes.sum() * probabilities[given] - slopes[labels]) / likelihoods
        )
        loss = WEIGHT_PENALTY * weights @ weights / 2 - np.log(likelihoods).sum()
        return loss, np.append(weight_gradient, noise_gradient)

    predictor_count = scores.shape[2]
    bounds = [*[(0, None)] * (predictor_count - 1), (-2, 2), (MIN_NOISE_RATE, MAX_NOISE_RATE)]
    initial = np.append(np.ones(predictor_count), 0.05)
    result = minimize(
        compute_loss_and_gradient, initial, jac=True, bounds=bounds, method="L-BFGS-B"
    )
    return result.x[:-1], float(result.x[-1])

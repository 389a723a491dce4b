"""The base learners that labeling stacks, and their held-out scores."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._types import Float32Array, Float64Array, IndexArray
from ._kernel_ridge import (
    Centers,
    Kernel,
    compute_gaussian_kernel,
    compute_products,
    fit_kernel_ridge,
    fit_nystrom_ridge,
)
from ._labeling_features import LabelingFeatures
from ._labels import PartialLabels
from ._parallel import map_in_threads, split_batches
from ._propagation import LabelPropagation
from ._row_scorer import RowScorer
from ._word_naive_bayes import compute_naive_bayes_scores, fit_naive_bayes

GRAPH_RIDGE, FEATURE_RIDGE, WORD_RIDGE = "ridge on the graph", "ridge on features", "ridge on words"
NAIVE_BAYES, PROPAGATION, CLASS_NAMES = "naive Bayes with EM", "label propagation", "class names"

MAX_CENTERS = 2500
# With more labels, the cost is their number times the square of the number of centers.
MIN_SAMPLED_CENTERS, SAMPLED_CENTERS_PER_CLASS = 1000, 10
MAX_HELD_OUT_ROWS = 4000  # more rows barely reduce the variance of the estimates
MAX_TUNING_ROWS = 300
GRAPH_GAMMA, GRAPH_PENALTY, WORD_PENALTY = 0.5, 0.3, 0.3
FEATURE_GAMMAS, FEATURE_PENALTIES = (0.1, 0.5, 2.0, 8.0, 32.0), (0.003, 0.03, 0.3)
# The iterative learners have no closed-form held-out scores. Folds are affordable for few classes.
MAX_ITERATIVE_CLASSES, FOLD_COUNT = 10, 5


class Ridge(NamedTuple):
    gram: Float32Array  # the kernel matrix of the centers
    kernel: Kernel
    penalty: float


class BaseLearners:
    """Fit the ridge learners to `targets`, which has a row for each of `labeled_rows`.

    `labeled_rows` must be shuffled: its first rows are the centers and the held-out rows.
    """

    def __init__(
        self, features: LabelingFeatures, labeled_rows: IndexArray, targets: Float32Array
    ) -> None:
        self.features, self.labeled_rows = features, labeled_rows
        center_count = MAX_CENTERS
        if len(labeled_rows) > MAX_CENTERS:
            center_count = max(MIN_SAMPLED_CENTERS, SAMPLED_CENTERS_PER_CLASS * targets.shape[1])
        self.center_indices = labeled_rows[: min(center_count, MAX_CENTERS)]
        self.held_out_rows = labeled_rows[:MAX_HELD_OUT_ROWS]
        self.held_out_scores: dict[str, Float32Array] = {}
        self.targets, self._coefficients = targets, dict[str, Float32Array]()
        self._fitted_scores: dict[str, Float32Array] = {}  # of the learners without parameters
        self._naive_bayes_parameters = np.zeros((0, targets.shape[1]), np.float32)
        self._centers = Centers(features.rows[self.center_indices])
        self._smoothed_centers = Centers(features.smoothed_rows[self.center_indices])

        distances = self._compute_distances(self.center_indices)
        smoothed_distances = self._compute_smoothed_distances(self.center_indices)
        # The novelty of each center with respect to the other centers.
        self.held_out_novelty = _find_nearest_distances(distances)
        self.held_out_novelty += _find_nearest_distances(smoothed_distances)
        self._gamma, penalty = self._tune_feature_kernel(distances)
        self._fit_ridges(distances, smoothed_distances, penalty)

    def _compute_distances(self, rows: IndexArray) -> Float32Array:
        return self._centers.compute_squared_distances(self.features.rows[rows])

    def _compute_smoothed_distances(self, rows: IndexArray | slice) -> Float32Array:
        return self._smoothed_centers.compute_squared_distances(self.features.smoothed_rows[rows])

    def _tune_feature_kernel(self, distances: Float32Array) -> tuple[float, float]:
        """Return the gamma and the penalty with the lowest leave-one-out error on a sample."""
        distances = distances[:MAX_TUNING_ROWS, :MAX_TUNING_ROWS]
        targets, errors = self.targets[: len(distances)], {}
        for gamma in FEATURE_GAMMAS:
            gram = compute_gaussian_kernel(distances, gamma)
            for penalty in FEATURE_PENALTIES:
                predictions = fit_kernel_ridge(gram, targets, penalty)[1]
                errors[gamma, penalty] = np.square(predictions - targets).sum(dtype=np.float64)
        return min(errors, key=errors.__getitem__)

    def _fit_ridges(
        self, distances: Float32Array, smoothed_distances: Float32Array, feature_penalty: float
    ) -> None:
        """Fit the ridge learners, given the distances among the centers."""
        ridges = {
            GRAPH_RIDGE: Ridge(
                _compute_graph_kernel(distances, smoothed_distances),
                lambda rows: _compute_graph_kernel(
                    self._compute_distances(rows), self._compute_smoothed_distances(rows)
                ),
                GRAPH_PENALTY,
            ),
            FEATURE_RIDGE: Ridge(
                compute_gaussian_kernel(distances, self._gamma),
                lambda rows: compute_gaussian_kernel(self._compute_distances(rows), self._gamma),
                feature_penalty,
            ),
        }
        if (words := self.features.words) is not None:
            tf_idf, centers = words.tf_idf, words.tf_idf[self.center_indices]
            ridges[WORD_RIDGE] = Ridge(
                compute_products(centers, centers),
                lambda rows: compute_products(tf_idf[rows], centers),
                WORD_PENALTY,
            )
        rows, targets, n_jobs = self.labeled_rows, self.targets, self.features.n_jobs
        if len(rows) == len(distances):
            results = map_in_threads(
                lambda ridge: fit_kernel_ridge(ridge.gram, targets, ridge.penalty),
                list(ridges.values()),
                n_jobs,
            )
        else:
            results = [
                fit_nystrom_ridge(gram, kernel, rows, targets, penalty, MAX_HELD_OUT_ROWS, n_jobs)
                for gram, kernel, penalty in ridges.values()
            ]
        for name, result in zip(ridges, results, strict=True):
            self._coefficients[name], self.held_out_scores[name] = result

    def add_class_names(self, name_vectors: Float32Array) -> None:
        """Add the similarity of the rows to the feature vector of each class's name."""
        self._fitted_scores[CLASS_NAMES] = scores = self.features.compute_name_scores(name_vectors)
        self.held_out_scores[CLASS_NAMES] = scores[self.held_out_rows]

    def add_iterative_learner(self, class_indices: IndexArray) -> None:
        """Add naive Bayes for texts, or else label propagation, if there are few classes.

        `class_indices` is -1 for an unlabeled row.
        """
        class_count, words = self.targets.shape[1], self.features.words
        if class_count > MAX_ITERATIVE_CLASSES:
            return
        if words is None:
            with warnings.catch_warnings():  # stacking downweights a learner that fits poorly
                warnings.simplefilter("ignore", ConvergenceWarning)
                # The core uses every thread for each fold.
                self._fitted_scores[PROPAGATION] = self._cross_validate(
                    PROPAGATION,
                    self._propagate,
                    lambda rows, scores: scores[rows],
                    class_indices,
                    1,
                )
        elif words.vocabulary.words:
            self._naive_bayes_parameters = self._cross_validate(
                NAIVE_BAYES,
                partial(fit_naive_bayes, words.occurrences, class_count=class_count),
                lambda rows, model: compute_naive_bayes_scores(words.occurrences[rows], model),
                class_indices,
                self.features.n_jobs,
            )

    def _cross_validate(
        self,
        name: str,
        fit_model: Callable[[IndexArray], Float32Array],
        score_rows: Callable[[IndexArray, Float32Array], Float32Array],
        y: IndexArray,
        n_jobs: int | None,
    ) -> Float32Array:
        """Store the held-out scores of the learner `name`, and return its model of all of `y`."""
        scores = np.empty((len(self.held_out_rows), self.targets.shape[1]), np.float32)
        by_class = np.argsort(y[self.held_out_rows], kind="stable")

        def fit_without_fold(fold: IndexArray) -> Float32Array:
            rows, y_train = self.held_out_rows[fold], y.copy()
            y_train[rows] = -1
            model = fit_model(y_train)
            scores[fold] = score_rows(rows, model)
            return model

        folds = [by_class[offset::FOLD_COUNT] for offset in range(min(FOLD_COUNT, len(by_class)))]
        self.held_out_scores[name] = scores
        return map_in_threads(fit_without_fold, [*folds, by_class[:0]], n_jobs)[-1]

    def _propagate(self, y: IndexArray) -> Float32Array:
        features, labels = self.features, PartialLabels.from_target(y, len(y))
        # `fit` would copy the features into an index for new rows.
        model = LabelPropagation(n_jobs=features.n_jobs)
        distributions = np.zeros((len(y), self.targets.shape[1]), np.float32)
        distributions[:, labels.classes] = model._propagate(
            features.adjacency, labels, features.graph
        )[0]
        return np.asarray(np.log(distributions + 0.02 / distributions.shape[1]))

    def build_row_scorer(self, weights: dict[str, float], intercepts: Float64Array) -> RowScorer:
        """Return the weighted sum of the learners, except for `compute_graph_scores`."""
        coefficients = {name: weights[name] * array for name, array in self._coefficients.items()}
        term_coefficients = np.zeros((0, len(intercepts)), np.float32)
        if (words := self.features.words) is not None:
            term_coefficients = words.tf_idf[self.center_indices].T @ coefficients[WORD_RIDGE]
        gammas, kernel_coefficients = [GRAPH_GAMMA], [coefficients[GRAPH_RIDGE]]
        if self._gamma == GRAPH_GAMMA:
            kernel_coefficients[0] += coefficients[FEATURE_RIDGE]
        else:
            gammas.append(self._gamma)
            kernel_coefficients.append(coefficients[FEATURE_RIDGE])
        return RowScorer(
            self.center_indices,
            np.array(gammas, np.float32),
            np.stack(kernel_coefficients),
            term_coefficients.astype(np.float32, copy=False),
            self._naive_bayes_parameters,
            weights.get(NAIVE_BAYES, 0.0),
            intercepts.astype(np.float32),
        )

    def compute_graph_scores(self, weights: dict[str, float]) -> tuple[Float32Array, Float32Array]:
        """Return the terms of each row's scores and novelty that depend on its neighbors."""
        row_count = self.features.row_count
        coefficients = weights[GRAPH_RIDGE] * self._coefficients[GRAPH_RIDGE]
        scores = np.empty((row_count, coefficients.shape[1]), np.float32)
        novelty = np.empty(row_count, np.float32)

        def score_batch(batch: slice) -> None:
            distances = self._compute_smoothed_distances(batch)
            novelty[batch] = distances.min(axis=1)
            scores[batch] = compute_gaussian_kernel(distances, GRAPH_GAMMA) @ coefficients

        map_in_threads(score_batch, split_batches(row_count), self.features.n_jobs)
        for name, fitted_scores in self._fitted_scores.items():
            scores += weights[name] * fitted_scores
        return scores, novelty


def _compute_graph_kernel(
    distances: Float32Array, smoothed_distances: Float32Array
) -> Float32Array:
    kernel = compute_gaussian_kernel(distances, GRAPH_GAMMA)
    kernel += compute_gaussian_kernel(smoothed_distances, GRAPH_GAMMA)
    return kernel


def _find_nearest_distances(distances: Float32Array) -> Float64Array:
    """Return each row's minimum off the diagonal, and set the diagonal to its exact value, 0."""
    np.fill_diagonal(distances, np.inf)
    nearest_distances = np.asarray(distances.min(axis=1), np.float64)
    np.fill_diagonal(distances, 0)
    return nearest_distances

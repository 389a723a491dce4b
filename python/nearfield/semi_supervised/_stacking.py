"""Stacking: weights that combine the base learners' scores into calibrated probabilities."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from .._types import BoolArray, Float64Array, FloatArray, IndexArray
from ._kernel_ridge import MIN_EXPONENT

MAX_STACKED_SCORES = 100_000  # rows times classes; a handful of weights needs no more
MIN_SCORE_STD = 1e-6  # float32 scores vary less only by rounding
L2_PENALTY = 0.5  # on the weights of standardized scores
CALIBRATION_PENALTIES = np.array([4.0, 2.0])  # on the slope and the intercept


class Calibration(NamedTuple):
    """Platt scaling of the log-odds of the most probable class."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def from_held_out(
        cls, logits: FloatArray, is_correct: BoolArray, row_weights: Float64Array
    ) -> Self:
        """Maximize the likelihood of `is_correct`, with a Gaussian prior around the identity."""
        design = np.column_stack([_compute_top_log_odds(logits), np.ones(len(logits))])

        def compute_loss_and_gradient(parameters: Float64Array) -> tuple[float, Float64Array]:
            log_odds, offsets = design @ parameters, parameters - cls()
            loss = row_weights @ (np.logaddexp(0, log_odds) - log_odds * is_correct)
            gradient = (row_weights * (expit(log_odds) - is_correct)) @ design
            penalties = CALIBRATION_PENALTIES * offsets
            return loss + penalties @ offsets / 2, gradient + penalties

        bounds = [(0.01, 1), (None, None)]
        result = minimize(compute_loss_and_gradient, cls(), jac=True, bounds=bounds)
        return cls(*result.x.tolist())

    def compute_confidence(self, logits: FloatArray) -> Float64Array:
        """Return the probability that each row's class with the highest logit is correct."""
        return np.asarray(expit(self.slope * _compute_top_log_odds(logits) + self.intercept))


def _compute_top_log_odds(logits: FloatArray) -> Float64Array:
    top = np.arange(len(logits)), logits.argmax(axis=1)
    odds = logits - logits[top][:, None]
    np.exp(np.clip(odds, MIN_EXPONENT, 0, out=odds), out=odds)
    odds[top] = 0
    return np.asarray(-np.log(odds.sum(axis=1, dtype=np.float64)))


def fit_weights(
    scores: Sequence[FloatArray], y_true: IndexArray, rows: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Return the weights of `scores` that maximize the penalized likelihood of `y_true[rows]`.

    Also return each label's logits under weights that are fitted without it. Each of `scores` has
    the shape (labels, classes), except for the last, the prior, which has one value per class. Only
    its weight may be negative. `rows` must be shuffled.
    """
    rows = rows[: MAX_STACKED_SCORES // len(scores[-1])]
    weights = np.append(np.ones(len(scores) - 1), 0)
    offsets = np.zeros((len(scores), len(y_true)))
    if len(rows):
        standardized, stds = _standardize_scores(scores, rows)
        true_scores = standardized[:, y_true[rows], np.arange(len(rows))]
        weights = _maximize_likelihood(standardized, true_scores.sum(axis=1))
        offsets[:, rows] = _compute_held_out_offsets(standardized, true_scores, weights)
        weights, offsets = weights / stds, offsets / stds[:, None]
    # The step is valid only if it is small. Removing a weak learner would leave only ties.
    held_out_weights = weights[:, None] + np.maximum(offsets, -np.abs(weights[:, None]) / 2)
    return weights, np.asarray(sum(map(np.multiply, held_out_weights[:, :, None], scores)))


def _standardize_scores(
    scores: Sequence[FloatArray], rows: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Return an array of shape (learners, classes, rows), and each learner's divisor."""
    # With the rows as the last axis, the reductions over a few classes are vectorized too.
    standardized = np.empty((len(scores), len(scores[-1]), len(rows)))
    standardized[:-1] = [learner_scores[rows].T for learner_scores in scores[:-1]]
    standardized[-1] = scores[-1][:, None]
    standardized -= standardized.mean(axis=1, keepdims=True)
    stds = np.sqrt(np.mean(standardized**2, axis=(1, 2)))
    stds[stds < MIN_SCORE_STD] = np.inf  # the weight of constant scores stays 0
    return standardized / stds[:, None, None], stds


def _maximize_likelihood(scores: Float64Array, true_class_sums: Float64Array) -> Float64Array:
    flattened = scores.reshape(len(scores), -1)

    def compute_loss_and_gradient(weights: Float64Array) -> tuple[float, Float64Array]:
        odds = (weights @ flattened).reshape(scores.shape[1:])
        odds -= (maxima := odds.max(axis=0))
        odds /= (totals := np.exp(odds, out=odds).sum(axis=0))
        log_likelihood = weights @ true_class_sums - np.sum(maxima + np.log(totals))
        loss = L2_PENALTY * weights @ weights / 2 - log_likelihood
        return loss, L2_PENALTY * weights + flattened @ odds.ravel() - true_class_sums

    bounds = [(0, None)] * (len(scores) - 1) + [(None, None)]
    result = minimize(
        compute_loss_and_gradient, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B"
    )
    return np.asarray(result.x)


def _compute_held_out_offsets(
    scores: Float64Array, true_scores: Float64Array, weights: Float64Array
) -> Float64Array:
    """Return the change of `weights` if each row is left out, by one Newton step."""
    probabilities = softmax(np.tensordot(weights, scores, 1), axis=0)
    # Among classes of similar size, the prior's weight would turn against the held-out row's class.
    is_free = np.append(weights[:-1] > 0, False)
    expected_scores = (scores[is_free] * probabilities).sum(axis=1)
    deviations = (scores[is_free] - expected_scores[:, None]) * np.sqrt(probabilities)
    row_hessians = deviations.transpose(2, 0, 1) @ deviations.T
    hessians = row_hessians.sum(axis=0) + L2_PENALTY * np.eye(is_free.sum()) - row_hessians
    gradients = (expected_scores - true_scores[is_free]).T
    offsets = np.zeros_like(true_scores)
    offsets[is_free] = np.linalg.solve(hessians, gradients[:, :, None])[:, :, 0].T
    return offsets

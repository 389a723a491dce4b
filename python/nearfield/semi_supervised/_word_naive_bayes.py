"""Naive Bayes with EM as a base learner.

The parameters have the shape (words + 1, classes): the word log-probabilities, and then the class
log-priors.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax

from .._types import Float32Array, IndexArray
from ._kernel_ridge import MIN_EXPONENT

SMOOTHING, ITERATION_COUNT = 0.1, 10
ABSENT_CLASS_LOG_PRIOR = -1e4


def fit_naive_bayes(occurrences: csr_array, y: IndexArray, class_count: int) -> Float32Array:
    """Return the parameters of `SemiSupervisedNB(max_iter=ITERATION_COUNT)`, computed in float32.

    `y` is -1 for an unlabeled row. Every new label refits all folds, for which the estimator's
    validation and float64 arithmetic are too slow.
    """
    labeled_rows = np.flatnonzero(y >= 0)
    # Reductions over a few classes are vectorized only if the classes are the first axis.
    indicators = (y[labeled_rows] == np.arange(class_count)[:, None]).astype(np.float32)
    counts, totals = indicators @ occurrences[labeled_rows] + SMOOTHING, indicators.sum(axis=1)
    unlabeled, is_present = occurrences[np.flatnonzero(y < 0)], totals > 0
    parameters = _estimate_parameters(counts, totals)
    for _ in range(ITERATION_COUNT):
        posteriors = np.add((unlabeled @ parameters[:-1]).T, parameters[-1, :, None], order="C")
        posteriors -= posteriors.max(axis=0)
        np.exp(np.clip(posteriors, MIN_EXPONENT, 0, out=posteriors), out=posteriors)
        posteriors[~is_present] = 0
        posteriors /= posteriors.sum(axis=0)
        parameters = _estimate_parameters(
            counts + posteriors @ unlabeled, totals + posteriors.sum(axis=1)
        )
    return parameters


def _estimate_parameters(word_counts: Float32Array, class_totals: Float32Array) -> Float32Array:
    word_totals = word_counts @ np.ones(word_counts.shape[1], np.float32)
    log_priors = np.full_like(class_totals, ABSENT_CLASS_LOG_PRIOR)
    np.log(class_totals / class_totals.sum(), out=log_priors, where=class_totals > 0)
    return np.vstack([np.log(word_counts.T / word_totals), log_priors])


def compute_naive_bayes_scores(occurrences: csr_array, parameters: Float32Array) -> Float32Array:
    log_probabilities = log_softmax(occurrences @ parameters[:-1] + parameters[-1], axis=1)
    # Naive Bayes log-odds grow with text length much faster than its accuracy does.
    scores = log_probabilities / np.sqrt(occurrences.sum(axis=1) + 1)[:, None]
    return np.asarray(np.log(np.exp(scores) + 1e-3), np.float32)

"""Class probabilities from one-versus-one decision values, by libsvm's method.

Pairs of classes are in the order (0, 1), (0, 2), ..., and a positive decision favors the first.
"""

import numpy as np
from scipy.special import expit

from .._types import BoolArray, Float64Array, IndexArray

MAX_NEWTON_ITERATIONS = 100
MAX_STEP_HALVINGS = 30
MIN_PAIR_PROBABILITY = 1e-7


def fit_sigmoids(
    pairs: IndexArray,
    decisions: Float64Array,
    is_first_class: BoolArray,
    weights: Float64Array,
    pair_count: int,
) -> Float64Array:
    """Return the rows A and B of P(first class) = 1 / (1 + exp(A * decision + B)) (Platt 1999).

    Each array has one item per held-out decision. All pairs take their Newton steps together.
    """

    def sum_by_pair(values: Float64Array | BoolArray) -> Float64Array:
        return np.asarray(np.bincount(pairs, weights * values, pair_count), np.float64)

    first_counts, second_counts = sum_by_pair(is_first_class), sum_by_pair(~is_first_class)
    # Smoothed targets keep the slope finite if the decisions separate the classes.
    targets = np.where(
        is_first_class, 1 - 1 / (first_counts[pairs] + 2), 1 / (second_counts[pairs] + 2)
    )

    def compute_losses(parameters: Float64Array) -> tuple[Float64Array, Float64Array]:
        exponents = parameters[0, pairs] * decisions + parameters[1, pairs]
        return sum_by_pair(np.logaddexp(0, exponents) - (1 - targets) * exponents), exponents

    parameters = np.array([np.zeros(pair_count), np.log((second_counts + 1) / (first_counts + 1))])
    losses, exponents = compute_losses(parameters)
    for _ in range(MAX_NEWTON_ITERATIONS):
        probabilities = expit(-exponents)
        residuals, curvatures = targets - probabilities, probabilities * (1 - probabilities)
        gradients = np.array([sum_by_pair(residuals * decisions), sum_by_pair(residuals)])
        moments = np.array([sum_by_pair(curvatures * decisions**power) for power in (2, 1, 1, 0)])
        hessians = moments.T.reshape(pair_count, 2, 2)
        # The pseudo-inverse handles a pair whose decisions are all equal.
        steps = np.einsum("pij,jp->ip", np.linalg.pinv(hessians, 1e-13, hermitian=True), gradients)
        is_active = np.sum(steps * gradients, axis=0) > 1e-10 * (1 + losses)
        if not is_active.any():
            break
        steps *= is_active
        for _ in range(MAX_STEP_HALVINGS):
            trial_losses, exponents = compute_losses(parameters - steps)
            if not (has_increased := trial_losses > losses).any():
                break
            steps[:, has_increased] /= 2
        parameters, losses = parameters - steps, trial_losses
    return parameters


def couple_probabilities(
    decisions: Float64Array, sigmoids: Float64Array, class_count: int
) -> Float64Array:
    """Return the class probabilities p that minimize the sum of (r_ji p_i - r_ij p_j)^2.

    r_ij is the probability of class i in the pair (i, j). This is the second method of Wu, Lin and
    Weng (2004), solved as one linear system per row with a multiplier for sum(p) = 1.
    """
    first_probabilities = expit(-(sigmoids[0] * decisions + sigmoids[1])).clip(
        MIN_PAIR_PROBABILITY, 1 - MIN_PAIR_PROBABILITY
    )
    first, second = np.triu_indices(class_count, 1)
    pairwise = np.zeros((len(decisions), class_count, class_count))
    pairwise[:, first, second] = first_probabilities
    pairwise[:, second, first] = 1 - first_probabilities
    systems = np.ones((len(decisions), class_count + 1, class_count + 1))
    systems[:, :-1, :-1], systems[:, -1, -1] = -pairwise * pairwise.swapaxes(1, 2), 0
    systems[:, range(class_count), range(class_count)] = np.square(pairwise).sum(axis=1)
    right_side = np.zeros((1, class_count + 1, 1))
    right_side[0, -1] = 1
    return np.asarray(np.linalg.solve(systems, right_side)[:, :-1, 0].clip(1e-300, 1), np.float64)

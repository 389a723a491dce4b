"""The covariance types shared by Gaussian mixtures and Gaussian HMMs.

Covariances are stored per component: a vector of variances for the diagonal types, and a matrix
otherwise.
"""

import numpy as np

from .._types import Float64Array

DIAGONAL_COVARIANCE_TYPES = ("diag", "spherical")


def estimate_covariances(
    covariance_type: str,
    weights: Float64Array,
    first_moments: Float64Array,
    second_moments: Float64Array,
    shifts: Float64Array,
    regularizer: Float64Array,
) -> Float64Array:
    """Return the M-step covariances, with `regularizer` added to the variances.

    `first_moments` and `second_moments` are the sums from `compute_mixture_moments`, centered on
    the previous means, and `weights` are their positive divisors. Each row of `shifts` is the
    offset from a previous mean to the weighted mean of its rows, or zero if that mean is fixed. A
    tied result is a read-only view.
    """
    component_count, feature_count = shifts.shape
    mean_residuals = first_moments / weights[:, None]
    covariances = second_moments / weights[:, None]
    if covariance_type in DIAGONAL_COVARIANCE_TYPES:
        covariances = np.maximum(covariances - mean_residuals * shifts, 0) + regularizer
        if covariance_type == "spherical":
            covariances[:] = covariances.mean(axis=1, keepdims=True)
        return covariances
    covariances = covariances.reshape(component_count, feature_count, feature_count)
    covariances -= mean_residuals[:, :, None] * shifts[:, None, :]
    covariances[:, range(feature_count), range(feature_count)] += regularizer
    if covariance_type == "tied":
        return np.broadcast_to(np.average(covariances, 0, weights), covariances.shape)
    return covariances


def count_free_parameters(covariance_type: str, component_count: int, feature_count: int) -> int:
    """Return the number of free parameters in the means and covariances."""
    triangle_size = feature_count * (feature_count + 1) // 2
    covariance_parameter_counts = {
        "full": component_count * triangle_size,
        "tied": triangle_size,
        "diag": component_count * feature_count,
        "spherical": component_count,
    }
    return component_count * feature_count + covariance_parameter_counts[covariance_type]

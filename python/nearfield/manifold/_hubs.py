"""Hubness reduction for sparse data, in which a few rows are among the nearest of very many."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._types import Float64Array

RADIUS_RANK = 10

# Larger penalties suit long documents, and are less accurate for short texts, whose hubs are often
# the most typical rows of their topics.
FIT_HUB_PENALTY = 0.125
TRANSFORM_HUB_PENALTY = 0.25


def compute_radii(distances: NDArray[Any], rank: int = RADIUS_RANK) -> Float64Array:
    """Return each row's `rank`-th smallest distance, or its largest if it has fewer."""
    column = min(rank, distances.shape[1]) - 1
    return np.partition(distances, column, axis=1)[:, column].astype(np.float64)


def penalize_hubs(
    distances: NDArray[Any], neighbor_radii: Float64Array, penalty: float
) -> Float64Array:
    """Return `distances`, increased where the neighbor's radius is smaller than the row's.

    A hub is near many rows, so its radius is small. The result is non-negative and unsorted.
    """
    radius_differences = compute_radii(distances)[:, None] - neighbor_radii
    return np.asarray(np.maximum(distances + penalty * radius_differences, 0))

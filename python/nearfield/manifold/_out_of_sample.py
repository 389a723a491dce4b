"""Embedding new rows by their nearest fitted rows."""

import numpy as np

from .. import _core
from .._runtime import open_execution_context
from .._types import Float32Array, Float64Array
from ..neighbors._index import Neighbors, compute_inverse_distance_weights
from ._hubs import TRANSFORM_HUB_PENALTY, penalize_hubs

# The neighbors of a sparse row are scattered over more clusters, so a majority takes more of them.
TRANSFORM_NEIGHBORS = 15
SPARSE_TRANSFORM_NEIGHBORS = 60
TRANSFORM_RECALL = 0.95


def get_transform_neighbor_count(radii: Float64Array | None) -> int:
    return TRANSFORM_NEIGHBORS if radii is None else SPARSE_TRANSFORM_NEIGHBORS


def embed_new_rows(
    fitted_embedding: Float32Array,
    neighbors: Neighbors,
    radii: Float64Array | None,
    n_jobs: int | None,
) -> Float32Array:
    """Return the coordinates of the queries. `radii` are those of sparse fitted rows, or None."""
    distances, indices, equal_rows = neighbors
    if radii is not None:
        distances = penalize_hubs(distances, radii[indices], TRANSFORM_HUB_PENALTY)
        order = np.argsort(distances, axis=1, kind="stable")
        distances = np.take_along_axis(distances, order, axis=1)
        indices = np.take_along_axis(indices, order, axis=1)
    # Weights calibrated to a perplexity would let the nearest neighbor decide the cluster
    # alone. The rank factor orders the neighbors where their distances are nearly equal.
    ranks = np.arange(1, indices.shape[1] + 1)
    weights = compute_inverse_distance_weights(distances) / np.sqrt(1 + ranks)
    with open_execution_context(n_jobs if len(indices) > 1 else 1) as execution:
        embedding = _core.embed_new_rows(
            execution, fitted_embedding, indices.astype(np.int32), weights.astype(np.float32)
        )
    assert equal_rows is not None
    is_fitted_row = equal_rows >= 0
    embedding[is_fitted_row] = fitted_embedding[equal_rows[is_fitted_row]]
    return embedding

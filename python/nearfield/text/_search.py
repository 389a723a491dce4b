"""Exact top-k search by cosine similarity that does not copy the matrix."""

import numpy as np

from .. import _core
from .._types import Float32Array, Int32Array

SCORES_PER_BATCH = 2**21
QUERIES_PER_BATCH = 256


def compute_inverse_norms(rows: Float32Array) -> Float32Array:
    """Return 1 / norm for each row, or 0 for a zero row, whose similarities are then all 0."""
    norms = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    is_extreme = ~((norms > 1e-15) & (norms < 1e15))  # the squares are outside the float32 range
    norms[is_extreme] = np.linalg.norm(rows[is_extreme].astype(np.float64), axis=1)
    if not (is_finite := np.isfinite(norms)).all():
        raise ValueError(f"vector {np.argmin(is_finite)} contains NaN or infinity")
    inverses: Float32Array = np.divide(1, norms, out=np.zeros_like(norms), where=norms > 1e-37)
    return inverses


def normalize_rows(rows: Float32Array) -> Float32Array:
    normalized: Float32Array = rows * compute_inverse_norms(rows)[:, None]
    return normalized


def find_most_similar_rows(
    matrix: Float32Array, scales: Float32Array, queries: Float32Array, k: int
) -> tuple[Int32Array, Float32Array]:
    """Return the indices and cosines of the `k` rows most similar to each query.

    `scales` contains the inverse norms of the rows of `matrix`.
    """
    indices = np.empty((len(queries), k), np.int32)
    cosines = np.empty((len(queries), k), np.float32)
    for query_start in range(0, len(queries), QUERIES_PER_BATCH):
        batch = slice(query_start, query_start + QUERIES_PER_BATCH)
        unit_queries = normalize_rows(queries[batch])
        rows_per_block = max(SCORES_PER_BATCH // len(unit_queries), 4 * k)
        candidates, scores = [], []
        for start in range(0, len(matrix), rows_per_block):
            products = unit_queries @ matrix[start : start + rows_per_block].T
            products *= scales[start : start + rows_per_block]
            top_indices = _core.rank_top_scores(products, min(k, products.shape[1]))
            candidates.append(top_indices + start)
            scores.append(np.take_along_axis(products, top_indices, 1))
        if len(candidates) > 1:
            top_indices = _core.rank_top_scores(np.hstack(scores), k)
            candidates, scores = (
                [np.take_along_axis(np.hstack(blocks), top_indices, 1)]
                for blocks in (candidates, scores)
            )
        indices[batch], cosines[batch] = candidates[0], scores[0]
    return indices, cosines

"""Solvers for the leading right singular vectors of centered rows.

Each returns the squared singular values in descending order, and the vectors as rows.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import linalg

from .. import _core
from .._types import Float64Array
from .._validation import compute_max_magnitude, is_sparse
from ._moments import WeightedRows, compute_inverse_std

TruncatedSvd = tuple[Float64Array, Float64Array]


def normalize_signs(vectors: Float64Array) -> Float64Array:
    """Negate each row whose largest-magnitude entry is negative, so that all solvers agree."""
    signs = np.where(vectors.max(axis=1) < -vectors.min(axis=1), -1.0, 1.0)
    return vectors * signs[:, None]


def _compute_top_eigenpairs(gram: Float64Array, n_components: int) -> TruncatedSvd:
    size = len(gram)
    if size > 200 and 8 * n_components < size:
        values, vectors = linalg.eigh(gram, subset_by_index=(size - n_components, size - 1))
    else:
        values, vectors = linalg.eigh(gram, driver="evd")
    return np.maximum(values[::-1][:n_components], 0), vectors.T[::-1][:n_components]


def solve_full(
    weighted_rows: WeightedRows, center: Float64Array, n_components: int
) -> TruncatedSvd:
    rows = weighted_rows.data.toarray() if is_sparse(weighted_rows.data) else weighted_rows.data
    values, vectors = np.linalg.svd(np.asarray(rows - center, np.float64), full_matrices=False)[1:]
    return values[:n_components] ** 2, vectors[:n_components]


def solve_gram(
    weighted_rows: WeightedRows, center: Float64Array, n_components: int, mean_squares: Float64Array
) -> TruncatedSvd:
    """Diagonalize the smaller of the Gram matrices X'X and XX'."""
    n_rows, n_columns = weighted_rows.data.shape
    if n_rows >= n_columns:
        if is_sparse(weighted_rows.data):
            rows = weighted_rows.data.astype(np.float64, copy=False)
            gram = (rows.T @ rows).toarray() - n_rows * np.outer(center, center)
            return _compute_top_eigenpairs(gram, n_components)
        scale = compute_inverse_std(mean_squares)
        scaled_gram = weighted_rows.compute_scatter(center, scale, allow_float32=True)
        return _compute_top_eigenpairs(scaled_gram / scale / scale[:, None], n_components)
    if n_components == n_rows:
        return solve_full(weighted_rows, center, n_components)
    if is_sparse(weighted_rows.data):
        rows = weighted_rows.data.astype(np.float64, copy=False)
        products, shift = rows @ center, center
        gram = (rows @ rows.T).toarray() - products - products[:, None] + center @ center
    else:
        rows, shift = np.asarray(weighted_rows.data - center, np.float64), 0 * center
        gram = rows @ rows.T
    values, left_vectors = _compute_top_eigenpairs(gram, n_components)
    if not values[-1] > 1e-9 * values[0]:
        return solve_full(weighted_rows, center, n_components)
    vectors = left_vectors @ rows - np.outer(left_vectors.sum(axis=1), shift)
    return values, vectors / np.sqrt(values)[:, None]


def solve_lanczos(
    weighted_rows: WeightedRows,
    center: Float64Array,
    n_components: int,
    seed: int,
    dtype: DTypeLike,
) -> TruncatedSvd:
    from scipy.sparse.linalg import svds

    # ARPACK's convergence test is not scale-invariant.
    scale = 1 / (compute_max_magnitude(weighted_rows.data) or 1)
    rows = weighted_rows.make_operator(center, dtype, scale)
    generator = np.random.default_rng(seed)
    if not (rows @ generator.uniform(-1, 1, len(center))).any():
        return np.zeros(n_components), np.eye(n_components, len(center))
    initial_vector = generator.uniform(-1, 1, min(rows.shape)).astype(dtype)
    _, values, vectors = svds(rows, n_components, v0=initial_vector, return_singular_vectors="vh")
    order = np.argsort(-values)
    return (values[order].astype(np.float64) / scale) ** 2, vectors[order]


def solve_randomized(
    weighted_rows: WeightedRows,
    center: Float64Array,
    n_components: int,
    n_oversamples: int,
    n_iterations: int,
    seed: int,
) -> TruncatedSvd:
    """Run the core's float32 subspace iteration, which also initializes embeddings."""
    data = weighted_rows.data
    rows: Any
    if is_sparse(data):
        values = (data.data / (compute_max_magnitude(data) or 1)).astype(np.float32)
        rows = weighted_rows.rows[0], weighted_rows.rows[1], values
    else:
        rows = np.empty(data.shape, np.result_type(data.dtype, np.float32))
        np.subtract(data, center, out=rows, casting="same_kind")
        rows = np.divide(rows, compute_max_magnitude(rows) or 1, out=rows).astype(
            np.float32, copy=False
        )
    axes = _core.compute_leading_axes(
        weighted_rows.execution,
        rows,
        data.shape[1],
        bool(center.any()),
        n_components + n_oversamples,
        n_iterations,
        seed,
    )[:, :n_components].astype(np.float64)
    scores = _core.compute_linear_scores(
        weighted_rows.execution, weighted_rows.rows, axes, -np.einsum("i,ij", center, axes)
    )
    squares = np.einsum("ij,ij->j", scores, scores)
    if not squares.min() > 1e-5 * squares.max():  # below float32 resolution
        return solve_lanczos(weighted_rows, center, n_components, seed, np.float64)
    order = np.argsort(-squares, kind="stable")
    return squares[order], axes.T[order]

"""Weighted moments and scatter matrices of grouped rows."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._types import DataMatrix, Float64Array, FloatArray, Int32Array
from .._validation import (
    convert_to_core_input,
    is_sparse,
    make_overflow_error,
    validate_sample_weight,
)

if TYPE_CHECKING:
    from scipy.sparse.linalg import LinearOperator

MAX_CONDITION_NUMBER = 1e6  # up to this, a Cholesky factor has 10 accurate digits


class Moments(NamedTuple):
    """The total weight, column means and column variances, with one row per group."""

    totals: Float64Array
    means: Float64Array
    variances: Float64Array

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of the union of two sets of rows, group by group."""
        totals = self.totals + other.totals
        fraction = (other.totals / np.where(totals > 0, totals, 1))[:, None]
        mean_difference = other.means - self.means
        within_variances = self.variances + fraction * (other.variances - self.variances)
        return Moments(
            totals,
            self.means + fraction * mean_difference,
            within_variances + fraction * (1 - fraction) * mean_difference * mean_difference,
        )

    def pool(self) -> tuple[Float64Array, Float64Array]:
        """Return the column means and variances of all groups combined."""
        fractions = self.totals / self.totals.sum()
        if len(fractions) == 1:
            return self.means[0], self.variances[0]
        origin = self.means[fractions.argmax()]
        mean = origin + fractions @ (self.means - origin)
        return mean, fractions @ (self.variances + (self.means - mean) ** 2)


def compute_inverse_std(variances: Float64Array) -> Float64Array:
    """Return 1 / sqrt(variances), or 1 where the variance is 0."""
    return 1 / np.sqrt(np.where(variances > 0, variances, 1))


def try_cholesky(gram: Float64Array) -> Float64Array | None:
    """Return the upper Cholesky factor of `gram`, or None if `gram` is ill-conditioned."""
    from scipy.linalg import lapack

    inverse_std = compute_inverse_std(np.diagonal(gram))
    scaled = gram * inverse_std * inverse_std[:, None]
    factor, status = lapack.dpotrf(scaled)
    one_norm = np.abs(scaled).sum(axis=0).max()
    if status or lapack.dpocon(factor, one_norm)[0] < 1 / MAX_CONDITION_NUMBER:
        return None
    return np.asarray(factor / inverse_std)


class WeightedRows:
    """Dense or sparse rows, each with a weight and a group index."""

    def __init__(
        self,
        execution: _core.ExecutionContext,
        data: DataMatrix,
        weights: ArrayLike | None = None,
        groups: Int32Array | None = None,
        n_groups: int = 1,
    ) -> None:
        self.execution, self.data, self.rows = execution, data, convert_to_core_input(data)
        self.weights = validate_sample_weight(weights, data.shape[0])
        self.groups = np.zeros(data.shape[0], np.int32) if groups is None else groups
        self.n_groups = n_groups

    def compute_sums(
        self, shifted: bool = False
    ) -> tuple[Float64Array, Float64Array, Float64Array, Float64Array]:
        """Return each group's total weight, origin, and sums of (row - origin) and its square."""
        origins, sums, squares = _core.compute_column_sums(
            self.execution, self.rows, self.weights, self.groups, self.n_groups, shifted
        )
        if not squares.max() < 1e300:
            raise make_overflow_error(self.data)
        if self.n_groups == 1:
            return self.weights.sum(keepdims=True), origins, sums, squares
        totals = np.bincount(self.groups, self.weights, self.n_groups)
        return np.asarray(totals, np.float64), origins, sums, squares

    def compute_moments(self) -> Moments:
        """Return each group's moments. Raise ValueError with the index of a non-finite row."""
        totals, origins, sums, squares = self.compute_sums(shifted=True)
        divisors = np.where(totals > 0, totals, 1)[:, None]
        shifts = sums / divisors
        return Moments(totals, origins + shifts, np.maximum(squares / divisors - shifts**2, 0))

    def compute_scatter(
        self,
        centers: Float64Array,
        scales: Float64Array,
        extra: Float64Array | None = None,
        allow_float32: bool = False,
    ) -> Float64Array:
        """Return R'R for the weighted rows R = [(row - group center) * scales, extra].

        If `allow_float32`, float32 rows are multiplied in float32, which halves the time.
        """
        if extra is not None:
            extra = np.ascontiguousarray(extra * np.sqrt(self.weights)[:, None])
        use_float32 = allow_float32 and self.data.dtype == np.float32
        centers = np.atleast_2d(centers)
        return _core.compute_scatter(
            self.execution,
            self.rows,
            self.weights,
            self.groups,
            centers,
            scales,
            extra,
            use_float32,
        )

    def make_operator(
        self, center: Float64Array, dtype: DTypeLike = np.float64, scale: float = 1
    ) -> "LinearOperator":
        """Return the weighted, centered rows as a LinearOperator. Sparse rows remain sparse."""
        from scipy.sparse.linalg import LinearOperator

        rows, sqrt_weights = self.data, (scale * np.sqrt(self.weights)).astype(dtype)
        if not is_sparse(rows):
            rows, center = rows - center, 0 * center
        rows, center = rows.astype(dtype, copy=False), center.astype(dtype)
        transpose = rows.T

        # einsum avoids waking the BLAS threads for each small product.
        def multiply(vectors: FloatArray) -> Any:
            return (sqrt_weights * (rows @ vectors - np.einsum("i,i...", center, vectors)).T).T

        def multiply_transpose(vectors: FloatArray) -> Any:
            weighted = (sqrt_weights * vectors.T).T
            return transpose @ weighted - np.multiply.outer(center, weighted.sum(axis=0))

        return LinearOperator(
            rows.shape, multiply, multiply_transpose, multiply, dtype, multiply_transpose
        )

    def compute_scatter_root(
        self, center: Float64Array, targets: Float64Array, alpha: float, needs_residual: bool
    ) -> Float64Array:
        """Return a small matrix R such that R'R is the scatter of [rows - center, targets].

        `alpha` is added to the diagonal of the feature block. Unless `needs_residual`, the
        target-by-target block of R'R is arbitrary.
        """
        from scipy.linalg import lapack

        n_features, n_columns = len(center), len(center) + targets.shape[1]
        if len(self.data) > n_columns:
            gram = self.compute_scatter(center, np.ones(n_features), targets)
            target_squares = np.diagonal(gram)[n_features:]
            # Inflate the targets' diagonal, so that a perfect fit does not make `gram` singular.
            inflation = np.where(target_squares > 0, target_squares, 1) * (not needs_residual)
            gram.flat[:: n_columns + 1] += np.append(np.full(n_features, alpha), inflation)
            if (cholesky_factor := try_cholesky(gram)) is not None:
                return cholesky_factor
        # Blockwise Householder QR does not square the condition number.
        factor = np.sqrt(alpha) * np.eye(n_features * (alpha > 0), n_columns)
        block_size = max(4096, 8 * n_columns)
        for start in range(0, len(self.data), block_size):
            block_rows = slice(start, start + block_size)
            block = np.hstack([self.data[block_rows] - center, targets[block_rows]])
            factor = np.vstack([factor, block * np.sqrt(self.weights[block_rows])[:, None]])
            if len(factor) > n_columns:
                factor = np.triu(lapack.dgeqrt(min(32, n_columns), factor)[0][:n_columns])
        return np.asarray(factor)

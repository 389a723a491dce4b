"""Kernel ridge regression with closed-form leave-one-out predictions."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.lapack import spotrf, strtri

from .._types import DataMatrix, Float32Array, FloatArray, IndexArray
from .._validation import is_sparse
from ._parallel import iterate_in_threads, map_in_threads, split_batches

JITTER = 1e-3  # keeps a float32 kernel of duplicate rows positive definite
MIN_EXPONENT = -30  # subnormal values would slow the matrix products a hundredfold
MAX_LEVERAGE = 0.999
ROWS_PER_COVARIANCE_BATCH = 1280  # each batch adds a whole matrix to the sum

# Takes row indices; returns their kernel values with the centers.
Kernel = Callable[[IndexArray], Float32Array]


class Centers:
    """Rows that are prepared for computing the distances of many batches to them."""

    def __init__(self, rows: DataMatrix) -> None:
        self._factors, self._squared_norms = -2 * rows, _compute_squared_norms(rows)

    def compute_squared_distances(self, rows: DataMatrix) -> Float32Array:
        distances = compute_products(rows, self._factors)
        distances += _compute_squared_norms(rows)[:, None]
        distances += self._squared_norms
        return np.clip(distances, 0, np.inf, out=distances)


def _compute_squared_norms(rows: DataMatrix) -> Float32Array:
    norms = (rows * rows).sum(axis=1) if is_sparse(rows) else np.einsum("ij,ij->i", rows, rows)
    return np.asarray(norms)


def compute_products(rows: DataMatrix, centers: DataMatrix) -> Float32Array:
    products = rows @ centers.T
    return np.asarray(products.toarray() if is_sparse(products) else products)


def compute_squared_distances(rows: DataMatrix, centers: DataMatrix) -> Float32Array:
    return Centers(centers).compute_squared_distances(rows)


def compute_gaussian_kernel(squared_distances: Float32Array, gamma: float) -> Float32Array:
    exponents = squared_distances * np.float32(-gamma)
    np.exp(np.clip(exponents, MIN_EXPONENT, 0, out=exponents), out=exponents)
    return exponents


def fit_kernel_ridge(
    gram: Float32Array, targets: FloatArray, penalty: float
) -> tuple[Float32Array, Float32Array]:
    """Return each row's coefficients and leave-one-out prediction, given its kernel matrix."""
    factor, values = _invert_cholesky_factor(gram, penalty), np.asarray(targets, np.float32)
    # The inverse matrix is factor.T @ factor. Its diagonal is applied separately: subtracting it
    # afterward would leave rounding errors that reveal the targets if `gram` is near the identity.
    diagonal = factor.diagonal()[:, None].copy()
    np.fill_diagonal(factor, 0)
    products, squared_norms = factor @ values, _compute_squared_norms(factor.T)[:, None]
    cross_terms = factor.T @ (products + diagonal * values) - squared_norms * values
    cross_terms += diagonal * products
    inverse_diagonal = diagonal**2 + squared_norms
    return cross_terms + inverse_diagonal * values, -cross_terms / inverse_diagonal


def fit_nystrom_ridge(
    gram: Float32Array,
    kernel: Kernel,
    rows: IndexArray,
    targets: FloatArray,
    penalty: float,
    held_out_count: int,
    n_jobs: int | None,
) -> tuple[Float32Array, Float32Array]:
    """Fit all `rows` within the span of the centers, whose kernel matrix is `gram`.

    Return the centers' coefficients, and leave-one-out predictions for `rows[:held_out_count]`.
    """
    whitening, values = _invert_cholesky_factor(gram, JITTER).T, np.asarray(targets, np.float32)

    def compute_moments(batch: slice) -> tuple[Float32Array, Float32Array, Float32Array]:
        basis = kernel(rows[batch]) @ whitening
        return basis, basis.T @ basis, basis.T @ values[batch]

    covariance, moments = np.zeros(gram.shape), np.zeros((len(gram), values.shape[1]))
    bases = np.empty((min(held_out_count, len(rows)), len(gram)), np.float32)
    batches = split_batches(len(rows), ROWS_PER_COVARIANCE_BATCH)
    results = iterate_in_threads(compute_moments, batches, n_jobs)
    for batch, (basis, batch_covariance, batch_moments) in zip(batches, results, strict=True):
        bases[batch] = basis[: len(bases[batch])]
        covariance += batch_covariance
        moments += batch_moments
    factor = _invert_cholesky_factor(covariance, penalty)
    solution = factor @ moments.astype(np.float32)

    def predict_held_out(batch: slice) -> Float32Array:
        basis = bases[batch] @ factor.T
        leverages = np.minimum(_compute_squared_norms(basis), MAX_LEVERAGE)[:, None]
        fitted = basis @ solution
        return np.asarray((fitted - leverages * values[batch][: len(basis)]) / (1 - leverages))

    predictions = np.vstack(map_in_threads(predict_held_out, split_batches(len(bases)), n_jobs))
    return whitening @ (factor.T @ solution), predictions


def _invert_cholesky_factor(matrix: FloatArray, penalty: float) -> Float32Array:
    """Return the inverse of the lower Cholesky factor of `matrix` + `penalty` * identity.

    `penalty` is increased if the rounding errors of `matrix` exceed it, as among far outliers.
    """
    while True:
        regularized = matrix.astype(np.float32)
        regularized.flat[:: len(matrix) + 1] += penalty
        # The transpose of the symmetric matrix has LAPACK's layout, which avoids a copy.
        factor, status = spotrf(regularized.T, lower=True, overwrite_a=True)
        if status == 0:
            return np.asarray(strtri(factor, lower=True, overwrite_c=True)[0])
        if not np.isfinite(matrix).all():
            raise ValueError("the kernel matrix overflows float32; rescale the features")
        penalty *= 10

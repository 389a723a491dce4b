"""The values and gradients of scikit-learn kernel objects, for Gaussian processes.

The kernel is expanded into a sum of products. The gradient of each term is contracted with a weight
matrix immediately, so the (n, n, n_parameters) gradient array is never stored.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas
from sklearn.gaussian_process import kernels

from .. import _core
from .._types import Float64Array
from .._validation import check_choice

# Matern smoothness nu: the (kind, gamma) of the equivalent kernel in `_core`.
RADIAL_KERNELS = {
    math.inf: (_core.KernelKind.rbf, 0.5),
    0.5: (_core.KernelKind.matern12, 1.0),
    1.5: (_core.KernelKind.matern32, 3.0),
    2.5: (_core.KernelKind.matern52, 5.0),
}


def make_named_kernel(description: str, X: Float64Array) -> kernels.Kernel:
    """Return the kernel for a `description` such as "rbf+linear", plus a noise term.

    The initial values and bounds are scaled for `X` and for a standardized target.
    """
    stds = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), 1)
    length_scale_and_bounds = (stds * math.sqrt(len(stds)), np.outer(stds, [1e-3, 1e4]))
    mean_squared_norm = float(np.mean(np.sum(X**2, axis=1))) or 1.0
    amplitude = kernels.ConstantKernel(1.0, (1e-6, 1e4))
    choices = {
        "rbf": amplitude * kernels.RBF(*length_scale_and_bounds),
        "matern": amplitude * kernels.Matern(*length_scale_and_bounds, nu=2.5),
        "linear": kernels.ConstantKernel(
            1 / mean_squared_norm, (1e-6 / mean_squared_norm, 1e4 / mean_squared_norm)
        )
        * kernels.DotProduct(math.sqrt(mean_squared_norm), "fixed"),
    }
    names = [check_choice("kernel", name.strip(), choices) for name in description.split("+")]
    terms = [choices[name].clone_with_theta(choices[name].theta) for name in names]
    return sum(terms[1:], terms[0]) + kernels.WhiteKernel(0.1, (1e-8, 10))


class Factor(NamedTuple):
    kernel: kernels.Kernel
    theta_slice: slice  # the indices of its free parameters in the full kernel's theta

    @property
    def radial_parameters(self) -> tuple[_core.KernelKind, float] | None:
        is_radial = type(self.kernel) in (kernels.RBF, kernels.Matern)
        return RADIAL_KERNELS.get(getattr(self.kernel, "nu", math.inf)) if is_radial else None

    def compute_matrix(
        self,
        execution: _core.ExecutionContext,
        A: Float64Array,
        B: Float64Array | None,
        is_derivative: bool = False,
    ) -> Float64Array:
        if self.radial_parameters is None:
            return np.asarray(self.kernel(A, B))
        scales = np.asarray(self.kernel.length_scale, np.float64)
        if scales.size not in (1, A.shape[1]):
            raise ValueError(
                f"the length_scale of kernel must have 1 or {A.shape[1]} items; got {scales.size}"
            )
        B = A if B is None else B
        parameters = (*self.radial_parameters, 0.0, 1, np.zeros(A.shape[1]), False)
        return _core.compute_kernel_matrix(
            execution, (A - B[0]) / scales, (B - B[0]) / scales, parameters, is_derivative
        )

    def compute_gradient(
        self,
        execution: _core.ExecutionContext,
        X: Float64Array,
        values: Float64Array,
        weights: Float64Array,
    ) -> Float64Array:
        """Return the sum of weights * dK/dtheta for each parameter of this factor."""
        if self.radial_parameters is None:
            kernel_gradient = self.kernel(X, eval_gradient=True)[1]
            return np.asarray(np.einsum("ij,ijk->k", weights, kernel_gradient))
        kind, gamma = self.radial_parameters
        derivatives = (
            values
            if kind is _core.KernelKind.rbf
            else self.compute_matrix(execution, X, None, is_derivative=True)
        )
        Z = (X - X.mean(axis=0)) / self.kernel.length_scale
        # The sum of G_ij (z_i - z_j)^2 expands to three matrix products, fused into one.
        right = np.column_stack([Z, Z * Z, np.ones(len(Z))])
        sums = blas.dgemm(1.0, (weights * derivatives).T, right, trans_a=True)
        linear, squared, total = np.split(sums, [Z.shape[1], -1], axis=1)
        feature_gradients = 2 * gamma * np.sum(Z * Z * total - 2 * Z * linear + squared, axis=0)
        return np.asarray(feature_gradients if self.kernel.anisotropic else feature_gradients.sum())


class Term(NamedTuple):
    scalars: list[Factor]  # constant kernels, and also white kernels if `is_noise`
    matrices: list[Factor]
    is_noise: bool

    @property
    def scale(self) -> float:
        values = (
            getattr(kernel, "noise_level", None) or kernel.constant_value
            for kernel, _ in self.scalars
        )
        return float(math.prod(values))


def _expand_products(kernel: kernels.Kernel, theta_offset: int) -> list[list[Factor]]:
    if type(kernel) not in (kernels.Sum, kernels.Product):
        return [[Factor(kernel, slice(theta_offset, theta_offset + kernel.n_dims))]]
    left = _expand_products(kernel.k1, theta_offset)
    right = _expand_products(kernel.k2, theta_offset + kernel.k1.n_dims)
    return left + right if type(kernel) is kernels.Sum else [a + b for a in left for b in right]


class Covariance:
    """Evaluates `kernel`, which it references, so later changes to theta take effect."""

    def __init__(self, execution: _core.ExecutionContext, kernel: kernels.Kernel) -> None:
        self._execution, self.parameter_count, self._terms = execution, kernel.n_dims, []
        for factors in _expand_products(kernel, 0):
            kernel_types = {type(factor.kernel) for factor in factors} - {kernels.ConstantKernel}
            is_noise = kernel_types == {kernels.WhiteKernel}
            is_scalar = [
                is_noise or type(factor.kernel) is kernels.ConstantKernel for factor in factors
            ]
            scalars = [factor for factor, flag in zip(factors, is_scalar, strict=True) if flag]
            matrices = [factor for factor, flag in zip(factors, is_scalar, strict=True) if not flag]
            self._terms.append(Term(scalars, matrices, is_noise))

    def compute_factor_matrices(
        self, A: Float64Array, B: Float64Array | None = None
    ) -> list[list[Float64Array]]:
        """Return the matrices of the non-scalar factors of each term."""
        return [
            [factor.compute_matrix(self._execution, A, B) for factor in term.matrices]
            for term in self._terms
        ]

    def compute_matrix(
        self,
        A: Float64Array,
        B: Float64Array | None = None,
        factor_matrices: list[list[Float64Array]] | None = None,
    ) -> Float64Array:
        """Return k(A, B), or if `B` is None, k(A, A) with the noise added to the diagonal."""
        total: Any = None
        noise = 0.0
        for term, matrices in zip(
            self._terms, factor_matrices or self.compute_factor_matrices(A, B), strict=True
        ):
            if term.is_noise:
                noise += term.scale
                continue
            value = math.prod(matrices, start=term.scale)
            total = value if total is None else total + value
        if np.ndim(total) == 0:
            total = np.full((len(A), len(A if B is None else B)), total or 0.0)
        matrix = np.ascontiguousarray(total)
        if B is None:
            matrix.flat[:: len(A) + 1] += noise
        return matrix

    def compute_gradient(
        self, X: Float64Array, factor_matrices: list[list[Float64Array]], weights: Float64Array
    ) -> Float64Array:
        """Return the sum of weights * dK/dtheta for each parameter."""
        gradient = np.zeros(self.parameter_count)
        for term, matrices in zip(self._terms, factor_matrices, strict=True):
            if matrices:
                inner_product = blas.ddot(
                    math.prod(matrices[1:], start=weights).ravel(), matrices[0].ravel()
                )
            else:
                inner_product = np.trace(weights) if term.is_noise else weights.sum()
            for factor in term.scalars:
                gradient[factor.theta_slice] += term.scale * inner_product
            for index, factor in enumerate(term.matrices):
                if factor.theta_slice.stop > factor.theta_slice.start:
                    factor_weights = math.prod(
                        matrices[:index] + matrices[index + 1 :], start=weights
                    )
                    gradient[factor.theta_slice] += term.scale * factor.compute_gradient(
                        self._execution, X, matrices[index], factor_weights
                    )
        return gradient

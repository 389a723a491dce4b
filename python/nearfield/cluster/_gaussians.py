"""The parameters of a Gaussian mixture, and the E- and M-steps."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtri

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array
from ._covariances import estimate_covariances
from ._lloyd import assign_nearest_centers
from ._scaling import AffineScaling

RESPONSIBILITIES_PER_BATCH = 2**22


class Gaussians(NamedTuple):
    """Parameters in scaled coordinates. Covariances and factors are matrices or diagonals."""

    weights: Float64Array
    means: Float64Array
    covariances: Float64Array
    factors: Float64Array  # upper triangular, with precision = U U'

    @classmethod
    def from_covariances(
        cls, weights: Float64Array, means: Float64Array, covariances: Float64Array
    ) -> "Gaussians":
        try:
            if covariances.ndim == 3:
                is_tied = covariances.strides[0] == 0
                cholesky_factors = np.linalg.cholesky(covariances[:1] if is_tied else covariances)
                factors = np.array([dtrtri(lower.T)[0] for lower in cholesky_factors])
                return cls(weights, means, covariances, np.broadcast_to(factors, covariances.shape))
            if covariances.min() > 0:
                return cls(weights, means, covariances, covariances**-0.5)
        except np.linalg.LinAlgError:
            pass
        raise ValueError(
            "a component's covariance is singular; increase reg_covar or decrease n_components"
        )

    def compute_posterior(
        self, execution: _core.ExecutionContext, rows: DataMatrix
    ) -> tuple[Float64Array, Float64Array]:
        """Return the log density of each row and the responsibilities of each component."""
        component_count, feature_count = self.means.shape
        diagonals = self.factors if self.factors.ndim == 2 else self.factors.diagonal(0, 1, 2)
        log_scales = np.log(np.maximum(self.weights, 1e-300)) + np.log(diagonals).sum(axis=1)
        log_scales -= feature_count / 2 * np.log(2 * np.pi)
        return _core.compute_mixture_posterior(
            execution, rows, self.means, self.factors.reshape(component_count, -1), log_scales
        )


class MixtureStatistics(NamedTuple):
    """Weighted sums over rows, centered on each component's mean and additive across blocks."""

    log_likelihood: float
    weights: Float64Array
    first_moments: Float64Array
    second_moments: Float64Array

    def estimate_parameters(
        self, means: Float64Array, covariance_type: str, regularizer: Float64Array
    ) -> tuple[Float64Array, Float64Array, Float64Array]:
        """Return the weights, means and covariances of the M-step, which may be singular."""
        weights = np.maximum(self.weights, 1e-15 * self.weights.sum())
        shifts = self.first_moments / weights[:, None]
        covariances = estimate_covariances(
            covariance_type, weights, self.first_moments, self.second_moments, shifts, regularizer
        )
        return weights / weights.sum(), means + shifts, covariances


def run_e_step(
    data: DataMatrix,
    weights: Float64Array,
    model: Gaussians | Float64Array,
    scaling: AffineScaling,
    is_diagonal: bool,
    n_jobs: int | None,
    seed: int | None = None,
) -> MixtureStatistics:
    """Run the E-step on a block.

    If `model` is an array of centers, use hard assignments, or random responsibilities if `seed`
    is not None.
    """
    means = model.means if isinstance(model, Gaussians) else model
    batch_size = max(4096, RESPONSIBILITIES_PER_BATCH // len(means))
    totals: list[Any] = [0.0] * 4
    with open_execution_context(n_jobs) as execution:
        for start in range(0, len(data), batch_size):
            rows = scaling.transform_dense(data[start : start + batch_size])
            batch_weights = weights[start : start + batch_size]
            if isinstance(model, Gaussians):
                log_densities, responsibilities = model.compute_posterior(execution, rows)
            elif seed is not None:
                log_densities = np.zeros(len(rows))
                rng = np.random.default_rng([seed, start])
                responsibilities = rng.random((len(means), len(rows)))
                responsibilities /= responsibilities.sum(axis=0)
            else:
                labels = assign_nearest_centers(
                    execution, rows, batch_weights, means, AffineScaling()
                ).labels
                log_densities = np.zeros(len(rows))
                responsibilities = np.equal.outer(range(len(means)), labels) * 1.0
            if (batch_weights != 1).any():
                responsibilities *= batch_weights
            batch_totals = (
                (log_densities * batch_weights).sum(),
                *_core.compute_mixture_moments(
                    execution, rows, responsibilities, means, is_diagonal
                ),
            )
            totals = [
                total + batch_total for total, batch_total in zip(totals, batch_totals, strict=True)
            ]
    return MixtureStatistics(*totals)

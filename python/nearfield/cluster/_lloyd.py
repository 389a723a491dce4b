"""The wrapper of the core's k-means that all estimators use."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import as_matrix, check_choice, check_finite, is_sparse
from ._blocks import RowBlocks
from ._scaling import AffineScaling, sample_strided_rows

if TYPE_CHECKING:
    from .._core import _Constraints

INIT_METHODS = ("k-means++", "random", "farthest")


class Clustering(NamedTuple):
    """A k-means result in scaled coordinates."""

    centers: Float64Array
    labels: Int32Array
    inertia: float
    iteration_count: int
    weights: Float64Array  # the total row weight of each cluster
    sums: Float64Array


class Lloyd(NamedTuple):
    """The parameters of Lloyd's algorithm."""

    n_clusters: int
    init: str | ArrayLike = "k-means++"
    n_init: int = 1
    max_iter: int = 300
    tol: float = 1e-4

    def fit(
        self,
        execution: _core.ExecutionContext,
        data: DataMatrix,
        weights: Float64Array,
        scaling: AffineScaling,
        seed: int,
        initial_centers: Float64Array | None = None,
        constraints: "_Constraints | None" = None,
    ) -> Clustering:
        """Return the best of `n_init` runs. `initial_centers` seeds the leading clusters."""
        rows, init_method_index = scaling.to_core_input(data), 0
        if isinstance(self.init, str):
            init_method_index = INIT_METHODS.index(check_choice("init", self.init, INIT_METHODS))
        else:
            initial_centers = as_matrix(self.init, "init", min_rows=1)
            check_finite("init", initial_centers)
            if initial_centers.shape != (self.n_clusters, data.shape[1]):
                raise ValueError(
                    f"init must have shape {self.n_clusters, data.shape[1]}; "
                    f"got {initial_centers.shape}"
                )
        scaled_centers = (
            np.empty(0) if initial_centers is None else scaling.transform(initial_centers)
        )
        tolerance = self.compute_tolerance(data, scaling)

        def run_kmeans(run_index: int) -> Clustering:
            run_seed = (seed + run_index * 0x9E3779B97F4A7C15) % 2**64
            seeded_centers = _core.initialize_centers(
                execution,
                rows,
                weights,
                init_method_index,
                scaled_centers,
                self.n_clusters,
                run_seed,
            )
            return Clustering(
                *_core.run_kmeans(
                    execution, rows, weights, seeded_centers, self.max_iter, tolerance, constraints
                )
            )

        run_count = 1 if len(scaled_centers) == self.n_clusters else self.n_init
        return min(map(run_kmeans, range(run_count)), key=lambda result: result.inertia)

    def compute_tolerance(self, data: DataMatrix, scaling: AffineScaling) -> float:
        """Return `tol` times the mean variance, as in scikit-learn, estimated from a sample."""
        sample = sample_strided_rows(data)
        if not is_sparse(sample):
            return self.tol * float(
                scaling.transform_dense(sample).var(axis=0, dtype=np.float64).mean()
            )
        sample = sample.astype(np.float64) * scaling.scale
        return self.tol * max(
            0.0, float(sample.power(2).mean() - np.mean(sample.mean(axis=0) ** 2))
        )

    def refine_on_blocks(
        self,
        blocks: RowBlocks,
        initial_result: Clustering,
        scaling: AffineScaling,
        tolerance: float,
        n_jobs: int | None,
    ) -> Clustering:
        """Continue on Dask blocks, one pass per iteration. The result has no labels."""
        centers, shift = initial_result.centers, np.inf
        for iteration in range(self.max_iter + 1):
            inertia, weights, sums = blocks.sum_blocks(
                _compute_block_totals, centers, scaling, n_jobs
            )
            if shift <= tolerance or iteration == self.max_iter:
                break
            means = np.divide(
                sums, weights[:, None], out=centers.copy(), where=weights[:, None] > 0
            )
            centers, shift = means, np.square(means - centers).sum()
        return Clustering(centers, initial_result.labels[:0], inertia, iteration, weights, sums)


def assign_nearest_centers(
    execution: _core.ExecutionContext,
    data: DataMatrix,
    weights: Float64Array,
    centers: Float64Array,
    scaling: AffineScaling,
) -> Clustering:
    return Clustering(
        *_core.run_kmeans(execution, scaling.to_core_input(data), weights, centers, 0, 0, None)
    )


def _compute_block_totals(
    data: DataMatrix,
    weights: Float64Array,
    centers: Float64Array,
    scaling: AffineScaling,
    n_jobs: int | None,
) -> tuple[float, Float64Array, Float64Array]:
    with open_execution_context(n_jobs) as execution:
        result = assign_nearest_centers(execution, data, weights, centers, scaling)
    return result.inertia, result.weights, result.sums

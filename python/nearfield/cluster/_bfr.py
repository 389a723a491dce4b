"""k-means in one pass and bounded memory."""

from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._dask import is_dask
from .._estimators import record_input_features, validate_new_input
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import (
    as_matrix,
    check_choice,
    check_finite,
    check_integer,
    check_number,
    is_sparse,
    validate_sample_weight,
)
from ..neighbors._graph import get_rows
from ._bfr_statistics import SufficientStatistics
from ._blocks import RowBlocks
from ._centers import CenterModel, check_cluster_count
from ._lloyd import INIT_METHODS, Lloyd, assign_nearest_centers
from ._scaling import AffineScaling

VALUES_PER_CHUNK = 2**21
RESTART_COUNT = 3


class BFR(CenterModel):
    """Single-pass k-means over chunks of data (Bradley, Fayyad and Reina 1998).

    Rows within a Mahalanobis distance of a cluster are added to its sufficient statistics, the
    discard set. The other rows form small groups, the compression set, or remain as single rows in
    the retained set. The clusters are refitted on all three sets after each chunk, so the result
    depends little on the row order.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    threshold : float, default=0.8
        A row is discarded if it is within this many standard deviations of a center, as a root mean
        square over the features. Higher values are faster but depend more on the early clusters.
    max_groups : int or "auto", default="auto"
        The maximum combined size of the compression and retained sets. "auto" is `max(500, 40 *
        n_clusters)`.
    chunk_size : int or "auto", default="auto"
        The number of array rows per chunk. "auto" is about two million values.
    init : {"k-means++", "random", "farthest"}, default="k-means++"
        The initialization method.
    compute_labels : bool, default=True
        Whether `fit` makes a second pass over an array to set `labels_`.
    random_state : int, RandomState, Generator or None, default=None
        The random seed.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The cluster centers.
    labels_ : ndarray of shape (n_samples,)
        The cluster of each row passed to `fit`. Not set if `X` was an iterable of chunks.
    inertia_ : float
        The inertia of all rows seen, computed from the sufficient statistics. It slightly
        overestimates the exact inertia.
    discard_set_, compression_set_, retained_set_ : named tuple
        The `weights`, `means` and `squares` (sums of squared deviations) of each set's groups.
    n_features_in_ : int
        The number of features seen during `fit`.

    Examples
    --------
    >>> chunks = ([[start], [start + 1]] for start in (0, 10, 0, 10))
    >>> sorted(BFR(2, random_state=0).fit(chunks).cluster_centers_.ravel().tolist())
    [0.5, 10.5]
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        threshold: float = 0.8,
        max_groups: int | str = "auto",
        chunk_size: int | str = "auto",
        init: str = "k-means++",
        compute_labels: bool = True,
        random_state: RandomState = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_clusters = n_clusters
        self.threshold = threshold
        self.max_groups = max_groups
        self.chunk_size = chunk_size
        self.init = init
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: DataMatrix, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster `X` in one pass, discarding any previous fit.

        Parameters
        ----------
        X : {array-like, memory map, Dask array} of shape (n_samples, n_features), or iterable
            The input rows, or an iterable of 2-D chunks of rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. Not supported for an iterable of chunks.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        X = get_rows(X)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        if is_dask(X):
            self._fit_dask(X, sample_weight)
        elif _is_stream(X):
            if sample_weight is not None:
                raise ValueError(
                    "sample_weight requires X to be an array; for chunks, use partial_fit"
                )
            for chunk in X:
                self.partial_fit(chunk)
        else:
            self.partial_fit(X, sample_weight=sample_weight)
        if not hasattr(self, "cluster_centers_"):
            check_cluster_count(
                self.n_clusters,
                self._unassigned_groups.size if hasattr(self, "n_features_in_") else 0,
            )
        if self.compute_labels and not _is_stream(X):
            self.labels_ = (
                self.predict(X) if is_dask(X) else self._compute_labels(as_matrix(X, min_rows=1))
            )
        return self

    def partial_fit(
        self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the model. `cluster_centers_` is set once `n_clusters` rows have been seen.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The additional rows.
        y : None, default=None
            Ignored.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row. None means equal weights.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        data = as_matrix(X, min_rows=1)
        if hasattr(self, "n_features_in_"):
            validate_new_input(self, X)
        else:
            self._initialize_state(X, data)
        weights = (
            None if sample_weight is None else validate_sample_weight(sample_weight, len(data))
        )
        with open_execution_context(self.n_jobs) as execution:
            for chunk_slice in self._iter_chunk_slices(data):
                chunk_weights = (
                    np.ones(len(data[chunk_slice])) if weights is None else weights[chunk_slice]
                )
                check_finite("X", data[chunk_slice], chunk_slice.start)
                self._process_chunk(
                    execution, SufficientStatistics.from_rows(data[chunk_slice], chunk_weights)
                )
        return self

    def _initialize_state(self, X: DataMatrix, data: DataMatrix) -> None:
        cluster_count = check_integer("n_clusters", self.n_clusters, 1)
        check_choice("init", self.init, INIT_METHODS)
        check_number("threshold", self.threshold, 0)
        self._max_group_count = max(500, 40 * cluster_count)
        if self.max_groups != "auto":
            self._max_group_count = check_integer(
                "max_groups", self.max_groups, max(4, cluster_count)
            )
        self._rng = np.random.default_rng(draw_seed(self.random_state))
        self._unassigned_groups = self.discard_set_ = SufficientStatistics.from_rows(
            data[:0], np.empty(0)
        )
        record_input_features(self, X, data)

    def _iter_chunk_slices(self, data: DataMatrix) -> Iterator[slice]:
        chunk_size = max(VALUES_PER_CHUNK // data.shape[1], 4 * self._max_group_count)
        if self.chunk_size != "auto":
            chunk_size = check_integer("chunk_size", self.chunk_size, 1)
        return (slice(start, start + chunk_size) for start in range(0, len(data), chunk_size))

    def _compute_labels(self, data: DataMatrix) -> Int32Array:
        centers = self._scaling.transform(self.cluster_centers_)
        with open_execution_context(self.n_jobs) as execution:
            chunks = (data[chunk_slice] for chunk_slice in self._iter_chunk_slices(data))
            return np.concatenate(
                [
                    assign_nearest_centers(
                        execution, chunk, np.ones(len(chunk)), centers, self._scaling
                    ).labels
                    for chunk in chunks
                ]
            )

    def _fit_dask(self, X: DataMatrix, sample_weight: ArrayLike | None) -> None:
        blocks = RowBlocks(X, sample_weight)
        self._initialize_state(X, np.empty((1, X.shape[1])))
        block_statistics = SufficientStatistics.concatenate_groups(
            *blocks.map_blocks(_summarize_block, self)
        )
        with open_execution_context(self.n_jobs) as execution:
            for chunk_slice in self._iter_chunk_slices(block_statistics.means):
                self._process_chunk(execution, block_statistics.select_groups(chunk_slice))

    def _process_chunk(
        self, execution: _core.ExecutionContext, new_groups: SufficientStatistics
    ) -> None:
        """Discard the groups near a cluster, compress the others, and refit the clusters."""
        discard_set = self.discard_set_
        if hasattr(self, "cluster_centers_"):
            labels = _core.find_close_centers(
                execution, new_groups, self.cluster_centers_, self._variances, self.threshold**2
            )
            discarded = new_groups.merge_by_label(execution, labels, len(self.cluster_centers_))
            discard_set = SufficientStatistics.concatenate_groups(discard_set, discarded)
            new_groups = new_groups._replace(weights=np.where(labels < 0, new_groups.weights, 0))
        discard_set = discard_set.select_groups(discard_set.weights > 0)
        seed = draw_seed(self._rng)
        self._unassigned_groups = unassigned = self._unassigned_groups.compress_with(
            execution, new_groups, self._max_group_count, seed
        )
        is_singleton = np.asarray(~unassigned.squares.any(axis=1))
        self.retained_set_ = unassigned.select_groups(is_singleton)
        self.compression_set_ = unassigned.select_groups(~is_singleton)
        if discard_set.size + unassigned.size >= self.n_clusters:
            self._refit_clusters(execution, discard_set, unassigned, seed)

    def _refit_clusters(
        self,
        execution: _core.ExecutionContext,
        discard_set: SufficientStatistics,
        unassigned: SufficientStatistics,
        seed: int,
    ) -> None:
        all_groups = SufficientStatistics.concatenate_groups(discard_set, unassigned)
        scaling = AffineScaling.from_data(all_groups.means)
        # New initializations let the clusters adapt to a shift in the data distribution.
        solvers = [Lloyd(self.n_clusters, self.init, RESTART_COUNT)]
        if hasattr(self, "cluster_centers_"):
            solvers.append(Lloyd(self.n_clusters, self.cluster_centers_))
        results = (
            solver.fit(execution, all_groups.means, all_groups.weights, scaling, seed)
            for solver in solvers
        )
        best = min(results, key=lambda result: result.inertia)
        clusters = all_groups.merge_by_label(execution, best.labels, self.n_clusters)
        self.discard_set_ = discard_set.merge_by_label(
            execution, best.labels[: discard_set.size], self.n_clusters
        )
        self._scaling, self.cluster_centers_ = scaling, scaling.inverse_transform(best.centers)
        self.inertia_ = float(clusters.squares.sum())
        variances = clusters.squares / np.maximum(clusters.weights, 1e-300)[:, None]
        # Without a floor, a zero-variance feature would reject or accept every row.
        self._variances = variances + max(1e-3 * variances.mean(), 1e-100 / scaling.scale**2)


def _is_stream(X: object) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and np.ndim(X[0]) == 2
    is_array = hasattr(X, "shape") or hasattr(X, "__array__") or is_sparse(X)
    return isinstance(X, Iterable) and not is_array


def _summarize_block(rows: DataMatrix, weights: Float64Array, model: BFR) -> SufficientStatistics:
    """Return the compression set of one block."""
    groups = model.discard_set_
    seed = draw_seed(model.random_state if isinstance(model.random_state, int) else 0)
    with open_execution_context(model.n_jobs) as execution:
        for chunk_slice in model._iter_chunk_slices(rows):
            chunk = SufficientStatistics.from_rows(rows[chunk_slice], weights[chunk_slice])
            groups = groups.compress_with(
                execution, chunk, model._max_group_count, seed + chunk_slice.start
            )
    return groups

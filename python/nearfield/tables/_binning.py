"""Binning that minimizes the sum of squared errors."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._types import Float64Array, IndexArray, Int32Array
from .._validation import as_matrix, as_weights, check_finite, check_integer

SINGLE_THREAD_EXECUTION = _core.ExecutionContext(1)
MAX_TABLE_CELLS = 2**28  # with sort=False, the backpointers take 4 bytes per value and bin
MIN_RELATIVE_WEIGHT = 1e-18  # weights are clipped to this fraction of the maximum weight


@dataclass(frozen=True, eq=False)
class Binning:
    """The result of `optimal_bins`.

    Attributes
    ----------
    bins : list of ndarray
        The values of each bin: sorted, or in input order if ``sort=False``.
    sse : float
        The weighted sum of squared differences from the bin means.
    means : ndarray of shape (n_bins,)
        The weighted mean of each bin.
    labels : ndarray of int of shape (n_values,)
        The bin index of each value, in input order.
    edges : ndarray of shape (n_bins - 1,) or None
        The boundaries between sorted bins, or None if ``sort=False``. A value equal to an edge
        belongs to the upper bin.
    table : ndarray of shape (n_bins, n_values) or None
        With ``table=True``, ``table[b - 1, s]`` is the minimum error of the values from index s on
        in b bins, or NaN if no complete partition contains that subproblem.
    """

    bins: list[NDArray[Any]]
    sse: float
    means: Float64Array
    edges: Float64Array | None
    table: Float64Array | None = field(repr=False)
    _values: NDArray[Any] = field(repr=False)

    @cached_property
    def labels(self) -> IndexArray:
        """The bin index of each value, in input order."""
        if self.edges is None:
            return np.repeat(
                np.arange(len(self.bins)), [len(bin_values) for bin_values in self.bins]
            )
        first_values = np.array([bin_values[0] for bin_values in self.bins[1:]], self._values.dtype)
        return np.searchsorted(first_values, self._values, side="right")


def optimal_bins(
    values: ArrayLike,
    n_bins: int,
    *,
    sort: bool = True,
    weights: ArrayLike | None = None,
    table: bool = False,
) -> Binning:
    """Partition numbers into the bins that minimize the sum of squared errors.

    Parameters
    ----------
    values : array-like of shape (n_values,)
        The finite numbers to partition.
    n_bins : int
        The number of bins. With ``sort=True``, equal values belong to one bin, so the result has
        at most as many bins as distinct values.
    sort : bool, default=True
        If False, each bin is a contiguous range of `values` in input order: a V-optimal histogram.
    weights : array-like of shape (n_values,), default=None
        Non-negative frequency weights. A value of weight 0 is assigned to an adjacent bin.
    table : bool, default=False
        Whether to return the dynamic programming table. Requires ``sort=False`` and strictly
        positive weights.

    Returns
    -------
    Binning
        The bins, their means and edges, and the total error.

    Examples
    --------
    >>> result = optimal_bins([3, 1, 18, 11, 13, 17], 4, sort=False)
    >>> [part.tolist() for part in result.bins], result.sse
    ([[3, 1], [18], [11, 13], [17]], 4.0)
    """
    if np.ndim(values) != 1:
        raise ValueError(f"values must be 1-D; got shape {np.shape(values)}")
    column = as_matrix(np.asanyarray(values)[:, None], "values", min_rows=1)
    check_finite("values", column)
    input_values = column[:, 0].astype(np.uint8 if column.dtype == bool else column.dtype)
    value_weights = (
        None if weights is None else as_weights(weights, expected_size=len(input_values))
    )
    weighted_count = len(input_values) if value_weights is None else np.count_nonzero(value_weights)
    if check_integer("n_bins", n_bins, 1) > weighted_count:
        raise ValueError(
            f"n_bins={n_bins} exceeds the {weighted_count} values with positive weight"
        )
    if table and (sort or weighted_count < len(input_values)):
        raise ValueError("table=True requires sort=False and strictly positive weights")

    if not sort:
        ordered_values = input_values
    elif value_weights is None:
        ordered_values = np.sort(input_values)
    else:
        order = np.argsort(input_values)
        ordered_values, value_weights = input_values[order], value_weights[order]
    normalized = _NormalizedValues(ordered_values, value_weights, merge_duplicates=sort)
    costs = np.empty(0)
    if sort or (not table and (normalized.values[1:] >= normalized.values[:-1]).all()):
        cuts = _core.compute_sorted_bins(
            SINGLE_THREAD_EXECUTION,
            normalized.values,
            normalized.weights,
            min(n_bins, len(normalized.values)),
        )
    elif not table and (normalized.values[1:] <= normalized.values[:-1]).all():
        cuts = _core.compute_sorted_bins(
            SINGLE_THREAD_EXECUTION, -normalized.values, normalized.weights, n_bins
        )
    elif n_bins * (weighted_count if table else weighted_count - n_bins + 1) > MAX_TABLE_CELLS:
        raise ValueError(
            f"with sort=False, n_bins * len(values) must be at most {MAX_TABLE_CELLS:,}; "
            f"got n_bins={n_bins} and {weighted_count:,} values"
        )
    else:
        cuts, costs = _core.compute_ordered_bins(
            SINGLE_THREAD_EXECUTION, normalized.values, normalized.weights, n_bins, table
        )

    starts = normalized.indices[cuts[1:-1]]
    edges = None
    if sort:
        edges = _compute_midpoints(
            ordered_values[normalized.indices[cuts[1:-1] - 1]], ordered_values[starts]
        )
        if weighted_count < len(input_values):
            starts = np.minimum(starts, np.searchsorted(ordered_values, edges))
    means, sse = normalized.compute_means_and_sse(cuts)
    cost_table = normalized.denormalize_cost(costs) if table else None
    return Binning(np.split(ordered_values, starts), sse, means, edges, cost_table, input_values)


class _NormalizedValues:
    """The values with positive weight, centered and scaled to the range that the core requires."""

    def __init__(
        self, ordered_values: NDArray[Any], weights: Float64Array | None, *, merge_duplicates: bool
    ) -> None:
        self.indices = np.arange(len(ordered_values))
        weights = np.ones(len(ordered_values)) if weights is None else weights
        if (
            merge_duplicates
            and not (is_distinct := ordered_values[1:] != ordered_values[:-1]).all()
        ):
            self.indices = np.flatnonzero(np.concatenate([[True], is_distinct]))
            weights = np.add.reduceat(weights, self.indices)
        if not weights.all():
            self.indices, weights = self.indices[weights > 0], weights[weights > 0]
        values = (
            ordered_values[self.indices]
            if len(self.indices) < len(ordered_values)
            else ordered_values
        )

        if values.dtype.kind in "iu":  # integer subtraction is exact at any magnitude
            self._origin = values.min()
            values = values.astype(np.uint64) - self._origin.astype(np.uint64)
        else:
            self._origin = np.float64(0)
        float_values = values.astype(np.float64)
        self._exponent = int(np.frexp(max(float_values.max(), -float_values.min()))[1]) + 1
        self.values = np.ldexp(float_values, -self._exponent, out=float_values)
        self._center = self.values[len(float_values) // 2]
        # Centering is exact, and necessary, only if all values are within a factor of two.
        if np.abs(self.values - self._center).max() > abs(self._center) / 2:
            self._center = np.float64(0)
        self.values -= self._center
        self._max_weight = weights.max()
        self.weights = np.maximum(weights / self._max_weight, MIN_RELATIVE_WEIGHT)

    def denormalize_cost(self, cost: Float64Array) -> Float64Array:
        """Convert `cost` to the units of the original values and weights."""
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(cost * self._max_weight, 2 * self._exponent))

    def compute_means_and_sse(self, cuts: Int32Array) -> tuple[Float64Array, float]:
        """Return the bin means and total error, using each bin's first value as its origin."""
        starts, sizes = cuts[:-1], np.diff(cuts)
        residuals = self.values - np.repeat(self.values[starts], sizes)
        mean_offsets = np.add.reduceat(residuals * self.weights, starts) / np.add.reduceat(
            self.weights, starts
        )
        residuals -= np.repeat(mean_offsets, sizes)
        means = (
            np.ldexp(self.values[starts] + mean_offsets + self._center, self._exponent)
            + self._origin
        )
        return means, float(self.denormalize_cost((residuals * residuals * self.weights).sum()))


def _compute_midpoints(below: NDArray[Any], above: NDArray[Any]) -> Float64Array:
    low, high = below.astype(np.float64), above.astype(np.float64)
    midpoints = low / 2 + high / 2
    return np.where(midpoints > low, midpoints, high)

"""Outlier-robust standardization of numeric columns."""

import numpy as np

from .._migration import MigratedState
from .._types import Float32Array, Float64Array, IndexArray

MIN_HOMOGENEOUS_COLUMNS = 10  # this many columns of similar range, such as pixels, use one scale
SOFT_LIMIT = 3.0  # beyond this many standard deviations, a score grows logarithmically
OUTLIER_SPANS = 5  # an outlier's distance from the central 90% interval, in interval widths


class RobustScaling(MigratedState):
    """Centers and scales columns, and imputes a missing value as the median."""

    # The bounds to which outliers are clipped when the scale is shared.
    limits: tuple[Float64Array, Float64Array] | None = None

    def __init__(self, matrix: Float64Array, has_shared_scale: bool) -> None:
        """Fit `matrix`. Columns use one scale if `has_shared_scale` or their ranges are similar."""
        sample = np.sort(matrix[:: 1 + len(matrix) // 20_000], axis=0)  # NaN sorts last
        finite_counts = np.isfinite(sample).sum(axis=0)

        def get_order_statistics(ranks: IndexArray) -> Float64Array:
            return np.nan_to_num(sample[np.clip(ranks, 0, len(sample) - 1), np.arange(len(ranks))])

        def get_central_interval(tail_percent: int) -> tuple[Float64Array, Float64Array]:
            ranks = -(-finite_counts * tail_percent // 100)
            return get_order_statistics(ranks), get_order_statistics(finite_counts - 1 - ranks)

        self.center = get_order_statistics(finite_counts // 2)
        self.has_shared_scale, (inner_low, inner_high) = has_shared_scale, get_central_interval(5)
        if has_shared_scale or len(finite_counts) >= MIN_HOMOGENEOUS_COLUMNS:
            limits = _compute_outlier_limits(inner_low, inner_high, finite_counts)
            is_outlier = (matrix < limits[0]) | (matrix > limits[1])
            inliers = np.where(is_outlier, np.nan, matrix) if is_outlier.any() else matrix
            ranges = _compute_half_ranges(inliers)
            lower_quartile, upper_quartile = np.quantile(ranges, [0.25, 0.75])
            self.has_shared_scale |= bool(
                max(upper_quartile, ranges.max() / 3) <= 3 * lower_quartile
            )
        if self.has_shared_scale:
            deviations = _compute_deviations(inliers, self.center, ranges)
            max_deviation = deviations.max() or 1
            shared_scale = max_deviation * np.sqrt(np.mean((deviations / max_deviation) ** 2)) or 1
            self.scale, self.limits = np.full(len(finite_counts), shared_scale), limits
            return
        # Winsorize, so that outliers do not inflate the scale: at 1%, or at 5% if outliers remain.
        low, high = get_central_interval(1)
        margins = np.where(inner_high > inner_low, OUTLIER_SPANS * (inner_high - inner_low), np.inf)
        low = np.where(low < inner_low - margins, inner_low, low)
        high = np.where(high > inner_high + margins, inner_high, high)
        ranges = _compute_half_ranges(matrix)
        clipped = np.clip(matrix, np.minimum(low, high), high)
        self.scale = _compute_deviations(clipped, self.center, ranges)
        if not (is_valid := (self.scale > 0) & (finite_counts >= 10)).all():
            deviations = _compute_deviations(matrix, self.center, ranges)
            self.scale = np.where(is_valid, self.scale, np.where(deviations > 0, deviations, 1))

    def __call__(self, matrix: Float64Array) -> Float32Array:
        scores = (matrix if self.limits is None else matrix.clip(*self.limits)) - self.center
        scores /= self.scale
        if not self.has_shared_scale:
            scores = SOFT_LIMIT * np.arcsinh(scores / SOFT_LIMIT)
        return np.asarray(np.nan_to_num(scores.clip(-1e15, 1e15), copy=False), np.float32)


def _compute_outlier_limits(
    low: Float64Array, high: Float64Array, finite_counts: IndexArray
) -> tuple[Float64Array, Float64Array]:
    """Return clipping limits. A nearly constant column (a border pixel) uses the median span."""
    spans = high - low
    has_span = (spans > 0) & (finite_counts >= 10)
    # In a sparse matrix, the central intervals do not indicate the range of the values.
    if 4 * has_span.sum() < len(spans):
        return np.full(len(spans), -np.inf), np.full(len(spans), np.inf)
    margins = OUTLIER_SPANS * np.maximum(spans, np.median(spans[has_span]))
    return low - margins, high + margins


def _compute_half_ranges(matrix: Float64Array) -> Float64Array:
    return np.asarray(np.nan_to_num(np.fmax.reduce(matrix) / 2 - np.fmin.reduce(matrix) / 2))


def _compute_deviations(
    matrix: Float64Array, center: Float64Array, half_ranges: Float64Array
) -> Float64Array:
    unit = np.where(half_ranges > 0, half_ranges, 1)  # keeps the squares finite
    compute_std = np.std if np.isfinite(matrix).all() else np.nanstd  # np.std is much faster
    return np.asarray(compute_std((matrix - center) / unit, axis=0) * unit)

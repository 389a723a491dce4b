"""The probability that a row is like the labeled rows, from its distance to them.

A row's novelty is its squared distance to the nearest labeled row, in the features plus in the
smoothed features. If the labeled rows represent the others, their leave-one-out novelty has the
distribution of the unlabeled rows' novelty. An excess of distant unlabeled rows belongs to
regions, and probably classes, without labels.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.stats import binom

from .._types import Float32Array, Float64Array, FloatArray

SIGNIFICANCE_LEVEL = 0.002
TESTED_QUANTILES = (0.5, 0.75)
REFERENCE_QUANTILE, BIN_COUNT = 0.3, 10
TAIL_QUANTILE = 0.98
MIN_ISOLATION_WIDTH = 0.1
MIN_TAIL_WIDTH = 0.05  # the mean squared distance of two rows is 2 in each of the two views


class NoveltySample(NamedTuple):
    labeled: Float64Array  # leave-one-out
    labeled_weights: Float64Array
    unlabeled: FloatArray

    def has_excess(self) -> bool:
        """Return whether the unlabeled rows are significantly more novel than the labeled rows."""
        labeled, weights, unlabeled = self
        if not len(unlabeled):
            return False
        # Mutual nearest neighbors have the same distance, which reduces the effective sample size.
        effective_count = weights.sum() ** 2 / (weights @ weights) / 1.5
        sample_size = max(1, int(1 / (1 / effective_count + 1 / len(unlabeled))))
        # The margin absorbs the rounding errors in the distances of duplicate rows.
        for threshold in np.quantile(unlabeled, TESTED_QUANTILES) + 1e-4:
            count = round(np.average(labeled > threshold, weights=weights) * sample_size)
            if binom.cdf(count, sample_size, np.mean(unlabeled > threshold)) < SIGNIFICANCE_LEVEL:
                return True
        return False

    def get_labeled_quantile(self, fraction: float) -> float:
        order = np.argsort(self.labeled)
        totals = np.cumsum(self.labeled_weights[order])
        return float(self.labeled[order[np.searchsorted(totals, fraction * totals[-1])]])

    def estimate_density_ratios(self) -> tuple[Float64Array, Float64Array]:
        """Return novelties, and the density of labeled over that of unlabeled rows at each.

        The ratio is 1 among the least novel labeled rows, where no new class is assumed.
        """
        reference = self.get_labeled_quantile(REFERENCE_QUANTILE)
        distant = self.unlabeled[self.unlabeled > reference]
        if not len(distant):
            return np.array([reference]), np.ones(1)
        edges = np.unique([reference, *np.quantile(distant, np.linspace(0, 1, BIN_COUNT + 1)[1:])])
        labeled_counts, unlabeled_counts = (
            np.bincount(np.searchsorted(edges, values), weights, len(edges))[: len(edges)]
            for values, weights in ((self.labeled, self.labeled_weights), (self.unlabeled, None))
        )
        ratios = labeled_counts / np.maximum(unlabeled_counts, 1)
        # Sorting is a monotone rearrangement that preserves the total, since the bins are equal.
        supports = np.minimum(np.sort(ratios[1:])[::-1] / ratios[0], 1)
        return np.r_[reference, (edges[:-1] + edges[1:]) / 2], np.r_[1, supports]


def estimate_importance_weight(
    novelty: FloatArray, labeled: FloatArray, unlabeled: FloatArray
) -> float:
    """Return how much more often unlabeled than labeled rows reach `novelty`, at most 1.

    `novelty` is a subset of `labeled`, the leave-one-out novelty. The weight is near 1 for randomly
    labeled rows. Rows that were selected for coverage are farther from each other than the
    unlabeled rows are from them, so the most isolated ones represent few unlabeled rows.
    """
    if not len(novelty) or not len(unlabeled):
        return 1.0
    unlabeled_tail, labeled_tail = (
        1 - np.searchsorted(np.sort(values), novelty).mean() / len(values)
        for values in (unlabeled, labeled)
    )
    return min(1.0, float(unlabeled_tail / labeled_tail))


class SupportCurve(NamedTuple):
    """A decreasing piecewise linear function from novelty to a probability, the support."""

    novelties: Float32Array
    supports: Float32Array

    @classmethod
    def from_sample(cls, sample: NoveltySample) -> Self:
        # No label tells anything about the rows far beyond the labeled ones.
        start = sample.get_labeled_quantile(TAIL_QUANTILE)
        width = max(3 * sample.labeled.std(), start / 4, MIN_TAIL_WIDTH)
        grid, supports = np.array([start, start + width]), np.array([1.0, 0.0])
        if sample.has_excess():
            curves = (grid, supports), sample.estimate_density_ratios()
            grid = np.union1d(grid, curves[1][0])
            supports = np.min([np.interp(grid, *curve) for curve in curves], axis=0)
        return cls(grid.astype(np.float32), supports.astype(np.float32))

    @classmethod
    def from_nearest_distances(cls, distances: FloatArray, scale: float) -> Self:
        """Return the support of a new row by its distance to the nearest fitted row.

        `distances` are those of the fitted rows. All distances are in units of `scale`.
        """
        upper, start = np.quantile(distances / scale, [0.9, TAIL_QUANTILE])
        end = start + max(start - upper, MIN_ISOLATION_WIDTH)
        return cls(np.array([start, end], np.float32), np.array([1, 0], np.float32))

    def compute_support(self, novelty: FloatArray) -> Float64Array:
        return np.asarray(np.interp(novelty, self.novelties, self.supports))

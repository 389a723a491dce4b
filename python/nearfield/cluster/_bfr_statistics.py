"""Sufficient statistics of groups of rows, for BFR."""

from typing import NamedTuple, Self

import numpy as np

from .. import _core
from .._types import BoolArray, DataMatrix, Float64Array, Int32Array


class SufficientStatistics(NamedTuple):
    """The weight, mean and per-feature sum of squared deviations of each group.

    They are equivalent to (N, sum, sum of squares), but avoid catastrophic cancellation when the
    data has a large offset.
    """

    weights: Float64Array
    means: Float64Array
    squares: Float64Array  # sums of squared deviations from the mean

    @classmethod
    def from_rows(cls, rows: DataMatrix, weights: Float64Array) -> Self:
        """Return one group per row, as input to the core, which reads empty `squares` as zeros."""
        return cls(
            np.require(weights, np.float64, ["C", "A"]),
            np.require(rows, np.float64, ["C", "A"]),
            np.empty((0, rows.shape[1])),
        )

    @classmethod
    def concatenate_groups(cls, *parts: "SufficientStatistics") -> Self:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.weights)

    def select_groups(self, selection: BoolArray | slice) -> "SufficientStatistics":
        return SufficientStatistics(
            self.weights[selection], self.means[selection], self.squares[selection]
        )

    def merge_by_label(
        self, execution: _core.ExecutionContext, labels: Int32Array, label_count: int
    ) -> "SufficientStatistics":
        """Return one group per label in `range(label_count)`, even if empty. Skip the label -1."""
        return SufficientStatistics(*_core.merge_groups(execution, self, labels, label_count))

    def compress_with(
        self,
        execution: _core.ExecutionContext,
        other: "SufficientStatistics",
        max_groups: int,
        seed: int,
    ) -> "SufficientStatistics":
        """Merge these groups and `other` into at most `max_groups` groups of positive weight."""
        groups = SufficientStatistics(
            *_core.compress_groups(execution, self, other, max_groups, seed)
        )
        return groups.select_groups(groups.weights > 0)

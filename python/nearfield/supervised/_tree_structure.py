"""A fitted decision tree, as arrays and as rules."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._types import BoolArray, Float64Array, IndexArray, Int32Array

MAX_PATHS_PER_BATCH = 2**22


class Tree(NamedTuple):
    """The node arrays, in preorder and with scikit-learn's names. A leaf's children are -1."""

    children_left: Int32Array
    children_right: Int32Array
    feature: Int32Array
    n_node_samples: Int32Array
    threshold: Float64Array  # values <= threshold go to the left child
    weighted_n_node_samples: Float64Array
    impurity: Float64Array
    missing_go_to_left: BoolArray
    value: Float64Array  # shape (n_nodes, 1, n_classes): class fractions, or the mean target
    n_features: int = 0  # absent from pickles of version 0.1.0; `DecisionTree` restores it

    @property
    def nodes(self) -> tuple[NDArray[Any], ...]:
        """The arrays that `_core` requires: all that precede `value`."""
        return self[:-2]

    @property
    def n_outputs(self) -> int:
        return 1

    @property
    def n_classes(self) -> IndexArray:
        """The class count of each output, which is 1 for regression."""
        return np.array(self.value.shape[2:], np.intp)

    @property
    def node_count(self) -> int:
        return len(self.feature)

    @property
    def n_leaves(self) -> int:
        return (self.node_count + 1) // 2

    @property
    def max_depth(self) -> int:
        depth, level = 0, np.zeros(1, np.int32)
        while len(level := level[self.children_left[level] >= 0]):
            depth = depth + 1
            level = np.append(self.children_left[level], self.children_right[level])
        return depth

    def compute_feature_importances(self, n_features: int) -> Float64Array:
        """Return the normalized total impurity decrease of each feature."""
        risk = self.weighted_n_node_samples * self.impurity
        internal_nodes = np.flatnonzero(self.children_left >= 0)
        decreases = (
            risk[internal_nodes]
            - risk[self.children_left[internal_nodes]]
            - risk[self.children_right[internal_nodes]]
        )
        totals = np.bincount(self.feature[internal_nodes], decreases.clip(0), n_features)
        return totals / (totals.sum() or 1.0)

    def compute_partial_dependence(self, grid: Float64Array, features: IndexArray) -> Float64Array:
        """Return the mean target with `features` fixed to each row of `grid` (Friedman 2001).

        A split on any other feature is averaged over its children, by their training weights.
        """
        grid_columns = np.full(self.n_features, -1)
        grid_columns[features] = np.arange(len(features))
        means, node_weights = np.zeros(len(grid)), self.weighted_n_node_samples
        batch_size = 1 + MAX_PATHS_PER_BATCH // self.node_count
        for start in range(0, len(grid), batch_size):
            # Each path from the root has a row of `grid`, a current node and a probability.
            rows = np.arange(start, min(start + batch_size, len(grid)))
            nodes, weights = np.zeros(len(rows), np.int32), np.ones(len(rows))
            while len(rows):
                is_leaf = self.children_left[nodes] < 0
                np.add.at(means, rows[is_leaf], weights[is_leaf] * self.value[nodes[is_leaf], 0, 0])
                is_active = ~is_leaf & (weights > 0)
                rows, nodes, weights = rows[is_active], nodes[is_active], weights[is_active]
                left, columns = self.children_left[nodes], grid_columns[self.feature[nodes]]
                left_fractions = np.where(
                    columns >= 0,
                    grid[rows, columns] <= self.threshold[nodes],
                    node_weights[left] / node_weights[nodes],
                )
                rows, nodes = np.tile(rows, 2), np.append(left, self.children_right[nodes])
                weights = np.append(weights * left_fractions, weights * (1 - left_fractions))
        return means

    def iterate_rules(
        self,
        feature_names: Sequence[str],
        has_missing: BoolArray,
        format_prediction: Callable[[Float64Array], str],
        max_depth: float,
    ) -> Iterator[str]:
        """Yield one rule per leaf, from left to right, with one merged condition per feature."""
        stack: list[tuple[int, int, dict[int, FeatureInterval]]] = [(0, 0, {})]
        while stack:
            node, depth, intervals = stack.pop()
            if self.children_left[node] < 0 or depth >= max_depth:
                conditions = " and ".join(
                    interval.format_condition(feature_names[feature])
                    for feature, interval in intervals.items()
                )
                row_count = self.n_node_samples[node]
                row_summary = f"{row_count:,} row{'s' * int(row_count != 1)}"
                prediction = f"{format_prediction(self.value[node, 0])} ({row_summary})"
                yield f"if {conditions} then {prediction}" if conditions else f"always {prediction}"
                continue
            feature, threshold = int(self.feature[node]), float(self.threshold[node])
            low, high, includes_missing = intervals.get(
                feature, FeatureInterval(-math.inf, math.inf, bool(has_missing[feature]))
            )
            goes_left = bool(self.missing_go_to_left[node])
            for child, child_interval in (
                (
                    self.children_right[node],
                    FeatureInterval(threshold, high, includes_missing and not goes_left),
                ),
                (
                    self.children_left[node],
                    FeatureInterval(low, min(threshold, high), includes_missing and goes_left),
                ),
            ):
                stack.append((child, depth + 1, {**intervals, feature: child_interval}))


class FeatureInterval(NamedTuple):
    low: float
    high: float
    includes_missing: bool

    def format_condition(self, name: str) -> str:
        low, high = (_format_threshold(bound) for bound in self[:2])
        if self.low == math.inf:
            return f"{name} is missing"
        if self.low == -math.inf:
            text = f"{name} is not missing" if self.high == math.inf else f"{name} <= {high}"
        else:
            text = f"{name} > {low}" if self.high == math.inf else f"{low} < {name} <= {high}"
        return f"({text} or is missing)" if self.includes_missing else text


def _format_threshold(value: float) -> str:
    """Format `value` with 6 significant digits, or more if needed to include 2 decimal places."""
    integer_digits = len(f"{abs(value):.0f}")
    return f"{value:.{min(17, max(6, integer_digits + 2))}g}"

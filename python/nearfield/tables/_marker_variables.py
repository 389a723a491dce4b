"""The named variables of a matrix, such as genes, that are highest in each cluster."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .._types import Float64Array, IndexArray
from ..io._variables import Variables
from ._traits import MAX_TRAIT_COUNT


def rank_markers(
    variables: Variables, levels: Sequence[IndexArray]
) -> list[list[list[tuple[float, str]]]]:
    """Return `rank_traits` for each of the nested `levels`, from one pass over the matrix.

    Only positive effects count: a sparse variable is low in most clusters.
    """
    finest_labels = levels[-1]
    sums, variances = _compute_moments(variables, finest_labels)
    stds = np.sqrt(np.where(variances > 0, variances, np.inf))
    markers = []
    for labels in levels:
        parents = np.zeros(len(sums), np.intp)
        parents[finest_labels] = labels
        level_sums = _build_membership(parents, labels.max() + 1) @ sums
        sizes = np.bincount(labels)[:, None]
        inside = level_sums / np.maximum(sizes, 1)
        outside = (sums.sum(axis=0) - level_sums) / np.maximum(len(labels) - sizes, 1)
        effects = (inside - outside) / stds
        markers.append([_describe_effects(row, variables.names) for row in effects])
    return markers


def _compute_moments(variables: Variables, labels: IndexArray) -> tuple[Float64Array, Float64Array]:
    """Return each variable's sum per cluster, and its variance over all rows."""
    sums = np.zeros((labels.max() + 1, len(variables.names)))
    squares, start = np.zeros(len(variables.names)), 0
    for block in variables.iterate_blocks():
        values = block.astype(np.float64)
        sums += _build_membership(labels[start : start + values.shape[0]], len(sums)) @ values
        squares += (values * values).sum(axis=0)
        start += values.shape[0]
    mean_squares = squares / len(labels)
    variances = mean_squares - (sums.sum(axis=0) / len(labels)) ** 2
    return sums, np.where(variances > 1e-10 * mean_squares, variances, 0)  # rounding of a constant


def _build_membership(labels: IndexArray, cluster_count: int) -> sparse.csr_array:
    indices = labels, np.arange(len(labels))
    return sparse.csr_array((np.ones(len(labels)), indices), (cluster_count, len(labels)))


def _describe_effects(effects: Float64Array, names: list[str]) -> list[tuple[float, str]]:
    indices = np.flatnonzero(effects > 0)
    indices = indices[np.argsort(-effects[indices], kind="stable")[:MAX_TRAIT_COUNT]]
    return [(float(effects[index]), f"high {names[index]}") for index in indices]

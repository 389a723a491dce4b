"""Coloring any number of categories, so that those that are adjacent on a map differ."""

import numpy as np
from numpy.typing import NDArray

from .._types import Float64Array, IndexArray

# Each is visible on white and on near-black. The first ones differ the most.
PAGE_PALETTE = (
    *("#3b7dd8", "#f28a1e", "#2fa84f", "#e0403f", "#9467d6", "#17b3c4", "#e668b5", "#a8a51c"),
    *("#a5693f", "#1a8c7d", "#f0be1f", "#5a5ae0", "#ff8a7a", "#7cc943", "#b83a8e", "#6db4f2"),
    *("#c4541a", "#4fd1a5", "#c49af0", "#5f8a2b", "#c9345f", "#2f7f9f", "#d6a067", "#c548dd"),
)
GRID_SIZE = 256
MAX_SAMPLE_SIZE = 30_000
SIMILAR_COLOR_DISTANCE = 110  # in RGB
SAME_COLOR_COST = 1e6
REUSE_COST = 0.05


def assign_palette_indices(points: Float64Array, codes: IndexArray) -> NDArray[np.intp]:
    """Return an index into PAGE_PALETTE for each of `codes`, which are consecutive from 0.

    This is a greedy graph coloring. The categories with the most neighbors choose first, and each
    takes the color that is least similar to those of its neighbors.
    """
    category_count = int(codes.max()) + 1
    if category_count <= len(PAGE_PALETTE):
        return np.arange(category_count)
    pairs, border_lengths = _measure_borders(points, codes, category_count)
    starts = np.searchsorted(pairs[:, 0], np.arange(category_count + 1))
    rgb = np.array([list(bytes.fromhex(color[1:])) for color in PAGE_PALETTE])
    squared_distances = ((rgb[:, None] - rgb) ** 2).sum(axis=2)
    costs = np.exp(-squared_distances / SIMILAR_COLOR_DISTANCE**2)
    np.fill_diagonal(costs, SAME_COLOR_COST)
    costs = np.vstack([costs, np.zeros(len(rgb))])  # the last row is for a category with no color
    indices, use_counts = np.full(category_count, -1), np.zeros(len(rgb))
    for category in np.argsort(-np.diff(starts), kind="stable"):
        edges = slice(starts[category], starts[category + 1])
        cost = np.sqrt(border_lengths[edges]) @ costs[indices[pairs[edges, 1]]]
        indices[category] = np.argmin(cost + REUSE_COST * use_counts)
        use_counts[indices[category]] += 1
    return indices


def _measure_borders(
    points: Float64Array, codes: IndexArray, category_count: int
) -> tuple[IndexArray, IndexArray]:
    """Return the sorted pairs of categories whose Voronoi regions touch, and the border lengths.

    The regions are rasterized. They extend across the gaps between clusters.
    """
    from scipy.spatial import KDTree

    rows = np.random.default_rng(0).permutation(len(points))
    first_rows = rows[np.unique(codes[rows], return_index=True)[1]]
    rows = np.append(rows[:MAX_SAMPLE_SIZE], first_rows)
    axes = np.linspace(points.min(axis=0), points.max(axis=0), GRID_SIZE).T
    nearest = KDTree(points[rows]).query(np.stack(np.meshgrid(*axes), axis=2))[1]
    grid = codes[rows[nearest]].astype(np.int64)
    first = np.append(grid[1:], grid[:, 1:])
    second = np.append(grid[:-1], grid[:, :-1])
    keys = np.append(first * category_count + second, second * category_count + first)
    keys, lengths = np.unique(keys[np.tile(first != second, 2)], return_counts=True)
    return np.column_stack(np.divmod(keys, category_count)), lengths

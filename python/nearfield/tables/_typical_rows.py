"""The rows nearest to the mean of each cluster of a hierarchy."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array

from .._types import DataMatrix, Float64Array, IndexArray
from .._validation import is_sparse, iterate_row_blocks

TYPICAL_ROW_COUNT = 3


def group_rows(labels: IndexArray) -> list[IndexArray]:
    """Return the ascending row indices of each label from 0."""
    compact_labels = labels.astype(np.min_scalar_type(labels.max()))  # enables radix sort
    return np.split(np.argsort(compact_labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def find_typical_rows(vectors: DataMatrix, levels: Sequence[IndexArray]) -> list[list[list[int]]]:
    """Return the distinct rows nearest to each cluster's mean, for each of the nested `levels`."""
    distances, projections = _compute_distances_to_means(vectors, levels)
    return [
        [
            rows[_select_nearest(level_distances[rows], projections[rows])].tolist()
            for rows in group_rows(labels)
        ]
        for labels, level_distances in zip(levels, distances, strict=True)
    ]


def _compute_distances_to_means(
    vectors: DataMatrix, levels: Sequence[IndexArray]
) -> tuple[Float64Array, Float64Array]:
    """Return each row's squared distance to its mean at each level, and a random projection.

    `vectors` is read twice for any number of levels. The projection identifies equal rows.
    """
    groups = [rows for rows in group_rows(levels[-1]) if len(rows)]
    ancestors = [labels[[rows[0] for rows in groups]] for labels in levels]
    if is_sparse(vectors):
        sums = _sum_by_label(vectors, levels[-1])[ancestors[-1]]
    else:
        sums = np.array(
            [sum(block.sum(axis=0) for _, block in _read_blocks(vectors, rows)) for rows in groups]
        )
    level_sums = [_sum_by_label(sums, labels) for labels in ancestors]
    level_sizes = [np.bincount(labels) for labels in levels]
    direction = np.random.default_rng(0).standard_normal(vectors.shape[1])
    distances, projections = np.empty((len(levels), len(levels[0]))), np.empty(len(levels[0]))
    for rows, *labels in zip(groups, *ancestors, strict=True):
        means = np.array(
            [
                totals[[label]].sum(axis=0) / sizes[label]
                for totals, sizes, label in zip(level_sums, level_sizes, labels, strict=True)
            ]
        )
        # Centering avoids cancellation, but would make sparse rows dense.
        origin = np.zeros_like(direction) if is_sparse(vectors) else means[-1].copy()
        means -= origin
        for block_rows, block in _read_blocks(vectors, rows):
            if is_sparse(block):
                norms = (block * block).sum(axis=1)
            else:
                block -= origin
                norms = np.einsum("ij,ij->i", block, block)
            products = block @ np.vstack([means, direction]).T
            distances[:, block_rows] = norms - 2 * products.T[:-1] + (means**2).sum(axis=1)[:, None]
            projections[block_rows] = products[:, -1] + origin @ direction
    return distances, projections


def _read_blocks(vectors: DataMatrix, rows: IndexArray) -> Iterator[tuple[IndexArray, DataMatrix]]:
    """Yield blocks of `rows` with a float64 copy of their vectors."""
    for block in iterate_row_blocks(len(rows), 1 if is_sparse(vectors) else vectors.shape[1]):
        yield rows[block], vectors[rows[block]].astype(np.float64, copy=False)


def _sum_by_label(vectors: DataMatrix, labels: IndexArray) -> DataMatrix:
    return csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ vectors


def _select_nearest(distances: Float64Array, projections: Float64Array) -> list[int]:
    """Return the indices of the smallest `distances` whose `projections` differ."""
    # Rounding errors depend on the BLAS threads, and must not decide between tied rows.
    remaining = (distances / (distances.max(initial=0) or 1)).astype(np.float32)
    selected: list[int] = []
    while len(selected) < TYPICAL_ROW_COUNT and np.isfinite(remaining).any():
        selected.append(int(remaining.argmin()))
        projection = projections[selected[-1]]
        remaining[np.abs(projections - projection) <= 1e-12 * abs(projection)] = np.inf
    return selected

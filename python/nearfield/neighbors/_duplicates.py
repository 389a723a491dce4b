"""Exact and near-duplicate rows, from the edges of a neighbor graph.

Exact copies are merged by key first, so their number does not matter. The graph's edges between
the remaining rows are the candidates for near-duplicates.
"""

from collections.abc import Callable, Hashable, Iterable
from hashlib import blake2b
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import pairwise

from .._runtime import RandomState
from .._types import BoolArray, DataMatrix, Float64Array, IndexArray
from .._validation import is_sparse
from ._graph import KnnGraph, get_rows
from ._nearest import NearestNeighbors

NEIGHBOR_COUNT = 10  # the distinct neighbors of a row that are candidates, and define its radius
MIN_NEIGHBOR_COUNT = 4  # fewer neighbors cannot estimate a density
FALSE_POSITIVE_RATE = 1e-3  # per row, if the density is locally uniform
MAX_RADIUS_FRACTION = 0.35
MIN_RADIUS_FRACTION = 0.01  # of the median radius; applies within a large group of near-duplicates
ROWS_PER_BATCH = 4096
PAIRED_DISTANCES = {
    "euclidean": pairwise.paired_euclidean_distances,
    "manhattan": pairwise.paired_manhattan_distances,
    "cosine": pairwise.paired_cosine_distances,
    "correlation": pairwise.paired_cosine_distances,  # of centered rows
}

# Maps (rows, other rows, whether their vectors are close) to whether each pair is a duplicate.
PairTest: TypeAlias = Callable[[IndexArray, IndexArray, BoolArray], BoolArray]


class Duplicates(NamedTuple):
    rows: IndexArray  # ascending
    originals: IndexArray  # the earliest row that each one is known to match
    distances: Float64Array
    is_exact: BoolArray


def find_first_copies(keys: Iterable[Hashable]) -> IndexArray:
    """Return the index of the first occurrence of each key."""
    first_indices: dict[Hashable, int] = {}
    return np.array([first_indices.setdefault(key, row) for row, key in enumerate(keys)], np.intp)


def find_first_equal_rows(data: DataMatrix) -> IndexArray:
    """Return, for each row of `data`, the index of the first row with the same values."""

    def hash_values(*arrays: np.ndarray) -> bytes:
        # Adding 0 converts -0.0 to 0.0. A digest avoids a second copy of the matrix.
        return blake2b(b"".join((array + 0).tobytes() for array in arrays), digest_size=16).digest()

    if not is_sparse(data):
        return find_first_copies(map(hash_values, data))
    matrix = csr_array(data, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    bounds = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
    return find_first_copies(hash_values(matrix.indices[row], matrix.data[row]) for row in bounds)


def find_duplicate_rows(
    graph: KnnGraph,
    first_copies: IndexArray,
    test_pairs: PairTest | None = None,
    *,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> Duplicates:
    """Return the rows that match an earlier row.

    `first_copies` has the index of each row's first exact copy, or -1 to exclude the row. Without
    `test_pairs`, distinct rows match if their distance is far below that of their other neighbors.
    """
    data, all_rows = get_rows(graph), np.arange(graph.n_samples)
    distinct_rows = np.flatnonzero(first_copies == all_rows)
    originals = np.where(first_copies < 0, all_rows, first_copies)
    is_exact = originals < all_rows
    if len(distinct_rows) > 1:
        neighbors, distances = _find_distinct_neighbors(
            graph, first_copies, distinct_rows, random_state, n_jobs
        )
        thresholds = np.zeros(graph.n_samples)
        thresholds[distinct_rows] = _compute_thresholds(distances, graph.metric)

        def match_pairs(
            rows: IndexArray, others: IndexArray, distances: Float64Array
        ) -> IndexArray:
            """Return the pairs that match, as an array of earlier rows and one of later rows."""
            # Distinct rows at distance 0 differ in what the features omit, such as clipped values.
            limits = np.minimum(thresholds[rows], thresholds[others])
            is_close = (distances > 0) & (distances < limits)
            is_match = is_close if test_pairs is None else test_pairs(rows, others, is_close)
            return np.sort([rows[is_match], others[is_match]], axis=0)

        rows = distinct_rows.repeat(neighbors.shape[1])
        edges = match_pairs(rows, neighbors.ravel(), distances.ravel())
        # In a group that is larger than the neighbor list, a row may have no earlier neighbor.
        roots = _find_component_roots(edges, graph.n_samples)
        rows = np.flatnonzero(roots < all_rows)
        distances = _compute_distances(data, rows, roots[rows], graph.metric)
        earlier_rows, later_rows = np.hstack([edges, match_pairs(rows, roots[rows], distances)])
        np.minimum.at(originals, later_rows, earlier_rows)
    rows = np.flatnonzero(originals < all_rows)
    distances = _compute_distances(data, rows, originals[rows], graph.metric)
    return Duplicates(rows, originals[rows], distances, is_exact[rows])


def _find_distinct_neighbors(
    graph: KnnGraph,
    first_copies: IndexArray,
    distinct_rows: IndexArray,
    random_state: RandomState,
    n_jobs: int | None,
) -> tuple[IndexArray, Float64Array]:
    """Return the nearest other distinct rows of each of `distinct_rows`, and their distances."""
    k = min(NEIGHBOR_COUNT, len(distinct_rows) - 1, graph.n_neighbors)
    neighbors = np.empty((len(distinct_rows), k), np.intp)
    distances = np.empty(neighbors.shape)
    is_incomplete = np.empty(len(distinct_rows), bool)
    for start in range(0, len(distinct_rows), ROWS_PER_BATCH):
        batch = slice(start, start + ROWS_PER_BATCH)
        rows = distinct_rows[batch]
        candidates = first_copies[graph.indices[rows]]
        order = np.argsort(candidates, axis=1, kind="stable")
        is_new = np.diff(np.take_along_axis(candidates, order, 1), prepend=-1) > 0
        is_usable = np.empty_like(is_new)
        np.put_along_axis(is_usable, order, is_new, 1)
        is_usable &= candidates != rows[:, None]
        columns = np.argsort(~is_usable, axis=1, kind="stable")[:, :k]
        neighbors[batch] = np.take_along_axis(candidates, columns, 1)
        distances[batch] = np.take_along_axis(graph.distances[rows], columns, 1)
        is_incomplete[batch] = is_usable.sum(axis=1) < k
    if is_incomplete.any():  # copies fill these rows of the graph, so search the distinct rows
        data, rows = get_rows(graph), distinct_rows[is_incomplete]
        index = NearestNeighbors(
            k + 1, metric=graph.metric, random_state=random_state, n_jobs=n_jobs
        )
        query_distances, indices = index.fit(data[distinct_rows]).kneighbors(data[rows])
        candidates = distinct_rows[indices]
        columns = np.argsort(candidates == rows[:, None], axis=1, kind="stable")[:, :k]
        neighbors[is_incomplete] = np.take_along_axis(candidates, columns, 1)
        distances[is_incomplete] = np.take_along_axis(query_distances, columns, 1)
    return neighbors, distances


def _compute_thresholds(distances: Float64Array, metric: str) -> Float64Array:
    """Return the distance from each row within which an independent row is improbable.

    If k rows lie within the radius r in m intrinsic dimensions, k * f**m are expected within f * r.
    A fixed fraction f would flag many distinct rows where m is small.
    """
    k = distances.shape[1]
    radii, inner_radii = distances[:, -1], distances[:, k // 2 - 1]
    is_valid = inner_radii > 0
    if k < MIN_NEIGHBOR_COUNT or not is_valid.any():
        return np.zeros(len(distances))
    growth = np.mean(np.log(radii[is_valid] / inner_radii[is_valid]))
    inverse_dimension = growth / np.sum(1 / np.arange(k // 2, k))  # the maximum likelihood estimate
    is_squared = metric in ("cosine", "correlation")
    fraction = min(
        (FALSE_POSITIVE_RATE / k) ** inverse_dimension, MAX_RADIUS_FRACTION ** (1 + is_squared)
    )
    return np.asarray(fraction * np.maximum(radii, MIN_RADIUS_FRACTION * np.median(radii)))


def _find_component_roots(edges: IndexArray, row_count: int) -> IndexArray:
    """Return the first row of each row's connected component. `edges` has two rows."""
    adjacency = coo_array((np.ones(edges.shape[1], bool), tuple(edges)), (row_count, row_count))
    components = connected_components(adjacency, directed=False)[1]
    return np.asarray(np.unique(components, return_index=True)[1][components])


def _compute_distances(
    data: DataMatrix, rows: IndexArray, others: IndexArray, metric: str
) -> Float64Array:
    distances = np.empty(len(rows))
    for start in range(0, len(rows), ROWS_PER_BATCH):
        batch = slice(start, start + ROWS_PER_BATCH)
        pair = [data[indices[batch]].astype(np.float64) for indices in (rows, others)]
        if metric == "correlation":
            pair = [side.toarray() if is_sparse(side) else side for side in pair]
            pair = [side - side.mean(axis=1, keepdims=True) for side in pair]
        distances[batch] = PAIRED_DISTANCES[metric](*pair)
    return distances

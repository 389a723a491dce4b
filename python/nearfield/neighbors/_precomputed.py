"""Precomputed matrices, whose entries are distances or edge weights."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .._migration import MigratedState
from .._types import BoolArray, DataMatrix, IndexArray, Int32Array
from .._validation import check_finite, is_sparse
from ._index import Neighbors


class Entries(NamedTuple):
    """Matrix entries in coordinate format, sorted by row."""

    rows: Int32Array
    columns: NDArray[Any]
    values: NDArray[Any]

    def select(self, selection: BoolArray | IndexArray) -> "Entries":
        return Entries(*(field[selection] for field in self))

    def drop_diagonal(self) -> "Entries":
        return self.select(self.rows != self.columns)


def check_square(matrix: DataMatrix, metric: str) -> None:
    if matrix.shape[0] != matrix.shape[1]:
        if not is_sparse(matrix):
            check_finite("X", matrix)  # scikit-learn's checks expect this error first
        raise ValueError(f"metric={metric!r} requires a square matrix; X has shape {matrix.shape}")


def get_stored_entries(matrix: DataMatrix, value_name: str) -> Entries:
    """Return all entries of a dense matrix, or the stored entries (zeros too) of a sparse one."""
    if is_sparse(matrix):
        lengths, columns, values = np.diff(matrix.indptr), matrix.indices, matrix.data
    else:
        lengths, values = matrix.shape[1], matrix.ravel()
        columns = np.tile(np.arange(lengths, dtype=np.int32), len(matrix))
    rows = np.repeat(np.arange(matrix.shape[0], dtype=np.int32), lengths)
    if not (is_valid := (values >= 0) & (values < np.inf)).all():
        raise ValueError(
            f"row {rows[is_valid.argmin()]} has a negative, NaN or infinite {value_name}. "
            f"Negative values in data cannot be {value_name}s"
        )
    return Entries(rows, columns, values)


def get_network_edges(matrix: DataMatrix) -> Entries:
    """Return the positive off-diagonal weights as float64."""
    entries = get_stored_entries(csr_array(matrix), "weight").drop_diagonal()
    entries = entries.select(entries.values > 0)
    return entries._replace(values=entries.values.astype(np.float64))


class PrecomputedIndex(MigratedState):
    """The interface of `Index`, for queries that are distances to the fitted rows."""

    metric = "precomputed"

    def __init__(self, distances: DataMatrix) -> None:
        check_square(distances, self.metric)
        self._row_count: int = distances.shape[0]
        self._entries = get_stored_entries(distances, "distance").drop_diagonal()

    def __len__(self) -> int:
        return self._row_count

    def prepare(self, k: int, n_jobs: int | None) -> None:
        """Do nothing: this index has no lazy state."""

    def query(self, distances: DataMatrix, k: int, n_jobs: int | None) -> Neighbors:
        return _select_nearest(get_stored_entries(distances, "distance"), distances.shape[0], k)

    def query_fitted_rows(
        self, k: int, n_jobs: int | None, allow_float64: bool = True
    ) -> Neighbors:
        return _select_nearest(self._entries, self._row_count, k)

    def query_radius(self, distances: DataMatrix | None, radius: float) -> Entries:
        """Return the entries within `radius`, nearest first. None queries the fitted rows."""
        entries = self._entries if distances is None else get_stored_entries(distances, "distance")
        entries = entries.select(entries.values <= radius)
        return entries.select(np.lexsort((entries.values, entries.rows)))


def _select_nearest(entries: Entries, row_count: int, k: int) -> Neighbors:
    lengths = np.bincount(entries.rows, minlength=row_count)
    if lengths.min() < k:
        raise ValueError(
            f"{k} neighbors are required, but row {lengths.argmin()} of the precomputed distances "
            f"has {lengths.min()} stored entries"
        )
    row_offsets = (np.cumsum(lengths) - lengths)[:, None]
    if lengths.min() == lengths.max():
        entry_indices = (
            row_offsets + np.argsort(entries.values.reshape(row_count, -1), kind="stable")[:, :k]
        )
    else:
        entry_indices = np.lexsort((entries.values, entries.rows))[row_offsets + np.arange(k)]
    distances = entries.values[entry_indices].astype(np.float64)
    return Neighbors(distances, entries.columns[entry_indices].astype(np.intp))

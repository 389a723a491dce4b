"""Weighted graphs in the format of the core."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._types import Float32Array, Int32Array, Int64Array

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class SparseGraph(NamedTuple):
    """A square matrix in compressed sparse rows. Conversions share arrays where they can."""

    offsets: Int64Array
    indices: Int32Array
    values: Float32Array

    @property
    def n_rows(self) -> int:
        return len(self.offsets) - 1

    @classmethod
    def from_csr(cls, matrix: "csr_array") -> "SparseGraph":
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            matrix.data.astype(np.float32, copy=False),
        )

    @classmethod
    def from_neighbors(cls, indices: Int32Array, values: Float32Array) -> "SparseGraph":
        """Build the graph from two arrays of shape (n_rows, n_neighbors)."""
        offsets = np.arange(len(indices) + 1, dtype=np.int64) * indices.shape[1]
        return cls(offsets, indices.ravel(), values.ravel())

    def to_sparse(self, dtype: type = np.float32) -> "csr_array":
        from scipy.sparse import csr_array

        return csr_array(self[::-1], shape=(self.n_rows, self.n_rows), dtype=dtype)

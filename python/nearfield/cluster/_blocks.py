"""Blocks of weighted rows, in memory or in Dask, for computing additive statistics."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import vstack

from .._dask import is_dask, split_row_blocks
from .._types import DataMatrix, Float64Array
from .._validation import as_data, compute_max_magnitude, is_sparse, validate_sample_weight
from ..neighbors._graph import get_rows


def _apply_to_block(
    function: Callable[..., Any], block: DataMatrix, weights: Float64Array | None, *arguments: Any
) -> Any:
    rows = as_data(block, min_rows=1)
    compute_max_magnitude(rows)
    return function(
        rows, np.ones(rows.shape[0]) if weights is None else np.array(weights, float), *arguments
    )


def _sample_block(
    rows: DataMatrix, weights: Float64Array, fraction: float, seed: int
) -> tuple[DataMatrix, Float64Array]:
    sample_size = min(len(weights), int(np.ceil(fraction * len(weights))))
    selected_indices = np.sort(
        np.random.default_rng(seed).choice(len(weights), sample_size, replace=False)
    )
    # Rescale the weights, so that rounding sample_size up does not overweight a small block.
    sample_weights = weights[selected_indices] * (len(weights) / sample_size)
    return rows[selected_indices], sample_weights


def get_local_header(X: Any) -> Any:
    """Return `X`, or an empty pandas frame with its columns if `X` is a Dask DataFrame.

    scikit-learn does not read the column names of a Dask DataFrame.
    """
    return X._meta if is_dask(X) and hasattr(X, "columns") else X


class RowBlocks:
    def __init__(self, X: DataMatrix, sample_weight: ArrayLike | None) -> None:
        self.is_distributed = is_dask(X)
        if not self.is_distributed:
            self.data = as_data(get_rows(X), min_rows=1)
            self.row_count: int = self.data.shape[0]
            self.weights = validate_sample_weight(sample_weight, self.row_count)
            return
        self._blocks, lengths = split_row_blocks(X)
        self.row_count = sum(lengths)
        self._weights: Sequence[Float64Array | None] = [None] * len(lengths)
        if sample_weight is not None:
            self._weights = np.split(
                validate_sample_weight(sample_weight, self.row_count), np.cumsum(lengths)[:-1]
            )

    def map_blocks(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return `function(rows, weights, *arguments)` for each block."""
        if not self.is_distributed:
            return [function(self.data, self.weights, *arguments)]
        from dask import compute, delayed

        shared_arguments = [delayed(argument, traverse=False) for argument in arguments]
        pairs = zip(self._blocks, self._weights, strict=True)
        return list(
            compute(
                *(delayed(_apply_to_block)(function, *pair, *shared_arguments) for pair in pairs)
            )
        )

    def sum_blocks(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Return the sum of each of the results of `function`, accumulated in block order."""
        return [
            sum(parts[1:], parts[0])
            for parts in zip(*self.map_blocks(function, *arguments), strict=True)
        ]

    def sample_rows(self, sample_size: int, seed: int) -> tuple[DataMatrix, Float64Array]:
        """Return a representative sample of rows and weights; all rows if they are in memory."""
        if not self.is_distributed:
            return self.data, self.weights
        rows, weights = zip(
            *self.map_blocks(_sample_block, sample_size / self.row_count, seed), strict=True
        )
        sample = vstack(rows, "csr") if is_sparse(rows[0]) else np.concatenate(rows)
        return sample, np.concatenate(weights)

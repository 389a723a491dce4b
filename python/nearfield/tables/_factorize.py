"""Encoding a column as its unique values and an integer code per cell."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import _core
from .._types import Int32Array


def factorize_strings(column: pd.Series) -> tuple[Int32Array, NDArray[np.object_]] | None:
    """Return the codes and unique values, or None unless all non-missing cells are Python strings.

    This replaces `pandas.factorize`, which is slower and compares strings only up to a NUL.
    """
    if column.dtype != object and getattr(column.dtype, "storage", None) != "python":
        return None
    items = np.ascontiguousarray(column.array, object)
    codes, first_indices = _core.factorize_strings(items)
    return (codes, items[first_indices]) if pd.isna(items[codes < 0]).all() else None


def sort_uniques(
    codes: Int32Array, uniques: NDArray[np.object_]
) -> tuple[Int32Array, NDArray[np.object_]]:
    """Return the renumbered `codes` and the sorted `uniques`. A code of -1 is unchanged."""
    order = np.argsort(uniques)
    ranks = np.full(len(order) + 1, -1, np.int32)
    ranks[order] = np.arange(len(order))
    return ranks.take(codes), uniques[order]

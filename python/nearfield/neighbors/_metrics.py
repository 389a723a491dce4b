"""Metric names, and the conversion of input rows for the core."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._types import DataMatrix, Float64Array
from .._validation import as_rows, check_choice, convert_to_core_input, is_sparse

if TYPE_CHECKING:
    from .._core import _Input

METRICS = tuple(_core.Metric.__members__)
ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}

# The neighbor search reads these without conversion.
SEARCH_DTYPES = frozenset(map(np.dtype, ("float32", "float64", "float16", "int8", "uint8")))

Origin = Float64Array | None


def resolve_metric(metric: str, *extra_metrics: str) -> str:
    """Return the canonical name of `metric`, which must be in METRICS or `extra_metrics`."""
    canonical_name = ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    return check_choice("metric", canonical_name, (*METRICS, *extra_metrics))


def compute_origin(data: DataMatrix, metric: str) -> Origin:
    """Return an offset to subtract before converting values that float64 would round, or None."""
    if is_sparse(data) or metric not in ("euclidean", "manhattan"):
        return None
    exceeds_float64 = _is_64_bit_integer(data) and max(int(data.max()), -int(data.min())) > 2**53
    if not exceeds_float64 and data.dtype.itemsize <= 8:
        return None
    return np.asarray(np.nan_to_num(data[0].astype(np.float64), posinf=0, neginf=0))


def convert_rows(data: DataMatrix, origin: Origin = None) -> "_Input":
    if origin is None or is_sparse(data):
        return convert_to_core_input(data)
    if _is_64_bit_integer(data):
        low_bits = data & 0xFFFF  # float64 represents both this and the remainder exactly
        return as_rows((data - low_bits) - origin + low_bits)
    return as_rows(data - origin)


def convert_search_rows(data: DataMatrix, origin: Origin = None) -> "_Input":
    """Return `data` in the format of the core's `StoredMatrix`. Copy only if needed."""
    if origin is not None or is_sparse(data) or data.dtype not in SEARCH_DTYPES:
        return convert_rows(data, origin)
    rows: NDArray[Any] = data if is_searched_in_place(data) else data.copy()
    return rows


def is_searched_in_place(data: DataMatrix) -> bool:
    """Return whether the neighbor search reads the memory of `data`, and not a copy."""
    if is_sparse(data) or data.dtype not in SEARCH_DTYPES:
        return False
    return bool(data.flags.c_contiguous and data.flags.aligned)


def convert_rows_and_metric(data: DataMatrix, metric: str) -> tuple["_Input", _core.Metric]:
    name = resolve_metric(metric)
    return convert_search_rows(data, compute_origin(data, name)), _core.Metric[name]


def _is_64_bit_integer(data: NDArray[Any]) -> bool:
    return data.dtype.kind in "iu" and data.dtype.itemsize == 8

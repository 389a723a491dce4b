"""Validation of user arguments. Each error names the argument and the invalid value."""

import math
import sys
from collections.abc import Callable, Collection, Iterator
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._types import BoolArray, DataMatrix, Float64Array, FloatArray

if TYPE_CHECKING:
    from ._core import _Input


MAX_ROWS = 2**31 - 2
MAX_COLUMNS = 2**31 - 4
VALUES_PER_BLOCK = 2**20


def check_integer(name: str, value: object, min_value: int, max_value: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer; got {value!r}")
    if not min_value <= int(value) <= max_value:
        raise ValueError(f"{name} must be from {min_value} to {max_value}; got {value}")
    return int(value)


def check_number(name: str, value: object, min_value: float, max_value: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number; got {value!r}")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not (min_value <= number <= max_value and math.isfinite(number)):
        bounds = (
            f"from {min_value:g} to {max_value:g}"
            if max_value < math.inf
            else f"at least {min_value:g}"
        )
        raise ValueError(f"{name} must be a finite number, {bounds}; got {value}")
    return number


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return value


def iterate_row_blocks(row_count: int, column_count: int) -> Iterator[slice]:
    """Yield slices of about VALUES_PER_BLOCK values, which bound the size of temporary arrays."""
    block_size = max(1, VALUES_PER_BLOCK // max(1, column_count))
    for start in range(0, row_count, block_size):
        yield slice(start, min(start + block_size, row_count))


def find_first_row(shape: tuple[int, ...], get_mask: Callable[[slice], BoolArray]) -> int | None:
    """Return the first row with a True in a mask that `get_mask` computes per block of rows."""
    for block in iterate_row_blocks(*shape):
        if (mask := get_mask(block)).any():
            return int(block.start + mask.any(axis=1).argmax())
    return None


def check_finite(name: str, rows: NDArray[Any], first_row: int = 0) -> None:
    """Raise ValueError for a non-finite row, reporting its index plus `first_row`."""
    row = find_first_row(rows.shape, lambda block: ~np.isfinite(rows[block]))
    if row is not None:
        raise ValueError(f"row {first_row + row} of {name} contains NaN or infinity")


def as_weights(
    weights: ArrayLike, name: str = "weights", expected_size: int | None = None
) -> Float64Array:
    """Return `weights` as a float64 vector that is finite, non-negative and not all zero."""
    array = np.asarray(weights, np.float64)
    if array.ndim != 1 or (expected_size is not None and len(array) != expected_size):
        raise ValueError(f"{name} must have shape ({expected_size or 'n'},); got {array.shape}")
    if not (is_valid := (array >= 0) & (array < np.inf)).all():
        raise ValueError(f"item {is_valid.argmin()} of {name} is negative, NaN or infinite")
    if not array.any():
        raise ValueError(f"{name} must not be empty or all zero")
    return array


def validate_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Float64Array:
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    return np.ascontiguousarray(as_weights(sample_weight, "sample_weight", n_rows))


def compute_max_magnitude(data: DataMatrix) -> float:
    """Return the largest absolute value. Raise ValueError with the row index if not finite."""
    values = data.data if is_sparse(data) else data
    max_magnitude = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    if not math.isfinite(max_magnitude):
        if is_sparse(data):
            row = np.searchsorted(data.indptr, np.argmin(np.isfinite(values)), "right") - 1
            raise ValueError(f"row {row} of X contains NaN or infinity")
        check_finite("X", data)
    return max_magnitude


def make_overflow_error(data: DataMatrix) -> ValueError:
    return ValueError(
        f"X has magnitude {compute_max_magnitude(data):g}, whose square overflows; scale X"
    )


def check_squarable(data: DataMatrix, max_magnitude: float = 1e140) -> None:
    """Raise ValueError if a value is not finite or exceeds `max_magnitude`.

    The default ensures that sums of squares do not overflow float64.
    """
    if compute_max_magnitude(data) > max_magnitude:
        raise make_overflow_error(data)


def is_sparse(X: object) -> bool:
    """Return whether `X` is sparse, without importing SciPy: a sparse `X` implies that import."""
    sparse = None if type(X) is np.ndarray else sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(X))


def as_matrix(X: ArrayLike, name: str = "X", min_rows: int = 2) -> NDArray[Any]:
    """Return `X` as a 2-D real array, preserving a numeric dtype. Missing values become NaN."""
    if is_sparse(X):
        raise TypeError(f"{name} is sparse, but dense rows are required; use {name}.toarray()")
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64), np.nan)
    if hasattr(X, "__arrow_c_stream__") and not hasattr(X, "__array__"):
        import pyarrow as pa

        column = pa.chunked_array(X)
        X = pa.Table.from_struct_array(column) if pa.types.is_struct(column.type) else column
    matrix = np.asarray(X)
    is_object_column = matrix.dtype.kind == "O" and matrix.shape[:1] == (matrix.size,) != (0,)
    if is_object_column and isinstance(matrix.flat[0], list | tuple | np.ndarray):
        X = matrix = _stack_vector_column(matrix, name)
    if matrix.dtype.kind == "O":
        if hasattr(X, "isna"):
            matrix = np.where(X.isna(), np.nan, matrix)
        try:
            matrix = matrix.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name} must contain only numbers: {error}") from None
    _check_dtype_and_shape(matrix, name, min_rows)
    return matrix


def _stack_vector_column(column: NDArray[Any], name: str) -> NDArray[Any]:
    try:
        return np.array(column.ravel().tolist())
    except ValueError:
        raise ValueError(f"{name} must contain vectors of equal length, none missing") from None


def as_data(
    X: DataMatrix, name: str = "X", min_rows: int = 2, sort_indices: bool = True
) -> DataMatrix:
    """Return `as_matrix(X)` for dense input, and CSR for sparse input.

    If `sort_indices`, the column indices of each sparse row are ascending and unique.
    """
    if not is_sparse(X):
        return as_matrix(X, name, min_rows)
    from scipy.sparse import csr_array

    _check_dtype_and_shape(X, name, min_rows)
    # Check the shape first: a COO matrix can declare any, but CSR allocates memory per row.
    for size, max_size, axis_name in (
        (X.shape[0], MAX_ROWS, "rows"),
        (X.shape[1], MAX_COLUMNS, "columns"),
    ):
        if size > max_size:
            raise ValueError(f"{name} has {size:,} {axis_name}; the limit is {max_size:,}")
    if X.format == "csr" and not sort_indices:
        return X  # the core validates the indices
    matrix = csr_array(X)
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_dtype_and_shape(matrix: DataMatrix, name: str, min_rows: int) -> None:
    """Raise ValueError with the phrases that scikit-learn's estimator checks match."""
    if matrix.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must contain real numbers")
    if matrix.dtype.kind not in "biuf":
        raise ValueError(f"{name} must contain numbers; got dtype {matrix.dtype}")
    if matrix.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, with one row per sample; got shape {matrix.shape}. "
            f"Reshape your data: {name}.reshape(1, -1) is one sample, and "
            f"{name}.reshape(len({name}), -1) is one sample per item"
        )
    for size, min_size, axis_name in zip(
        matrix.shape, (min_rows, 1), ("sample", "feature"), strict=True
    ):
        if size < min_size:
            raise ValueError(
                f"{name} has {size} {axis_name}(s) (shape={matrix.shape}) "
                f"while a minimum of {min_size} is required."
            )


def as_rows(matrix: NDArray[Any]) -> FloatArray:
    """Return `matrix` as C-contiguous float32, or float64 for wider dtypes. Copy only if needed."""
    fits_float32 = matrix.dtype.itemsize <= (4 if matrix.dtype.kind == "f" else 2)
    rows: FloatArray = np.ascontiguousarray(matrix, np.float32 if fits_float32 else np.float64)
    return rows if rows.flags.aligned else rows.copy()


def get_compute_dtype(data: DataMatrix) -> np.dtype[np.floating[Any]]:
    """Return the floating-point dtype to which `as_rows` converts `data`."""
    return as_rows(np.empty(0, data.dtype)).dtype


def convert_to_core_input(data: DataMatrix) -> "_Input":
    """Return dense or sparse `data` in the format of the core's `InputMatrix`."""
    if not is_sparse(data):
        return as_rows(data)
    parts = (data.indptr, np.int64), (data.indices, np.int32), (data.data, np.float64)
    offsets, indices, values = (np.require(part, dtype, ["C", "A"]) for part, dtype in parts)
    return offsets, indices, values, data.shape[1]

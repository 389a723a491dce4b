"""An affine scaling under which rows can be squared and summed in their original dtype."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._types import DataMatrix, Float64Array
from .._validation import as_rows, compute_max_magnitude, is_sparse
from ..neighbors._metrics import convert_rows

if TYPE_CHECKING:
    from .._core import _Input

SAMPLE_SIZE = 256


def sample_strided_rows(data: DataMatrix) -> DataMatrix:
    """Return evenly spaced rows of `data`."""
    return data[:: max(1, data.shape[0] // SAMPLE_SIZE)]


def compute_unit_scale(max_magnitude: float) -> float:
    """Return the power of two that scales `max_magnitude` to about 1 without rounding."""
    return 2.0 ** min(1000, -math.frexp(max_magnitude)[1])


class AffineScaling(NamedTuple):
    """The map `(x - origin) * scale`. For typical data it is the identity, which avoids a copy."""

    origin: Float64Array | None = None
    scale: float = 1.0  # a power of two

    @classmethod
    def from_data(cls, data: DataMatrix) -> Self:
        max_magnitude, origin = compute_max_magnitude(data), None
        if not is_sparse(data):
            sample = sample_strided_rows(data).astype(np.float64)
            is_offset = np.abs(sample[0]) > 64 * np.ptp(sample, axis=0)
            if is_offset.any():
                origin = np.where(is_offset, sample[0], 0)
                max_magnitude = float(
                    np.abs([data.max(axis=0) - origin, data.min(axis=0) - origin]).max()
                )
        is_in_safe_range = max_magnitude == 0 or 2**-20 < max_magnitude < 2**20
        return cls(origin, 1.0 if is_in_safe_range else compute_unit_scale(max_magnitude))

    def to_core_input(self, data: DataMatrix) -> "_Input":
        """Return the scaled rows in the core's input format."""
        if is_sparse(data) and self.origin is None:
            return convert_rows(data if self.scale == 1 else data.astype(np.float64) * self.scale)
        return self.transform_dense(data.toarray() if is_sparse(data) else data)

    def transform_dense(self, data: DataMatrix) -> NDArray[Any]:
        if self.origin is None and self.scale == 1:
            return as_rows(data)
        shifted = np.asarray(convert_rows(data, self.origin), np.float64)
        scaled: NDArray[Any] = (shifted * self.scale).astype(as_rows(data[:1]).dtype, copy=False)
        return scaled

    def transform(self, points: ArrayLike) -> Float64Array:
        return self.transform_dense(np.asarray(points, np.float64))

    def inverse_transform(self, points: Float64Array) -> Float64Array:
        return points / self.scale + (0 if self.origin is None else self.origin)

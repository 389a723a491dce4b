"""Bisection. Floats are mapped to their integer ranks, so one integer search handles both."""

import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._types import Float64Array, Int64Array
from ._solution import Function, Solution, validate_finite_array

SIGN_BIT = 1 << 63
CONTINUITY_RADIUS = 1 << 16  # in ranks, that is, adjacent floats


def bisect(f: Function, low: ArrayLike, high: ArrayLike, *, integer: bool = False) -> Solution:
    """Find a root of `f` between two points at which its signs differ.

    A real root is located to the last bit, in at most 64 steps. If the sign changes at a pole or a
    jump, `converged` is False.

    Parameters
    ----------
    f : callable
        The function. It may take and return arrays, to solve many problems at once.
    low, high : int, float or array-like
        The finite endpoints of the bracket, in either order.
    integer : bool, default=False
        If True, return the last integer before the sign changes, where a zero counts as before the
        change. A single problem may use integers of any size; arrays are int64.

    Returns
    -------
    Solution
        The root and its convergence status.

    Raises
    ------
    ValueError
        If f(low) and f(high) have the same sign.

    Examples
    --------
    >>> bisect(lambda x: x * x - 2, 0, 2).x
    1.414213562373095
    >>> bisect(lambda k: k * k - np.array([11, 1369]), 0, 100, integer=True).x
    array([ 3, 37])
    """
    rank_mapping = _IntegerRanks if integer else _FloatRanks
    endpoints = (
        rank_mapping.validate_endpoint("low", low),
        rank_mapping.validate_endpoint("high", high),
    )
    with np.errstate(all="ignore"):
        if shape := np.broadcast_shapes(*map(np.shape, endpoints), np.shape(f(endpoints[0]))):
            first, last = (
                rank_mapping.from_array(np.broadcast_to(endpoint, shape)) for endpoint in endpoints
            )
            return _bisect_ranks(
                f, rank_mapping.to_array, np.minimum(first, last), np.maximum(first, last), integer
            )
        first_rank, last_rank = sorted(map(rank_mapping.from_scalar, endpoints))
        return _bisect_ranks(f, rank_mapping.to_scalar, first_rank, last_rank, integer)


def _bisect_ranks(
    f: Function, rank_to_point: Function, first: Any, last: Any, integer: bool
) -> Solution:
    """Bisect between the ranks `first` and `last`, which are Python integers or uint64 arrays."""
    is_batch = isinstance(first, np.ndarray)
    select: Callable[..., Any] = (
        np.where
        if is_batch
        else lambda condition, if_true, if_false: if_true if condition else if_false
    )
    minimum: Callable[..., Any] = np.minimum if is_batch else min
    first_value, last_value = f(rank_to_point(first)), f(rank_to_point(last))
    is_increasing = (first_value <= 0) & (last_value >= 0)
    if not np.all(valid := is_increasing | ((first_value >= 0) & (last_value <= 0))):
        detail = (
            f"got equal signs or NaN in problem {np.argmin(valid)}"
            if is_batch
            else f"got {first_value} and {last_value}"
        )
        raise ValueError(f"f(low) and f(high) must have different signs; {detail}")

    sign, rank = select(is_increasing, 1, -1), first
    width = select(first_value == 0, 0, last - first)
    step_count = max(0, int(np.max(width, initial=0) if is_batch else width) - 1).bit_length()
    for _ in range(step_count):
        half_width = width >> 1
        is_before_root = f(rank_to_point(rank + half_width)) * sign <= 0
        rank = rank + half_width * (is_before_root if is_batch else bool(is_before_root))
        width = width - half_width

    next_rank = rank + minimum(last - rank, 1)
    lower_value, upper_value = f(rank_to_point(rank)), f(rank_to_point(next_rank))
    if integer:
        converged = (lower_value * sign <= 0) & ((lower_value == 0) | (upper_value * sign >= 0))
        use_next = (upper_value == 0) & (next_rank == last) & (first_value != 0)
    else:
        # At a root, unlike a pole or jump, the change in f across one float is negligible or much
        # smaller than the change across CONTINUITY_RADIUS floats.
        upper_probe = rank_to_point(rank + minimum(last - rank, CONTINUITY_RADIUS))
        lower_probe = rank_to_point(rank - minimum(rank - first, CONTINUITY_RADIUS))
        wide_change = f(upper_probe) - f(lower_probe)
        local_change = np.abs(upper_value - lower_value)
        negligible_change = 1e-10 * minimum(abs(first_value), abs(last_value))
        is_continuous = (local_change < np.abs(wide_change) / 2) | (
            local_change < negligible_change
        )
        converged = (lower_value == 0) | (upper_value == 0) | is_continuous
        use_next = abs(upper_value) < abs(lower_value)
    x = select(use_next, rank_to_point(next_rank), rank_to_point(rank))
    value = select(use_next, upper_value, lower_value)
    return Solution._from_arrays(x, value, converged, step_count)


class _IntegerRanks:
    """Maps integers to ranks: scalars to themselves, and int64 to uint64 in the same order."""

    @staticmethod
    def validate_endpoint(name: str, endpoint: Any) -> Any:
        if np.ndim(endpoint) == 0:
            return operator.index(endpoint)
        return np.asarray(endpoint).astype(np.int64, casting="safe")

    from_scalar = to_scalar = int

    @staticmethod
    def from_array(values: NDArray[Any]) -> NDArray[np.uint64]:
        return values.astype(np.int64).view(np.uint64) ^ np.uint64(SIGN_BIT)

    @staticmethod
    def to_array(ranks: NDArray[np.uint64]) -> Int64Array:
        return (ranks ^ np.uint64(SIGN_BIT)).view(np.int64)


class _FloatRanks:
    """Maps floats to ranks. The bit pattern of a float's magnitude increases with the magnitude."""

    @staticmethod
    def validate_endpoint(name: str, endpoint: Any) -> Any:
        return validate_finite_array(name, endpoint)[()]

    @staticmethod
    def from_scalar(value: float) -> int:
        magnitude = int(np.float64(abs(value)).view(np.int64))
        return -magnitude if value < 0 else magnitude

    @staticmethod
    def to_scalar(rank: int) -> np.float64:
        magnitude = np.float64(struct.unpack("d", struct.pack("q", abs(rank)))[0])
        return -magnitude if rank < 0 else magnitude

    @staticmethod
    def from_array(values: NDArray[Any]) -> NDArray[np.uint64]:
        magnitudes = np.abs(values).view(np.int64)
        return _IntegerRanks.from_array(np.where(values < 0, -magnitudes, magnitudes))

    @staticmethod
    def to_array(ranks: NDArray[np.uint64]) -> Float64Array:
        signed_ranks = _IntegerRanks.to_array(ranks)
        bits: Int64Array = np.abs(signed_ranks) | (signed_ranks & -SIGN_BIT)
        return bits.view(np.float64)

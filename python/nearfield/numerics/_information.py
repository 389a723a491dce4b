"""Entropy, cross-entropy and the Kullback-Leibler divergence.

Each function normalizes probabilities or counts along `axis` to sum to 1. An outcome with p = 0
contributes 0.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._types import Float64Array
from .._validation import check_integer, check_number


def entropy(p: ArrayLike, *, base: float | None = None, axis: int = -1) -> Any:
    """Return the Shannon entropy H(p), the sum of -p log p.

    Parameters
    ----------
    p : array-like
        Non-negative probabilities or counts, normalized along `axis`. Zeros contribute 0.
    base : float or None, default=None
        The base of the logarithm, greater than 1. None returns nats, and 2 returns bits.
    axis : int, default=-1
        The axis that indexes the outcomes.

    Returns
    -------
    float or ndarray
        The entropy of each distribution.

    Examples
    --------
    >>> entropy([1, 1, 2, 0], base=2)
    1.5
    """
    p = _normalize_distribution("p", p, axis)
    return _compute_expectation(p, _compute_surprisal(p, p), base, axis)


def cross_entropy(p: ArrayLike, q: ArrayLike, *, base: float | None = None, axis: int = -1) -> Any:
    """Return the cross-entropy H(p, q), the sum of -p log q.

    Parameters
    ----------
    p : array-like
        Non-negative probabilities or counts, normalized along `axis`. Zeros contribute 0.
    q : array-like
        Probabilities or counts of the same outcomes, normalized and broadcast against `p`.
    base : float or None, default=None
        The base of the logarithm, greater than 1. None returns nats, and 2 returns bits.
    axis : int, default=-1
        The axis that indexes the outcomes.

    Returns
    -------
    float or ndarray
        The cross-entropy of each pair. It is infinite if q = 0 for an outcome with p > 0.
    """
    p, q = _normalize_pair(p, q, axis)
    return _compute_expectation(p, _compute_surprisal(p, q), base, axis)


def kl_divergence(p: ArrayLike, q: ArrayLike, *, base: float | None = None, axis: int = -1) -> Any:
    """Return the Kullback-Leibler divergence KL(p‖q) = H(p, q) - H(p).

    The result is never negative, and remains accurate when q is close to p.

    Parameters
    ----------
    p : array-like
        Non-negative probabilities or counts, normalized along `axis`. Zeros contribute 0.
    q : array-like
        Probabilities or counts of the same outcomes, normalized and broadcast against `p`.
    base : float or None, default=None
        The base of the logarithm, greater than 1. None returns nats, and 2 returns bits.
    axis : int, default=-1
        The axis that indexes the outcomes.

    Returns
    -------
    float or ndarray
        The divergence of each pair. It is infinite if q = 0 for an outcome with p > 0.

    Examples
    --------
    >>> kl_divergence([1, 0], [1, 1], base=2), kl_divergence([1, 1], [1, 0])
    (1.0, inf)
    """
    p, q = _normalize_pair(p, q, axis)
    divergence = (p * (_compute_surprisal(p, q) - _compute_surprisal(p, p))).sum(axis)
    return _convert_to_base(
        divergence if divergence.min() > 1e-4 else _compute_small_divergence(p, q, axis), base
    )


def _compute_small_divergence(p: Float64Array, q: Float64Array, axis: int) -> Float64Array:
    # The terms p log(p / q) - (p - q) have the same sum, and none is negative.
    with np.errstate(all="ignore"):
        differences = p - q
        relative_differences = differences / q
        log_ratios = np.log1p(relative_differences)
        is_extreme = ~((relative_differences > -0.999) & (relative_differences < np.inf))
        if is_extreme.any():
            log_ratios[is_extreme] = _compute_surprisal(p[is_extreme], q[is_extreme])
            log_ratios[is_extreme] -= _compute_surprisal(p[is_extreme], p[is_extreme])
    return np.asarray((p * log_ratios - differences).sum(axis))


def _compute_surprisal(p: Float64Array, q: Float64Array) -> Float64Array:
    """Return -log q, or 0 where p is 0."""
    with np.errstate(divide="ignore"):
        return np.asarray(-np.log(q + (p == 0) * (1 - q) if not p.all() else q))


def _compute_expectation(
    probabilities: Float64Array, values: Float64Array, base: float | None, axis: int
) -> Any:
    return _convert_to_base((probabilities * values).sum(axis), base)


def _convert_to_base(nats: Float64Array, base: float | None) -> Any:
    if base is not None and check_number("base", base, 1) == 1:
        raise ValueError(f"base must be greater than 1; got {base}")
    result = np.maximum(nats, 0) / (1 if base is None else np.log(base)) + 0.0
    return float(result) if result.ndim == 0 else result


def _normalize_pair(p: ArrayLike, q: ArrayLike, axis: int) -> tuple[Float64Array, Float64Array]:
    axis -= max(np.ndim(p), np.ndim(q)) * (axis >= 0)  # broadcasting aligns the last axes
    p, q = _normalize_distribution("p", p, axis), _normalize_distribution("q", q, axis)
    if p.shape[axis] != q.shape[axis]:
        raise ValueError(f"p has {p.shape[axis]} outcomes, but q has {q.shape[axis]}")
    p, q = np.broadcast_arrays(p, q)
    return p, q


def _normalize_distribution(name: str, weights: ArrayLike, axis: int) -> Float64Array:
    array = np.asarray(weights, np.float64)
    if array.ndim == 0 or array.size == 0 or not (array.min() >= 0 and array.max() < np.inf):
        raise ValueError(f"{name} must be a non-empty array of finite, non-negative numbers")
    if array.max() > 1e290:  # the sum could overflow
        array = array * 2.0**-64
    totals = array.sum(check_integer("axis", axis, -array.ndim, array.ndim - 1), keepdims=True)
    if not totals.all():
        raise ValueError(f"{name} contains an all-zero distribution along axis={axis}")
    return np.asarray(array / totals)

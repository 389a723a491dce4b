"""Float64 distances between selected pairs of rows, or between all pairs."""

import math
import os

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack
from scipy.spatial.distance import pdist, squareform

from .. import _core
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import as_data, as_matrix, compute_max_magnitude, is_sparse
from ..neighbors._metrics import METRICS
from ._scaling import AffineScaling

VALUES_PER_BATCH = 2**20


def scale_rows(X: ArrayLike | DataMatrix) -> tuple[AffineScaling, Float64Array]:
    """Return the scaling of `X` and its dense scaled float64 rows, which may alias `X`."""
    data = as_matrix(X)
    scaling = AffineScaling.from_data(data)
    return scaling, scaling.transform_dense(
        data if data.dtype.itemsize > 4 else data.astype(np.float64)
    )


def _normalize_rows(rows: Float64Array, metric: str) -> Float64Array:
    """Return rows whose squared distances are twice the "cosine" or "correlation" distances."""
    if metric == "correlation":
        rows = np.where(
            np.ptp(rows, axis=1, keepdims=True) > 0, rows - rows.mean(axis=1, keepdims=True), 0
        )
    norms = np.linalg.norm(rows, axis=1, keepdims=True)
    # A zero row maps to an extra axis, as in the neighbor search.
    return np.hstack([rows / np.where(norms > 0, norms, 1), norms == 0])


def _normalize_sparse_rows(rows: csr_array) -> csr_array:
    norms = np.sqrt(rows.power(2).sum(axis=1))[:, None]
    return hstack([rows / np.where(norms > 0, norms, 1), csr_array(norms == 0)], format="csr")


def compute_pair_distances(data: DataMatrix, metric: str, endpoints: Int32Array) -> Float64Array:
    """Return the float64 distance between the two rows of each pair in `endpoints`."""
    if metric == "precomputed":
        return np.asarray(data[endpoints[:, 0], endpoints[:, 1]], np.float64)
    scaling = AffineScaling.from_data(data)
    is_angular = metric in ("cosine", "correlation")
    scaling = scaling._replace(origin=None) if is_angular else scaling
    stays_sparse = is_sparse(data) and metric != "correlation"

    def get_scaled_rows(row_indices: Int32Array) -> DataMatrix:
        if stays_sparse:
            scaled = data[row_indices].astype(np.float64) * scaling.scale
            return _normalize_sparse_rows(scaled) if is_angular else scaled
        scaled = scaling.transform(
            data[row_indices].toarray() if is_sparse(data) else data[row_indices]
        )
        return _normalize_rows(scaled, metric) if is_angular else scaled

    sums = np.empty(len(endpoints))
    batch_size = 1 + VALUES_PER_BATCH // (
        1 + data.size // data.shape[0] if stays_sparse else data.shape[1]
    )
    for start in range(0, len(endpoints), batch_size):
        left, right = endpoints[start : start + batch_size].T
        differences = get_scaled_rows(left) - get_scaled_rows(right)
        sums[start : start + batch_size] = (
            abs(differences) if metric == "manhattan" else differences**2
        ).sum(axis=1)
    if is_angular:
        return sums / 2
    return (sums if metric == "manhattan" else np.sqrt(sums)) / scaling.scale


def compute_condensed_distances(
    execution: _core.ExecutionContext, X: ArrayLike | DataMatrix, metric: str
) -> tuple[Float64Array, float]:
    """Return a writable condensed distance matrix, and the factor that it is scaled by."""
    if metric == "condensed":
        distances = np.array(X, np.float64)
        if math.isqrt(1 + 8 * len(distances)) ** 2 != 1 + 8 * len(distances) or not len(distances):
            raise ValueError(
                "a 1-D X must be a condensed distance matrix of length n * (n - 1) / 2; "
                f"got length {len(distances)}"
            )
        return _validate_distances(distances), 1
    data = as_data(X)
    required_bytes = 4 * data.shape[0] ** 2
    if required_bytes > 0.9 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        raise ValueError(
            f"the distances between all {data.shape[0]:,} rows would take "
            f"{required_bytes / 1e9:,.0f} GB; "
            "pass a KnnGraph as X to merge only along its edges"
        )
    compute_max_magnitude(data)
    if metric == "precomputed":
        square = as_matrix(data)
        if square.shape[0] != square.shape[1] or not np.allclose(square, square.T, atol=0):
            raise ValueError(
                f"precomputed distances must be square and symmetric; got {square.shape}"
            )
        return _validate_distances(squareform(square, checks=False).astype(np.float64)), 1
    if is_sparse(data):
        from sklearn.metrics import pairwise_distances

        return _validate_distances(
            squareform(pairwise_distances(data.astype(np.float64), metric=metric), checks=False)
        ), 1
    if metric not in METRICS:
        return _validate_distances(pdist(data, metric)), 1
    if metric in ("cosine", "correlation"):
        rows = data.astype(np.float64) / (compute_max_magnitude(data) or 1)
        return _core.compute_condensed_distances(execution, _normalize_rows(rows, metric), 2), 1
    scaling, rows = scale_rows(data)
    distances = _core.compute_condensed_distances(execution, rows, int(metric == "manhattan"))
    return distances, scaling.scale


def _validate_distances(distances: Float64Array) -> Float64Array:
    if not (distances.min() >= 0 and distances.max() < np.inf):
        raise ValueError(
            "the distances of X must be finite and non-negative; "
            f"got values from {distances.min()} to {distances.max()}"
        )
    return distances

"""The core's operations on communities of a weighted graph, for SciPy matrices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .. import _core
from .._types import Int32Array
from ..neighbors._sparse_graph import SparseGraph


def find_communities(
    execution: _core.ExecutionContext,
    weights: csr_array,
    resolution: float,
    seed: int,
    iteration_count: int = 2,
) -> Int32Array:
    """Return Leiden's labels for the symmetric `weights`, numbered in order of first occurrence."""
    graph = SparseGraph.from_csr(weights)
    return _core.find_communities(execution, graph, resolution, iteration_count, seed % 2**64)


def aggregate_graph(
    execution: _core.ExecutionContext, weights: csr_array, labels: NDArray[Any]
) -> csr_array:
    """Return the total weight from each label to each label. `weights` may be asymmetric."""
    graph, label_count = SparseGraph.from_csr(weights), int(labels.max()) + 1
    arrays = _core.aggregate_graph(execution, graph, labels.astype(np.int32), label_count)
    return SparseGraph(*arrays).to_sparse()


def compute_modularity(aggregate: csr_array, resolution: float) -> float:
    """Return the modularity of the partition that `aggregate_graph` has summarized."""
    volumes = aggregate.astype(np.float64).sum(axis=1)
    if not (total := volumes.sum()):
        return 0.0
    inner_weight = aggregate.diagonal().sum(dtype=np.float64)
    return float(inner_weight / total - resolution * np.square(volumes / total).sum())


def intersect_labels(first: NDArray[Any], second: NDArray[Any]) -> Int32Array:
    """Return the labels of the coarsest partition that refines both."""
    keys = first.astype(np.int64) * (int(second.max()) + 1) + second
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def map_labels(fine: NDArray[Any], coarse: NDArray[Any]) -> NDArray[Any]:
    """Return the coarse label of each fine label. `fine` must refine `coarse`."""
    parents = np.zeros(fine.max() + 1, coarse.dtype)
    parents[fine] = coarse
    return parents

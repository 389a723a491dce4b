"""Cut values and minimum cuts of weighted graphs."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import connected_components

from .. import _core
from .._runtime import open_execution_context
from .._types import DataMatrix, Int32Array
from .._validation import check_choice
from ..neighbors._graph import KnnGraph
from ..neighbors._metrics import convert_rows
from ._networks import AdjacencyMatrix, as_adjacency_matrix

CUTS = ("ratio", "normalized", "min_max")


class MinCut(NamedTuple):
    """The result of `min_cut`.

    Attributes
    ----------
    value : float
        The total weight of the cut edges.
    labels : ndarray of shape (n_vertices,)
        The side of each vertex, 0 or 1. Vertex 0 is on side 0.
    """

    value: float
    labels: Int32Array


def min_cut(graph: KnnGraph | ArrayLike | DataMatrix) -> MinCut:
    """Find an exact minimum-weight set of edges whose removal disconnects a graph.

    The minimum cut often isolates a single vertex; `SpectralClustering` finds balanced cuts.

    Parameters
    ----------
    graph : KnnGraph, or {array-like, sparse matrix} of shape (n_vertices, n_vertices)
        A neighbor graph, or a matrix of edge weights.

    Returns
    -------
    result : MinCut
        The weight of the cut and the side of each vertex.

    Examples
    --------
    >>> value, labels = min_cut([[0, 5, 0, 0], [5, 0, 1, 0], [0, 1, 0, 5], [0, 0, 5, 0]])
    >>> value, labels.tolist()
    (1.0, [0, 0, 1, 1])
    """
    adjacency = as_adjacency_matrix(graph)
    component_count, sides = connected_components(adjacency, connection="strong")
    if component_count == 1:
        with open_execution_context(1) as execution:
            sides = _core.find_minimum_cut(execution, convert_rows(adjacency))
    labels = (sides != sides[0]).astype(np.int32)
    return MinCut(compute_cut_value(adjacency, labels, "plain"), labels)


def cut_value(
    graph: KnnGraph | ArrayLike | DataMatrix, labels: ArrayLike, cut: str = "plain"
) -> float:
    """Compute the cut objective of a clustering of a graph.

    Parameters
    ----------
    graph : KnnGraph, or {array-like, sparse matrix} of shape (n_vertices, n_vertices)
        A neighbor graph, or a matrix of edge weights.
    labels : array-like of shape (n_vertices,)
        The cluster of each vertex.
    cut : {"plain", "ratio", "normalized", "min_max"}, default="plain"
        "plain" is the total weight of the edges between clusters. The others sum, over the
        clusters, the boundary weight divided by the vertex count ("ratio"), the sum of degrees
        ("normalized"), or the internal weight counted at both endpoints ("min_max").

    Returns
    -------
    value : float
        The value of the objective.

    Examples
    --------
    >>> cut_value([[0, 5, 0], [5, 0, 1], [0, 1, 0]], [0, 0, 1], "ratio")
    1.5
    """
    adjacency = as_adjacency_matrix(graph)
    if np.shape(labels) != adjacency.shape[:1]:
        raise ValueError(f"labels must have shape {adjacency.shape[:1]}; got {np.shape(labels)}")
    cluster_indices = np.unique(np.asarray(labels), return_inverse=True)[1]
    return compute_cut_value(adjacency, cluster_indices, check_choice("cut", cut, ("plain", *CUTS)))


def compute_cut_value(adjacency: AdjacencyMatrix, labels: NDArray[Any], cut: str) -> float:
    source_labels = np.repeat(labels, np.diff(adjacency.indptr))
    is_cut_edge, cluster_count = source_labels != labels[adjacency.indices], labels.max() + 1
    boundary_weights, internal_weights = (
        np.bincount(source_labels, adjacency.data * mask, cluster_count)
        for mask in (is_cut_edge, ~is_cut_edge)
    )
    if cut == "plain":
        return float(boundary_weights.sum() / 2)
    denominators = {
        "ratio": np.bincount(labels),
        "normalized": boundary_weights + internal_weights,
        "min_max": internal_weights,
    }[cut]
    with np.errstate(divide="ignore"):
        return float(
            (boundary_weights[boundary_weights > 0] / denominators[boundary_weights > 0]).sum()
        )

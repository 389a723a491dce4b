"""Clustering of an embedding, with automatic selection of the cluster count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._runtime import RandomState
from .._types import IndexArray
from .._validation import as_matrix, check_finite, check_number
from ..neighbors import KnnGraph
from ._multilevel import MultilevelClustering


class MapClusters(NamedTuple):
    """The result of `map_clusters`.

    Attributes
    ----------
    labels : ndarray of shape (n_samples,)
        The cluster of each row, numbered in descending order of size.
    is_natural : bool
        True if the clusters are well separated, and False if they partition a connected region.
    """

    labels: IndexArray
    is_natural: bool


def map_clusters(
    embedding: ArrayLike,
    n_clusters: int | None = None,
    *,
    graph: KnnGraph | None = None,
    most_share: float = 0.95,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> MapClusters:
    """Partition an embedding into regions of arbitrary shape and size.

    This returns one level of `MultilevelClustering`.

    Parameters
    ----------
    embedding : array-like of shape (n_samples, n_components)
        The coordinates of the rows.
    n_clusters : int, default=None
        The number of clusters. By default, the data determines it.
    graph : KnnGraph, default=None
        The neighbor graph of the original rows. None uses the neighbors in `embedding`.
    most_share : float, default=0.95
        If one cluster has more than this fraction of the rows, the clustering is not natural, and
        a finer level is preferred.
    random_state : int, RandomState, Generator or None, default=0
        The random seed.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses all cores.

    Returns
    -------
    result : MapClusters
        The labels, and whether the clusters are well separated.

    Examples
    --------
    >>> points = np.random.default_rng(0).normal(size=(300, 2))
    >>> points[:30] += 20
    >>> np.bincount(map_clusters(points).labels)
    array([270,  30])
    """
    points = as_matrix(embedding, "embedding")
    check_finite("embedding", points)
    max_size = check_number("most_share", most_share, 0, 1) * len(points)
    if graph is not None and graph.n_samples != len(points):
        raise ValueError(f"graph has {graph.n_samples:,} rows, but embedding has {len(points):,}")
    model = MultilevelClustering(
        n_clusters, affinity="nearest_neighbors", random_state=random_state, n_jobs=n_jobs
    ).fit(points if graph is None else graph)
    levels = model.levels_[model.level_ :] if n_clusters is None else [model.labels_]
    labels = next((level for level in levels if np.bincount(level)[0] <= max_size), None)
    if labels is None or labels is model.labels_:
        return MapClusters(model.labels_, model.is_natural_ and labels is not None)
    return MapClusters(labels, False)

"""Agglomeration of clusters by the density of the edges between them."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._types import Float64Array, IndexArray, Int32Array
from ._labels import label_components

MIN_AFFINITY = 1e-12  # lower affinities count as equal in `get_gap`


class ClusterTree(NamedTuple):
    """The merges of clusters, in descending order of affinity.

    The affinity of two clusters is the weight between them over its expectation under random wiring
    (Bonald et al., 2018). It is also the resolution below which merging them increases modularity.
    """

    pairs: IndexArray
    affinities: Float64Array

    def cut(self, cluster_count: int) -> Int32Array:
        """Return the label of each leaf among `cluster_count` clusters."""
        leaf_count = len(self.pairs) + 1
        return label_components(self.pairs[: leaf_count - cluster_count], leaf_count, leaf_count)

    def get_gap(self, cluster_count: int) -> float:
        """Return the ratio of the affinities of the merges to and from `cluster_count` clusters."""
        last, following = np.maximum(self.affinities[-cluster_count:][:2], MIN_AFFINITY)
        return float(last / following)


def build_cluster_tree(weights: csr_array, distances: Float64Array | None) -> ClusterTree:
    """Merge the vertices of `weights`. `distances` orders the merges of unconnected ones."""
    dense = weights.toarray().astype(np.float64)
    volumes = np.maximum(dense.sum(axis=1) / (dense.sum() or 1), 1e-12)
    affinities = dense / (dense.sum() or 1) / np.outer(volumes, volumes)
    if distances is None:
        affinities += 1e-9 * np.log(1 / np.outer(volumes, volumes))
    else:
        affinities += 1e-8 * np.exp(-8 * distances / (distances.max() or 1))
    np.fill_diagonal(affinities, -np.inf)
    nearest, indices = affinities.argmax(axis=1), np.arange(len(volumes))
    pairs, heights = np.empty((len(volumes) - 1, 2), np.intp), np.empty(len(volumes) - 1)
    for step in range(len(pairs)):
        target = affinities[indices, nearest].argmax()
        source = nearest[target]
        pairs[step], heights[step] = (target, source), affinities[target, source]
        # A merged affinity is a weighted mean, so it cannot exceed another row's maximum.
        fraction = volumes[target] / (volumes[target] + volumes[source])
        merged = fraction * affinities[target] + (1 - fraction) * affinities[source]
        affinities[target] = affinities[:, target] = merged
        affinities[source] = affinities[:, source] = -np.inf
        volumes[target] += volumes[source]
        nearest[source] = source
        stale = np.flatnonzero(((nearest == target) | (nearest == source)) & (indices != source))
        nearest[stale] = affinities[stale].argmax(axis=1)
    return ClusterTree(pairs, heights)

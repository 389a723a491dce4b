"""Choosing the default partition, and the nested partitions around it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import entr
from sklearn.metrics.pairwise import euclidean_distances

from .. import _core
from .._types import DataMatrix
from ..neighbors._graph import KnnGraph
from ._blobs import merge_blob_pieces
from ._cluster_tree import ClusterTree, build_cluster_tree
from ._communities import aggregate_graph, compute_modularity, find_communities, map_labels
from ._labels import relabel_by_size
from ._row_graph import RowGraph, add_bridges, contract_stable_groups, estimate_means

Labels = NDArray[Any]

MAX_CLUSTERS = 2000  # the tree of clusters is a dense matrix
CELL_RESOLUTION = 30
RESOLUTIONS = 0.2 * 1.3 ** np.arange(17)
COHESION_EXPONENT = 3
SCORE_TOLERANCE = 0.015  # the score is flat near its maximum, where fewer clusters are preferred
RESTART_COUNT = 4
LEVEL_RATIO = 3  # of the cluster counts of consecutive levels
MAX_COARSER_LEVELS, MAX_FINER_LEVELS = 3, 2
MIN_MEAN_CLUSTER_SIZE = 8  # of a finer level


@dataclass
class LevelBuilder:
    """All labels that its public methods take and return are per row."""

    execution: _core.ExecutionContext
    graph: RowGraph
    neighbors: KnnGraph | None
    seed: int

    def __post_init__(self) -> None:
        cells = self._find_communities(self.graph.weights, CELL_RESOLUTION, 1)
        self.graph = add_bridges(self.graph, cells, self._get_data(), self.seed)
        self._groups = contract_stable_groups(self.execution, self.graph, cells, self.seed)

    def _get_data(self) -> DataMatrix | None:
        return None if self.neighbors is None else self.neighbors.data

    def _find_communities(
        self, weights: csr_array, resolution: float, iteration_count: int = 2
    ) -> Labels:
        self.seed += 1
        return find_communities(self.execution, weights, resolution, self.seed, iteration_count)

    def find_default_level(self) -> Labels:
        """Return the partition that is both informative and cohesive, without subdivided blobs."""
        weights, sizes = self._groups.weights, np.bincount(self._groups.vertices)
        scores = []
        for resolution in RESOLUTIONS:
            labels = self._find_communities(weights, resolution)
            entropy = entr(np.bincount(labels, sizes) / sizes.sum()).sum()
            scores.append(entropy * self._compute_modularity(labels, 0) ** COHESION_EXPONENT)
        resolution = RESOLUTIONS[np.argmax(np.array(scores) >= (1 - SCORE_TOLERANCE) * max(scores))]
        candidates = [self._find_communities(weights, resolution, 3) for _ in range(RESTART_COUNT)]
        best = max(candidates, key=lambda labels: self._compute_modularity(labels, resolution))
        labels = best[self._groups.vertices]
        if labels.max() >= MAX_CLUSTERS:  # many components of a network
            labels = np.minimum(relabel_by_size(labels), MAX_CLUSTERS - 1)
        if self.neighbors is None:
            return labels
        return merge_blob_pieces(self.execution, self.neighbors, labels, self.seed)[labels]

    def _compute_modularity(self, group_labels: Labels, resolution: float) -> float:
        aggregate = aggregate_graph(self.execution, self._groups.weights, group_labels)
        return compute_modularity(aggregate, resolution)

    def aggregate(self, labels: Labels) -> csr_array:
        """Return the total weight between each two clusters."""
        vertex_labels = map_labels(self.graph.vertices, labels)
        return aggregate_graph(self.execution, self.graph.weights, vertex_labels)

    def _build_tree(self, labels: Labels) -> ClusterTree:
        data = self._get_data()
        distances = None if data is None else euclidean_distances(estimate_means(data, labels))
        return build_cluster_tree(self.aggregate(labels), distances)

    def _subdivide(self, labels: Labels, min_count: int) -> Labels:
        """Return a refinement with at least `min_count` clusters, and not many more."""
        graph = self.graph
        weights = graph.restrict_to(map_labels(graph.vertices, labels))
        resolution = max(0.5, min_count / 20)
        for _ in range(30):
            result = self._find_communities(weights, resolution)
            if (count := result.max() + 1) >= min_count:
                return result[graph.vertices]
            resolution *= np.clip(1.15 * (min_count / count) ** 1.5, 1.3, 8)
        return graph.vertices

    def set_cluster_count(self, labels: Labels, cluster_count: int) -> Labels:
        """Return `labels`, merged or divided into exactly `cluster_count` clusters."""
        if labels.max() + 1 < cluster_count:
            labels = self._subdivide(labels, cluster_count)
        return self._build_tree(labels).cut(cluster_count)[labels]

    def find_coarser_levels(self, labels: Labels) -> list[Labels]:
        """Return up to MAX_COARSER_LEVELS merged levels, coarse to fine."""
        if (count := labels.max() + 1) < 2 * LEVEL_RATIO:
            return []
        tree, levels = self._build_tree(labels), list[Labels]()
        ratio = max(LEVEL_RATIO, (count / 6) ** (1 / MAX_COARSER_LEVELS))
        while count >= 2 * LEVEL_RATIO and len(levels) < MAX_COARSER_LEVELS:
            lowest = max(2, round(count / ratio / 1.3))
            count = max(range(lowest, round(count / ratio * 1.3) + 1), key=tree.get_gap)
            levels.insert(0, tree.cut(count)[labels])
        return levels

    def find_finer_levels(self, labels: Labels) -> list[Labels]:
        """Return up to MAX_FINER_LEVELS subdivided levels, coarse to fine."""
        levels: list[Labels] = []
        max_count = min(
            MAX_CLUSTERS, self.graph.weights.shape[0], len(labels) / MIN_MEAN_CLUSTER_SIZE
        )
        while len(levels) < MAX_FINER_LEVELS and LEVEL_RATIO * (labels.max() + 1) <= max_count:
            labels = self._subdivide(labels, 2 * (labels.max() + 1))
            if labels.max() >= max_count:
                break
            levels.append(labels)
        return levels

"""Merging the clusters that only subdivide one mode of the density.

Modularity also divides a featureless blob. Its pieces have three properties. The density has no
valley between them. They have far more edges to each other than to the remaining rows. And their
graph is hardly more modular than that of a Gaussian, which protects small samples of many
dimensions, whose valleys cannot be resolved.
"""

import numpy as np
from scipy.sparse import csr_array

from .. import _core
from .._types import DataMatrix, Float64Array, IndexArray
from .._validation import is_sparse
from ..neighbors._graph import KnnGraph, knn_graph
from ._communities import aggregate_graph, compute_modularity, find_communities
from ._row_graph import build_row_graph

MAX_SAMPLE_SIZE = 100_000
DENSITY_QUANTILE = 0.8  # represents a cluster or a boundary; the maximum would be noise
# A valley's depth is the natural logarithm of a density ratio. Leiden cuts where the sample happens
# to be sparse, which makes shallow valleys, most of all on a curve or a surface.
MIN_VALLEY_DEPTH, LOW_DIMENSION_DEPTH = 0.5, 2.0
MAX_OUTER_EDGE_RATIO = 0.5  # a blob's edges to other rows, over those between its pieces
MIN_NULL_SAMPLE_SIZE, NULL_SAMPLE_SIZE = 24, 300
MAX_EXCESS_MODULARITY = 0.1  # unimodal samples reach 0.09, and 100 texts at least 0.11


def merge_blob_pieces(
    execution: _core.ExecutionContext, graph: KnnGraph, labels: IndexArray, seed: int
) -> IndexArray:
    """Return the new label of each label."""
    blobs = _find_isolated_modes(graph, labels)
    if graph.data is not None:
        rng, row_blobs = np.random.default_rng(seed), blobs[labels]
        for blob in np.flatnonzero(np.bincount(blobs) > 1):
            rows = np.sort(rng.permutation(np.flatnonzero(row_blobs == blob))[:NULL_SAMPLE_SIZE])
            excess = _compute_excess_modularity(execution, graph.data[rows], graph.metric, rng)
            if excess > MAX_EXCESS_MODULARITY:
                blobs[blobs == blob] = np.flatnonzero(blobs == blob)
    return np.unique(blobs, return_inverse=True)[1]


def _compute_excess_modularity(
    execution: _core.ExecutionContext, data: DataMatrix, metric: str, rng: np.random.Generator
) -> float:
    """Return the modularity of the rows' graph, minus that of a Gaussian of equal covariance."""
    rows = data[:, np.unique(data.tocsr().indices)].toarray() if is_sparse(data) else data
    if len(rows) < MIN_NULL_SAMPLE_SIZE or not rows.size:
        return 0
    rows = rows / np.float64(np.abs(rows, dtype=np.float64).max() or 1)
    if metric in ("cosine", "correlation"):
        rows /= np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    rows -= rows.mean(axis=0)
    gram = rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows
    deviations = np.sqrt(np.maximum(np.linalg.eigvalsh(gram), 0)).astype(np.float32)
    modularities = []
    for sample in rows, rng.standard_normal((len(rows), len(deviations)), np.float32) * deviations:
        neighbors = knn_graph(sample, min(10, len(rows) // 6), n_jobs=None)
        weights = build_row_graph(execution, neighbors, 0).weights
        labels = find_communities(execution, weights, 1, 0)
        modularities.append(compute_modularity(aggregate_graph(execution, weights, labels), 1))
    return modularities[0] - modularities[1]


def _find_isolated_modes(graph: KnnGraph, labels: IndexArray) -> IndexArray:
    """Return, for each label, one label of its isolated mode, or else the label itself."""
    label_count = int(labels.max()) + 1
    densities, dimension = _estimate_log_densities(graph)
    rows = np.arange(0, len(labels), -(-len(labels) // MAX_SAMPLE_SIZE))
    sources, targets = np.repeat(rows, graph.n_neighbors), graph.indices[rows].ravel()
    is_crossing = labels[sources] != labels[targets]
    sources, targets = sources[is_crossing], targets[is_crossing]
    ends = np.sort([labels[sources], labels[targets]], axis=0).astype(np.int64)
    keys, boundaries, edge_counts = np.unique(
        ends[0] * label_count + ends[1], return_inverse=True, return_counts=True
    )
    pairs = np.column_stack(np.divmod(keys, label_count))
    saddles = _compute_quantiles(
        np.minimum(densities[sources], densities[targets]), boundaries, len(keys)
    )
    peaks = _compute_quantiles(densities[rows], labels[rows], label_count)
    min_depth = MIN_VALLEY_DEPTH + LOW_DIMENSION_DEPTH / dimension**2
    is_wide = edge_counts * len(labels) / len(rows) > graph.n_neighbors / 2
    modes = _find_modes(peaks, pairs[is_wide], saddles[is_wide] + min_depth)
    mode_edges = csr_array((edge_counts, tuple(modes[pairs].T)), (label_count, label_count))
    inner_counts = mode_edges.diagonal()
    outer_counts = mode_edges.sum(axis=0) + mode_edges.sum(axis=1) - 2 * inner_counts
    is_blob = outer_counts < MAX_OUTER_EDGE_RATIO * inner_counts
    return np.where(is_blob[modes], modes, np.arange(label_count))


def _estimate_log_densities(graph: KnnGraph) -> tuple[Float64Array, float]:
    """Return -d log r for each row's neighborhood radius r, and the intrinsic dimension d."""
    radii = graph.distances[:, -1].astype(np.float64)
    if not (radii > 0).any():
        return np.zeros(len(radii)), 1
    # The ball of half the neighbors has half the volume.
    inner_index = (graph.n_neighbors - 1) // 2
    inner_radii = graph.distances[:, inner_index]
    is_valid = inner_radii > 0
    log_ratios = np.log(radii[is_valid] / inner_radii[is_valid])
    log_ratio = log_ratios.mean() if len(log_ratios) else 1
    dimension = max(1, np.log(graph.n_neighbors / (inner_index + 1)) / max(log_ratio, 0.005))
    return -dimension * np.log(np.maximum(radii, radii[radii > 0].min() / 2)), dimension


def _compute_quantiles(values: Float64Array, groups: IndexArray, group_count: int) -> Float64Array:
    """Return the DENSITY_QUANTILE of each group's values, or infinity for an empty group."""
    sizes = np.bincount(groups, minlength=group_count)
    sorted_values = np.append(values[np.lexsort([values, groups])], np.inf)
    offsets = sizes.cumsum() - sizes + (DENSITY_QUANTILE * sizes).astype(np.intp)
    return np.asarray(sorted_values[np.where(sizes > 0, offsets, -1)])


def _find_modes(peaks: Float64Array, pairs: IndexArray, saddles: Float64Array) -> IndexArray:
    """Return each cluster's densest cluster of the same mode, as ToMATo does (Chazal, 2013)."""
    modes = np.arange(len(peaks))
    for index in np.argsort(-saddles, kind="stable"):
        lower, higher = sorted(modes[pairs[index]], key=peaks.__getitem__)
        if lower != higher and peaks[lower] < saddles[index]:
            modes[modes == lower] = higher
    return modes

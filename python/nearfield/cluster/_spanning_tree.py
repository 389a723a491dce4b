"""Spanning trees of rows and of graphs, and the edges that make a graph connected."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from .. import _core
from .._types import DataMatrix, Float64Array, Int32Array
from .._validation import as_data, is_sparse
from ..neighbors._graph import KnnGraph, validate_graph
from ..neighbors._metrics import (
    compute_origin,
    convert_rows,
    convert_rows_and_metric,
    resolve_metric,
)
from ._distances import compute_pair_distances
from ._scaling import AffineScaling

BRIDGE_SAMPLE_SIZE = 20_000
MAX_SPATIAL_DIMENSIONS = 5  # the limit of _core.build_spatial_spanning_tree
MIN_LENGTH = np.finfo(np.float64).tiny  # replaces length 0, which SciPy treats as no edge


class Edges(NamedTuple):
    endpoints: Int32Array  # one row of two vertices per edge
    lengths: Float64Array

    def sort_by_length(self) -> "Edges":
        order = np.argsort(self.lengths)
        lengths = self.lengths[order]
        if (is_tied := lengths[1:] == lengths[:-1]).any():
            # Order ties by index. This is several times faster than a stable sort.
            ranks = np.concatenate([[0], np.cumsum(~is_tied)])
            order = np.sort(ranks << 32 | order) & 0xFFFFFFFF
        return Edges(self.endpoints.take(order, axis=0), lengths)

    def to_csr(self, vertex_count: int) -> csr_array:
        return csr_array(
            (np.maximum(self.lengths, MIN_LENGTH), tuple(self.endpoints.T)),
            (vertex_count, vertex_count),
        )


def build_tree_from_rows(execution: _core.ExecutionContext, data: DataMatrix, metric: str) -> Edges:
    """Return the exact minimum spanning tree of the rows."""
    is_spatial = not is_sparse(data) and data.shape[1] <= MAX_SPATIAL_DIMENSIONS
    if is_spatial and resolve_metric(metric) == "euclidean":
        rows: DataMatrix = convert_rows(data, compute_origin(data, "euclidean"))
        scaling = AffineScaling.from_data(rows)
        endpoints, lengths = _core.build_spatial_spanning_tree(execution, scaling.transform(rows))
        return Edges(endpoints, lengths / scaling.scale).sort_by_length()
    endpoints = _core.build_spanning_tree(execution, *convert_rows_and_metric(data, metric))
    return Edges(
        endpoints, compute_pair_distances(data, resolve_metric(metric), endpoints)
    ).sort_by_length()


def build_tree_from_graph(lengths: csr_array) -> Edges:
    tree = minimum_spanning_tree(lengths).tocoo()
    endpoints = np.column_stack([tree.row, tree.col]).astype(np.int32)
    return Edges(endpoints, np.where(tree.data > MIN_LENGTH, tree.data, 0)).sort_by_length()


def build_connected_graph(
    execution: _core.ExecutionContext,
    connectivity: KnnGraph | DataMatrix,
    data: DataMatrix | None,
    metric: str,
    needs_lengths: bool = True,
    bridge_offset: float = 0,
) -> csr_array:
    """Return a symmetric, connected matrix of the edge lengths of `connectivity`.

    `connectivity` is a KnnGraph, or a matrix whose nonzero entries are edges. If `needs_lengths` is
    False, the lengths are arbitrary. `bridge_offset` is added to the lengths of the edges that join
    components.
    """
    if isinstance(connectivity, KnnGraph):
        graph = validate_graph(connectivity)
        vertex_count = graph.n_samples
        sources = np.repeat(np.arange(vertex_count), graph.n_neighbors)
        targets = graph.indices.ravel()
        edge_lengths = (
            graph.distances.ravel()
            if data is None or (graph.metric == metric and graph.data is data)
            else None
        )
    else:
        matrix = csr_array(as_data(connectivity, "connectivity"))
        vertex_count, (sources, targets), edge_lengths = max(matrix.shape), matrix.nonzero(), None
        sources, targets = sources[sources != targets], targets[sources != targets]
    if data is not None and vertex_count != data.shape[0]:
        raise ValueError(f"connectivity has {vertex_count} rows, but X has {data.shape[0]}")
    endpoints = np.column_stack([sources, targets]).astype(np.int32)
    if edge_lengths is None:
        edge_lengths = (
            compute_pair_distances(data, metric, endpoints)
            if needs_lengths
            else np.ones(len(endpoints))
        )
    lengths = Edges(endpoints, edge_lengths.astype(np.float64)).to_csr(vertex_count)
    component_count, components = connected_components(lengths, directed=False)
    if component_count > 1:
        bridges = _find_bridges(
            execution, components, data, metric, 2 * edge_lengths.max(initial=0)
        )
        lengths = lengths + Edges(bridges.endpoints, bridges.lengths + bridge_offset).to_csr(
            vertex_count
        )
    return lengths.maximum(lengths.T)


def _find_bridges(
    execution: _core.ExecutionContext,
    components: NDArray[Any],
    data: DataMatrix | None,
    metric: str,
    default_length: float,
) -> Edges:
    """Return the inter-component edges of the spanning tree of a sample of all components."""
    representatives = np.unique(components, return_index=True)[1].astype(np.int32)
    if data is None:
        return Edges(
            np.column_stack([representatives[:-1], representatives[1:]]),
            np.full(len(representatives) - 1, default_length or 1.0),
        )
    strided_indices = np.arange(
        0, len(components), -(-len(components) // BRIDGE_SAMPLE_SIZE), dtype=np.int32
    )
    sample = np.union1d(representatives, strided_indices)
    tree = build_tree_from_rows(execution, data[sample], metric)
    endpoints = sample[tree.endpoints]
    is_bridge = components[endpoints[:, 0]] != components[endpoints[:, 1]]
    return Edges(endpoints[is_bridge], tree.lengths[is_bridge])

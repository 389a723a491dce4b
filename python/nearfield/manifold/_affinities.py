"""Conversion of each input type to the weighted graph that is embedded."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import DataMatrix, Float32Array, Float64Array, Int32Array
from .._validation import as_data, as_rows, check_number, is_sparse
from ..neighbors._graph import KnnGraph, knn_graph, resolve_neighbor_count, validate_graph
from ..neighbors._metrics import resolve_metric
from ..neighbors._precomputed import Entries, check_square, get_network_edges, get_stored_entries
from ..neighbors._sparse_graph import SparseGraph
from ._hubs import FIT_HUB_PENALTY, compute_radii, penalize_hubs

if TYPE_CHECKING:
    from scipy.sparse import csr_array

DEFAULT_PERPLEXITY = 30.0
GRAPH_RECALL = 0.95  # missed neighbors are mostly the farthest, whose affinities are negligible
NEIGHBORS_PER_PERPLEXITY = 3
MAX_ROWS_FOR_ALL_PAIRS = 10_000
TIED_NEIGHBORS_PER_PERPLEXITY = 2 / 3  # must be below 1, so that the perplexity is attainable

# The values of `metric` for which X is a square matrix of pairwise values.
PAIRWISE_METRICS = ("precomputed", "adjacency")


@dataclass(frozen=True)
class Affinities:
    weights: SparseGraph  # p(j|i), or the edge weights of a network
    perplexity: float | None  # None for a network
    data: DataMatrix | None  # the feature data, if the input includes it
    metric: str
    radii: Float64Array | None = None  # for `penalize_hubs`, if `data` is sparse

    def drop_weights(self) -> "Affinities":
        """Return a copy with no edges, so that the caller can free their memory."""
        no_edges = np.empty((self.weights.n_rows, 0), np.int32)
        return replace(self, weights=_convert_neighbors(no_edges, no_edges.astype(np.float32)))


@dataclass(frozen=True)
class AffinityOptions:
    """The options that determine how affinities are computed from the input."""

    metric: str
    perplexity: float | str
    default_perplexity: float
    seed: int
    n_jobs: int | None
    verbose: bool
    n_neighbors: int | None = None
    all_pairs: bool = False
    equalize_sparse: bool = False  # for sparse data, penalize hubs and tie the nearest neighbors

    def compute_affinities(self, X: ArrayLike | KnnGraph) -> Affinities:
        if isinstance(X, KnnGraph):
            return self._compute_from_graph(validate_graph(X))
        data = as_data(X)
        if self.metric not in PAIRWISE_METRICS:
            return self._compute_from_graph(self.build_graph(data))
        check_square(data, self.metric)
        if self.metric == "adjacency":
            return _compute_network_affinities(data)
        return (
            self._compute_from_sparse_distances(data)
            if is_sparse(X)
            else self._compute_from_dense_distances(data)
        )

    def compute_affinity_graph(self, X: ArrayLike | KnnGraph) -> "csr_array":
        """Return the symmetric weights, scaled so that a row sums to 1 on average."""
        matrix = symmetrize_weights(self.compute_affinities(X).weights)
        return matrix * (matrix.shape[0] / matrix.sum())

    def build_graph(self, data: DataMatrix) -> KnnGraph:
        """Return the graph that `compute_affinities(data)` builds.

        Passing it in place of `data` yields the same affinities.
        """
        return knn_graph(
            data,
            self._resolve_neighborhood(data.shape[0], data.shape[0] - 1)[1],
            metric=self.metric,
            target_recall=GRAPH_RECALL,
            random_state=self.seed,
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _compute_from_graph(self, graph: KnnGraph) -> Affinities:
        available_count = graph.n_neighbors if graph.data is None else graph.n_samples - 1
        perplexity, n_neighbors = self._resolve_neighborhood(graph.n_samples, available_count)
        graph = graph.with_neighbors(
            n_neighbors, random_state=self.seed, n_jobs=self.n_jobs, verbose=self.verbose
        )
        distances: NDArray[Any] = graph.distances
        radii = compute_radii(distances) if is_sparse(graph.data) else None
        if self.equalize_sparse and radii is not None:
            distances = _tie_nearest_neighbors(
                penalize_hubs(distances, radii[graph.indices], FIT_HUB_PENALTY), perplexity
            )
        affinities = self._calibrate(_convert_neighbors(graph.indices, distances), perplexity)
        return replace(affinities, data=graph.data, metric=graph.metric, radii=radii)

    def _compute_from_dense_distances(self, matrix: NDArray[Any]) -> Affinities:
        perplexity, n_neighbors = self._resolve_neighborhood(len(matrix), len(matrix) - 1)
        with open_execution_context(self.n_jobs) as execution:
            indices, distances, _, _ = _core.select_precomputed_neighbors(
                execution, as_rows(matrix), n_neighbors
            )
        return self._calibrate(_convert_neighbors(indices, distances), perplexity)

    def _compute_from_sparse_distances(self, matrix: DataMatrix) -> Affinities:
        """Treat each stored off-diagonal entry as a neighbor, including explicit zeros."""
        edges = _convert_entries(
            get_stored_entries(matrix, "distance").drop_diagonal(), matrix.shape[0]
        )
        degrees = np.diff(edges.offsets)
        perplexity, _ = self._resolve_neighborhood(
            len(degrees), int(np.median(degrees[degrees > 0]))
        )
        return self._calibrate(edges, perplexity)

    def _resolve_neighborhood(self, row_count: int, available_count: int) -> tuple[float, int]:
        """Return the perplexity, and the neighbors per row to use, at most `available_count`."""
        if self.all_pairs and row_count > MAX_ROWS_FOR_ALL_PAIRS:
            raise ValueError(
                f"method='exact' supports at most {MAX_ROWS_FOR_ALL_PAIRS:,} rows, since it "
                f"stores all pairs; X has {row_count:,}. Use method='barnes_hut'"
            )
        if self.n_neighbors is not None:
            if resolve_neighbor_count(self.n_neighbors, 0, row_count) > available_count:
                raise ValueError(
                    f"n_neighbors={self.n_neighbors} exceeds the {available_count} neighbors "
                    "per row that X stores"
                )
            available_count = self.n_neighbors
        if isinstance(self.perplexity, str) and self.perplexity == "auto":
            perplexity = min(
                self.default_perplexity, max(1.0, available_count / NEIGHBORS_PER_PERPLEXITY)
            )
        else:
            perplexity = check_number("perplexity", self.perplexity, 1)
            if perplexity >= row_count:
                raise ValueError(
                    f"perplexity ({perplexity:g}) must be less than n_samples ({row_count}); "
                    "decrease it, or use 'auto'"
                )
            if perplexity >= available_count + 1:
                raise ValueError(
                    f"perplexity={perplexity:g} requires more than the {available_count} neighbors "
                    "available per row; decrease it, use 'auto', or provide more neighbors"
                )
        if self.all_pairs or self.n_neighbors is not None:
            return perplexity, available_count
        return perplexity, min(int(NEIGHBORS_PER_PERPLEXITY * perplexity), available_count)

    def _calibrate(self, distances: SparseGraph, perplexity: float) -> Affinities:
        with open_execution_context(self.n_jobs) as execution:
            weights = distances._replace(
                values=_core.compute_conditional_affinities(execution, distances, perplexity)
            )
        return Affinities(weights, perplexity, None, "precomputed")


def symmetrize_weights(edges: SparseGraph) -> "csr_array":
    """Return (W + W.T) / 2 for the directed weights W in `edges`."""
    matrix = edges.to_sparse(np.float64)
    return (matrix + matrix.T) / 2


def compute_transition_probabilities(network: SparseGraph) -> SparseGraph:
    """Return each vertex's edge weights divided by its degree, the analog of p(j|i)."""
    matrix = symmetrize_weights(network)
    matrix.data /= np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr))
    return SparseGraph.from_csr(matrix)


def affinity_graph(
    X: ArrayLike | KnnGraph,
    *,
    perplexity: float | str = "auto",
    metric: str = "euclidean",
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
) -> "csr_array":
    """Return the symmetric weighted graph from which an embedding of `X` is computed.

    It is suitable input for network algorithms, such as community detection. The weights are those
    of `TSNE`; `LargeVis` uses the same ones unless the data is sparse.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_samples, n_features), or KnnGraph
        The data, or its neighbor graph. If `metric` is "precomputed" or "adjacency", a matrix
        of shape (n_samples, n_samples).
    perplexity : float or "auto", default="auto"
        The effective number of neighbors. "auto" is 30, or a third of the neighbors available per
        row if that is less.
    metric : str, default="euclidean"
        One of "euclidean", "manhattan", "cosine", "correlation", "precomputed" and "adjacency".
        A `KnnGraph` overrides it with the graph's metric.
    random_state : int, RandomState, Generator or None, default=0
        The random seed of the neighbor search.
    n_jobs : int or None, default=-1
        The number of threads; -1 uses all CPUs available to the process.

    Returns
    -------
    graph : csr_array of shape (n_samples, n_samples)
        The affinities, scaled so that the mean row sum is 1.

    Examples
    --------
    >>> affinity_graph([[0], [1], [5]], perplexity=1).toarray().round(2).tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.5], [0.0, 0.5, 0.0]]
    """
    resolved_metric, seed = resolve_metric(metric, *PAIRWISE_METRICS), draw_seed(random_state)
    affinity_options = AffinityOptions(
        resolved_metric, perplexity, DEFAULT_PERPLEXITY, seed, n_jobs, verbose=False
    )
    return affinity_options.compute_affinity_graph(X)


def _tie_nearest_neighbors(distances: Float64Array, perplexity: float) -> Float64Array:
    """Return `distances` with the smallest of each row raised to a common value.

    A Gaussian gives about a third of a document's weight to its nearest neighbor, and little to
    each of the rest, so pairs and triples of similar documents detach from their topic. Ties
    prevent that. On dense data they would lower the neighbor recall.
    """
    tied_count = max(1, int(TIED_NEIGHBORS_PER_PERPLEXITY * perplexity))
    return np.maximum(distances, compute_radii(distances, tied_count)[:, None])


def _convert_to_float32(values: NDArray[Any]) -> Float32Array:
    """Return distances or weights as float32, rescaled since affinities are scale-invariant."""
    if values.dtype != np.float32:
        values64 = values.astype(np.float64)
        values = np.ldexp(values64, 60 - np.frexp(values64.max())[1])
    return np.ascontiguousarray(values, np.float32)


def _compute_network_affinities(matrix: DataMatrix) -> Affinities:
    edges = _convert_entries(get_network_edges(matrix), matrix.shape[0])
    # Clip the weights from below, so that no edge underflows to 0 beside the largest weight.
    return Affinities(
        edges._replace(values=np.maximum(edges.values, 1e-12)), None, None, "adjacency"
    )


def _convert_entries(entries: Entries, row_count: int) -> SparseGraph:
    if not len(entries.rows):
        raise ValueError("X must contain at least 1 edge between distinct rows; got 0")
    offsets = np.searchsorted(entries.rows, np.arange(row_count + 1))
    return SparseGraph(
        offsets, entries.columns.astype(np.int32), _convert_to_float32(entries.values)
    )


def _convert_neighbors(indices: Int32Array, distances: NDArray[Any]) -> SparseGraph:
    return SparseGraph.from_neighbors(indices, _convert_to_float32(distances))

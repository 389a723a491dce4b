"""The k-nearest-neighbor graph, which maps, clusterers and label propagation share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._runtime import RandomState, draw_seed, open_execution_context
from .._types import BoolArray, DataMatrix, FloatArray, Int32Array
from .._validation import as_data, as_matrix, check_integer, check_number, find_first_row
from ._metrics import convert_rows_and_metric, resolve_metric

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

NeighborsInput: TypeAlias = "ArrayLike | sparray | spmatrix | KnnGraph"

DEFAULT_NEIGHBORS = 15
DEFAULT_RECALL = 0.99


@dataclass(frozen=True, eq=False, repr=False)
class KnnGraph:
    """The nearest other rows of each row, nearest first. `knn_graph` builds one.

    The constructor takes the first seven attributes as parameters.

    Attributes
    ----------
    indices : ndarray of int32, shape (n_samples, n_neighbors)
        The row indices of the neighbors.
    distances : ndarray of float32, shape (n_samples, n_neighbors)
        Their distances. The dtype is float64 only if they are outside the range of float32.
    metric : str, default="euclidean"
        The metric of the distances.
    data : ndarray, sparse array or None, default=None
        The rows that were searched: a reference, not a copy.
    recall : float or None, default=None
        The fraction of the true neighbors found, measured on a sample. None if unknown.
    exact : bool, default=False
        Whether the search was exact.
    feature_names : tuple of str, default=()
        The column names of the data, if it had any.
    n_samples : int
        The number of rows.
    n_neighbors : int
        The number of neighbors per row.
    """

    indices: Int32Array
    distances: FloatArray
    metric: str = "euclidean"
    data: DataMatrix | None = None
    recall: float | None = None
    exact: bool = False
    feature_names: tuple[str, ...] = ()

    @property
    def n_samples(self) -> int:
        return len(self.indices)

    @property
    def n_neighbors(self) -> int:
        return int(self.indices.shape[1])

    def __repr__(self) -> str:
        shape_text = f"n_samples={self.n_samples}, n_neighbors={self.n_neighbors}"
        recall_text = "" if self.recall is None else f", recall={self.recall:.3f}"
        accuracy_text = ", exact=True" if self.exact else recall_text
        return f"KnnGraph({shape_text}, metric={self.metric!r}{accuracy_text})"

    def to_sparse(self) -> "csr_array":
        """Return the distances as a sparse matrix.

        Returns
        -------
        distances : csr_array of shape (n_samples, n_samples)
            Each row is stored nearest first. Duplicate rows give explicit zeros.
        """
        from scipy.sparse import csr_array

        index_type = np.int32 if self.indices.size < 2**31 else np.int64
        offsets = np.arange(self.n_samples + 1, dtype=index_type) * self.n_neighbors
        entries = (self.distances.ravel(), self.indices.ravel(), offsets)
        return csr_array(entries, shape=(self.n_samples, self.n_samples), copy=True)

    def with_neighbors(
        self,
        n_neighbors: int,
        *,
        random_state: RandomState = 0,
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> "KnnGraph":
        """Return the graph with a different number of neighbors.

        A smaller `n_neighbors` truncates each row. A larger one searches `data` to a recall of
        0.99, starting from this graph's edges. Wrong edges slow the search, but do not reduce its
        recall.

        Parameters
        ----------
        n_neighbors : int
            The number of neighbors per row.
        random_state : int, RandomState, Generator or None, default=0
            The seed of the approximate search. An integer fixes the result for every `n_jobs`.
        n_jobs : int or None, default=-1
            The number of threads. -1 uses every available CPU, and None uses one.
        verbose : bool, default=False
            Whether to show a progress bar.

        Returns
        -------
        graph : KnnGraph
            A new graph of the same data. It is exact if this graph is.
        """
        k = check_integer("n_neighbors", n_neighbors, 1)
        if k <= self.n_neighbors:
            return replace(self, indices=self.indices[:, :k], distances=self.distances[:, :k])
        if self.data is None:
            raise ValueError(
                f"n_neighbors={k} exceeds the graph's {self.n_neighbors} neighbors, "
                "and the graph has no data to search"
            )
        data, metric = as_data(self.data, "data"), resolve_metric(self.metric)
        k = resolve_neighbor_count(k, DEFAULT_NEIGHBORS, data.shape[0])
        if self.n_samples != data.shape[0]:
            raise ValueError(
                f"the graph has {self.n_samples} rows, but its data has {data.shape[0]}"
            )
        # The core ignores edges that are out of range, and recomputes all distances.
        edges = self.indices if self.n_neighbors else np.full((self.n_samples, 1), -1)
        with open_execution_context(n_jobs, verbose) as execution:
            result = _core.widen_knn_graph(
                execution,
                *convert_rows_and_metric(data, metric),
                np.ascontiguousarray(edges, np.int32),
                k,
                1 if self.exact else DEFAULT_RECALL,
                draw_seed(random_state),
            )
        return _make_graph(result, metric, data, self.feature_names)


def _make_graph(
    result: "_core._Neighbors", metric: str, data: DataMatrix, feature_names: tuple[str, ...]
) -> KnnGraph:
    indices, distances, unit, recall = result
    true_distances = distances if unit == 1 else distances.astype(np.float64) * unit
    exact = recall is None
    return KnnGraph(
        indices, true_distances, metric, data, 1.0 if exact else recall, exact, feature_names
    )


def validate_graph(graph: KnnGraph) -> KnnGraph:
    """Return `graph` with canonical dtypes. Raise ValueError if it violates an invariant."""
    indices, distances = np.asarray(graph.indices), as_matrix(graph.distances, "distances")
    if indices.shape != distances.shape or indices.dtype.kind not in "iu":
        raise ValueError(
            f"indices must be integers with the shape of distances, {distances.shape}; "
            f"got dtype {indices.dtype} and shape {indices.shape}"
        )
    data = None if graph.data is None else as_data(graph.data, "data")
    if data is not None and data.shape[0] != len(indices):
        raise ValueError(f"the graph has {len(indices)} rows, but its data has {data.shape[0]}")
    rows = np.arange(len(indices))[:, None]
    violations: dict[str, Callable[[slice], BoolArray]] = {
        "an index out of range": lambda block: (indices[block] < 0) | (indices[block] >= len(rows)),
        "itself as a neighbor; remove that column": lambda block: indices[block] == rows[block],
        "a negative, NaN or infinite distance": lambda block: (
            ~((distances[block] >= 0) & (distances[block] < np.inf))
        ),
        "distances that are not in ascending order": lambda block: (
            distances[block, 1:] < distances[block, :-1]
        ),
    }
    for description, get_mask in violations.items():
        if (row := find_first_row(indices.shape, get_mask)) is not None:
            raise ValueError(f"row {row} of the graph has {description}")
    indices = indices.astype(np.int32, copy=False)
    return replace(graph, indices=indices, distances=distances, data=data)


def get_rows(X: Any) -> Any:
    """Return `X.data` if `X` is a KnnGraph, and otherwise `X`."""
    if not isinstance(X, KnnGraph):
        return X
    if X.data is None:
        raise ValueError("X is a KnnGraph with no data, so it has no rows to query")
    return X.data


def resolve_neighbor_count(n_neighbors: int | None, default: int, n_samples: int) -> int:
    """Return k. `default` is clipped to n_samples - 1; a larger `n_neighbors` raises."""
    if n_neighbors is None:
        return min(default, n_samples - 1)
    if check_integer("n_neighbors", n_neighbors, 1) >= n_samples:
        raise ValueError(
            f"n_neighbors={n_neighbors} must be less than n_samples={n_samples}; "
            f"use at most {n_samples - 1}"
        )
    return int(n_neighbors)


def knn_graph(
    X: "ArrayLike | sparray | spmatrix",
    n_neighbors: int | None = None,
    *,
    metric: str = "euclidean",
    target_recall: float = DEFAULT_RECALL,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    verbose: bool = False,
) -> KnnGraph:
    """Find the nearest other rows of each row.

    The search measures its recall against exact results for a sample of rows, and continues until
    it reaches `target_recall`. It uses the exact search where that is faster.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows to search.
    n_neighbors : int or None, default=None
        The number of neighbors per row. None means 15, or all other rows if there are fewer.
    metric : {"euclidean", "manhattan", "cosine", "correlation"}, default="euclidean"
        A zero row under cosine, or a constant row under correlation, is at distance 0 from other
        such rows and at distance 1 from all remaining rows.
    target_recall : float, default=0.99
        The fraction of the true neighbors to find. 1 gives the exact graph, with ties broken by
        the lower row index.
    random_state : int, RandomState, Generator or None, default=0
        The seed of the approximate search. An integer fixes the result for every `n_jobs`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses every available CPU, and None uses one.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    graph : KnnGraph
        The neighbors and distances of each row, with a reference to `X`.

    Examples
    --------
    >>> graph = knn_graph([[0.0], [1.0], [3.0]], 1)
    >>> graph.indices.ravel().tolist(), graph.distances.ravel().tolist()
    ([1, 0, 1], [1.0, 1.0, 2.0])
    """
    data, metric = as_data(X), resolve_metric(metric)
    k = resolve_neighbor_count(n_neighbors, DEFAULT_NEIGHBORS, data.shape[0])
    target_recall = check_number("target_recall", target_recall, 0, 1)
    with open_execution_context(n_jobs, verbose) as execution:
        result = _core.build_knn_graph(
            execution,
            *convert_rows_and_metric(data, metric),
            k,
            target_recall,
            draw_seed(random_state),
        )
    columns = tuple(getattr(X, "columns", ()))
    names = columns if all(isinstance(name, str) for name in columns) else ()
    return _make_graph(result, metric, data, names)

"""The query index that estimators and maps share."""

import mmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .. import _core
from .._migration import MigratedState
from .._runtime import draw_seed, get_thread_count, open_execution_context
from .._types import DataMatrix, Float64Array, IndexArray, Int32Array
from .._validation import as_rows, get_compute_dtype, is_sparse
from ._metrics import compute_origin, convert_search_rows, is_searched_in_place

ROWS_PER_BLOCK = 16  # a single block is never split between threads
MAX_COPIED_BYTES = 2**28
SINGLE_THREAD_EXECUTION = _core.ExecutionContext(1)


class Neighbors(NamedTuple):
    """The nearest fitted rows of each query, nearest first."""

    distances: Float64Array
    indices: IndexArray
    equal_rows: Int32Array | None = None  # the first fitted row with the same values, or -1


def compute_inverse_distance_weights(distances: Float64Array) -> Float64Array:
    """Return weights relative to the nearest neighbor's. Any at distance 0 take all the weight."""
    weights = np.ones(distances.shape)
    np.divide(distances[:, :1], distances, weights, where=distances > 0)
    return weights


def _is_read_only_memory_map(array: NDArray[Any]) -> bool:
    owner: Any = array
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return isinstance(owner, mmap.mmap) and not array.flags.writeable


class Index(MigratedState):
    """The fitted rows, with HNSW layers that are built lazily.

    The caller may modify its array after fit, so the rows are copied. A large array or a read-only
    memory map is referenced instead, with a checksum per row that the core verifies on each read.
    A result is then either that for the fitted values, or a ValueError.

    All lazy state is determined by the seed, so neither the time of its construction nor a race
    between two threads affects the results.
    """

    # None if `data` is a copy. Pickles keep the checksums: one that also contains the caller's
    # array can restore both as views of one buffer.
    _checksums: NDArray[np.uint32] | None = None

    def __init__(self, data: DataMatrix, metric: str, target_recall: float, seed: int) -> None:
        if is_searched_in_place(data) and (
            data.nbytes > MAX_COPIED_BYTES or _is_read_only_memory_map(data)
        ):
            self.data = data.view()  # the caller may also assign to the shape of its array
            self._checksums = _core.compute_row_checksums(SINGLE_THREAD_EXECUTION, data)
        else:
            self.data = data.copy()
        self.metric = metric
        self.target_recall = target_recall
        self.seed = seed
        self._origin = compute_origin(data, metric)
        self._beam_widths: dict[int, int] = {}  # for each number of neighbors
        self._saved_layers: tuple[Int32Array, list[Int32Array], Int32Array] | None = None
        self._core: _core.QueryIndex | None = None

    def __len__(self) -> int:
        return int(self.data.shape[0])

    def __getstate__(self) -> dict[str, Any]:
        self.verify_data()
        layers = self._saved_layers if self._core is None else self._core.get_layers()
        return {**self.__dict__, "_core": None, "_saved_layers": layers}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        layers = state["_saved_layers"]
        if layers is not None and len(layers) == 2:  # version 0.1.0 has no cell offsets
            self._saved_layers = (layers[0], layers[1], np.empty(0, np.int32))

    def verify_data(self) -> None:
        """Raise ValueError if `data` was modified after fit. Call this before reading it."""
        if self._checksums is not None:
            rows = convert_search_rows(self.data)
            _core.verify_row_checksums(SINGLE_THREAD_EXECUTION, rows, self._checksums)

    def prepare(self, k: int, n_jobs: int | None) -> _core.QueryIndex:
        """Build the layers and calibrate the beam width for `k` neighbors, if not yet done."""
        if self._core is None:
            execution = _core.ExecutionContext(get_thread_count(n_jobs))
            rows, metric = convert_search_rows(self.data, self._origin), _core.Metric[self.metric]
            self._core = _core.QueryIndex(
                execution,
                rows,
                metric,
                self.target_recall,
                self.seed,
                self._saved_layers,
                self._checksums,
            )
            self._saved_layers = None
        if k not in self._beam_widths:
            execution = _core.ExecutionContext(get_thread_count(n_jobs))
            self._beam_widths[k] = self._core.calibrate_beam_width(
                execution, k, self.target_recall, self.seed
            )
        return self._core

    def query(self, rows: DataMatrix, k: int, n_jobs: int | None) -> Neighbors:
        core = self.prepare(k, n_jobs)
        if isinstance(self.data, np.ndarray) != isinstance(rows, np.ndarray):
            rows = rows.toarray() if is_sparse(rows) else csr_array(as_rows(rows))
        # Counting the CPUs takes longer than querying one row.
        execution = (
            SINGLE_THREAD_EXECUTION
            if rows.shape[0] <= ROWS_PER_BLOCK
            else _core.ExecutionContext(get_thread_count(n_jobs))
        )
        queries = convert_search_rows(rows, self._origin)
        return Neighbors._make(
            core.query(execution, queries, k, self._beam_widths[k], self._is_float64())
        )

    def has_float64_distances(self, k: int) -> bool:
        """Return whether a prepared query for `k` neighbors has float64 precision."""
        return self._beam_widths[k] == 0 and self._is_float64()

    def _is_float64(self) -> bool:
        return bool(get_compute_dtype(self.data) == np.float64)

    def query_fitted_rows(
        self, k: int, n_jobs: int | None, allow_float64: bool = True
    ) -> Neighbors:
        """Return the neighbors of each fitted row, excluding the row itself.

        If `allow_float64` is False, the distances have float32 precision, as in `knn_graph`.
        """
        self.verify_data()
        float64_distances = allow_float64 and self._is_float64()
        rows, metric = convert_search_rows(self.data, self._origin), _core.Metric[self.metric]
        with open_execution_context(n_jobs) as execution:
            indices, distances, unit, _ = _core.build_knn_graph(
                execution,
                rows,
                metric,
                k,
                self.target_recall,
                draw_seed(self.seed),
                float64_distances,
            )
        return Neighbors(distances.astype(np.float64) * unit, indices.astype(np.intp))

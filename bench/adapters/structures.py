"""Heaps, sorted maps, Huffman codes, optimal bins and data cubes."""

from __future__ import annotations

import heapq
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

BIN_COUNT = 20
MIN_CELL_COUNT = 100


def sort_with_nearfield_heap(keys: np.ndarray, n_jobs: int) -> list[float]:
    from nearfield.structures import MinHeap

    heap = MinHeap()
    for key in keys.tolist():
        heap.push(key)
    return [heap.pop() for _ in range(len(keys))]


def sort_with_nearfield_heap_in_bulk(keys: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.structures import MinHeap

    heap = MinHeap()
    heap.push_many(keys)
    return heap.pop_many()


def sort_with_heapq(keys: np.ndarray, n_jobs: int) -> list[float]:
    heap: list[float] = []
    for key in keys.tolist():
        heapq.heappush(heap, key)
    return [heapq.heappop(heap) for _ in range(len(keys))]


def sort_with_nearfield_tree(keys: np.ndarray, n_jobs: int) -> list[float]:
    from nearfield.structures import BinarySearchTree

    tree = BinarySearchTree()
    for key in keys.tolist():
        tree[key] = None
    return [tree.pop_min()[0] for _ in range(len(keys))]


def sort_with_nearfield_tree_in_bulk(keys: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.structures import BinarySearchTree

    tree = BinarySearchTree()
    tree.insert_many(keys)
    return tree.key_array()


def sort_with_sorted_dict(keys: np.ndarray, n_jobs: int) -> list[float]:
    from sortedcontainers import SortedDict

    tree = SortedDict()
    for key in keys.tolist():
        tree[key] = None
    return [tree.popitem(0)[0] for _ in range(len(keys))]


def round_trip_nearfield_huffman(text: np.ndarray, n_jobs: int) -> np.ndarray:
    from nearfield.structures import HuffmanTree

    tree = HuffmanTree.from_data(data := text.tobytes())
    return np.frombuffer(tree.decode(tree.encode(data)), np.uint8)


def round_trip_bitarray_huffman(text: np.ndarray, n_jobs: int) -> np.ndarray:
    from bitarray import bitarray, decodetree
    from bitarray.util import huffman_code

    codes = huffman_code(dict(enumerate(np.bincount(text).tolist())))
    message = bitarray()
    message.encode(codes, text.tobytes())
    return np.frombuffer(bytes(message.decode(decodetree(codes))), np.uint8)


def compute_nearfield_bins(values: np.ndarray, n_jobs: int) -> list[np.ndarray]:
    from nearfield.tables import optimal_bins

    return optimal_bins(values, BIN_COUNT).bins


def compute_ckmeans_bins(values: np.ndarray, n_jobs: int) -> list[np.ndarray]:
    from ckmeans import ckmeans

    return ckmeans(values, BIN_COUNT)


def _create_data_frame(table: np.ndarray) -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame(dict(zip("abcdefm", table.T, strict=True)))


def compute_nearfield_cube(table: np.ndarray, n_jobs: int) -> pd.DataFrame:
    from nearfield.tables import cube

    return cube(
        _create_data_frame(table), list("abcdef"), "m", min_count=MIN_CELL_COUNT, n_jobs=n_jobs
    ).cells


def compute_duckdb_cube(table: np.ndarray, n_jobs: int) -> pd.DataFrame:
    import duckdb

    connection = duckdb.connect(config={"threads": n_jobs})
    connection.register("facts", _create_data_frame(table))
    query = """SELECT a, b, c, d, e, f, count(*) AS count, sum(m) AS sum FROM facts
               GROUP BY CUBE (a, b, c, d, e, f) HAVING count(*) >= ?"""
    return connection.execute(query, [MIN_CELL_COUNT]).df()

"""Query indexes. Each function builds one, and yields search functions of increasing recall."""

from collections.abc import Callable, Iterator

import numpy as np

from ..data.datasets import Matrix
from .knn_graphs import find_top_products, normalize_for_faiss

SearchFunction = Callable[[Matrix], np.ndarray]
SearchFunctions = Iterator[SearchFunction]

BEAM_WIDTHS = [round(10 * 1.15**step) for step in range(32)]
EPSILONS = np.arange(0, 0.5, 0.02)


def build_nearfield(X: Matrix, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from nearfield.neighbors import NearestNeighbors

    index = NearestNeighbors(k, metric=metric, n_jobs=n_jobs).fit(X)
    yield lambda queries: index.kneighbors(queries)[1]


def build_hnswlib(X: np.ndarray, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from hnswlib import Index

    index = Index("cosine" if metric == "cosine" else "l2", X.shape[1])
    index.init_index(len(X))
    index.set_num_threads(n_jobs)
    index.add_items(X)
    for beam_width in BEAM_WIDTHS:
        index.set_ef(beam_width)
        yield lambda queries: index.knn_query(queries, k)[0]


def build_faiss_hnsw(X: np.ndarray, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    import faiss

    index = faiss.IndexHNSWFlat(X.shape[1], 32)
    index.add(normalize_for_faiss(X, metric))
    for beam_width in BEAM_WIDTHS:
        index.hnsw.efSearch = beam_width
        yield lambda queries: index.search(normalize_for_faiss(queries, metric), k)[1]


def build_symphonyqg(X: np.ndarray, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from rabitqlib import SymqgIndex

    index = SymqgIndex(X.shape[1], max_degree=32, metric="cosine" if metric == "cosine" else "l2")
    index.add(X, num_threads=n_jobs)
    for beam_width in BEAM_WIDTHS:
        yield lambda queries, beam_width=beam_width: index.search(
            queries, k, beam_width, num_threads=n_jobs if len(queries) > 1 else 1
        )[0]


def build_pynndescent(X: np.ndarray, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from pynndescent import NNDescent

    index = NNDescent(X, metric, n_jobs=n_jobs, parallel_batch_queries=True)
    index.prepare()
    for epsilon in EPSILONS:
        yield lambda queries, epsilon=epsilon: index.query(queries, k, epsilon)[0]


def build_rinnd(X: np.ndarray, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from rinnd import RINND

    index = RINND(X, metric=metric, n_jobs=n_jobs)
    index.query(X[:1], k)
    for epsilon in EPSILONS:
        yield lambda queries, epsilon=epsilon: index.query(queries, k, epsilon)[0]


def build_sklearn(X: Matrix, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=n_jobs).fit(X)
    yield lambda queries: index.kneighbors(queries)[1]


def build_sparse_dot_topn(X: Matrix, n_jobs: int, k: int, metric: str) -> SearchFunctions:
    postings = X.T.tocsr()
    yield lambda queries: find_top_products(queries, postings, k, n_jobs)

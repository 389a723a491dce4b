"""Construction of k-nearest-neighbor graphs. A row may list itself in addition to `k` neighbors."""

import numpy as np

from ..data.datasets import Matrix


def build_nearfield(X: Matrix, n_jobs: int, k: int, metric: str) -> np.ndarray:
    from nearfield.neighbors import knn_graph

    return knn_graph(X, k, metric=metric, n_jobs=n_jobs).indices


def build_pynndescent(X: Matrix, n_jobs: int, k: int, metric: str, k_factor: int = 1) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(X, metric, n_neighbors=k_factor * k + 1, n_jobs=n_jobs).neighbor_graph[0]


def build_rinnd(X: np.ndarray, n_jobs: int, k: int, metric: str, k_factor: int = 1) -> np.ndarray:
    from rinnd import RINND

    index = RINND(X, metric=metric, n_neighbors=k_factor * k + 1, graph_only=True, n_jobs=n_jobs)
    return index.neighbor_graph[0]


def build_faiss_ivf(X: np.ndarray, n_jobs: int, k: int, metric: str) -> np.ndarray:
    import faiss

    X = normalize_for_faiss(X, metric)
    index = faiss.index_factory(X.shape[1], "IVF256,Flat")
    index.train(X)
    index.add(X)
    index.nprobe = 9
    return index.search(X, k + 1)[1]


def build_faiss_exact(X: np.ndarray, n_jobs: int, k: int, metric: str) -> np.ndarray:
    import faiss

    X = normalize_for_faiss(X, metric)
    return faiss.knn(X, X, k + 1)[1]


def build_sparse_dot_topn(X: Matrix, n_jobs: int, k: int, metric: str) -> np.ndarray:
    return find_top_products(X, X.T.tocsr(), k + 1, n_jobs)


def build_sklearn(X: Matrix, n_jobs: int, k: int, metric: str) -> np.ndarray:
    from sklearn.neighbors import NearestNeighbors

    index = NearestNeighbors(n_neighbors=k, metric=metric, n_jobs=n_jobs).fit(X)
    return index.kneighbors(return_distance=False)


def normalize_for_faiss(X: np.ndarray, metric: str) -> np.ndarray:
    return X / np.linalg.norm(X, axis=1, keepdims=True) if metric == "cosine" else X


def find_top_products(queries: Matrix, postings: Matrix, k: int, n_jobs: int) -> np.ndarray:
    """Return the cosine neighbors of unit-length rows, padded with -1 where products are zero."""
    from sparse_dot_topn import sp_matmul_topn

    products = sp_matmul_topn(queries, postings, top_n=k, n_threads=n_jobs)
    indices = np.full((queries.shape[0], k), -1)
    indices[np.arange(k) < np.diff(products.indptr)[:, None]] = products.indices
    return indices

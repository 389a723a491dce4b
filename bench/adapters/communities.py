"""Clustering without a given count. The functions of rows return a `Levels`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..case import Workloads, discard_output
from ..data.datasets import Matrix
from ..environment import is_smoke_test
from . import PeerUnavailableError

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"  # of both BERTopic and nearfield


class Levels(NamedTuple):
    default: np.ndarray  # -1 marks noise
    layers: list[np.ndarray]


def run_nearfield(X: np.ndarray, n_jobs: int, seed: int = 0) -> Levels:
    from nearfield.cluster import MultilevelClustering

    model = MultilevelClustering(random_state=seed, n_jobs=n_jobs).fit(X)
    return Levels(model.labels_, model.levels_)


def run_evoc(X: np.ndarray, n_jobs: int, seed: int = 0) -> Levels:
    import evoc_rs

    evoc_rs.set_num_threads(n_jobs)
    model = evoc_rs.EVoC(seed=seed).fit(X)
    return Levels(model.labels_, list(model.cluster_layers_))


def run_umap_hdbscan(X: np.ndarray, n_jobs: int, seed: int = 0) -> Levels:
    """Use BERTopic's defaults. They set no seed, which would also limit UMAP to one thread."""
    from sklearn.cluster import HDBSCAN
    from umap import UMAP

    points = UMAP(15, n_components=5, min_dist=0, metric="cosine", n_jobs=n_jobs).fit_transform(X)
    labels = HDBSCAN(min_cluster_size=10, copy=False).fit_predict(points)
    return Levels(labels, [labels])


def prepare_nearfield_topics(texts: list[str], n_jobs: int) -> Workloads:
    """Yield workloads for named clusters, including loading the encoder, and then for the map."""
    from nearfield.workflow import DatasetMap

    dataset_map = DatasetMap(encoder=None if is_smoke_test() else "auto", n_jobs=n_jobs)

    def find_topics() -> Levels:
        _ = dataset_map.fit(texts).cluster_names_
        return Levels(dataset_map.clusters_.labels_, dataset_map.clusters_.levels_)

    yield find_topics
    yield discard_output(lambda: dataset_map.embedding_)


def prepare_bertopic(texts: list[str], n_jobs: int) -> Workloads:
    """Use the default pipeline, and for the map the UMAP settings of `visualize_documents`."""
    if is_smoke_test():
        raise PeerUnavailableError("the smoke test downloads no model")
    from bertopic import BERTopic
    from sentence_transformers import SentenceTransformer
    from umap import UMAP

    embeddings = []

    def find_topics() -> Levels:
        embeddings.append(SentenceTransformer(DEFAULT_ENCODER).encode(texts))
        labels = np.array(BERTopic().fit_transform(texts, embeddings[0])[0])
        return Levels(labels, [labels])

    yield find_topics
    yield discard_output(lambda: UMAP(10, min_dist=0, metric="cosine").fit(embeddings[0]))


def prepare_nearfield_leiden(weights: Matrix, n_jobs: int) -> Callable[[], np.ndarray]:
    from nearfield.cluster import Leiden

    return lambda: Leiden(n_jobs=n_jobs).fit(weights).labels_


def prepare_igraph_leiden(weights: Matrix, n_jobs: int) -> Callable[[], np.ndarray]:
    from igraph import Graph
    from scipy.sparse import triu

    edges = triu(weights).tocoo()
    graph = Graph(weights.shape[0], np.column_stack([edges.row, edges.col]))
    graph.es["weight"] = edges.data
    return lambda: np.array(graph.community_leiden("modularity", weights="weight").membership)

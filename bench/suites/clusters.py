"""Clustering without a given count. Names are COLLECTION/TASK."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import mode
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

from nearfield.cluster import Leiden, MultilevelClustering
from nearfield.neighbors import NearestNeighbors, knn_graph
from nearfield.workflow import DatasetMap

from ..adapters import communities
from ..case import Case, Scores, Workloads, create_implementation
from ..data import datasets
from ..data.cache import ensure_cached_file
from ..data.datasets import Dataset, DatasetLoader
from ..environment import is_smoke_test, limit_size
from ..timing import RepeatPolicy

CLUSTERERS = {
    "nearfield": communities.run_nearfield,
    "evoc_rs": communities.run_evoc,
    "umap+hdbscan": communities.run_umap_hdbscan,
}
TOPIC_MODELS = {
    "nearfield": communities.prepare_nearfield_topics,
    "bertopic": communities.prepare_bertopic,
}
LEIDEN = {
    "nearfield": communities.prepare_nearfield_leiden,
    "igraph": communities.prepare_igraph_leiden,
}


def build_cases() -> dict[str, Case]:
    loaders = {
        name: partial(_load_text_features, name, load_texts)
        for name, load_texts in datasets.get_text_loaders(20_000).items()
    }
    loaders |= {"digits": _load_digits, "fashion50": datasets.load_fashion50}
    levels = {name: partial(_prepare_levels, run) for name, run in CLUSTERERS.items()}
    seeds = {
        name: create_implementation(partial(_run_seeds, run)) for name, run in CLUSTERERS.items()
    }
    leiden = {name: partial(_prepare_leiden, prepare) for name, prepare in LEIDEN.items()}
    repeats, cases = RepeatPolicy(3, max_total_seconds=10), {}
    for name, load_data in loaders.items():
        load_weights = partial(_load_weights, load_data)
        cases[f"{name}/levels"] = Case(name, load_data, levels, _score_levels, repeats)
        cases[f"{name}/seeds"] = Case(name, load_data, seeds, _score_seeds)
        cases[f"{name}/leiden"] = Case(name, load_weights, leiden, _score_modularity, repeats)
    topics = {name: partial(_prepare_topics, prepare) for name, prepare in TOPIC_MODELS.items()}
    for name, load_texts in datasets.get_text_loaders(20_000).items():
        cases[f"{name}/from-text"] = Case(
            name,
            load_texts,
            topics,
            partial(_score_topics, loaders[name]),
            warm_up_row_count=4200,  # UMAP searches fewer than 4,096 rows by brute force
            stages=("named clusters", "map"),
        )
    cases["million"] = Case(
        "fashion_million",
        datasets.load_fashion_million,
        {"nearfield": _prepare_graph_and_clusters},
        stages=("graph", "clusters"),
    )
    return cases


def _load_text_features(name: str, load_texts: DatasetLoader) -> Dataset:
    """Return the features that the commands cluster."""
    texts = load_texts()

    def write_features(path: Path) -> None:
        np.save(
            path, DatasetMap(encoder=None if is_smoke_test() else "auto").fit(texts.X).features_
        )

    return Dataset(np.load(ensure_cached_file(f"features-{name}.npy", write_features)), texts.y)


def _load_digits() -> Dataset:
    X, y = load_digits(return_X_y=True)
    return Dataset(X.astype(np.float32), y)[: limit_size(len(y))]


def _load_weights(load_data: DatasetLoader) -> Dataset:
    dataset = load_data()
    return Dataset(Leiden(n_iterations=1).fit(dataset.X).affinity_matrix_, dataset.y)


def _prepare_levels(run: Callable, dataset: Dataset, n_jobs: int) -> Workloads:
    yield partial(run, dataset.X, n_jobs)


def _prepare_topics(prepare: Callable, dataset: Dataset, n_jobs: int) -> Workloads:
    yield from prepare(dataset.X, n_jobs)


def _run_seeds(run: Callable, dataset: Dataset, n_jobs: int) -> list[np.ndarray]:
    return [run(dataset.X, n_jobs, seed).default for seed in range(3)]


def _prepare_leiden(prepare: Callable, dataset: Dataset, n_jobs: int) -> Workloads:
    yield prepare(dataset.X, n_jobs)


def _prepare_graph_and_clusters(dataset: Dataset, n_jobs: int) -> Workloads:
    graphs = []
    yield lambda: graphs.append(knn_graph(dataset.X, n_jobs=n_jobs))
    yield lambda: MultilevelClustering(n_jobs=n_jobs).fit(graphs[0])


def _assign_noise(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Give each noise row the most frequent label of its nearest clustered rows."""
    is_noise, labels = labels < 0, labels.copy()
    if is_noise.any() and (~is_noise).sum() >= 10:
        indices = NearestNeighbors(10).fit(X[~is_noise]).kneighbors(X[is_noise])[1]
        labels[is_noise] = mode(labels[~is_noise][indices], axis=1).mode
    return labels


def _score_levels(dataset: Dataset, levels: communities.Levels) -> Scores:
    scores = [
        adjusted_rand_score(dataset.y, _assign_noise(dataset.X, labels))
        for labels in (levels.default, *levels.layers)
    ]
    return {"clusters": levels.default.max() + 1, "ARI": scores[0], "best level": max(scores)}


def _score_topics(load_features: DatasetLoader, _: Dataset, levels: communities.Levels) -> Scores:
    return _score_levels(load_features(), levels) | {"noise": np.mean(levels.default < 0)}


def _score_seeds(dataset: Dataset, labelings: list[np.ndarray]) -> Scores:
    first, *others = (_assign_noise(dataset.X, labels) for labels in labelings)
    return {"ARI between seeds": np.mean([adjusted_rand_score(first, other) for other in others])}


def _score_modularity(dataset: Dataset, labels: np.ndarray) -> Scores:
    edges, volumes = dataset.X.tocoo(), np.bincount(labels, dataset.X.sum(axis=1))
    inner_weight = edges.data[labels[edges.row] == labels[edges.col]].sum()
    return {"modularity": inner_weight / volumes.sum() - np.square(volumes / volumes.sum()).sum()}

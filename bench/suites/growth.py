"""Time and added memory on 30,000 and 300,000 rows. Names are ESTIMATOR/ROW_COUNT."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from nearfield import cluster, decomposition, graphical, manifold, neighbors, supervised
from nearfield.semi_supervised import LabelPropagation
from nearfield.text import LatentDirichletAllocation

from ..case import Case, Isolation, Workloads
from ..data.datasets import Dataset, limit_rows, load_fashion_million

Task = Callable[[np.ndarray, np.ndarray], object]

ROW_COUNTS = 30_000, 300_000
TASKS: dict[str, Task] = {
    "knn_graph": lambda X, y: neighbors.knn_graph(X),
    "NearestNeighbors": lambda X, y: neighbors.NearestNeighbors().fit(X).kneighbors(X),
    "TSNE": lambda X, y: manifold.TSNE().fit(X),
    "LargeVis": lambda X, y: manifold.LargeVis().fit(X),
    "KMeans": lambda X, y: cluster.KMeans(20, random_state=0).fit(X),
    "BFR": lambda X, y: cluster.BFR(20, random_state=0).fit(X),
    "GaussianMixture": lambda X, y: cluster.GaussianMixture(10, max_iter=10, random_state=0).fit(X),
    "AgglomerativeClustering": (
        lambda X, y: cluster.AgglomerativeClustering(10, n_neighbors=15).fit(X)
    ),
    "SpectralClustering": lambda X, y: cluster.SpectralClustering(10).fit(X),
    "LabelPropagation": lambda X, y: LabelPropagation().fit(X, _keep_first_labels(y)),
    "LogisticRegression": lambda X, y: supervised.LogisticRegression().fit(X, y),
    "LinearSVC": lambda X, y: supervised.LinearSVC().fit(X, y),
    "DecisionTreeClassifier": lambda X, y: supervised.DecisionTreeClassifier().fit(X, y),
    "PCA": lambda X, y: decomposition.PCA(10).fit_transform(X),
    "GaussianHMM": lambda X, y: graphical.GaussianHMM(10, n_iter=10, random_state=0).fit(X),
    "LatentDirichletAllocation": (
        lambda X, y: LatentDirichletAllocation(20, max_iter=20).fit(X > 0.7)
    ),
}

_load_largest_input = cache(limit_rows(load_fashion_million, max(ROW_COUNTS)))


def build_cases() -> dict[str, Case]:
    return {
        f"{name}/{row_count}": Case(
            f"{row_count:,} rows of fashion_million",
            partial(_load_rows, row_count),
            {"nearfield": partial(_prepare_task, task)},
            isolation=Isolation.FORK,
            warm_up_row_count=500,
        )
        for name, task in TASKS.items()
        for row_count in ROW_COUNTS
    }


def _load_rows(row_count: int) -> Dataset:
    return _load_largest_input()[:row_count]


def _prepare_task(task: Task, dataset: Dataset, n_jobs: int) -> Workloads:
    yield partial(task, dataset.X, dataset.y)


def _keep_first_labels(y: np.ndarray) -> np.ndarray:
    return np.where(np.arange(len(y)) < 100, y.astype(int), -1)

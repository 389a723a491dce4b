"""The main calls on one thread and on more. A ratio is the speedup of the most threads over it."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from nearfield.cluster import KMeans
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import knn_graph
from nearfield.text import TextClassifier, Word2Vec
from nearfield.workflow import DatasetMap

from ..case import Case, Implementation, Workloads, create_implementation, discard_output
from ..data.datasets import Dataset, load_fashion50, sample_glosses
from ..timing import RepeatPolicy

THREAD_COUNTS = 16, 4, 2, 1
GLOSS_COUNT, LABEL_COUNT = 100_000, 500
WORKFLOW_STAGES = "features", "graph", "embedding", "clusters", "names", "labels", "page"
MATRIX_CALLS: dict[str, Callable[[Dataset, int], Any]] = {
    "knn15": lambda data, n_jobs: knn_graph(data.X, n_jobs=n_jobs),
    "tsne": lambda data, n_jobs: TSNE(random_state=0, n_jobs=n_jobs).fit(data.X),
    "largevis": lambda data, n_jobs: LargeVis(random_state=0, n_jobs=n_jobs).fit(data.X),
    "kmeans": lambda data, n_jobs: KMeans(100, random_state=0, n_jobs=n_jobs).fit(data.X),
}
TEXT_CALLS: dict[str, Callable[[Dataset, int], Any]] = {
    "word2vec": lambda data, n_jobs: Word2Vec(random_state=0, n_jobs=n_jobs).fit(data.X),
    "classifier": lambda data, n_jobs: TextClassifier(random_state=0, n_jobs=n_jobs).fit(
        data.X, data.y
    ),
}


def build_cases() -> dict[str, Case]:
    glosses = f"{GLOSS_COUNT:,} glosses", partial(sample_glosses, GLOSS_COUNT)
    cases = {
        name: Case(*source, _vary_threads(create_implementation(call)), None, RepeatPolicy(2))
        for source, calls in [(("fashion50", load_fashion50), MATRIX_CALLS), (glosses, TEXT_CALLS)]
        for name, call in calls.items()
    }
    workflow = Case(*glosses, _vary_threads(_prepare_workflow), stages=WORKFLOW_STAGES)
    return cases | {"workflow": workflow}


def _vary_threads(implementation: Implementation) -> dict[str, Implementation]:
    def prepare_workloads(thread_count: int, data: Any, n_jobs: int) -> Workloads:
        with threadpool_limits(thread_count):
            yield from implementation(data, thread_count)

    counts = [count for count in THREAD_COUNTS if count <= cpu_count()]
    return {f"n_jobs={count}": partial(prepare_workloads, count) for count in counts}


def _prepare_workflow(dataset: Dataset, n_jobs: int) -> Workloads:
    dataset_map = DatasetMap(encoder=None, n_jobs=n_jobs).fit(dataset.X)
    for name in "features_", "graph_", "embedding_", "clusters_", "cluster_names_":
        yield discard_output(partial(getattr, dataset_map, name))
    is_labeled = np.arange(len(dataset.y)) < min(LABEL_COUNT, len(dataset.y) // 2)
    labels = np.where(is_labeled, np.char.mod("class %d", dataset.y), None)
    yield partial(dataset_map.fill_labels, labels)
    yield partial(dataset_map.export, "map.html")

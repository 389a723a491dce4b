"""Input generators and brute-force references that the tests of several topics share."""

import gc
import os
import signal
import subprocess
import sys
import textwrap
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

METRICS = ["euclidean", "manhattan", "cosine", "correlation"]


def make_curved_manifold(row_count, column_count=24, intrinsic_dimension=6, seed=0):
    """Return rows on a nonlinear low-dimensional manifold, which approximates real data."""
    generator = np.random.default_rng(seed)
    latent = generator.standard_normal((row_count, intrinsic_dimension))
    mixing = generator.standard_normal((intrinsic_dimension, column_count))
    return np.tanh(latent @ mixing / 2).astype(np.float32)


def make_blobs(row_count, column_count=10, cluster_count=4, seed=0):
    """Return rows and labels of clusters that are disconnected in the neighbor graph."""
    labels = np.arange(row_count) % cluster_count
    noise = np.random.default_rng(seed).standard_normal((row_count, column_count))
    return noise + 30 * np.eye(cluster_count, column_count)[labels], labels


def make_overlapping_classes(row_count=300, column_count=8, class_count=2, seed=0):
    """Return rows and labels of inseparable classes. About a third of the values are zero."""
    labels = np.arange(row_count) % class_count
    directions = np.random.default_rng(99).standard_normal((class_count, column_count))
    centers = directions * 1.5 / column_count**0.5
    X = np.random.default_rng(seed).standard_normal((row_count, column_count)) + centers[labels]
    return np.where(np.abs(X) < 0.4, 0, X), labels


def make_count_matrix(row_count, vocabulary_size, topic_count=6, seed=0):
    """Return sparse counts of 30 words per row, Zipf-distributed per topic, and the topics."""
    generator = np.random.default_rng(seed)
    labels = np.arange(row_count) % topic_count
    word_orders = np.array([generator.permutation(vocabulary_size) for _ in range(topic_count)])
    ranks = (vocabulary_size ** generator.random((row_count, 30))).astype(int) - 1
    coordinates = np.repeat(np.arange(row_count), 30), word_orders[labels[:, None], ranks].ravel()
    return csr_array((np.ones(ranks.size), coordinates), shape=(row_count, vocabulary_size)), labels


def make_topic_texts(text_count, topic_count=4, vocabulary_size=40, length=12, seed=0):
    """Return texts and their topics. Two thirds of the words, like "t2w17", are topic-specific."""
    generator = np.random.default_rng(seed)
    labels = generator.integers(topic_count, size=text_count)
    ranks = (vocabulary_size ** generator.random((text_count, length))).astype(int)
    is_topical = generator.random((text_count, length)) < 2 / 3
    texts = [
        " ".join(
            f"t{label}w{rank}" if is_topic_word else f"any{rank}"
            for rank, is_topic_word in zip(*row, strict=True)
        )
        for label, *row in zip(labels, ranks, is_topical, strict=True)
    ]
    return texts, labels


def get_data_path(name):
    """Return the path of a public data set in the directory NEARFIELD_TEST_DATA, or skip."""
    if "NEARFIELD_TEST_DATA" not in os.environ:
        pytest.skip("NEARFIELD_TEST_DATA is not set")
    return Path(os.environ["NEARFIELD_TEST_DATA"]) / name


def load_sms():
    """Return the SMS messages and their labels."""
    lines = get_data_path("sms.tsv").read_text("utf-8").rstrip("\n").split("\n")
    labels, texts = zip(*(line.split("\t", 1) for line in lines), strict=True)
    return list(texts), np.array(labels)


def compute_distances(A, B, metric="euclidean"):
    """Return all float64 distances between the rows of `A` and `B`."""
    A, B = A.astype(np.float64), B.astype(np.float64)
    if metric == "manhattan" or A.size * len(B) < 10**7:
        return cdist(A, B, metric.replace("manhattan", "cityblock"))
    # On large input, cdist would take longer than the search under test.
    distances, is_accurate = estimate_distances(A, B, metric)
    for row, row_distances, row_is_accurate in zip(A, distances, is_accurate, strict=True):
        columns = np.flatnonzero(~row_is_accurate)
        row_distances[columns] = cdist([row], B[columns], metric)[0]
    return distances


@np.errstate(all="ignore")
def estimate_distances(A, B, metric):
    """Return distances from a matrix product, and where cancellation costs at most 3 digits."""
    if metric == "euclidean":
        squared_norms = np.add.outer(np.square(A).sum(axis=1), np.square(B).sum(axis=1))
        squared_distances = squared_norms - 2 * A @ B.T
        return np.sqrt(squared_distances), squared_distances > 1e-3 * squared_norms
    if metric == "correlation":
        A, B = (rows - rows.mean(axis=1, keepdims=True) for rows in (A, B))
    A, B = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (A, B))
    distances = 1 - A @ B.T
    return distances, distances > 1e-3


def compute_true_distances(X, row_indices, metric="euclidean"):
    """Return float64 distances from `row_indices` to all rows, with infinite self-distances."""
    distances = compute_distances(X[row_indices], X, metric)
    distances[np.arange(len(row_indices)), row_indices] = np.inf
    return distances


def compute_recall(graph, X, sample_size=400):
    """Return the fraction of the graph's neighbors within the true k-th neighbor distance."""
    row_indices = np.random.default_rng(1).permutation(len(X))[:sample_size]
    distances = compute_true_distances(X, row_indices, graph.metric)
    kth_distances = np.partition(distances, graph.n_neighbors - 1)[:, [graph.n_neighbors - 1]]
    neighbor_distances = np.take_along_axis(distances, graph.indices[row_indices], 1)
    return np.mean(neighbor_distances <= kth_distances * (1 + 1e-6))


def assert_valid_graph(graph):
    """Assert that each row's neighbors are distinct, exclude the row, and ascend by distance."""
    n_rows = graph.n_samples
    assert graph.indices.min() >= 0
    assert graph.indices.max() < n_rows
    assert (graph.indices != np.arange(n_rows)[:, None]).all()
    assert (np.diff(np.sort(graph.indices)) > 0).all()
    assert np.isfinite(graph.distances).all()
    assert (np.diff(graph.distances) >= 0).all()


def save_and_memory_map(array, path):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def measure_peak_allocation(operation):
    """Return the peak number of bytes that Python and NumPy allocate during `operation()`.

    The minimum of two calls excludes one-time allocations: imports, caches and resizes of the
    interpreter's tables. The garbage collector is off, because earlier tests determine its timing.
    Under a sanitizer, NumPy does not reuse temporary arrays, so `~f(X)` allocates twice.
    """
    peaks = []
    for _ in range(2):
        gc.disable()
        tracemalloc.start()
        try:
            operation()
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
            gc.enable()
    return min(peaks)


def assert_interruptible(operation):
    """Assert that the handler of SIGINT interrupts `operation()`, which would run much longer.

    The timer counts CPU time, so the signal arrives at the same stage on a loaded machine. It
    repeats, because Python discards an exception that is raised in a finalizer.
    """
    previous_handler = signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, 0.4, 60)
    try:
        with pytest.raises(KeyboardInterrupt):
            operation()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous_handler)


def skip_under_sanitizer(sanitizer, reason):
    return pytest.mark.skipif(os.getenv("NEARFIELD_SANITIZER") == sanitizer, reason=reason)


def format_call(function, *args):
    """Return code that imports the module-level `function` from its file and calls it."""
    path = Path(function.__code__.co_filename)
    return (
        f"import sys; sys.path.insert(0, {str(path.parent)!r}); "
        f"import {path.stem}; {path.stem}.{function.__name__}(*{args!r})"
    )


def run_python(code, **environment):
    """Run `code` in a subprocess that can import this module, and return its standard output."""
    path = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, "PYTHONPATH": path, **environment},
        capture_output=True,
        text=True,
        timeout=900,  # only detects a deadlock
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()

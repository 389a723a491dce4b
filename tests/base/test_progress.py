import itertools

import numpy as np
import pytest

from helpers import assert_interruptible, make_count_matrix, make_curved_manifold
from nearfield import _core
from nearfield.cluster import KMeans, MSTClustering, linkage
from nearfield.graphical import CategoricalHMM
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import NearestNeighbors, knn_graph
from nearfield.reinforcement import Sarsa, TabularMDP
from nearfield.structures import josephus, josephus_order
from nearfield.supervised import SVC, DecisionTreeRegressor, Perceptron
from nearfield.tables import optimal_bins
from nearfield.text import LatentDirichletAllocation, TextClassifier, Word2Vec


def make_noise():
    return np.random.default_rng(0).random((600_000, 64), np.float32)


# Name -> (input factory, job). Each job takes minutes or more unless it is interrupted.
LONG_JOBS = {
    "exact search": (make_noise, lambda X: knn_graph(X, target_recall=1)),
    "NN-descent": (make_noise, lambda X: knn_graph(X, metric="manhattan")),
    "cell search": (lambda: make_curved_manifold(600_000, 64, intrinsic_dimension=20), knn_graph),
    "sparse search": (lambda: make_count_matrix(400_000, 5000)[0], knn_graph),
    "indexing": (make_noise, NearestNeighbors().fit),
    "LargeVis": (lambda: make_curved_manifold(2000), LargeVis(samples_per_row=10**9).fit),
    "reading a corpus": (lambda: itertools.repeat("to be"), Word2Vec().fit),
    "word vectors": (lambda: ["to be or not"] * 50_000, Word2Vec(epochs=10**9).fit),
    "classifier": (lambda: ["a", "b"] * 5000, lambda x: TextClassifier(epochs=10**9).fit(x, x)),
    "Ward's linkage": (make_noise, linkage),
    "spanning tree": (make_noise, MSTClustering().fit),
    "k-means": (make_noise, KMeans(50_000).fit),
    "binary SVM": (make_noise, lambda X: SVC().fit(X, np.arange(len(X)) % 2)),
    "multiclass SVM": (make_noise, lambda X: SVC().fit(X, np.arange(len(X)) % 5)),
    "perceptron": (
        lambda: make_curved_manifold(2000),
        lambda X: Perceptron(tol=None, max_iter=10**9).fit(X, X[:, 0] > 0),
    ),
    "decision tree": (
        lambda: np.arange(10**6),
        lambda x: DecisionTreeRegressor().fit(x[:, None], x % 2),
    ),
    "LDA": (
        lambda: make_count_matrix(2000, 500)[0],
        LatentDirichletAllocation(max_iter=10**9).fit,
    ),
    "Baum-Welch": (lambda: np.arange(9000) % 7, CategoricalHMM(3, n_iter=10**9, tol=-np.inf).fit),
    "Baum-Welch, many states": (
        lambda: np.arange(20_000) % 3,
        CategoricalHMM(1000, n_iter=10**9, tol=-np.inf).fit,
    ),
    "SARSA": (lambda: TabularMDP([[[(1, 0, 1, False)]]]), Sarsa(max_steps=10**15).fit),
    "Josephus": (lambda: 2**60, lambda n: josephus(n, n)),
    "Josephus order": (lambda: 10**6, lambda n: josephus_order(n, n // 3, method="circle")),
    "ordered bins": (lambda: np.r_[1, np.arange(10**6)], lambda x: optimal_bins(x, 50, sort=False)),
    "t-SNE": (
        lambda: make_curved_manifold(2000),
        TSNE(max_iter=10**9, min_grad_norm=0, n_iter_without_progress=10**9).fit,
    ),
}


@pytest.mark.parametrize(("make_input", "run_job"), LONG_JOBS.values(), ids=LONG_JOBS)
def test_signal_interrupts_job_and_later_calls_succeed(make_input, run_job):
    X = make_input()
    assert_interruptible(lambda: run_job(X))
    assert knn_graph([[0], [1], [3]], 1).indices.ravel().tolist() == [1, 0, 1]


def test_progress_increases_from_zero_to_one():
    reports = []
    execution = _core.ExecutionContext(2, lambda stage, fraction: reports.append((stage, fraction)))
    _core.build_knn_graph(
        execution, make_curved_manifold(30_000), _core.Metric.euclidean, 15, 0.99, 0
    )
    assert (reports[0], reports[-1]) == (("neighbors", 0), ("neighbors", 1))
    assert reports == sorted(reports)


@pytest.mark.parametrize("verbose", [False, True])
def test_progress_is_printed_only_if_verbose(capfd, verbose):
    TSNE(verbose=verbose).fit(make_curved_manifold(100))
    out, err = capfd.readouterr()
    assert out == ""
    assert ("neighbors" in err and "layout" in err) if verbose else err == ""

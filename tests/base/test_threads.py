from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from base.subprocess_cases import print_forked_results_match
from helpers import (
    format_call,
    make_count_matrix,
    make_curved_manifold,
    run_python,
    skip_under_sanitizer,
)
from nearfield._runtime import get_thread_count
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import knn_graph

X = make_curved_manifold(7000, 40)

JOBS = {
    "NN-descent graph": lambda **options: knn_graph(X, 20, **options).distances,
    "cosine graph": lambda **options: knn_graph(X, metric="cosine", **options).indices,
    "t-SNE": lambda **options: TSNE(max_iter=60, **options).fit_transform(X),
    "t-SNE, spectral, 3-d": lambda **options: TSNE(
        3, init="spectral", max_iter=40, **options
    ).fit_transform(X[:3000]),
    "LargeVis": lambda **options: LargeVis(samples_per_row=200, **options).fit_transform(X),
    "LargeVis, sparse, 5-d": lambda **options: LargeVis(
        5, samples_per_row=200, **options
    ).fit_transform(make_count_matrix(3000, 2000)[0]),
    "exact t-SNE": lambda **options: TSNE(method="exact", max_iter=40, **options).fit_transform(
        X[:600]
    ),
}
KERNEL_JOBS = {"t-SNE", "LargeVis, sparse, 5-d", "exact t-SNE"}


@pytest.mark.parametrize(
    "run_job",
    [
        pytest.param(job, id=name, marks=[pytest.mark.kernels] if name in KERNEL_JOBS else [])
        for name, job in JOBS.items()
    ],
)
def test_seeded_result_is_bitwise_equal_for_any_n_jobs(run_job):
    one, two, five = (run_job(random_state=7, n_jobs=n_jobs) for n_jobs in (1, 2, 5))
    assert one.tobytes() == two.tobytes() == five.tobytes()


def test_input_is_large_enough_for_nn_descent():
    assert not knn_graph(X, 20).exact


def test_different_seeds_return_different_embeddings():
    assert not np.array_equal(*(JOBS["exact t-SNE"](random_state=seed) for seed in (1, 2)))


def test_concurrent_calls_match_serial_call():
    def run_job(_):
        return JOBS["t-SNE"](random_state=0, n_jobs=3).tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(run_job, range(3))) == {run_job(0)}


@skip_under_sanitizer("thread", reason="the sanitizer hangs if a forked child starts threads")
def test_forked_child_uses_threads_after_multithreaded_parent():
    assert run_python(format_call(print_forked_results_match)) == "True"


def test_n_jobs_follows_scikit_learn_within_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [get_thread_count(n_jobs) for n_jobs in (None, -1, -9, 3)] == [1, 1, 1, 3]
    with pytest.raises(ValueError, match="n_jobs"):
        get_thread_count(0)

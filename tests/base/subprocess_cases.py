"""Test cases that need a new interpreter. Tests run them through `helpers.format_call`.

This module imports no subpackage at the top level, because one case inspects `sys.modules`.
"""

import multiprocessing
import signal
import sys
from pathlib import Path

import nearfield


def raise_signal_during_write(file_name, signal_number):
    from nearfield._atomic_write import open_atomic

    signal.signal(signal_number, signal.SIG_DFL)
    with open_atomic(Path(file_name)) as file:
        file.write(b"partial")
        signal.raise_signal(signal_number)


def print_imported_dependencies():
    nearfield.neighbors.knn_graph([[0], [1]])
    nearfield.structures.MinHeap([1])
    nearfield.numerics.entropy([1])
    nearfield.tables.optimal_bins([1], 1)
    nearfield.text.TextClassifier().fit(["a", "b"], [0, 1]).predict(["a"])
    print(sorted({"matplotlib", "pandas", "scipy", "sklearn"} & set(sys.modules)))


def print_simd_level():
    print(nearfield.simd_level())


def print_knn_graph_error():
    from nearfield.neighbors import knn_graph

    try:
        knn_graph([[0], [1]])
    except ValueError as error:
        print(error)


def fit_tsne(_task_index):
    from helpers import make_curved_manifold
    from nearfield.manifold import TSNE

    return TSNE(max_iter=50, random_state=0, n_jobs=3).fit_transform(make_curved_manifold(3000))


def print_forked_results_match():
    expected = fit_tsne(0)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(all((actual == expected).all() for actual in pool.map(fit_tsne, range(2))))

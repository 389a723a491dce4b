"""The limits of docs/limits.md.

The cases run in one subprocess, which imports this module and then limits its address space, so
that a missing guard cannot exhaust the machine's memory.
"""

import copy
import gzip
import json
import os
import pickle
import resource
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

from helpers import format_call, run_python
from nearfield import plot
from nearfield._runtime import get_thread_count
from nearfield.cluster import KMeans, linkage
from nearfield.graphical import CRF, BayesianNetwork, CategoricalHMM, MarkovRandomField
from nearfield.manifold import TSNE, LargeVis
from nearfield.neighbors import knn_graph
from nearfield.numerics import entropy
from nearfield.reinforcement import QLearning, TabularMDP
from nearfield.semi_supervised import fill_labels
from nearfield.structures import (
    BinarySearchTree,
    BinaryTree,
    HuffmanTree,
    catalan,
    josephus,
    parse_tree,
)
from nearfield.supervised import (
    SVC,
    BasisFunctions,
    DecisionTreeClassifier,
    GaussianProcessRegressor,
)
from nearfield.tables import cube, optimal_bins, read
from nearfield.text import LatentDirichletAllocation, TextClassifier, TextEmbedder, Word2Vec

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or "NEARFIELD_SANITIZER" in os.environ,
    reason="requires RLIMIT_AS and /proc; sanitizers reserve terabytes of address space",
)

MAX_EXTRA_BYTES = 2**31

X = np.random.default_rng(0).random((60, 4))
TEXTS = ["cats purr", "dogs bark"] * 5
NON_TERMINATING_MDP = TabularMDP([[[(1, 0, 1, False)]]])


def make_column(row_count):
    return np.arange(row_count, dtype=float)[:, None]


def make_sparse(*shape):
    return coo_array(([1.0], ([0], [0])), shape)


def make_discrete_space(size):
    return SimpleNamespace(n=size, start=0)


def write_file(name, content):
    Path(name).write_bytes(content)
    return name


def write_workbook(cells, padding=0):
    namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    relationship = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
    rows = "".join(f'<row><c r="{cell}"><v>1</v></c></row>' for cell in cells)
    with zipfile.ZipFile("book.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "_rels/.rels", relationship.format(namespace, "officeDocument", "xl/workbook.xml")
        )
        archive.writestr(
            "xl/_rels/workbook.xml.rels", relationship.format(namespace, "worksheet", "a.xml")
        )
        sheets = '<sheets><sheet name="a" r:id="a"/></sheets>'
        archive.writestr("xl/workbook.xml", f'<workbook xmlns:r="{namespace}">{sheets}</workbook>')
        archive.writestr("xl/a.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")
        archive.getinfo("xl/a.xml").file_size += padding
    return "book.xlsx"


def make_nested_json(depth):
    return b'{"a":' * depth + b"1" + b"}" * depth


def is_parsed_or_rejected(content):
    try:
        return len(read(write_file("deep.jsonl", content))) == 1
    except ValueError as error:
        return "too deep" in str(error)


def make_clique(size):
    field = MarkovRandomField(dict.fromkeys(range(size), 2))
    for pair in np.transpose(np.triu_indices(size, 1)).tolist():
        field.add(pair, np.ones((2, 2)))
    return field


def make_markov_chain(length):
    network = BayesianNetwork().add(0, 2, [0.5, 0.5])
    for index in range(1, length):
        network.add(index, 2, np.eye(2), [index - 1])
    return network


def make_left_skewed_tree(depth):
    tree = None
    for value in range(depth):
        tree = BinaryTree(value, tree)
    return tree


def make_chain_linkage(size):
    merged = np.r_[0, size : 2 * size - 2]
    return np.c_[merged, 1:size, 1:size, 2 : size + 1].astype(float)


def is_printable_and_copyable(tree):
    is_truncated = repr(tree) and "…" in str(tree)
    return bool(is_truncated) and pickle.loads(pickle.dumps(tree)) == copy.deepcopy(tree) == tree


# Name -> (call, substring of its ValueError).
VALUE_ERROR_CASES = {
    "knn_n_neighbors": (lambda: knn_graph(X, 10**9), "at most 59"),
    "kmeans_n_clusters": (
        lambda: KMeans(2**32 + 1).fit(X),
        "n_clusters must be from 1 to 2147483647",
    ),
    "kmeans_tol": (lambda: KMeans(tol=10**400).fit(X), "tol must be a finite number"),
    "q_learning_episodes": (
        lambda: QLearning().fit(NON_TERMINATING_MDP, 10**30),
        "episodes must be from 1 to 2147483647",
    ),
    "entropy_axis": (lambda: entropy([1], axis=10**30), "axis must be from -1 to 0"),
    "sparse_row_count": (
        lambda: KMeans().fit(make_sparse(2**31 - 1, 2)),
        "rows; the limit is 2,147,483,646",
    ),
    "sparse_column_count": (
        lambda: KMeans().fit(make_sparse(9, 2**31 - 3)),
        "columns; the limit is 2,147,483,644",
    ),
    "tsne_n_components": (lambda: TSNE(4).fit(X), "n_components must be from 1 to 3"),
    "largevis_n_components": (lambda: LargeVis(17).fit(X), "n_components must be from 1 to 16"),
    "exact_tsne_row_count": (
        lambda: TSNE(method="exact").fit(make_column(10_001)),
        "at most 10,000 rows",
    ),
    "gaussian_process_row_count": (
        lambda: GaussianProcessRegressor().fit(make_column(20_001), np.ones(20_001)),
        "limit is 20,000",
    ),
    "linkage_memory": (lambda: linkage(make_column(4 * 10**6), "average"), "would take 64,000 GB"),
    "svc_class_count": (
        lambda: SVC().fit(make_column(4002), np.arange(4002) // 2),
        "limit is 2,000",
    ),
    "decision_tree_class_count": (
        lambda: DecisionTreeClassifier().fit(make_column(4002), np.arange(4002) // 2),
        "limit is 2,000",
    ),
    "fill_labels_class_count": (
        lambda: fill_labels(make_column(2000), np.arange(2000) % 502 - 1),
        "at most 500 classes",
    ),
    "basis_function_count": (
        lambda: BasisFunctions(degree=100).fit(X),
        "1,000,000 basis functions; decrease degree",
    ),
    "basis_degree": (
        lambda: BasisFunctions(degree=1001).fit(make_column(2)),
        "degree must be from 1 to 1000",
    ),
    "word2vec_vector_size": (
        lambda: Word2Vec(vector_size=2**14 + 1).fit(TEXTS),
        "vector_size must be from 1 to 16384",
    ),
    "embedder_vector_size": (
        lambda: TextEmbedder(2001).fit(TEXTS),
        "vector_size must be from 1 to 2000",
    ),
    "word2vec_window": (lambda: Word2Vec(window=1001).fit(TEXTS), "window must be from 1 to 1000"),
    "word2vec_negative": (
        lambda: Word2Vec(negative=1001).fit(TEXTS),
        "negative must be from 1 to 1000",
    ),
    "word2vec_subwords": (
        lambda: Word2Vec(subwords=(3, 65)).fit(TEXTS),
        "subwords[1] must be from 3 to 64",
    ),
    "classifier_word_ngrams": (
        lambda: TextClassifier(word_ngrams=65).fit(TEXTS, TEXTS),
        "word_ngrams must be from 1 to 64",
    ),
    "classifier_buckets": (
        lambda: TextClassifier(buckets=10**9).fit(TEXTS, TEXTS),
        "buckets must be from 1 to 50000000",
    ),
    "lda_n_components": (
        lambda: LatentDirichletAllocation(2**15 + 1).fit(X),
        "n_components must be from 1 to 32768",
    ),
    "lda_table_size": (
        lambda: LatentDirichletAllocation(2).fit(make_sparse(2, 2**29 + 1)),
        "limit of 1,073,741,824",
    ),
    "lda_token_count": (
        lambda: LatentDirichletAllocation().fit([[2**31]]),
        "limit is 2,147,483,647",
    ),
    "crf_label_count": (
        lambda: CRF().fit([[["a"]] * 2001], [range(2001)]),
        "2,000 different labels",
    ),
    "crf_feature_depth": (
        lambda: CRF().fit([[json.loads(make_nested_json(17))]], [[0]]),
        "nested too deeply",
    ),
    "crf_empty_input": (lambda: CRF().fit([[["a"]]], [[0]]).score([], []), "no tokens"),
    "hmm_n_components": (
        lambda: CategoricalHMM(2001).fit([0]),
        "n_components must be from 1 to 2000",
    ),
    "hmm_table_size": (lambda: CategoricalHMM(2).fit([0, 2**26]), "limit of 134,217,728"),
    "hmm_prior_magnitude": (lambda: CategoricalHMM(2, 1e308).fit([0, 1]), "at most 1e+100"),
    "hmm_prior_shape": (lambda: CategoricalHMM(2, [1, 2, 3]).fit([0, 1]), "in the shape (2,)"),
    "hmm_lengths_overflow": (
        lambda: CategoricalHMM().fit([0] * 3, [2**63 - 1, 2**63 - 1, 5], states=[0] * 3),
        "lengths must",
    ),
    "mrf_state_count": (lambda: MarkovRandomField({"a": 10**6 + 1}), "from 1 to 1000000"),
    "mrf_state_list": (lambda: MarkovRandomField({"a": range(10**12)}), "at most 1,000,000"),
    "mrf_result_index": (lambda: make_clique(2).query([0, 1])[0, 0, 0], "a state for each"),
    "network_smoothing": (
        lambda: make_markov_chain(2).fit(pd.DataFrame([[0, 0]]), smoothing=1e308),
        "smoothing must",
    ),
    "q_table_size": (
        lambda: QLearning().fit(
            SimpleNamespace(
                observation_space=make_discrete_space(2**27), action_space=make_discrete_space(2)
            )
        ),
        "more than 134,217,728 pairs",
    ),
    "value_iteration_count": (
        lambda: NON_TERMINATING_MDP.value_iteration(1),
        "within 1,000,000 sweeps",
    ),
    "mdp_missing_state": (lambda: TabularMDP({1: {0: [(1, 0, 0, True)]}}), "from 0, but lacks 0"),
    "q_learning_observation": (
        lambda: QLearning(max_steps=1).fit(NON_TERMINATING_MDP, 1).act(0.5),
        "outside its space",
    ),
    "cube_dimension_count": (
        lambda: cube(pd.DataFrame(np.ones((2, 65))), range(65)),
        "1 to 64 distinct columns",
    ),
    "cube_cell_count": (
        lambda: cube(pd.DataFrame(np.ones((2, 25))), range(25)),
        "max_cells=20000000 cells",
    ),
    "cube_max_cells": (
        lambda: cube(pd.DataFrame(np.ones((2, 60))), range(60), min_count=2, max_cells=99),
        "max_cells=99 cells",
    ),
    "binning_table_size": (
        lambda: optimal_bins(np.arange(10**5) % 7, 10**4, sort=False),
        "at most 268,435,456",
    ),
    "catalan_n": (lambda: catalan(200_001), "n must be from 0 to 200000"),
    "josephus_n": (lambda: josephus(2**62 + 1, 2), "n must be from 1 to 4611686018427387904"),
    "gzip_compression_ratio": (
        lambda: read(write_file("a.csv.gz", gzip.compress(bytes(2**22)) * 200)),
        "over 200 times its size",
    ),
    "workbook_compression_ratio": (
        lambda: read(write_workbook(["A1"], padding=2**30)),
        "over 200 times its size",
    ),
    "workbook_cell_count": (lambda: read(write_workbook(["A1", "XFD1048576"])), "100000000"),
    "jsonl_depth": (lambda: read(write_file("a.jsonl", make_nested_json(10**6))), "too deep"),
    "dendrogram_invalid_linkage": (
        lambda: plot.dendrogram(make_chain_linkage(60)[:, [0, 0, 2, 3]]),
        "must be a linkage matrix",
    ),
}

# Name -> (call, substring of its MemoryError).
MEMORY_ERROR_CASES = {
    "exact_inference_table_size": (
        lambda: make_clique(30).query(0, method="exact"),
        "most_cells=67,108,864",
    ),
    "query_table_size": (
        lambda: MarkovRandomField(dict.fromkeys(range(27), 2)).query(range(27)),
        "most_cells=67,108,864",
    ),
    "query_variable_count": (
        lambda: MarkovRandomField(dict.fromkeys(range(65), 1)).query(range(65)),
        "64 variables",
    ),
    "network_table_size": (
        lambda: BayesianNetwork((index, 0) for index in range(1, 30)).fit(pd.DataFrame(np.eye(30))),
        "most_cells",
    ),
}

# Name -> predicate that must return True.
SUCCESS_CASES = {
    "thread_count_is_clamped": lambda: get_thread_count(10**30) == 1024,
    "large_clique_is_approximated": lambda: not make_clique(30).query(0).exact,
    # A recursive destructor would overflow the stack.
    "deep_tree_destructor": lambda: len(make_left_skewed_tree(300_000)) == 300_000,
    "deep_binary_tree": lambda: is_printable_and_copyable(make_left_skewed_tree(10_000)),
    "deep_parsed_tree": lambda: is_printable_and_copyable(
        parse_tree("1 [" * 10_000 + "1" + "]" * 10_000)
    ),
    "deep_search_tree": lambda: is_printable_and_copyable(
        BinarySearchTree(zip(range(2000), range(2000), strict=True), balanced=False)
    ),
    "deep_huffman_tree": lambda: is_printable_and_copyable(
        HuffmanTree(2.0 ** np.arange(-1000, 1000))
    ),
    "deep_decision_tree": lambda: (
        copy.deepcopy(DecisionTreeClassifier().fit(make_column(2000), [0, 1] * 1000)).rules() != ""
    ),
    "deep_dendrogram": lambda: len(plot.dendrogram(make_chain_linkage(10**5)).get_xticks()) == 50,
    "long_markov_chain": lambda: (
        pickle.loads(pickle.dumps(make_markov_chain(5000))).query(4999, {0: 1})[1] > 0.999
    ),
    "many_parents": lambda: (
        len(BayesianNetwork((index, "a") for index in range(10**5)).parents("a")) == 10**5
    ),
    "many_actions": lambda: (
        TabularMDP([[[(1, 0, 1, True)]] * 40_000]).evaluate([0]).tolist() == [1]
    ),
    "large_start_weights": lambda: (
        TabularMDP([[[(1, 0, 1, True)]]] * 2, [1e308, 1e308]).start.tolist() == [0.5, 0.5]
    ),
    "lda_empty_document": lambda: (
        LatentDirichletAllocation(2).fit(TEXTS).transform([[]]).tolist() == [[0.5, 0.5]]
    ),
    "nested_json_objects": lambda: all(
        is_parsed_or_rejected(make_nested_json(depth)) for depth in range(980, 1000)
    ),
    "nested_json_arrays": lambda: all(
        is_parsed_or_rejected(b'{"a":%s}' % (b"[" * n + b"]" * n)) for n in range(980, 1000)
    ),
}

ERROR_CASES = VALUE_ERROR_CASES | MEMORY_ERROR_CASES


def limit_address_space():
    current_bytes = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    max_bytes = current_bytes + MAX_EXTRA_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (max_bytes, max_bytes))


def print_outcomes(working_directory):
    """Run all cases in the subprocess, and print the result or exception of each as JSON."""
    os.chdir(working_directory)
    limit_address_space()
    calls = {name: call for name, (call, _) in ERROR_CASES.items()} | SUCCESS_CASES
    outcomes = {}
    for name, call in calls.items():
        try:
            outcomes[name] = repr(call())
        except Exception as error:
            outcomes[name] = f"{type(error).__name__}: {error}"
    print(json.dumps(outcomes))


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    output = run_python(
        format_call(print_outcomes, str(tmp_path_factory.mktemp("limits"))),
        # Each thread reserves address space.
        OPENBLAS_NUM_THREADS="1",
        OMP_NUM_THREADS="2",
        MALLOC_ARENA_MAX="2",
    )
    return json.loads(output)


@pytest.mark.parametrize("name", ERROR_CASES)
def test_input_beyond_limit_raises_error(outcomes, name):
    error_type, _, message = outcomes[name].partition(": ")
    assert error_type == ("ValueError" if name in VALUE_ERROR_CASES else "MemoryError"), message
    _, expected = ERROR_CASES[name]
    assert expected in message


@pytest.mark.parametrize("name", SUCCESS_CASES)
def test_extreme_input_within_limits_succeeds(outcomes, name):
    assert outcomes[name] == "True"

"""`DatasetMap` equals the commands and the separate steps, and computes each step once."""

import pickle
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score

from helpers import make_blobs, make_topic_texts
from nearfield import _core, tables
from nearfield.cli import main
from nearfield.manifold import TSNE, LargeVis, affinity_graph
from nearfield.tables import _column_selection
from nearfield.text import TextClassifier, _corpus, _tfidf, _tokenized
from nearfield.workflow import DatasetMap

TEXTS, TOPICS = make_topic_texts(150, topic_count=3)
TEAMS = np.array(["billing", "login", "post"])[TOPICS]
TICKETS = pd.DataFrame(
    {
        "body": TEXTS,
        "hours": np.random.default_rng(0).gamma(2, size=150).round(2),
        "team": np.where(np.arange(150) < 45, TEAMS, None),
    }
)
MAP_SUFFIXES = ["html", "svg", "csv", "npy", "txt", "edges"]


@pytest.fixture(autouse=True)
def _write_tickets(_use_temporary_directory):
    TICKETS.to_csv("in.csv", index=False)


def run_command(arguments):
    assert main([*arguments.split(), "-q"]) == 0


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("", {}),
        (
            "--text body --color team --method largevis --perplexity 9 --clusters 4 --seed 3",
            {"text": "body", "color": "team", "method": "largevis", "perplexity": 9}
            | {"n_clusters": 4, "random_state": 3},
        ),
    ],
)
def test_map_command_equals_export(flags, parameters):
    run_command(f"map in.csv {flags} " + " ".join(f"-o cli.{suffix}" for suffix in MAP_SUFFIXES))
    DatasetMap(**parameters).fit("in.csv").export(*(f"api.{suffix}" for suffix in MAP_SUFFIXES))
    for suffix in MAP_SUFFIXES:
        assert Path(f"cli.{suffix}").read_bytes() == Path(f"api.{suffix}").read_bytes()


def test_cluster_command_equals_clusters(capsys):
    run_command("cluster in.csv --ignore team --metric cosine -o cli.csv")
    dataset_map = DatasetMap(ignore="team", metric="cosine").fit("in.csv")
    dataset_map.export("api.csv", add="clusters")
    assert Path("cli.csv").read_bytes() == Path("api.csv").read_bytes()
    assert (
        capsys.readouterr().out.replace("--level N", "level=")
        == dataset_map.describe_clusters() + "\n"
    )
    names = pd.read_csv("cli.csv", dtype=str)["cluster"].str.partition(": ")[2]
    assert names.tolist() == [
        dataset_map.cluster_names_[dataset_map.clusters_.level_][n]
        for n in dataset_map.clusters_.labels_
    ]


def test_label_command_equals_fill_labels(capsys):
    run_command("label in.csv --target team -o cli.csv")
    dataset_map = DatasetMap().fit("in.csv")
    filled = dataset_map.fill_labels("team")
    dataset_map.export("api.csv")
    assert Path("cli.csv").read_bytes() == Path("api.csv").read_bytes()
    assert capsys.readouterr().out == dataset_map.describe_labels() + "\n"
    assert filled.labels.tolist() == pd.read_csv("cli.csv")["team"].tolist()
    assert np.mean(filled.labels == TEAMS) > 0.95


def test_classifier_commands_equal_text_classifier(capsys):
    run_command("classifier train in.csv --text body --target team --buckets 999 -o model.nf")
    run_command("classifier predict model.nf in.csv --text body")
    expected = TextClassifier(buckets=999, random_state=0).fit(TEXTS[:45], TEAMS[:45])
    actual = TextClassifier.load("model.nf")
    assert_array_equal(actual.predict_proba(TEXTS), expected.predict_proba(TEXTS))
    assert capsys.readouterr().out.split() == expected.predict(TEXTS).tolist()


@pytest.mark.parametrize(("method", "estimator"), [("tsne", TSNE), ("largevis", LargeVis)])
def test_attributes_equal_the_separate_steps(method, estimator):
    dataset_map = DatasetMap(ignore="team", method=method).fit("in.csv")
    features = tables.TableVectorizer(ignore="team").fit_transform(tables.read("in.csv"))
    assert_array_equal(dataset_map.features_, features)
    assert_array_equal(dataset_map.embedding_, estimator(random_state=0).fit_transform(features))
    assert dataset_map.graph_.data is dataset_map.features_
    assert dataset_map.roles_ == {"body": "text", "hours": "number", "team": "ignored"}


@pytest.fixture
def call_counts(monkeypatch):
    counts = Counter()

    def count_calls(module, name, is_counted=lambda *arguments: True):
        function = getattr(module, name)

        def wrapper(*arguments, **options):
            counts.update([name] * is_counted(*arguments))
            return function(*arguments, **options)

        monkeypatch.setattr(module, name, wrapper)

    # Clustering also searches samples and cluster means.
    count_calls(_core, "build_knn_graph", lambda execution, rows, *_: len(rows) == len(TICKETS))
    count_calls(_corpus, "create_corpus")
    count_calls(_tfidf, "create_corpus")
    count_calls(_core, "run_tsne")
    count_calls(_tokenized, "find_frequent_numbers")
    count_calls(_column_selection, "infer_role")
    return counts


def test_each_step_runs_once_and_only_when_needed(call_counts):
    dataset_map = DatasetMap(target="team").fit("in.csv")
    assert not call_counts
    dataset_map.fill_labels()
    dataset_map.export("graph.edges")
    expected = {
        "build_knn_graph": 1,
        "create_corpus": 1,
        "find_frequent_numbers": 1,
        "infer_role": 2,
    }
    assert call_counts == expected
    dataset_map.export("map.html", "map.csv", add=["coordinates", "clusters", "labels"])
    # Naming tokenizes texts with terms such as "t2w17" again, without digit folding.
    assert call_counts == expected | {"run_tsne": 1, "create_corpus": 2}
    level_names = [f"cluster_level_{n}" for n in range(len(dataset_map.clusters_.levels_))]
    columns = ["team_confidence", "team_predicted", *level_names, "cluster", "x", "y"]
    assert list(pd.read_csv("map.csv")) == [*TICKETS, *columns]


@pytest.mark.parametrize("library", ["pandas", "pyarrow", "polars", "dict"])
def test_in_memory_table_equals_its_file(library):
    columns = TICKETS.astype(object).where(TICKETS.notna(), None).to_dict("list")
    if library == "polars":
        table = pytest.importorskip("polars").DataFrame(columns)
    else:
        shifted = TICKETS.set_axis(range(300, 0, -2))
        table = {"pandas": shifted, "pyarrow": pa.table(columns), "dict": columns}[library]
    assert_array_equal(DatasetMap().fit(table).features_, DatasetMap().fit("in.csv").features_)


def test_list_of_texts_is_clustered_by_topic():
    dataset_map = DatasetMap(n_clusters=3).fit(TEXTS)
    assert adjusted_rand_score(TOPICS, dataset_map.clusters_.labels_) > 0.9
    assert dataset_map.clusters_.levels_[0] is dataset_map.clusters_.labels_


@pytest.mark.parametrize("convert", [np.asarray, csr_array, np.ndarray.tolist])
def test_matrix_is_labeled_with_values_of_the_given_type(convert):
    matrix, classes = make_blobs(120, cluster_count=3)
    labels = [int(label) - 1 if index < 30 else None for index, label in enumerate(classes)]
    filled = DatasetMap().fit(convert(matrix)).fill_labels(labels)
    assert filled.labels.tolist() == (classes - 1).tolist()


def test_network_is_embedded_from_its_adjacency_matrix():
    network = affinity_graph(make_blobs(90, cluster_count=3)[0], perplexity=5)
    dataset_map = DatasetMap(metric="adjacency", n_clusters=3).fit(network)
    assert adjusted_rand_score(np.arange(90) % 3, dataset_map.clusters_.labels_) == 1


def test_label_column_is_removed_from_features_that_were_already_computed():
    """Otherwise the cross-validation would see the labels that it holds out."""
    dataset_map = DatasetMap().fit(TICKETS)
    assert dataset_map.roles_["team"] == "category"
    dataset_map.fill_labels(TICKETS["team"])
    assert dataset_map.roles_["team"] == "the target"
    assert_array_equal(dataset_map.features_, DatasetMap(target="team").fit(TICKETS).features_)


def test_vector_parameter_selects_one_column_and_text_names_the_clusters():
    vectors = make_blobs(150, cluster_count=3)[0]
    bodies = [f"my {word} has a problem" for word in ["invoice", "password", "parcel"] * 50]
    frame = pd.DataFrame({"body": bodies, "first": list(vectors), "second": list(vectors[::-1])})
    dataset_map = DatasetMap(text="body", vector="first").fit(frame)
    assert dataset_map.features_.shape == vectors.shape
    assert sorted(dataset_map.cluster_names_[0]) == ["invoice", "parcel", "password"]


def test_fitted_instance_survives_pickling():
    expected = DatasetMap().fit("in.csv")
    expected.export("expected.csv", add="clusters")
    pickle.loads(pickle.dumps(expected)).export("actual.csv", add="clusters")
    assert Path("actual.csv").read_bytes() == Path("expected.csv").read_bytes()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: DatasetMap(text="absent").fit(TICKETS), "no column 'absent'"),
        (lambda: DatasetMap(ignore="a").fit(np.eye(9)), "text= and ignore= need a table"),
        (lambda: DatasetMap(n_components=5).fit(TICKETS), "use method='largevis'"),
        (lambda: DatasetMap(vector="hours").fit(TICKETS).features_, "column of vectors"),
        (lambda: DatasetMap().fit(TICKETS).fill_labels(), "with labels=.* with page_labels="),
        (lambda: DatasetMap().fit(TICKETS).fill_labels([1, 2]), "each of 150 rows"),
        (lambda: DatasetMap().fit("in.csv").export("in.csv"), "is an input"),
        (lambda: DatasetMap().fit(TICKETS).export("a.csv", "a.jpg"), "must end in"),
        (lambda: DatasetMap().fit(TICKETS).export("a.csv", add="labels"), "fill_labels first"),
    ],
)
def test_invalid_arguments_raise_before_any_output(action, message):
    with pytest.raises(ValueError, match=message):
        action()
    assert [path.name for path in Path().iterdir()] == ["in.csv"]


def test_attributes_require_fit():
    with pytest.raises(NotFittedError):
        _ = DatasetMap().embedding_

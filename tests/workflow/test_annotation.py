"""Resuming an annotation after its table has changed, without a server."""

import threading
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from nearfield.workflow import DatasetMap
from nearfield.workflow._annotation._session import Session
from nearfield.workflow._annotation._storage import AnnotationPaths
from nearfield.workflow._annotation._worker import RefreshWorker


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(60, 2)) + 10 * (np.arange(60) % 2)[:, None]).round(3)
    points[11:13] = points[10]
    kinds = pd.Series({0: "cat", 1: "dog", 2: "cat"})
    return pd.DataFrame(points, columns=["a", "b"]).assign(kind=kinds)


@pytest.fixture
def annotate_table(tmp_path):
    """Return a function that runs a session with `changes`, and returns its labels by row."""

    def run_session(table, changes=None, labels="kind", output="out.csv"):
        pipeline = DatasetMap(n_jobs=1).fit(table)._pipeline
        paths = AnnotationPaths.from_output(tmp_path / output)
        with closing(Session(pipeline, labels, paths)) as session:
            session.update_labels((changes or {}).items(), False)
            session.write_output()
            return {row: name for name, rows in session.describe_state()["labels"] for row in rows}

    return run_session


def test_labels_follow_reordered_and_added_rows(table, annotate_table):
    annotate_table(table, {0: "", 1: "eel", 5: "dog", 10: "cat", 11: "dog"})
    new_rows = pd.DataFrame({"a": [0.5, 9.5], "b": [0.5, 9.5]})
    changed = pd.concat([new_rows, table[::-1]], ignore_index=True)
    labels = annotate_table(changed)
    duplicate_labels = [labels.pop(61 - row, "") for row in (10, 11, 12)]
    assert sorted(duplicate_labels) == ["", "cat", "dog"]
    assert labels == {60: "eel", 59: "cat", 56: "dog"}


def test_mismatched_table_is_rejected_and_keeps_labels(table, annotate_table, tmp_path):
    expected = annotate_table(table, {5: "dog", 6: "cat"})
    content = (tmp_path / "out.labels.csv").read_bytes()
    for changed in table.drop(index=5), table.assign(a=table["a"] + 1):
        with pytest.raises(ValueError, match=r"labels match no row.*restore"):
            annotate_table(changed)
    with pytest.raises(ValueError, match="belong to the target 'kind', not 'size'"):
        annotate_table(table, labels="size")
    assert (tmp_path / "out.labels.csv").read_bytes() == content
    assert annotate_table(table) == expected


@pytest.mark.parametrize("name", ["out.labels.csv", "out.cluster-names.json"])
def test_unrelated_file_is_not_overwritten(table, annotate_table, tmp_path, name):
    (tmp_path / name).write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=name):
        annotate_table(table)
    assert (tmp_path / name).read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize("wrap", [np.asarray, lambda rows: pd.DataFrame({"vector": list(rows)})])
def test_vectors_resume_only_in_same_order(table, annotate_table, wrap):
    vectors = table[["a", "b"]].to_numpy()
    annotate_table(wrap(vectors), {0: "cat", 1: "dog"})
    assert annotate_table(wrap(vectors)) == {0: "cat", 1: "dog"}
    with pytest.raises(ValueError, match="another row order"):
        annotate_table(wrap(vectors[::-1]))


@pytest.mark.parametrize("suffix", [".csv", ".parquet", ".xlsx"])
def test_earlier_predictions_are_not_labels(table, annotate_table, tmp_path, suffix):
    expected = annotate_table(table, {3: "dog"}, output=f"first{suffix}")
    changes = {4: "cat", 6: "dog"}  # a confirmation and a correction
    assert annotate_table(tmp_path / f"first{suffix}", changes | {8: ""}) == expected | changes
    output = pd.read_csv(tmp_path / "out.csv")
    assert output["kind"][output["kind_predicted"].isna()].to_dict() == expected | changes


def test_deletion_is_valid_in_column_of_missing_markers(table, annotate_table):
    marked = table.fillna("NA")
    assert annotate_table(marked, {0: ""}) == annotate_table(marked) == {1: "dog", 2: "cat"}


def test_array_of_labels_is_verbatim(table, annotate_table):
    labels = ["a", "A", *[None] * 58]
    assert annotate_table(table, {2: "N/A"}, labels) == {0: "a", 1: "A", 2: "N/A"}


def test_worker_coalesces_revisions_and_survives_errors():
    started, released, results = threading.Event(), threading.Event(), iter([0, 4])

    def compute_result():
        started.set()
        released.wait()
        return 1 / next(results)

    with closing(RefreshWorker(compute_result)) as worker:
        started.wait()
        first, last = worker.request_result(0), worker.request_result(5)
        for revision in range(1, 6):
            worker.schedule_refresh(revision)
        released.set()
        assert isinstance(first.exception(), ZeroDivisionError)
        assert last.result() == worker.request_result(2).result() == 0.25

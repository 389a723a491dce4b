"""`DatasetMap` on the column types, indexes and containers of pandas and Arrow."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from helpers import make_blobs
from nearfield.workflow import DatasetMap

POINTS, CLASSES = make_blobs(30, 2, cluster_count=3)
FRAME = pd.DataFrame(POINTS, columns=["a", "b"])


def export_cells(dataset_map):
    dataset_map.export("out.csv")
    return pd.read_csv("out.csv", dtype=str, na_filter=False)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([[1], np.array([2, 3]), None] * 10, ["[1]", "[2, 3]", ""]),
        ([b"\xff", b"a", None] * 10, [r"b'\xff'", "b'a'", ""]),
        (pd.Series(["a\ud800", "b", None] * 10, dtype=object), ["a?", "b", ""]),
        (pd.arrays.SparseArray([1.5, np.nan, 2] * 10), ["1.5", "", "2"]),
        (
            pd.array([[0.123456789012, 2], None] * 15, pd.ArrowDtype(pa.list_(pa.float64()))),
            ["[0.123456789012, 2.0]", ""],
        ),
    ],
    ids=["ragged-lists", "binary", "surrogate", "sparse", "arrow-lists"],
)
def test_column_of_any_type_is_exported(column, expected):
    actual = export_cells(DatasetMap().fit(FRAME.assign(other=column)))["other"]
    assert actual[: len(expected)].tolist() == expected


def test_embeddings_of_different_lengths_fail_only_if_they_are_used():
    frame = FRAME.assign(other=[np.ones(16), np.ones(17)] * 15)
    assert DatasetMap(ignore="other").fit(frame).features_.shape == (30, 2)
    with pytest.raises(ValueError, match="from 16 to 17 numbers"):
        _ = DatasetMap().fit(frame).features_


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_long_integer_keys_with_nulls_are_exported_exactly(library):
    table = pa.table(
        FRAME.to_dict("list") | {"key": [2**60 + 1, None] * 15, "n": [1, None, 2] * 10}
    )
    if library == "polars":
        table = pytest.importorskip("polars").from_arrow(table)
    dataset_map = DatasetMap().fit(table)
    assert export_cells(dataset_map)["key"][:2].tolist() == [str(2**60 + 1), ""]
    assert_array_equal(dataset_map.table_["n"][:3], [1, np.nan, 2])


def test_named_index_is_exported_and_is_not_a_feature():
    index = pd.MultiIndex.from_arrays([CLASSES, range(30), range(30)], names=["shop", None, "a"])
    dataset_map = DatasetMap().fit(FRAME.set_axis(index))
    assert_array_equal(dataset_map.features_, DatasetMap().fit(FRAME).features_)
    actual = export_cells(dataset_map)
    assert list(actual) == ["shop", "a", "b", "x", "y"]
    assert_array_equal(actual["shop"].astype(int), CLASSES)


def test_column_levels_are_joined():
    frame = FRAME.set_axis(pd.MultiIndex.from_tuples([("kg", "mean"), ("age", "")]), axis=1)
    assert list(DatasetMap().fit(frame).roles_) == ["kg.mean", "age"]
    assert frame.columns.nlevels == 2


@pytest.mark.parametrize("convert", [list, pd.Series, pa.array, np.array])
def test_texts_are_detected_after_many_missing_values(convert):
    actual = DatasetMap().fit(convert([None] * 200 + ["late parcel"])).table_["text"]
    assert actual.fillna("").tolist() == [""] * 200 + ["late parcel"]


def test_list_of_records_equals_its_frame():
    actual = DatasetMap().fit(FRAME.to_dict("records")).table_
    pd.testing.assert_frame_equal(actual, DatasetMap().fit(FRAME).table_)


def make_partial_labels(names, missing=None):
    return [names[label] if index < 15 else missing for index, label in enumerate(CLASSES)]


@pytest.mark.parametrize("convert", [list, lambda labels: pd.Series(labels, dtype="string")])
def test_pandas_na_is_a_missing_label(convert):
    filled = DatasetMap().fit(FRAME).fill_labels(convert(make_partial_labels("pqr", pd.NA)))
    assert filled.labels.tolist() == ["pqr"[label] for label in CLASSES]


def test_unnamed_series_does_not_overwrite_label_column():
    dataset_map = DatasetMap().fit(FRAME.assign(label="original"))
    dataset_map.fill_labels(pd.Series(make_partial_labels("pqr")))
    actual = export_cells(dataset_map)
    assert (set(actual["label"]), set(actual["label_"])) == ({"original"}, set("pqr"))


@pytest.mark.parametrize("names", [["NA", "US", "DE"], ["null", "int", "str"], ["a", "A", " a"]])
def test_distinct_label_values_are_distinct_classes(names):
    dataset_map = DatasetMap().fit(FRAME)
    expected = [names[label] for label in CLASSES]
    assert dataset_map.fill_labels(make_partial_labels(names)).labels.tolist() == expected
    assert export_cells(dataset_map)["label"].tolist() == expected


def test_target_is_unchanged_by_filling_another_column():
    frame = FRAME.assign(team=make_partial_labels("pqr"), shop=make_partial_labels("uvw"))
    dataset_map = DatasetMap(target="team").fit(frame)
    assert dataset_map.fill_labels("shop").classes.tolist() == list("uvw")
    assert dataset_map.roles_["team"] == dataset_map.roles_["shop"] == "the target"
    assert dataset_map.fill_labels().classes.tolist() == list("pqr")

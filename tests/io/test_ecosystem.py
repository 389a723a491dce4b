from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from nearfield.cli import main
from nearfield.cluster import KMeans
from nearfield.io._dataset import load_dataset
from nearfield.io._frames import convert_like
from nearfield.io._read import ReadOptions
from nearfield.tables import TableVectorizer, read
from nearfield.text import TextClassifier
from nearfield.workflow import DatasetMap

MATRIX = np.random.default_rng(0).normal(size=(40, 8))
TABLE = pa.table({"kg": MATRIX[:, 0], "kind": ["a", "b"] * 20})


class ArrowStream:
    """An object that has only the Arrow stream interface."""

    def __init__(self, data):
        self.__arrow_c_stream__ = data.__arrow_c_stream__


def test_arrow_stream_is_a_table():
    expected = TableVectorizer().fit_transform(TABLE.to_pandas())
    np.testing.assert_array_equal(TableVectorizer().fit_transform(ArrowStream(TABLE)), expected)
    np.testing.assert_array_equal(DatasetMap().fit(TABLE.to_reader()).features_, expected)


def test_column_of_vectors_is_a_matrix():
    polars = pytest.importorskip("polars")
    lists = pa.array(MATRIX.tolist())
    series = polars.Series("vector", lists), polars.Series("vector", MATRIX)
    for column in lists, ArrowStream(pa.chunked_array([lists])), *series:
        np.testing.assert_array_equal(DatasetMap().fit(column).features_, MATRIX)
        assert TableVectorizer().fit_transform(column).shape == MATRIX.shape
    expected = KMeans(2, random_state=0).fit_predict(MATRIX)
    frames = [pa.table({"vector": lists}), *(item.to_frame() for item in series)]
    for column in lists, *series, *frames, ArrowStream(frames[0]):
        np.testing.assert_array_equal(KMeans(2, random_state=0).fit_predict(column), expected)


def test_polars_input_and_output_keep_names():
    polars = pytest.importorskip("polars")
    frame = polars.from_arrow(TABLE).cast({"kind": polars.Categorical})
    for name in "polars", "pandas":
        features = TableVectorizer().set_output(transform=name).fit_transform(frame)
        assert list(features.columns) == ["kg", "kind=a", "kind=b"]
    texts = polars.Series("body", ["one text", None, "another"])
    assert load_dataset(texts, ReadOptions()).table.cells["text"][2] == "another"
    assert convert_like(TABLE.to_pandas(), frame).equals(polars.from_arrow(TABLE))
    frame.with_columns(tags=polars.lit(["x"]), text=polars.lit("y")).write_ipc("in.arrow")
    assert read("in.arrow", as_typed=True).iloc[1, 1:].tolist() == ["b", '["x"]', "y"]


def test_convert_like_keeps_the_index_of_pandas():
    frame = pd.DataFrame({"x": [1.0, 2.0]})
    assert convert_like(frame, pd.Series([0, 0], ["a", "b"])).index.tolist() == ["a", "b"]
    assert convert_like(frame, TABLE) == pa.table({"x": [1.0, 2.0]})


def test_corrupt_files_are_rejected():
    for name in "in.arrow", "in.h5ad":
        Path(name).write_bytes(b"ARROW1 and nothing else")
        with pytest.raises(ValueError, match=name):
            read(name)


def test_h5ad_prefers_principal_components_to_sparse_x():
    matrix = sparse.csc_array(MATRIX)
    with h5py.File("in.h5ad", "w") as root:
        for key in "data", "indices", "indptr":
            root[f"X/{key}"] = getattr(matrix, key)
        root["X"].attrs.update({"encoding-type": "csc_matrix", "shape": matrix.shape})
        root["obs/_index"] = [f"cell{index}" for index in range(40)]
        root["obs/kind/codes"], root["obs/kind/categories"] = [1, -1] * 20, ["B", "T"]
        root["obs/kind"].attrs["ordered"] = False
        root["obs"].attrs.update({"_index": "_index", "column-order": ["kind"]})
    dataset = load_dataset("in.h5ad", ReadOptions())
    np.testing.assert_array_equal(dataset.matrix.toarray(), MATRIX)
    assert dataset.table.cells[:2].to_dict("list") == {
        "obs_names": ["cell0", "cell1"],
        "kind": ["T", ""],
    }
    with h5py.File("in.h5ad", "a") as root:
        root["obsm/X_pca"] = MATRIX[:, :3]
    dataset = load_dataset("in.h5ad", ReadOptions())
    np.testing.assert_array_equal(dataset.matrix, MATRIX[:, :3])
    assert "X_pca" in dataset.table.notes[0]


def test_map_writes_clusters_with_coordinates_in_typed_formats():
    DatasetMap(n_jobs=1).fit(TABLE).export("out.csv", "out.parquet", "out.xlsx")
    assert list(read("out.csv")) == ["kg", "kind", "x", "y"]
    for name in "out.parquet", "out.xlsx":
        names = list(read(name))
        assert (names[2][:7], names[-2:]) == ("cluster", ["x", "y"])


def test_classifier_predict_recognizes_a_table(capsys):
    texts = ["win free cash now", "lunch at noon today"]
    TextClassifier(random_state=0, n_jobs=1).fit(texts * 20, ["spam", "ham"] * 20).save("model.nf")
    Path("in.csv").write_text(f"id,body\n1,{texts[0]}\n2,\n3,{texts[1]}\n")
    Path("in.txt").write_text("win free,cash now\nlunch at,noon today\n")
    for name, expected in ("in.csv", ["spam", "", "ham"]), ("in.txt", ["spam", "ham"]):
        assert main(["classifier", "predict", "model.nf", name, "-q"]) == 0
        assert capsys.readouterr().out.splitlines() == expected
        assert main(["classifier", "predict", "model.nf", name, "-q", "-o", "out.parquet"]) == 0
        output = pd.read_parquet("out.parquet")
        assert output["label"].fillna("").tolist() == expected
        assert output["confidence"][0] > 0.5

import json
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from scipy.sparse import csr_array

from encoder_models import write_tiny_model
from helpers import make_blobs, make_count_matrix, make_topic_texts
from nearfield.cli import main
from nearfield.text import SentenceEncoder, WordVectors
from nearfield.text._native_format import read_native, write_native
from nearfield.workflow import DatasetMap

FIXTURES = Path(__file__).parent / "fixtures"


def make_tickets(row_count, seed):
    """Return a table with a column of every role, and the true teams."""
    rng = np.random.default_rng(seed)
    texts, topics = make_topic_texts(row_count, topic_count=3, seed=seed)
    answers = np.array(["Disagree", "Neutral", "Agree"])
    teams = np.array(["billing", "cards", "loans"])[topics]
    table = {
        "body": texts,
        "hours": topics + rng.normal(size=row_count).round(2),
        "plan": rng.choice(["free", "pro", None], row_count),
        "mood": np.where(rng.random(row_count) < 0.1, None, answers[topics]),
        "channels": rng.choice(
            ["Chat;Email", "Chat", "Email;Phone", "Phone", "Chat;Phone"], row_count
        ),
        "contact": [f"person{index}@example.org" for index in range(row_count)],
    }
    return pd.DataFrame(table).mask(rng.random((row_count, 6)) < [0, 0.1, 0, 0, 0, 0]), teams


TICKETS, TEAMS = make_tickets(300, seed=0)
TICKETS["team"] = np.where(np.arange(300) < 60, TEAMS, None)
TICKETS.loc[7, "body"] += " Rumpelstiltskin Rumpelstiltskin"
NEW_TICKETS, NEW_TEAMS = make_tickets(90, seed=1)


@pytest.fixture(scope="module")
def fitted_map():
    dataset_map = DatasetMap(ignore="contact", target="team").fit(TICKETS)
    dataset_map.fill_labels()
    return dataset_map


@pytest.fixture(scope="module")
def model_path(fitted_map, tmp_path_factory):
    fitted_map.save(path := tmp_path_factory.mktemp("saved") / "model.nf")
    return path


@pytest.fixture(scope="module")
def loaded_map(model_path):
    return DatasetMap.load(model_path)


def test_loaded_map_predicts_as_the_fitted_one(fitted_map, loaded_map):
    actual = loaded_map.predict(NEW_TICKETS.drop(columns="contact").iloc[:, ::-1])
    assert_frame_equal(actual, fitted_map.predict(NEW_TICKETS), atol=1e-3)
    assert np.mean(actual["label"] == NEW_TEAMS) > 0.95
    assert loaded_map.cluster_names_ == fitted_map.cluster_names_
    with pytest.raises(ValueError, match="a loaded DatasetMap has no table"):
        loaded_map.export("map.html")


def test_fitted_rows_get_their_coordinates_and_clusters(fitted_map):
    actual = fitted_map.predict(TICKETS)
    assert np.array_equal(actual[["x", "y"]], fitted_map.embedding_)
    assert np.array_equal(actual["cluster"], fitted_map.clusters_.labels_)
    assert not actual["novelty"].any()


@settings(max_examples=15)
@given(st.lists(st.integers(0, 89), min_size=1, max_size=6))
def test_prediction_is_independent_of_its_batch(loaded_map, rows):
    expected = loaded_map.predict(NEW_TICKETS).iloc[rows]
    assert_frame_equal(loaded_map.predict(NEW_TICKETS.iloc[rows]), expected, atol=1e-5)


def test_file_contains_no_raw_text_and_no_unused_column(model_path):
    content = model_path.read_bytes().lower()
    for secret in "contact", "example.org", "rumpelstiltskin", TICKETS["body"][0][:20]:
        assert secret.encode() not in content
    assert TICKETS["body"][0][:20].replace(" ", "").encode() not in content


def test_missing_or_unparsable_column_is_named(loaded_map):
    with pytest.raises(ValueError, match="has no column 'hours'"):
        loaded_map.predict(NEW_TICKETS.drop(columns="hours"))
    with pytest.raises(ValueError, match="'hours' was numeric in fit, but contains 'soon'"):
        loaded_map.predict(NEW_TICKETS.assign(hours="soon"))


@pytest.mark.parametrize("convert", [np.asarray, np.float16, csr_array])
def test_novelty_of_matrix_rows_is_a_percentile(convert):
    X = make_blobs(900)[0]
    DatasetMap(method="largevis").fit(convert(X[:600])).save("model.nf")
    model = DatasetMap.load("model.nf")
    assert 0.4 < model.predict(convert(X[600:]))["novelty"].mean() < 0.6
    assert model.predict(convert(np.full((1, 10), 15.0)))["novelty"].item() == 1
    with pytest.raises(ValueError, match="needs a matrix of 10 features"):
        model.predict(X[:, :3])


def test_sparse_counts_predict_as_the_estimator_does():
    counts = make_count_matrix(400, 300)[0]
    dataset_map = DatasetMap(metric="cosine", method="largevis").fit(counts[:300])
    dataset_map.save("model.nf")
    actual = DatasetMap.load("model.nf").predict(counts[300:])
    assert np.array_equal(actual["cluster"], dataset_map.clusters_.predict(counts[300:]))


def test_edited_names_and_pretrained_word_vectors_are_saved():
    words = [f"t{topic}w{rank}" for topic in range(3) for rank in range(40)]
    vectors = WordVectors([*words, "unseen"], [*np.eye(3).repeat(40, 0), [1, 0, 0]])
    dataset_map = DatasetMap(text="body", word_vectors=vectors, n_clusters=3).fit(TICKETS)
    dataset_map.cluster_names_[dataset_map.clusters_.level_][:] = ["a", "b", "c"]
    dataset_map.save("model.nf")
    texts = ["unseen t0w1", "t1w1 t1w2", "t2w2 t2w1"]
    actual = DatasetMap.load("model.nf").predict(texts)
    assert_frame_equal(actual, dataset_map.predict(texts), atol=1e-3)
    assert sorted(actual["cluster_name"]) == ["a", "b", "c"]


def test_encoder_is_saved_by_reference_and_verified(tmp_path):
    directory = write_tiny_model(tmp_path / "encoder")
    encoder = SentenceEncoder(directory, prompt="q ")
    dataset_map = DatasetMap(text="body", encoder=encoder).fit(TICKETS)
    dataset_map.save("model.nf")
    expected = dataset_map.predict(NEW_TICKETS)
    assert_frame_equal(DatasetMap.load("model.nf").predict(NEW_TICKETS), expected, atol=1e-3)
    shutil.move(directory, "moved")
    with pytest.raises(FileNotFoundError, match="neither a directory"):
        DatasetMap.load("model.nf")
    actual = DatasetMap.load("model.nf", encoder="moved").predict(NEW_TICKETS)
    assert_frame_equal(actual, expected, atol=1e-3)
    with pytest.raises(ValueError, match="the encoder differs"):
        DatasetMap.load("model.nf", encoder=write_tiny_model(directory, intermediate_size=8))


@settings(max_examples=25)
@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_corrupt_file_raises_value_error(model_path, position, is_truncated):
    content = bytearray(model_path.read_bytes())
    offset = int(position**4 * len(content))
    content[offset] ^= 1
    (path := model_path.with_name("corrupt.nf")).write_bytes(
        content[:offset] if is_truncated else content
    )
    with pytest.raises(ValueError, match=r"corrupt\.nf"):
        DatasetMap.load(path)


@pytest.mark.parametrize(
    "changes",
    [{"level": 9}, {"cluster_names": []}, {"features": {}}, {"embedding": 3}, {"map_version": 2}],
)
def test_inconsistent_file_raises_value_error(model_path, changes):
    content = read_native(model_path)
    write_native(Path("bad.nf"), content._replace(fields=content.fields | changes))
    with pytest.raises(ValueError, match=r"bad\.nf cannot be loaded"):
        DatasetMap.load("bad.nf")


def test_saved_map_of_version_1_gives_its_recorded_predictions():
    expected = json.loads((FIXTURES / "map-1.json").read_text())
    actual = DatasetMap.load(FIXTURES / "map-1.nf.xz").predict(pd.DataFrame(expected["rows"]))
    for name, values in expected["predictions"].items():
        assert actual[name].tolist() == pytest.approx(values, abs=0.02), name


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_result_has_the_library_of_the_input(loaded_map, library):
    table = pa.table(NEW_TICKETS)
    table = table if library == "pyarrow" else pytest.importorskip("polars").DataFrame(table)
    actual = loaded_map.predict(table)
    assert type(actual) is type(table)
    assert np.array_equal(actual["x"], loaded_map.predict(NEW_TICKETS)["x"])


def test_dask_dataframe_is_predicted_on_a_cluster_of_processes(loaded_map):
    dataframe = pytest.importorskip("dask.dataframe")
    distributed = pytest.importorskip("distributed")
    frame = dataframe.from_pandas(NEW_TICKETS.assign(row=range(90)), npartitions=3)
    # Starting a worker process sets OMP_NUM_THREADS in this one, which would affect later tests.
    with (
        mock.patch.dict(os.environ),
        distributed.Client(n_workers=1, threads_per_worker=2, dashboard_address=None),
    ):
        actual = loaded_map.predict(frame[frame["row"] >= 40]).compute()
    # Some versions of Dask change the storage of strings.
    assert_frame_equal(actual, loaded_map.predict(NEW_TICKETS[40:]), atol=1e-5, check_dtype=False)


def test_commands_save_and_apply_a_model(fitted_map, capsys):
    TICKETS.to_csv("in.csv", index=False)
    NEW_TICKETS.to_csv("new.csv", index=False)
    label = "label in.csv --target team --ignore contact -qo out.csv --save-model"
    assert main([*label.split(), "in.csv"]) == 1
    assert main([*label.split(), "model.nf"]) == 0
    assert main(["predict", "model.nf", "new.csv", "-q", "-o", "a.csv", "-o", "a.parquet"]) == 0
    assert "90 rows; " in capsys.readouterr().out
    expected = fitted_map.predict(NEW_TICKETS)
    for actual in pd.read_csv("a.csv"), pd.read_parquet("a.parquet"):
        assert list(actual)[:6] == list(NEW_TICKETS)
        assert actual["label"].tolist() == expected["label"].tolist()
        assert actual["cluster"].str.partition(": ")[2].tolist() == list(expected["cluster_name"])
        np.testing.assert_allclose(actual[["x", "y"]], expected[["x", "y"]], atol=1e-3)
    assert main(["predict", "model.nf", "new.csv", "-qo", "a.csv", "--min-confidence", "1"]) == 0
    assert pd.read_csv("a.csv")["label"].isna().all()
    assert main(["predict", "model.nf", "new.csv", "-qo", "new.csv"]) == 1

"""Outliers and incidental columns do not distort the features of a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from helpers import make_topic_texts
from nearfield.neighbors import knn_graph
from nearfield.tables import TableVectorizer


def score_features(frame, classes):
    features = TableVectorizer().fit_transform(frame)
    return cross_val_score(KNeighborsClassifier(), features, classes).mean()


@pytest.mark.parametrize("rows", [[5], [5, 50, 100, 150]])
def test_sentinel_rows_do_not_disable_column_scaling(rows):
    """Rows of -999 make the ranges of all columns similar, as those of pixels are."""
    frame, classes = load_wine(return_X_y=True, as_frame=True)
    frame.iloc[rows] = -999
    assert score_features(frame, classes) > 0.9


@pytest.mark.parametrize("as_vectors", [False, True])
def test_outlier_row_does_not_set_the_shared_scale(as_vectors):
    rng, classes = np.random.default_rng(0), np.arange(500) % 2
    matrix = rng.normal(size=(500, 12)) + 3 * classes[:, None]
    matrix[3] = 1e12
    frame = pd.DataFrame({"vector": list(matrix)} if as_vectors else matrix)
    frame["shop"], frame["clerk"] = rng.choice(list("abcdefgh"), (2, 500))
    assert score_features(frame, classes) > 0.95


def test_pixel_distances_are_preserved_with_an_outlier_row(digits):
    pixels = digits[0][:200]
    features = TableVectorizer().fit_transform(np.vstack([pixels, np.full(64, 1e6)]))
    ratios = pdist(features[:-1]) / pdist(pixels)
    assert_allclose(ratios, ratios[0], rtol=1e-5)


@pytest.mark.parametrize(
    "cells",
    [
        [f"({40 + index % 17 / 17:.5f}, {index % 13 / 13 - 74:.5f})" for index in range(150)],
        ["(18, 25]", "(25, 40]"] * 75,
        [[index % 30, index % 30 + 4] if index % 5 == 0 else None for index in range(150)],
        [np.ones(16) * index if index % 10 == 0 else [] for index in range(150)],
    ],
    ids=["location", "interval", "span", "mostly-empty"],
)
def test_only_embeddings_replace_the_text(cells):
    texts, topics = make_topic_texts(150)
    frame = pd.DataFrame({"body": texts, "other": cells})
    assert TableVectorizer().choose_roles(frame)["body"] == "text"
    assert score_features(frame, topics) > 0.9


def test_text_parameter_rejects_a_vector_column():
    with pytest.raises(ValueError, match="'v' contains vectors, not text; without text="):
        TableVectorizer(text="v").fit(pd.DataFrame({"v": list(np.eye(9))}))


def test_none_string_is_a_category():
    frame = pd.DataFrame({"allergies": ["None", None] * 5, "kg": np.arange(10) ** 2})
    assert TableVectorizer().choose_roles(frame)["allergies"] == "category"


def test_floats_in_an_object_column_are_not_parsed_as_text():
    numbers = [1.234, 640, 2.345, 1.5]
    mixed = pd.DataFrame({"kg": [*numbers[:3], "1,5"]})
    expected = TableVectorizer().fit_transform(pd.DataFrame({"kg": numbers}))
    assert_array_equal(TableVectorizer().fit_transform(mixed), expected)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("sales_to_date", [12.5, 830, 45_000], "number"),
        ("valid_to_date", [45_100, 45_020, 45_300], "date"),
        ("opened", [45_100, 45_020, 45_300], "date"),
        ("billed", [45_100, 900, 45_300], "number"),
        ("salary", [45_100, 45_020, 45_300], "number"),
        ("start_date", [45_100, 45_020, 45_300], "date"),
    ],
)
def test_date_serial_needs_both_name_and_values(name, values, expected):
    frame = pd.DataFrame({name: values, "kg": [3, 1, 7]})
    assert TableVectorizer().choose_roles(frame)[name] == expected


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_column_names_of_other_data_frames_are_used(library):
    module, columns = pytest.importorskip(library), {"id": [7, 3, 9], "kg": [60.5, 80, 70]}
    frame = module.DataFrame(columns) if library == "polars" else module.table(columns)
    assert TableVectorizer().fit(frame).roles_ == {"id": "identifier", "kg": "number"}


def test_vector_column_is_accepted_as_a_matrix():
    matrix = np.random.default_rng(0).normal(size=(40, 16))
    frame = pd.DataFrame({"vector": list(matrix)})
    for column in frame["vector"], frame:
        assert_array_equal(knn_graph(column, 5).indices, knn_graph(matrix, 5).indices)
    with pytest.raises(ValueError, match="vectors of equal length"):
        knn_graph(pd.Series([[1, 2], [3], [4, 5]]))

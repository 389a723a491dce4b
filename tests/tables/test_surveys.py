"""Scales, checkbox answers, skipped questions and date serials become suitable features."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from helpers import make_topic_texts
from nearfield.neighbors import knn_graph
from nearfield.tables import TableVectorizer
from nearfield.workflow import DatasetMap

AGREEMENT = [
    "Strongly disagree",
    "Disagree",
    "Neither agree nor disagree",
    "Agree",
    "Strongly agree",
]
SIZES = ["S", "M", "L", "XL"]
CHANNELS = ["Email", "Phone", "Chat", "Forum", "Store"]


def make_survey(row_count=600, question_count=12):
    """Return answers on a scale of agreement, and which of 3 segments each row belongs to."""
    rng, segments = np.random.default_rng(0), np.arange(row_count) % 3
    means = (segments[:, None] + np.arange(question_count)) % 3 + 1
    points = np.rint(rng.normal(means, 0.7)).clip(0, 4).astype(int)
    return pd.DataFrame(np.array(AGREEMENT, object)[points]).add_prefix("q"), segments


def make_checkbox_answers(options, separator):
    masks = range(1, 2 ** len(options))
    selections = np.array([[mask >> bit & 1 for bit in range(len(options))] for mask in masks] * 6)
    return [separator.join(np.array(options)[row > 0]) for row in selections], selections


def score_segments(frame, segments):
    clusters = KMeans(3, n_init=3, random_state=0).fit(TableVectorizer().fit_transform(frame))
    return adjusted_rand_score(segments, clusters.labels_)


@pytest.mark.parametrize(
    "scale",
    [
        ";".join(AGREEMENT),
        "Strongly disagree;Disagree;Somewhat disagree;Neutral;Somewhat agree;Agree;Agree strongly",
        "Very dissatisfied;Somewhat dissatisfied;Neutral;Somewhat satisfied;Very satisfied",
        "Extremely unlikely;Unlikely;Neither likely nor unlikely;Likely;Extremely likely",
        "Not at all likely;Not so likely;Somewhat likely;Very likely;Extremely likely",
        "Not important;Slightly important;Moderately important;Important;Very important",
        "Never;Rarely;Sometimes;Often;Always",
        "Never;Monthly;Weekly;Daily",
        "Poor;Fair;Good;Very good;Excellent",
        "1 - Poor;2 - Fair;3 - Good;4 - Excellent",
        "1 (Very dissatisfied);2;3;4;5 (Very satisfied)",
        "Low (1);Medium (2);High (3)",
    ],
)
@pytest.mark.parametrize("off_scale", ["Don't know", "N/A", "Prefer not to say"])
def test_likert_answers_are_equally_spaced_and_off_scale_answers_are_missing(scale, off_scale):
    answers = scale.split(";")
    frame = pd.DataFrame({"answer": [*answers, off_scale, None] * 5})
    model = TableVectorizer()
    scores = model.fit_transform(frame)[: len(answers) + 2]
    steps = np.diff(scores[:-2, 0])
    assert scores.shape[1] == 1
    assert steps.min() > 0
    assert_allclose(steps, steps.mean(), rtol=0.2)
    assert scores[-2] == scores[-1]
    for index in range(len(scores)):
        assert_array_equal(model.transform(frame[index : index + 1])[0], scores[index])


def test_unseen_scale_answers_keep_their_order():
    model = TableVectorizer().fit(pd.DataFrame({"answer": AGREEMENT[1:4] * 3}))
    scores = model.transform(pd.DataFrame({"answer": [*AGREEMENT, "Purple"]}))[:, 0]
    assert (np.diff(scores[:-1]) > 0).all()
    assert scores[-1] == 0


@pytest.mark.parametrize(
    "cells",
    [
        ["1 - Sales", "2 - Legal", "3 - Support"],
        ["Good", "Broken", "Lost"],
        ["Lyon, France", "Paris, France", "Paris, Texas", "Austin, Texas"],
        ["Yes, often", "Yes, once", "No", "No, never"],
    ],
)
def test_nominal_answers_are_categories(cells):
    assert TableVectorizer().choose_roles(pd.DataFrame({"a": cells * 9})) == {"a": "category"}


@pytest.mark.parametrize("source", ["pandas", "pyarrow", "arrow-dtype", "polars", "parquet"])
def test_ordered_categorical_keeps_its_order(source, tmp_path):
    table = frame = pd.DataFrame({"size": pd.Categorical(SIZES[::-1] * 5, SIZES, ordered=True)})
    if source == "pyarrow":
        table = pa.table(frame)
    elif source == "arrow-dtype":
        table = pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype)
    elif source == "polars":
        polars = pytest.importorskip("polars")
        table = polars.DataFrame({"size": SIZES[::-1] * 5}, {"size": polars.Enum(SIZES)})
    elif source == "parquet":
        frame.to_parquet(table := tmp_path / "sizes.parquet")
    model = DatasetMap().fit(table)
    assert model.roles_ == {"size": "ordinal"}
    assert (np.diff(model.features_[:4, 0]) < 0).all()
    vectorizer = TableVectorizer().fit(frame if source == "parquet" else table)
    assert_array_equal(vectorizer.transform(frame.astype(str)), model.features_)


@pytest.mark.parametrize("suffix", ["html", "csv", "png"])
@pytest.mark.parametrize("color", [None, "size"])
def test_table_with_an_ordered_categorical_is_exported(suffix, color, tmp_path):
    frame = make_survey(60, 3)[0]
    frame["size"] = pd.Categorical([*SIZES, None] * 12, SIZES, ordered=True)
    DatasetMap(color=color).fit(frame).export(path := tmp_path / f"map.{suffix}")
    assert path.stat().st_size > 0


def test_ordered_categorical_can_be_the_target():
    frame, segments = make_survey(90)
    expected = np.array(SIZES)[segments]
    frame["size"] = pd.Categorical([*expected[:30], *[None] * 60], SIZES, ordered=True)
    assert np.mean(DatasetMap().fit(frame).fill_labels("size").labels == expected) > 0.9


@pytest.mark.parametrize("separator", [";", ", ", "|", ","])
@pytest.mark.parametrize(
    "options", [CHANNELS, ["Social media (X, Instagram)", "Friends, family or colleagues", "TV"]]
)
def test_checkbox_answers_are_compared_by_shared_options(options, separator):
    """The squared distance of two answers is proportional to the number of differing options."""
    answers, selections = make_checkbox_answers(options, separator)
    model = TableVectorizer()
    features = model.fit_transform(pd.DataFrame({"Which?": answers}))
    names = model.get_feature_names_out().tolist()
    order = [names.index(f"Which?={option}") for option in options]
    assert_allclose(features[:, order], selections * features.max())
    unseen = model.transform(pd.DataFrame({"Which?": [f"Fax{separator}{options[1]}", "Fax", None]}))
    assert_array_equal(unseen[:, order], [features[1, order], *np.zeros((2, len(options)))])


@pytest.mark.parametrize("separator", [", ", "; "])
def test_sentences_with_delimiters_are_text(separator):
    texts = [f"Hello{separator}{text}{separator}thanks" for text in make_topic_texts(120)[0]]
    assert TableVectorizer().choose_roles(pd.DataFrame({"body": texts})) == {"body": "text"}


@pytest.mark.parametrize("encoding", ["ordinal", "number", "category"])
def test_skipped_questions_do_not_separate_rows(encoding):
    """If 40% of the rows skip half of the questions, their neighbors include the other rows."""
    frame, segments = make_survey()
    if encoding != "ordinal":
        frame = frame.map(AGREEMENT.index if encoding == "number" else lambda cell: cell[::-1])
    has_skipped = np.random.default_rng(1).random(len(frame)) < 0.4
    frame.iloc[has_skipped, 6:] = None
    neighbors = knn_graph(TableVectorizer().fit_transform(frame), 15).indices
    assert has_skipped[neighbors[has_skipped]].mean() < 0.6
    assert score_segments(frame, segments) > 0.7


def test_empty_cells_beside_a_single_value_are_not_imputed():
    is_checked = np.random.default_rng(0).random((80, 4)) < 0.5
    features = TableVectorizer().fit_transform(pd.DataFrame(np.where(is_checked, "Yes", None)))
    assert_array_equal(features, is_checked)


@pytest.mark.parametrize("fraction", [0.2, 0.6, 1])
def test_survey_with_a_comment_clusters_by_its_questions(fraction):
    frame, segments = make_survey()
    rng = np.random.default_rng(2)
    comments = rng.permutation(make_topic_texts(len(frame))[0])
    frame["comment"] = np.where(rng.random(len(frame)) < fraction, comments, None)
    assert score_segments(frame, segments) > 0.9


@pytest.fixture(scope="module")
def incomplete_survey():
    frame, rng = make_survey(186, 6)[0], np.random.default_rng(3)
    frame["channels"] = make_checkbox_answers(CHANNELS, ";")[0]
    frame["age"], frame["city"] = rng.normal(40, 9, 186), rng.choice(["Oslo", "Rome", "Lima"], 186)
    frame = frame.mask(rng.random(frame.shape) < 0.3)
    model = TableVectorizer()
    return frame, model, model.fit_transform(frame)


@settings(max_examples=20, deadline=None)
@given(rows=st.lists(st.integers(0, 185), min_size=1, max_size=8))
def test_imputed_features_do_not_depend_on_the_batch(incomplete_survey, rows):
    frame, model, expected = incomplete_survey
    assert_array_equal(model.transform(frame.iloc[rows]), expected[rows])


@pytest.mark.parametrize("source", ["frame", "csv", "xlsx"])
def test_date_serials_are_not_numbers(source, tmp_path):
    rng = np.random.default_rng(0)
    serials = rng.integers(45_000, 45_400, 30)
    table = frame = pd.DataFrame({"kg": rng.normal(70, 9, 30), "salary": serials})
    date_names = ["Order Date", "StartDate", "Timestamp", "created_at", "Completion time"]
    for name in date_names:
        frame[name] = serials + rng.random(30).round(4) * ("ime" in name)
    frame["updatedAt"] = (serials - 25_569) * 86_400  # Unix time
    if source != "frame":
        table = tmp_path / f"orders.{source}"
        (frame.to_csv if source == "csv" else frame.to_excel)(table, index=False)
    expected = {"kg": "number", "salary": "number"} | dict.fromkeys(
        [*date_names, "updatedAt"], "date"
    )
    assert DatasetMap().fit(table).roles_ == expected

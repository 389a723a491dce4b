"""Metadata counts beside text or embeddings only to the extent that it agrees with them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from helpers import make_topic_texts
from nearfield.neighbors import knn_graph
from nearfield.tables import TableVectorizer, describe_clusters
from nearfield.workflow import DatasetMap

ROW_COUNT = 300
TEXTS, TOPICS = make_topic_texts(ROW_COUNT)
VECTORS = list(np.random.default_rng(0).normal(size=(ROW_COUNT, 16)) + 2 * np.eye(16)[TOPICS])


def add_random_columns(frame):
    rng = np.random.default_rng(1)
    return frame.assign(
        kg=rng.normal(size=len(frame)),
        shop=rng.choice(list("abcd"), len(frame)),
        stars=rng.integers(1, 6, len(frame)),
    )


@pytest.mark.parametrize("content", [TEXTS, VECTORS], ids=["text", "vector"])
def test_unrelated_columns_preserve_nearest_neighbors(content):
    frame = pd.DataFrame({"content": content})
    expected, actual = (
        knn_graph(TableVectorizer().fit_transform(table), 15).indices
        for table in (frame, add_random_columns(frame))
    )
    assert (expected[:, :, None] == actual[:, None]).any(axis=2).mean() > 0.85


@pytest.mark.parametrize("content", [TEXTS, VECTORS], ids=["text", "vector"])
def test_column_that_agrees_with_the_content_outweighs_unrelated_columns(content):
    frame = add_random_columns(pd.DataFrame({"content": content, "score": TOPICS + 0.5}))
    model = TableVectorizer()
    variances = pd.Series(model.fit_transform(frame).var(axis=0), model.get_feature_names_out())
    assert variances["score"] > 10 * variances["kg"]
    assert variances["score"] > 0.02 * variances.sum()


def test_fixed_weighting_gives_embeddings_twice_the_weight_of_the_other_columns():
    frame = add_random_columns(pd.DataFrame({"content": VECTORS})).drop(columns="shop")
    variances = TableVectorizer(weighting="fixed").fit_transform(frame).var(axis=0)
    assert variances[2:].sum() / variances[:2].sum() == pytest.approx(2, rel=0.15)
    with pytest.raises(ValueError, match="weighting"):
        TableVectorizer(weighting="equal").fit(frame)


def test_correlated_measurements_outweigh_a_text_column():
    frame, classes = load_wine(return_X_y=True, as_frame=True)
    frame["note"] = np.random.default_rng(0).permutation(TEXTS)[: len(frame)]
    features = TableVectorizer().fit_transform(frame)
    assert cross_val_score(KNeighborsClassifier(), features, classes).mean() > 0.9


def test_vector_parameter_selects_one_column_and_text_still_names_clusters():
    frame = pd.DataFrame({"first": VECTORS, "second": VECTORS[::-1], "body": TEXTS})
    model = DatasetMap(vector="first").fit(add_random_columns(frame))
    assert_array_equal(model.features_, TableVectorizer().fit_transform(frame[["first"]]))
    actual = describe_clusters(frame, TOPICS, model.features_, model.roles_)
    assert actual == describe_clusters(frame[["body"]], TOPICS, model.features_)
    assert all(summary.name for summary in actual)

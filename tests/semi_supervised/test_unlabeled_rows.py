"""Which rows of `y` are unlabeled, and what `fill_labels` predicts from empty or numeric texts."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from nearfield import semi_supervised
from nearfield.semi_supervised import fill_labels
from nearfield.supervised import LogisticRegression

CLASS_INDICES = np.arange(90) % 3
X = 10 * np.eye(3)[CLASS_INDICES] + np.random.default_rng(0).random((90, 3))
POLARITY = CLASS_INDICES - 1


@pytest.mark.parametrize(
    "y",
    [
        np.r_[POLARITY[:30], [np.nan] * 60],
        [*POLARITY[:30], *[None] * 60],
        pd.Series([*POLARITY[:30], *[None] * 60], dtype="Int64"),
        pd.Series([*POLARITY[:30].astype(str), *[None] * 60], dtype="category"),
    ],
)
def test_minus_one_is_a_class_if_y_contains_null(y):
    assert fill_labels(X, y).labels.astype(int).tolist() == POLARITY.tolist()


@pytest.mark.parametrize(
    "model",
    [
        semi_supervised.LabelPropagation(),
        semi_supervised.SemiSupervisedNB(),
        semi_supervised.TransductiveSVM(),
        semi_supervised.SeededKMeans(),
        semi_supervised.ConstrainedKMeans(),
        semi_supervised.SelfTrainingClassifier(LogisticRegression()),
        semi_supervised.CoTrainingClassifier(LogisticRegression(), views=([0, 1], [1, 2])),
    ],
)
def test_estimators_learn_the_class_minus_one(model):
    model.fit(X, np.r_[POLARITY[:30], [np.nan] * 60])
    assert model.predict(X).tolist() == POLARITY.tolist()


def test_self_training_rejects_base_estimator_that_drops_minus_one():
    model = semi_supervised.SelfTrainingClassifier(semi_supervised.SemiSupervisedNB())
    with pytest.raises(ValueError, match="treats the class -1 in y as unlabeled"):
        model.fit(X, np.r_[POLARITY[:30], [np.nan] * 60])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical])
def test_string_minus_one_marks_unlabeled_rows(container):
    expected = np.array(["a", "b", "c"])[CLASS_INDICES].tolist()
    y = container(expected[:30] + ["-1"] * 60)
    assert semi_supervised.LabelPropagation().fit(X, y).transduction_.tolist() == expected


@pytest.mark.parametrize("container", [np.array, csr_array])
def test_empty_texts_are_predicted_from_the_other_columns(container):
    texts = np.array(["red", "green", "blue"])[CLASS_INDICES].tolist()[:78] + [""] * 12
    text_features = 100 * np.eye(3)[np.r_[CLASS_INDICES[:78], [0] * 12]]
    y = np.r_[CLASS_INDICES[:30], [-1] * 60]
    filled = fill_labels(container(np.hstack([X, text_features])), y, texts=texts)
    assert filled.labels.tolist() == CLASS_INDICES.tolist()
    filled = fill_labels(container(text_features), y, texts=texts)
    assert filled.confidence[78:] == pytest.approx(1 / 3)


def test_texts_distinguish_numbers_that_the_features_do_not():
    expected = np.arange(400) % 40
    noise = np.random.default_rng(0).normal(size=(400, 2))
    texts = [f"error {400 + code}" for code in expected]
    filled = fill_labels(noise, np.r_[expected[:160], [-1] * 240], texts=texts)
    assert filled.labels.tolist() == expected.tolist()


def test_pandas_na_in_a_list_marks_an_unlabeled_row():
    labels = ["a", "a", pd.NA, "b", "b", pd.NA]
    filled = fill_labels([[0], [1], [2], [10], [11], [12]], labels)
    assert np.isfinite(filled.confidence).tolist() == [False, False, True] * 2

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from helpers import make_topic_texts
from nearfield.tables import TableVectorizer, describe_clusters

ROW_COUNT = 120
RNG = np.random.default_rng(0)
TEXTS, TOPICS = make_topic_texts(ROW_COUNT)
FRAME = pd.DataFrame(
    {
        "ticket": np.delete(np.arange(ROW_COUNT + 3), [5, 9, 50]),
        "userId": RNG.integers(999, size=ROW_COUNT),
        "email": [f"p{index}@example.org" for index in RNG.permutation(ROW_COUNT)],
        "opened": [f"2024-03-{1 + index % 28:02}" for index in range(ROW_COUNT)],
        "closed": pd.date_range("2024-01-01", periods=ROW_COUNT),
        "year": 2024,
        "blank": None,
        "kg": RNG.normal(70, 10, ROW_COUNT),
        "price": [f"${price:,.2f}" for price in RNG.lognormal(6, 1, ROW_COUNT)],
        "plan": RNG.choice(["free", "Free ", "pro", None], ROW_COUNT),
        "paid": RNG.random(ROW_COUNT) < 0.5,
        "body": TEXTS,
    }
)


def test_vectorizer_infers_column_roles():
    model = TableVectorizer(ignore="paid").fit(FRAME)
    assert list(model.roles_.values()) == [
        *["identifier"] * 3,
        *["date", "date", "constant", "empty", "number", "number", "category", "ignored", "text"],
    ]
    names = list(model.get_feature_names_out())
    assert names[:5] == ["kg", "price", "plan=free", "plan=pro", "text_0"]
    assert len(names) == model.transform(FRAME).shape[1]


def test_transform_is_row_independent_after_pickling():
    model = TableVectorizer()
    expected, rows = model.fit_transform(FRAME), [7, 3, 3, 90]
    restored = pickle.loads(pickle.dumps(model))
    assert_allclose(restored.transform(FRAME.iloc[rows, ::-1]), expected[rows], atol=1e-5)
    unseen = FRAME[:1].assign(kg=np.nan, price=None, plan="gold", body=None)
    assert_array_equal(model.transform(unseen)[0, :4], 0)
    with pytest.raises(ValueError, match="no column 'kg'"):
        model.transform(FRAME.drop(columns="kg"))
    with pytest.raises(ValueError, match="'kg' was numeric in fit"):
        model.transform(FRAME.assign(kg="heavy"))


def test_features_are_robust_to_units_and_one_outlier():
    X = RNG.standard_normal((ROW_COUNT, 3))
    expected = TableVectorizer().fit_transform(X)
    assert_allclose(
        TableVectorizer().fit_transform(X * [1e-200, 1e200, 1] + [0, 0, 1e9]), expected, atol=1e-5
    )
    X[0, 0] = 1e12
    assert_allclose(TableVectorizer().fit_transform(X)[1:], expected[1:], atol=0.2)


def test_pixel_and_embedding_distances_are_preserved(digits):
    X = digits[0][:ROW_COUNT]
    for frame in pd.DataFrame(X), pd.DataFrame({"v": list(X), "body": TEXTS}):
        ratios = pdist(TableVectorizer().fit_transform(frame)) / pdist(X)
        assert_allclose(ratios, ratios[0], rtol=1e-5)


def test_text_parameter_excludes_other_columns():
    expected = TableVectorizer().fit_transform(FRAME[["body"]])
    assert_array_equal(TableVectorizer(text="body").fit_transform(FRAME), expected)


def test_fit_reports_roles_if_no_column_is_usable():
    with pytest.raises(ValueError, match=r"'email' \(identifier\), 'year' \(constant\)"):
        TableVectorizer().fit(FRAME[["email", "year"]])


def test_cluster_names_exclude_stop_words_and_markup():
    sentences = [
        '<div class="mail">I would like the refund for this invoice &amp; the refunds</div>',
        "Ich habe das Passwort nicht mehr https://example.org/reset and me@example.org",
    ]
    frame = pd.DataFrame(
        {"body": [f"{sentences[index % 2]} {index} ticket" for index in range(40)]}
    )
    first, second = describe_clusters(frame, np.arange(40) % 2, RNG.random((40, 2)))
    assert (first.size, first.name) == (20, "refund, invoice")
    assert second.name.startswith("passwort")
    assert not {"example", "org", "reset", "ich", "das", "ticket"} & set(second.name.split(", "))


def test_describe_clusters_returns_traits_and_typical_rows():
    frame = pd.DataFrame(
        {"kg": [3.5, 4, 9, 60, 70, 75], "pet": list("yyynnn"), "age": [1, 9, 5] * 2}
    )
    light, heavy = describe_clusters(frame, [0, 0, 0, 1, 1, 1], frame[["kg"]])
    assert (light.name, heavy.name, heavy.typical) == (
        "pet = y, low kg",
        "pet = n, high kg",
        [4, 5, 3],
    )


def test_survey_columns_are_not_identifiers_or_dates():
    frame = pd.DataFrame({"Yes or no": ["yes", "no"] * 3, "Up to date": [0, 1, 1] * 2})
    assert list(TableVectorizer().choose_roles(frame).values()) == ["category", "number"]


@pytest.mark.parametrize(
    "texts",
    [["red hat", "blue hat", "red cap", "old shoe"], ["it came too late", None, None, None]],
)
def test_short_or_sparse_text_is_the_fallback_feature(texts):
    frame = pd.DataFrame({"id": [7, 3, 9, 4], "note": texts})
    assert TableVectorizer().choose_roles(frame) == {"id": "identifier", "note": "text"}


def test_integer_and_float_spellings_are_one_category():
    frame = pd.DataFrame({"stars": pd.Categorical(["1", "1.0", "2", "2.0"] * 2)})
    assert TableVectorizer().fit(frame).get_feature_names_out().tolist() == ["stars=1", "stars=2"]

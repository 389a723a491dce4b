"""Label tokens and line endings are treated as fastText treats them."""

import pickle
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearfield.text import TextClassifier, tokenize

OPTIONS = {"tokenizer": "whitespace", "subwords": (2, 3), "buckets": 50, "random_state": 0}
EMBED_CODE = "result = list(map(fasttext.load_model('model.bin').get_sentence_vector, texts))"
LABELED_TEXTS = ["__label__spam win cash", "__label__ham __label__other lunch today"]


@pytest.fixture
def exported_model():
    model = TextClassifier(**OPTIONS).fit(LABELED_TEXTS, ["spam", "ham"])
    model.save("model.bin")
    return model


@pytest.fixture
def custom_prefix_model():
    TextClassifier(**OPTIONS).fit(["win cash", "lunch today"], ["spam", "ham"]).save("model.bin")
    Path("model.bin").write_bytes(Path("model.bin").read_bytes().replace(b"__label__", b"#"))
    return TextClassifier.load("model.bin")


def test_export_round_trips_when_texts_contain_labels(exported_model):
    actual = TextClassifier.load("model.bin").embed(LABELED_TEXTS)
    assert_array_equal(actual, exported_model.embed(LABELED_TEXTS))


def test_export_matches_fasttext_when_texts_contain_labels(exported_model, run_fasttext):
    expected = run_fasttext(EMBED_CODE, texts=LABELED_TEXTS)
    assert_allclose(exported_model.embed(LABELED_TEXTS), expected, atol=1e-6)


def test_labels_with_custom_prefix_are_not_features(custom_prefix_model):
    """fastText identifies a label by its dictionary entry, as the prefix is not stored."""
    models = [custom_prefix_model, pickle.loads(pickle.dumps(custom_prefix_model))]
    for path in ("copy.nf", "copy.bin"):
        custom_prefix_model.save(path)
        models.append(TextClassifier.load(path))
    for model in models:
        assert_array_equal(*model.embed(["win #ham cash", "win cash"]))


def test_custom_prefix_matches_fasttext(custom_prefix_model, run_fasttext):
    texts = ["#ham win cash", "#unknown win", "ham win\rcash", "__label__ham lunch"]
    assert_allclose(
        custom_prefix_model.embed(texts), run_fasttext(EMBED_CODE, texts=texts), atol=1e-6
    )


@pytest.mark.parametrize(
    "content",
    [
        b"__label__spam win\rcash\n__label__ham lunch today\n",
        b"__label__spam win\rcash\r\n__label__ham lunch today\r\n",
        b"__label__spam win cash\r__label__ham lunch today\r",
        b"__label__spam win cash\r__label__ham lunch today\n",
    ],
)
def test_carriage_return_is_white_space_unless_it_ends_lines(content):
    Path("train.txt").write_bytes(content)
    texts = ["win cash", "lunch today"]
    expected = TextClassifier(**OPTIONS).fit(texts, ["spam", "ham"])
    actual = TextClassifier(**OPTIONS).fit("train.txt")
    assert_array_equal(actual.predict_proba(texts), expected.predict_proba(texts))
    assert actual.evaluate("train.txt").texts == 2


@pytest.mark.parametrize("space", ["\xa0", "\u202f", "\u3000", "\x85", "\0"])
def test_words_tokenizer_ends_label_at_unicode_white_space(space):
    assert tokenize(f"__label__sci-fi{space}win cash") == ["win", "cash"]


def test_label_of_model_may_contain_no_break_space():
    model = TextClassifier(random_state=0).fit(["win cash", "lunch"], ["spam", "to\xa0win"])
    actual = model.predict_proba(["__label__x\xa0win cash", "__label__to\xa0win lunch"])
    assert_array_equal(actual, model.predict_proba(["win cash", "lunch"]))

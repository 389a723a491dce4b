import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from helpers import load_sms, make_topic_texts
from nearfield.text import TextClassifier, Word2Vec, WordVectors

TEXTS, LABELS = make_topic_texts(6000, topic_count=7, vocabulary_size=200, length=5)
NEW_TEXTS, NEW_LABELS = make_topic_texts(1000, topic_count=7, vocabulary_size=200, length=5, seed=1)
LOSSES = ["softmax", "hierarchical", "negative", "one_vs_all"]


def fit_classifier(texts=TEXTS, labels=LABELS, **options):
    return TextClassifier(**{"random_state": 0, "epochs": 5, "buckets": 50_000, **options}).fit(
        texts, labels
    )


@pytest.mark.kernels
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_fit_is_accurate_and_reproducible_for_each_loss(loss, n_jobs):
    first, second = (fit_classifier(loss=loss, n_jobs=n_jobs) for _ in range(2))
    assert first.score(NEW_TEXTS, NEW_LABELS) > 0.95
    assert first.predict_proba(NEW_TEXTS).tobytes() == second.predict_proba(NEW_TEXTS).tobytes()
    assert first.losses_[-1] < first.losses_[0]


@pytest.mark.kernels
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("vector_size", [3, 21])
def test_prediction_methods_are_consistent_and_match_numpy(loss, vector_size):
    model = fit_classifier(loss=loss, vector_size=vector_size, epochs=1)
    probabilities = model.predict_proba(NEW_TEXTS)
    labels, top_probabilities = model.top_k(NEW_TEXTS, 3)
    assert top_probabilities == pytest.approx(-np.sort(-probabilities)[:, :3], abs=1e-6)
    assert np.array_equal(np.take_along_axis(probabilities, labels, 1), top_probabilities)
    assert np.array_equal(model.predict(NEW_TEXTS), labels[:, 0])
    assert model.top_k(["a"], 99).labels.shape == (1, 7)
    logits = model.embed(NEW_TEXTS) @ model._model.output[model._class_rows].T
    scores = np.exp(logits.astype(np.float64))
    if loss == "softmax":
        assert probabilities == pytest.approx(scores / scores.sum(axis=1, keepdims=True), abs=1e-5)
    elif loss != "hierarchical":
        assert probabilities == pytest.approx(scores / (1 + scores), abs=1e-5)


@pytest.mark.parametrize("tokenizer", ["words", "whitespace"])
@pytest.mark.parametrize("loss", ["softmax", "hierarchical"])
def test_predict_proba_ignores_line_endings_and_bom_and_sums_to_one(loss, tokenizer):
    model = fit_classifier(loss=loss, tokenizer=tokenizer)
    text = "t1w1 any2"
    equivalent_texts = [
        text,
        f"{text}\n",
        f"{text}\r\n",
        f"\N{BOM}{text}",
        "t1w1\nany2",
        text.split(),
    ]
    probabilities = model.predict_proba(
        [*equivalent_texts, f"__label__a-t2w1 {text}", "", "\n", "unknown"]
    )
    assert (probabilities[:7] == probabilities[0]).all()
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 7))


def test_predict_proba_is_independent_of_batch():
    model, long_text = fit_classifier(), " ".join(NEW_TEXTS * 3)
    actual = model.predict_proba(iter([long_text, *NEW_TEXTS * 100]))
    assert np.array_equal(actual[0], model.predict_proba([long_text])[0])
    assert np.array_equal(actual[1:], np.tile(model.predict_proba(NEW_TEXTS), (100, 1)))


@pytest.mark.parametrize("copy_count", [1, 60])  # 60 copies exceed the shuffle buffer
def test_accuracy_with_sorted_labels_matches_shuffled_labels(copy_count):
    order = np.argsort(np.tile(LABELS, copy_count), kind="stable") % len(TEXTS)
    sorted_model = fit_classifier([TEXTS[index] for index in order], LABELS[order], epochs=1)
    shuffled_model = fit_classifier(TEXTS * copy_count, np.tile(LABELS, copy_count), epochs=1)
    assert (
        sorted_model.score(NEW_TEXTS, NEW_LABELS)
        > shuffled_model.score(NEW_TEXTS, NEW_LABELS) - 0.01
    )


def test_word_ngrams_capture_order_and_subwords_capture_suffixes():
    texts, labels = ["dog bites man", "man bites dog"] * 5, ["dull", "news"] * 5
    assert TextClassifier(random_state=0).fit(texts, labels).score(texts, labels) == 1
    model = fit_classifier(
        ["walking", "talking", "walked", "talked"], [0, 0, 1, 1], subwords=(2, 4)
    )
    assert model.predict(["jumping", "jumped"]).tolist() == [0, 1]


def test_save_omits_unused_buckets():
    TextClassifier(100).fit(TEXTS[:100], LABELS[:100]).save("model.nf")
    assert Path("model.nf").stat().st_size < 200_000


def test_pretrained_vectors_generalize_to_words_absent_from_training():
    vectors = Word2Vec(vector_size=20, random_state=0).fit(TEXTS).vectors_
    vectors.save("vectors.vec")
    small_sample = TEXTS[:40], LABELS[:40]
    baseline_accuracy = (
        TextClassifier(random_state=0).fit(*small_sample).score(NEW_TEXTS, NEW_LABELS)
    )
    for source in (vectors, "vectors.vec"):
        model = TextClassifier(pretrained=source, random_state=0).fit(*small_sample)
        assert model.score(NEW_TEXTS, NEW_LABELS) > max(0.9, baseline_accuracy + 0.1)
    with pytest.raises(ValueError, match="vector_size is 8"):
        fit_classifier(pretrained=vectors, vector_size=8)


def test_multilabel_fit_accepts_lists_and_indicator_matrices():
    texts = ["red car", "red bus", "blue car", "blue bus", "nothing"] * 20
    label_lists = [["car", "red"], ["bus", "red"], ["blue", "car"], ["blue", "bus"], []] * 20
    assert fit_classifier(texts, label_lists).predict(texts) == label_lists
    matrix = np.array(
        [[name in row for name in ("blue", "bus", "car", "red")] for row in label_lists]
    )
    for indicator in (matrix, matrix.astype(int).tolist(), csr_array(matrix), pd.DataFrame(matrix)):
        assert np.array_equal(fit_classifier(texts, indicator).predict(texts), matrix)
    assert fit_classifier(texts, label_lists).evaluate(texts, label_lists, k=4, threshold=0.5) == (
        1,
        1,
        100,
    )
    assert fit_classifier(texts[:4], label_lists[:4], loss="softmax").predict(["red"]).tolist() == [
        "red"
    ]
    with pytest.raises(ValueError, match="text 4 has no label"):
        fit_classifier(texts, label_lists, loss="softmax")


@pytest.mark.parametrize(
    "labels", [[5, -1], ["b", "a"], [True, False], [2.0, 1.0], pd.Categorical(["b", "a"])]
)
def test_save_preserves_label_type(labels):
    model = fit_classifier(["x", "y"], labels)
    model.save("model.nf")
    for copy in (model, TextClassifier.load("model.nf"), pickle.loads(pickle.dumps(model))):
        assert repr(copy.predict(["x", "y"]).tolist()) == repr(list(labels))
        assert copy.classes_.tolist() == sorted(labels)


FILE_ENCODERS = {
    "plain": lambda text: text.encode(),
    "Windows": lambda text: ("\N{BOM}" + text.replace("\n", "\r\n")).encode(),
    "blank lines, no final newline": lambda text: text.replace("\n", "\n \n").strip().encode(),
    "label last": lambda text: "\n".join(
        "\t".join(line.split(" ", 1)[::-1]) for line in text.splitlines()
    ).encode(),
}


@pytest.mark.parametrize("encode_file", FILE_ENCODERS.values(), ids=FILE_ENCODERS)
def test_fit_on_labeled_file_matches_fit_on_lists(encode_file):
    names = [f"Kind-{label}" for label in LABELS]
    Path("train.gz").write_bytes(
        gzip.compress(encode_file("".join(map("__label__{} {}\n".format, names, TEXTS))))
    )
    actual, expected = fit_classifier("train.gz", None), fit_classifier(TEXTS, names)
    assert np.array_equal(actual.classes_, expected.classes_)
    assert np.array_equal(actual.predict_proba(NEW_TEXTS), expected.predict_proba(NEW_TEXTS))
    assert actual.score("train.gz") == expected.score(TEXTS, names)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__label__a x\n\ny__label__b\n", "line 3 has no label"),
        ("__label__ a", "line 1 has no name"),
        ("\n", "empty"),
    ],
)
def test_fit_reports_invalid_line(text, message):
    Path("train.txt").write_text(text)
    with pytest.raises(ValueError, match=message):
        fit_classifier("train.txt", None)


@pytest.mark.parametrize("loss", LOSSES)
def test_probabilities_are_finite_with_large_learning_rate(loss):
    assert np.isfinite(fit_classifier(loss=loss, learning_rate=1000).predict_proba(NEW_TEXTS)).all()


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], [1, 1], "two classes"),
        (["a", "b"], [1, 2, 3], "texts has 2 items, but labels has 3"),
        ([], [], "texts is empty"),
        (["a", "b"], None, "labels must be"),
        (["a", None], [1, 2], "text 1 is None"),
        (["a", "b"], ["x", None], "text 1 is None"),
        (["a", "b"], pd.Series(["x", np.nan]), "text 1 is nan"),
        (["a", "b"], [1, 0.5], "text 1 is 0.5"),
        (["a", "b"], [1, "x"], "all strings or all numbers"),
        ("a text", [1], r"pass \[text\]"),
    ],
)
def test_fit_rejects_invalid_input(texts, labels, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fit_classifier(texts, labels)


def test_classifier_supports_pipeline_and_grid_search():
    assert is_classifier(TextClassifier())
    with pytest.raises(NotFittedError):
        TextClassifier().predict(["a"])
    frame = pd.DataFrame({"body": TEXTS[:1500], "other": 1})
    pipeline = make_pipeline(
        FunctionTransformer(lambda rows: rows["body"]), TextClassifier(epochs=5)
    )
    grid = {"textclassifier__learning_rate": [1e-6, 0.5]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(frame, LABELS[:1500])
    assert search.best_params_ == {"textclassifier__learning_rate": 0.5}
    assert search.score(frame, LABELS[:1500]) > -0.2
    assert "TextClassifier" in search._repr_html_()
    assert cross_val_score(TextClassifier(epochs=5), TEXTS, LABELS, cv=2, n_jobs=2).min() > 0.9


def test_classifier_file_loads_as_word_vectors():
    fit_classifier().save("model.nf")
    assert WordVectors.load("model.nf").most_similar("T3w1")[0][0].startswith("t3")


@pytest.mark.parametrize(("text_count", "min_accuracy"), [(500, 0.95), (4000, 0.98)])
def test_default_parameters_are_accurate_on_sms_data(text_count, min_accuracy):
    texts, labels = load_sms()
    model = TextClassifier(random_state=0).fit(texts[:text_count], labels[:text_count])
    assert model.score(texts[4000:], labels[4000:]) > min_accuracy


@pytest.mark.parametrize(
    ("labels", "error", "message"),
    [
        ({0: "a", 1: "b"}, TypeError, "got a dict"),
        ({"a", "b"}, TypeError, "got a set"),
        (np.array([[1, -1], [-1, 1]]), ValueError, "text 0 has -1"),
        (pd.DataFrame([[1, 0, 0], [0, 2, 1]]), ValueError, "text 1 has 2"),
    ],
)
def test_fit_rejects_ambiguous_label_formats(labels, error, message):
    with pytest.raises(error, match=message):
        TextClassifier().fit(["win cash", "lunch today"], labels)


def test_score_warns_if_labels_are_disjoint_from_classes():
    texts = ["win cash", "lunch today"]
    model = TextClassifier(random_state=0).fit(texts, ["0", "1"])
    assert model.score(texts, ["0", "1"]) == 1
    with pytest.warns(UserWarning, match=r"labels \(such as 0\).*classes_ \(such as '0'\)"):
        assert model.score(texts, [0, 1]) == 0


def test_fit_rejects_pretrained_of_wrong_type():
    with pytest.raises(TypeError, match=r"pretrained must be WordVectors.*got Word2Vec"):
        TextClassifier(pretrained=Word2Vec()).fit(["a", "b"], [0, 1])


def test_fit_warns_about_no_break_space_after_label(tmp_path):
    path = tmp_path / "train.txt"
    path.write_text("__label__spam\xa0win cash\n__label__ham lunch today\n", "utf-8")
    with pytest.warns(UserWarning, match="only a space or tab ends a label"):
        assert TextClassifier().fit(path).classes_.tolist() == ["ham", "spam\xa0win"]


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "datetime64[s]", "timedelta64[ns]"])
@pytest.mark.parametrize("container", [np.array, list, pd.Series])
def test_time_labels_preserve_dtype(dtype, container):
    texts, times = ["win cash", "lunch today"], np.array([7, 3]).astype(dtype)
    model = TextClassifier(random_state=0).fit(texts, container(times))
    model.save("model.nf")
    for copy in (model, TextClassifier.load("model.nf"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict(texts), times, strict=True)
        assert copy.score(texts, container(times)) == 1
    times[1] = "NaT"
    with pytest.raises(ValueError, match="label of text 1"):
        model.fit(texts, container(times))


def test_evaluate_rejects_k_passed_as_labels():
    with pytest.raises(TypeError, match=r"labels must be a list.*got 3"):
        fit_classifier(["a", "b"], [0, 1]).evaluate("test.txt", 3)

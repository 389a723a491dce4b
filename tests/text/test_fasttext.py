"""Model files are interchangeable with the reference implementation of fastText."""

import struct
from pathlib import Path

import numpy as np
import pytest

from helpers import get_data_path, make_topic_texts
from nearfield.text import TextClassifier, WordVectors

EDGE_CASE_TEXTS = [
    "",
    "unseen wörds только",
    "t1w1 __label__3 t1w2",
    "t2w1 </s> t3w1 t3w2",
    "t0w1\tT0w2\x0b",
]
TEXTS, LABELS = make_topic_texts(1500, topic_count=9, vocabulary_size=60, length=4)
TEXTS = [text.replace("any1", "naïve") for text in TEXTS]
QUERIES = [
    *make_topic_texts(200, topic_count=9, length=3, seed=1)[0],
    "naïve t1w1 naïve",
    *EDGE_CASE_TEXTS,
]

PREDICT_CODE = (
    "model = fasttext.load_model(path)",
    "result = [model.predict(texts, k) for k in (1, -1)]",
)


def assert_predictions_match(model, texts, reference, tolerance=1e-4, compare_ties=True):
    (top_labels, _), (labels, probabilities) = reference
    classes = [f"__label__{name}" for name in model.classes_]
    expected = np.zeros((len(texts), len(classes)))
    for row, names, values in zip(expected, labels, probabilities, strict=True):
        row[[classes.index(name) for name in names]] = values
    # A score at a bin boundary of fastText's sigmoid lookup table may round to either bin.
    assert np.quantile(np.abs(model.predict_proba(texts) - expected), 0.999) < tolerance
    assert model.predict_proba(texts) == pytest.approx(expected, abs=0.01)
    is_match = [
        f"__label__{name}" == top_label
        for name, (top_label,) in zip(model.predict(texts), top_labels, strict=True)
    ]
    margins = np.diff(np.sort(expected)[:, -2:]).ravel()
    assert all(np.array(is_match)[compare_ties | (margins > 0)])


def write_examples():
    lines = (f"__label__{label} {text}\n" for label, text in zip(LABELS, TEXTS, strict=True))
    Path("train.txt").write_text("".join(lines), "utf-8")


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("ngrams", [{}, {"wordNgrams": 3, "minn": 1, "maxn": 4, "bucket": 3000}])
def test_loaded_classifier_matches_fasttext_predictions(run_fasttext, loss, ngrams):
    write_examples()
    training_code = (
        "fasttext.train_supervised('train.txt', dim=9, epoch=20, lr=.5, thread=1, **options)"
    )
    reference = run_fasttext(
        f"{training_code}.save_model(path)",
        *PREDICT_CODE,
        path="m.bin",
        texts=QUERIES,
        options={"loss": loss, **ngrams},
    )
    model = TextClassifier.load("m.bin")
    assert_predictions_match(model, QUERIES, reference)
    model.save("copy.bin")
    model.save("copy.nf")
    for name in ("copy.bin", "copy.nf"):
        assert np.array_equal(
            TextClassifier.load(name).predict_proba(QUERIES), model.predict_proba(QUERIES)
        )


@pytest.mark.parametrize(
    "options",
    [{}, {"qnorm": True, "dsub": 4, "qout": True}, {"cutoff": 700}, {"cutoff": 260, "qnorm": True}],
)
def test_loaded_quantized_classifier_matches_fasttext_predictions(run_fasttext, options):
    texts, labels = make_topic_texts(1500, topic_count=300 if "qout" in options else 9, length=4)
    Path("train.txt").write_text("".join(map("__label__{} {}\n".format, labels, texts)))
    reference = run_fasttext(
        "model = fasttext.train_supervised('train.txt', **training)",
        "model.quantize(**options)",
        "model.save_model(path)",
        *PREDICT_CODE,
        path="m.ftz",
        training={"dim": 9, "lr": 1, "wordNgrams": 2, "bucket": 900, "thread": 1},
        texts=QUERIES,
        options=options,
    )
    model = TextClassifier.load("m.ftz")
    assert_predictions_match(model, QUERIES, reference)
    model.save("copy.nf")
    assert np.array_equal(
        TextClassifier.load("copy.nf").predict_proba(QUERIES), model.predict_proba(QUERIES)
    )
    if "cutoff" in options:
        with pytest.raises(ValueError, match="pruned"):
            model.save("copy.bin")


@pytest.mark.parametrize("loss", ["softmax", "hierarchical", "negative", "one_vs_all"])
@pytest.mark.parametrize("ngrams", [{"word_ngrams": 1}, {"word_ngrams": 3, "subwords": (2, 4)}])
def test_exported_classifier_has_same_predictions_in_fasttext(run_fasttext, loss, ngrams):
    model = TextClassifier(
        10, loss=loss, tokenizer="whitespace", buckets=30_000, random_state=0, **ngrams
    )
    model.fit(TEXTS, LABELS).save("m.bin")
    reference = run_fasttext(*PREDICT_CODE, path="m.bin", texts=QUERIES)
    # For the other losses, fastText approximates the sigmoid with a lookup table.
    is_exact = loss in ("softmax", "hierarchical")
    assert_predictions_match(
        model, QUERIES, reference, 1e-4 if is_exact else 0.01, compare_ties=is_exact
    )


def test_export_rejects_incompatible_tokenizer_and_labels():
    with pytest.raises(ValueError, match="splits only at white space"):
        TextClassifier().fit(["a", "b"], [0, 1]).save("m.bin")
    with pytest.raises(ValueError, match="'__label__not spam'"):
        TextClassifier(tokenizer="whitespace").fit(["a", "b"], ["spam", "not spam"]).save("m.bin")
    assert not Path("m.bin").exists()


def test_cooking_model_matches_fasttext_predictions_and_precision(run_fasttext):
    path = get_data_path("formats/cooking.model.bin")
    examples = get_data_path("formats/cooking.valid")
    texts = examples.read_text("utf-8").splitlines()[:300]
    model = TextClassifier.load(path)
    assert_predictions_match(model, texts, run_fasttext(*PREDICT_CODE, path=str(path), texts=texts))
    _, precision, _ = run_fasttext(
        "result = fasttext.load_model(path).test(examples, 3)",
        path=str(path),
        examples=str(examples),
    )
    # fastText skips the few texts whose labels are all absent from its training data.
    assert model.evaluate(examples, k=3).precision == pytest.approx(precision, abs=0.001)


@pytest.mark.parametrize("name", ["crime-and-punishment.bin", "cooking.model.bin"])
def test_loaded_word_vectors_match_fasttext(run_fasttext, name):
    path = get_data_path(f"formats/{name}")
    unknown_words = ["landlady's", "хозяйкой", "é"] if name.startswith("crime") else []
    words, expected = run_fasttext(
        "model = fasttext.load_model(path)",
        "result = model.words, [model[word] for word in model.words + unknown_words]",
        path=str(path),
        unknown_words=unknown_words,
    )
    vectors = WordVectors.load(path)
    assert vectors.words == words
    assert vectors[words + unknown_words] == pytest.approx(np.array(expected), abs=1e-6)
    vectors.save("copy.nf")
    assert np.array_equal(
        WordVectors.load("copy.nf", mmap=True)[words + unknown_words],
        vectors[words + unknown_words],
    )


def test_load_ignores_subwords_of_version_11_classifier():
    model = TextClassifier(word_ngrams=2, buckets=100, tokenizer="whitespace").fit(TEXTS, LABELS)
    model.save("m.bin")
    data = bytearray(Path("m.bin").read_bytes())
    struct.pack_into("<i", data, 4, 11)
    struct.pack_into("<2i", data, 44, 3, 6)
    Path("m.bin").write_bytes(data)
    assert np.array_equal(
        TextClassifier.load("m.bin").predict_proba(QUERIES), model.predict_proba(QUERIES)
    )

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearfield.text import TextClassifier, WordVectors
from nearfield.text import _classifier_calibration as calibration


def make_texts(count, seed):
    """Return texts whose words only weakly indicate one of four classes, sorted by class."""
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(4, size=count))
    words = rng.integers(400, size=(count, 8))
    words = np.where(rng.random(words.shape) < 0.3, words // 4 * 4 + labels[:, None], words)
    return [" ".join(f"w{word}" for word in row) for row in words], labels


def fit_classifier(*data, **parameters):
    defaults = {"epochs": 15, "buckets": 50_000, "random_state": 0, "n_jobs": 1}
    return TextClassifier(**defaults | parameters).fit(*data)


def compute_overconfidence(model):
    texts, labels = make_texts(3000, 1)
    return model.predict_proba(texts).max(axis=1).mean() - model.score(texts, labels)


@pytest.mark.parametrize("max_cross_validated", [20_000, 1000])
def test_confidence_matches_accuracy_on_sorted_input(monkeypatch, max_cross_validated):
    monkeypatch.setattr(calibration, "MAX_CROSS_VALIDATED_TEXTS", max_cross_validated)
    monkeypatch.setattr(calibration, "MAX_HELD_OUT_TEXTS", 2000)
    data = make_texts(4000, 0)
    assert compute_overconfidence(fit_classifier(*data, calibrate=False)) > 0.1
    assert abs(compute_overconfidence(fit_classifier(*data))) < 0.05


@pytest.mark.parametrize("loss", ["softmax", "one_vs_all", "hierarchical", "negative"])
def test_calibration_preserves_predictions(loss):
    data, texts = make_texts(200, 0), make_texts(300, 1)[0]
    actual, expected = (
        fit_classifier(*data, loss=loss, calibrate=flag, random_state=np.random.default_rng(0))
        for flag in (True, False)
    )
    np.testing.assert_array_equal(actual.top_k(texts).labels, expected.top_k(texts).labels)
    is_unchanged = np.array_equal(actual.predict_proba(texts), expected.predict_proba(texts))
    assert is_unchanged == (loss in ("hierarchical", "negative"))


def test_files_generators_and_copies_give_equal_probabilities(tmp_path):
    texts, labels = make_texts(200, 0)
    path = tmp_path / "train.txt"
    path.write_text(
        "".join(f"__label__{y} {text}\n\n" for text, y in zip(texts, labels, strict=True))
    )

    def reuse_token_list():
        tokens = []
        for text in texts:
            tokens[:] = text.split()
            yield tokens

    model = fit_classifier(texts, labels, tokenizer="whitespace")
    model.save(tmp_path / "model.nf")
    for other in (
        fit_classifier(path, tokenizer="whitespace"),
        fit_classifier(reuse_token_list(), labels, tokenizer="whitespace"),
        TextClassifier.load(tmp_path / "model.nf"),
        pickle.loads(pickle.dumps(model)),
    ):
        np.testing.assert_array_equal(other.predict_proba(texts), model.predict_proba(texts))


def test_calibration_accepts_pretrained_vectors_and_multiple_labels():
    texts, labels = make_texts(200, 0)
    matrix = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)
    pretrained = WordVectors([f"w{word}" for word in range(600)], matrix)
    label_lists = [["a", "b", "c"][:label] for label in labels]
    actual, expected = (
        fit_classifier(texts, label_lists, pretrained=pretrained, calibrate=flag)
        for flag in (True, False)
    )
    assert actual.predict(texts) == expected.predict(texts)
    assert not np.array_equal(actual.predict_proba(texts), expected.predict_proba(texts))


@settings(max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 30), max_size=5))
def test_sample_does_not_depend_on_batch_sizes(batch_sizes):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(calibration, "SAMPLE_CAPACITY", 10)
        texts = list(map(str, range(sum(batch_sizes))))
        actual, expected = calibration.TextSample(), calibration.TextSample()
        for size, end in zip(batch_sizes, np.cumsum(batch_sizes), strict=True):
            actual.add_texts(texts[end - size : end])
        assert list(expected.tee(texts)) == texts
    assert actual.texts == expected.texts == list(map(str, actual.indices))
    assert len(set(actual.indices)) == min(10, len(texts))

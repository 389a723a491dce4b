"""The SGD updates of the core, compared with reference gradients in NumPy."""

import itertools

import numpy as np
import pytest

from nearfield import _core
from nearfield.structures import HuffmanTree
from nearfield.text import TextClassifier, WordVectors
from nearfield.text._corpus import create_corpus
from nearfield.text._tokens import get_core_tokenizer
from nearfield.text._training import LOSSES

pytestmark = pytest.mark.kernels

LEARNING_RATE = 2e-4  # small enough that one epoch approximates one full-batch gradient step
BUCKET_COUNT = 1000


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def compute_fnv_hash(text):
    value = 2166136261
    for byte in np.frombuffer(text.encode(), np.int8).tolist():
        value = (value ^ byte) * 16777619 % 2**32
    return value


def extract_features(word, words, subwords):
    bracketed = f"<{word}>"
    lengths = range(subwords[0], subwords[1] + 1) if subwords[1] else []
    ngrams = [bracketed[i : i + n] for n in lengths for i in range(len(bracketed) - n + 1)]
    buckets = [compute_fnv_hash(ngram) % BUCKET_COUNT for ngram in ngrams]
    return [words.index(word), *(len(words) + bucket for bucket in buckets)]


def train_one_epoch(
    texts,
    words,
    input_table,
    output_table,
    loss,
    *,
    is_cbow,
    subwords=(0, 0),
    window_radius=1,
    negative_count=5,
    learning_rate=LEARNING_RATE,
):
    """Return both tables' deltas divided by `learning_rate`, the mean loss and the Huffman tree."""
    corpus = create_corpus()
    corpus.add_texts(_core.ExecutionContext(1), get_core_tokenizer("whitespace"), texts)
    ngrams = (*subwords, 1, BUCKET_COUNT if subwords[1] else 0)
    options = _core.TrainingOptions(
        LOSSES[loss], input_table.shape[1], negative_count, 1, learning_rate, ngrams, 0
    )
    tree_weights = np.arange(len(words), 0, -1.0) ** 3
    feature_rows, trained_input, trained_output, epoch_losses = _core.train_word_vectors(
        _core.ExecutionContext(1),
        corpus,
        _core.Vocabulary(words),
        options,
        is_cbow,
        window_radius,
        subsampling_threshold=0,
        initial_model=(np.arange(len(input_table), dtype=np.int32), input_table, output_table),
        tree_weights=tree_weights,
    )
    input_step = (trained_input[feature_rows] - input_table) / learning_rate
    output_step = (trained_output - output_table) / learning_rate
    return input_step, output_step, epoch_losses[0], HuffmanTree(tree_weights)


def make_random_tables(input_count, output_count, vector_size):
    rng = np.random.default_rng(vector_size)
    scale = 1.2 / vector_size**0.25
    return (
        rng.normal(0, scale, (row_count, vector_size)).astype(np.float32)
        for row_count in (input_count, output_count)
    )


@pytest.mark.parametrize("vector_size", [3, 16, 100, 250])
@pytest.mark.parametrize("subwords", [(0, 0), (2, 4)])
@pytest.mark.parametrize("is_cbow", [False, True])
def test_hierarchical_softmax_update_matches_reference_gradient(is_cbow, subwords, vector_size):
    words = [f"é{index}x" for index in range(30)]
    word_ids = np.random.default_rng(0).integers(30, size=(6, 7))
    texts = [[words[word_id] for word_id in row] for row in word_ids]
    input_count = 30 + BUCKET_COUNT * bool(subwords[1])
    input_table, output_table = make_random_tables(input_count, 30, vector_size)
    actual_input, actual_output, actual_loss, tree = train_one_epoch(
        texts, words, input_table, output_table, "hierarchical", is_cbow=is_cbow, subwords=subwords
    )

    expected_input, expected_output = np.zeros(input_table.shape), np.zeros(output_table.shape)
    expected_losses = []
    for text, center in itertools.product(texts, range(7)):
        context = [text[index] for index in (center - 1, center + 1) if 0 <= index < 7]
        bags = [extract_features(word, words, subwords) for word in context]
        nodes = list(tree.path(words.index(text[center])))
        bits = np.array(list(tree.codes[words.index(text[center])]), float)
        for group in [bags] if is_cbow else [[bag] for bag in bags]:
            hidden = np.mean([input_table[bag].mean(axis=0) for bag in group], axis=0)
            errors = bits - sigmoid(output_table[nodes] @ hidden)
            expected_losses.append(-np.log(1 - abs(errors)).sum())
            expected_output[nodes] += np.outer(errors, hidden)
            # As in word2vec and fastText, the step of the mean is added to each row undivided.
            np.add.at(expected_input, np.concatenate(group), errors @ output_table[nodes])
    assert np.abs(actual_input - expected_input).max() < 0.02 * np.abs(expected_input).max()
    assert np.abs(actual_output - expected_output).max() < 0.02 * np.abs(expected_output).max()
    assert actual_loss == pytest.approx(np.mean(expected_losses), rel=0.01)


@pytest.mark.parametrize("negative_count", [1, 5, 13])
@pytest.mark.parametrize("is_cbow", [False, True])
def test_negative_sampling_update_matches_reference_gradient(is_cbow, negative_count):
    """With two words, a negative sample is either the other word or is skipped."""
    words = ["a", "b"]
    input_table, output_table = make_random_tables(2, 2, 40)
    options = {"is_cbow": is_cbow, "negative_count": negative_count}
    actual_input, actual_output, _, _ = train_one_epoch(
        [words], words, input_table, output_table, "negative", **options
    )

    def compute_expected_step(sample_counts):
        labels = 1 - np.eye(2)  # each word is the context of the other
        weights = labels + np.diag(sample_counts)
        errors = (labels - sigmoid(input_table @ output_table.T)) * weights
        return np.vstack([errors @ output_table, errors.T @ input_table])

    actual = np.vstack([actual_input, actual_output])
    candidates = map(compute_expected_step, itertools.product(range(negative_count + 1), repeat=2))
    min_error = min(np.abs(actual - expected).max() for expected in candidates)
    assert min_error < 0.01 * np.abs(actual).max()


def test_negative_sampling_probability_is_proportional_to_count_to_power_three_quarters():
    words, counts = list("abcd"), np.array([6000, 3000, 800, 200])
    tokens = np.random.default_rng(0).permutation(np.repeat(words, counts)).tolist()
    input_table, output_table = np.ones((4, 1), np.float32), np.zeros((4, 1), np.float32)
    texts = [tokens[:2000]]  # fits in one block, so the learning rate is constant
    options = {"is_cbow": True, "negative_count": 50, "learning_rate": 1e-7}
    _, output_step, _, _ = train_one_epoch(
        texts, words, input_table, output_table, "negative", **options
    )
    counts = np.array([texts[0].count(word) for word in words])
    actual = (counts - output_step[:, 0] / 0.5) / (50 * (2000 - counts))
    assert actual == pytest.approx(counts**0.75 / (counts**0.75).sum(), rel=0.08)


def test_context_probability_decreases_linearly_with_distance():
    words = [f"w{index}" for index in range(21)]
    input_table, output_table = np.eye(21, dtype=np.float32), np.zeros((21, 21), np.float32)
    options = {"is_cbow": False, "window_radius": 10}
    _, output_step, _, tree = train_one_epoch(
        [words] * 90, words, input_table, output_table, "hierarchical", **options
    )
    # The row of the last word's parent node counts how often each word was in that word's window,
    # minus how often it was in the sibling's window.
    node, distances = tree.path(20)[-1], 20 - np.arange(21)
    probabilities = np.clip(11 - distances, 0, None) * (distances > 0) / 10
    sibling_probabilities = np.clip(11 - abs(distances - 1), 0, None) * (distances != 1) / 10
    sign = 1 if tree.codes[20][-1] == "1" else -1
    expected = probabilities - sibling_probabilities
    assert sign * output_step[node] / 45 == pytest.approx(expected, abs=0.2)


@pytest.mark.parametrize("vector_size", [7, 48])
@pytest.mark.parametrize("loss", ["softmax", "one_vs_all", "hierarchical"])
def test_classifier_input_update_matches_reference_gradient(loss, vector_size):
    texts = ["a b c c", "a d", "b d e", "f", "a f g h", "c", "a h h"]
    labels = [0, 1, 2, 3, 4, 5, 6]
    learning_rate = 1e-3
    options = {"loss": loss, "word_ngrams": 1, "epochs": 1, "learning_rate": learning_rate}
    model = TextClassifier(vector_size, **options, random_state=0).fit(texts, labels)
    vocabulary = [*"abcdefgh", "</s>"]
    counts = np.array(
        [[[*text.split(), "</s>"].count(word) for word in vocabulary] for text in texts]
    )

    # The input is initialized to zero and the output to the identity, so all initial scores are 0.
    errors = np.eye(7) - (1 / 7 if loss == "softmax" else 0.5)
    if loss == "hierarchical":
        tree, errors = HuffmanTree(np.ones(7)), np.zeros((7, 7))
        for label in labels:
            errors[label, list(tree.path(label))] = np.array(list(tree.codes[label]), float) - 0.5
    frequencies = counts / counts.sum(axis=1, keepdims=True)
    gains = np.sqrt(counts) * (1 + np.log(7 / (counts > 0).sum(axis=0))) ** 2
    gains /= (gains * frequencies).sum(axis=1, keepdims=True)
    expected = frequencies @ gains.T @ errors @ np.eye(7, vector_size)
    assert model.embed(texts) / learning_rate == pytest.approx(expected, abs=0.01)


def test_classifier_output_update_matches_softmax_gradient():
    vectors, _ = make_random_tables(5, 0, 20)
    pretrained = WordVectors(list("abcde"), vectors)
    options = {"word_ngrams": 1, "epochs": 1, "learning_rate": 1e-3, "pretrained": pretrained}
    model = TextClassifier(**options, random_state=0).fit(["a b", "c", "d e a"], [0, 1, 2])
    hidden = (
        np.array([[1, 1, 0, 0, 0], [0, 0, 1, 0, 0], [1, 0, 0, 1, 1]]) @ vectors / [[3], [2], [4]]
    )
    probabilities = np.exp(hidden[:, :3]) / np.exp(hidden[:, :3]).sum(axis=1, keepdims=True)
    actual = (model._model.output - np.eye(3, 20)) / 1e-3
    assert actual == pytest.approx((np.eye(3) - probabilities).T @ hidden, abs=0.005)
    assert model.losses_ == pytest.approx([-np.log(np.diag(probabilities)).mean()], rel=0.01)

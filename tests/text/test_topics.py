import itertools
import math
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.special import gammaln, softmax

from nearfield import _core
from nearfield._validation import convert_to_core_input
from nearfield.cluster import elbow
from nearfield.text import LatentDirichletAllocation


def make_lda_counts(
    document_count=600, topic_count=6, vocabulary_size=120, document_length=60, seed=0
):
    """Return word counts, and their true topic-word and document-topic distributions."""
    rng = np.random.default_rng(seed)
    word_probabilities = rng.dirichlet(np.full(vocabulary_size, 0.05), topic_count)
    proportions = rng.dirichlet(np.full(topic_count, 0.1), document_count)
    return (
        rng.multinomial(document_length, proportions @ word_probabilities),
        word_probabilities,
        proportions,
    )


@pytest.mark.kernels
@pytest.mark.parametrize("topic_count", [2, 3, 11, 300])  # 300 selects the sparse sampler
def test_sampler_matches_exact_posterior(topic_count):
    tokens, alpha, beta = [(0, 0), (0, 0), (0, 1), (1, 1)], 0.4, 0.3

    def compute_log_joint(assignments):
        document_counts, word_counts = np.zeros((2, 2, topic_count))
        for (document, word), topic in zip(tokens, assignments, strict=True):
            document_counts[document, topic] += 1
            word_counts[word, topic] += 1
        parts = (document_counts, alpha), (word_counts.T, beta)
        return sum(
            np.sum(gammaln(counts + prior) - gammaln(prior))
            - np.sum(gammaln((counts + prior).sum(axis=1)) - gammaln(prior * counts.shape[1]))
            for counts, prior in parts
        )

    # Topics are exchangeable, so it suffices to enumerate the set partitions of the tokens.
    partitions = [
        partition
        for partition in itertools.product(range(min(4, topic_count)), repeat=4)
        if all(
            topic <= max(partition[:index], default=-1) + 1 for index, topic in enumerate(partition)
        )
    ]
    log_probabilities = [compute_log_joint(partition) for partition in partitions]
    weights = np.add(
        log_probabilities,
        np.log([math.perm(topic_count, len(set(partition))) for partition in partitions]),
    )
    expected = Counter()
    for log_probability, probability in zip(log_probabilities, softmax(weights), strict=True):
        expected[round(log_probability, 6)] += probability
    rows, draw_count = convert_to_core_input(csr_array([[2.0, 1], [0, 1]])), 6000
    samples = [
        _core.sample_topics(_core.ExecutionContext(1), rows, topic_count, alpha, beta, 25, seed)
        for seed in range(draw_count)
    ]
    actual = Counter(round(log_probability, 6) for _, log_probability in samples)
    assert {
        log_probability: actual[log_probability] / draw_count for log_probability in expected
    } == pytest.approx(dict(expected), abs=0.02)
    assert_allclose(
        sum(counts for counts, _ in samples).sum(axis=0)[:topic_count] / draw_count,
        4 / topic_count,
        atol=0.06,
    )


@pytest.mark.kernels
@pytest.mark.parametrize("document_count", [600, 3000])
def test_fit_recovers_true_topics_for_any_thread_count(document_count):
    X, word_probabilities, proportions = make_lda_counts(document_count + 200)
    model = LatentDirichletAllocation(6, random_state=0, n_jobs=1).fit(X[200:])
    actual = model.components_ / model.components_.sum(axis=1, keepdims=True)
    distances = np.abs(word_probabilities[:, None] - actual).sum(axis=2) / 2
    order = linear_sum_assignment(distances)[1]
    assert distances[range(6), order].max() < 0.05
    assert np.abs(model.transform(X[:200])[:, order] - proportions[:200]).mean() < 0.02
    assert_allclose(model.components_.sum(axis=0), X[200:].sum(axis=0) + 0.06)
    optimal_perplexity = np.exp(
        -np.sum(X[:200] * np.log(proportions[:200] @ word_probabilities + 1e-300)) / X[:200].sum()
    )
    assert optimal_perplexity < model.perplexity(X[:200]) < 1.1 * optimal_perplexity
    assert_array_equal(model.components_, model.set_params(n_jobs=5).fit(X[200:]).components_)


def test_sparse_sampler_matches_log_likelihood_of_dense_sampler():
    X = make_lda_counts(1500, topic_count=40, vocabulary_size=400, document_length=30)[0]
    dense, sparse = (
        LatentDirichletAllocation(topic_count, max_iter=60, random_state=0).fit(X)
        for topic_count in (256, 257)
    )
    assert sparse.log_likelihood_ == pytest.approx(dense.log_likelihood_, rel=0.01)
    assert_array_equal(sparse.components_, sparse.set_params(n_jobs=5).fit(X).components_)


def test_elbow_selects_true_topic_count():
    assert (
        elbow(
            make_lda_counts()[0], [2, 4, 6, 18], estimator=LatentDirichletAllocation(random_state=0)
        ).best
        == 6
    )


def test_fit_accepts_texts_and_token_lists():
    texts = ["The cats purr, and the cats nap.", "A bank raised its rate to 5"] * 20 + ["", "once"]
    model = LatentDirichletAllocation(2, random_state=0).fit(iter(texts))
    assert sorted(model.words_) == ["bank", "cats", "nap", "purr", "raised", "rate"]
    pet_topic = [words[0] for words in model.top_words()].index("cats")
    proportions = model.transform(["CATS purr loudly", "unknown"])
    assert proportions[0, pet_topic] > 0.9
    assert_allclose(proportions[1], 0.5)
    with pytest.raises(ValueError, match="fitted on texts"):
        model.transform(np.ones((1, 6)))
    assert model.set_params(stop_words=None).fit([["The", "x"], ["The"]]).words_ == ["The"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, -1]], "row 0"),
        ([[1, 1], [np.nan, 1]], "row 1"),
        ([[1e12, 1]], "the limit"),
        (["the", "the"], "vocabulary is empty"),
    ],
)
def test_fit_rejects_invalid_input(X, message):
    with pytest.raises(ValueError, match=message):
        LatentDirichletAllocation().fit(X)

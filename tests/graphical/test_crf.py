import itertools
import pickle

import numpy as np
import pytest
from scipy.special import softmax

from nearfield.graphical import CRF


def make_tagged_sequences(sequence_count=80, label_count=5, seed=0):
    rng, X, y = np.random.default_rng(seed), [], []
    for length in rng.integers(1, 9, sequence_count):
        tags = rng.integers(1, 3, length).cumsum() % label_count
        words = (3 * tags + rng.integers(6, size=length)).tolist()
        X.append(
            [
                {
                    "w": f"w{word}é",
                    "even": word % 2 == 0,
                    "size": word / 9 - 1,
                    "in": {"parts": [f"p{word % 3}"]},
                    "rare": f"r{rng.integers(400)}",
                }
                for word in words
            ]
        )
        y.append([f"t{tag}" for tag in tags])
    return X, y


@pytest.mark.kernels
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"c1": 0.3, "c2": 0.05},
        {"all_possible_transitions": False},
        {"all_possible_states": True},
    ],
    ids=str,
)
@pytest.mark.parametrize("label_count", [5, 30])
def test_crf_weights_match_crfsuite(options, label_count):
    reference = pytest.importorskip("sklearn_crfsuite")
    X, y = make_tagged_sequences(label_count=label_count)
    options = {"all_possible_transitions": True, **options}
    # CRFsuite drops a feature whose values sum to less than its min_freq.
    reference_model = reference.CRF(min_freq=-1e9, delta=1e-12, epsilon=1e-9, **options)
    reference_model.fit(X, y)
    model = CRF(delta=1e-12, **options).fit(X, y)
    assert model.loss_ == pytest.approx(
        reference_model.training_log_.last_iteration["loss"], rel=1e-6
    )
    for name in "state_features_", "transition_features_":
        actual, expected = getattr(model, name), getattr(reference_model, name)
        keys = {*actual, *expected}
        assert max(abs(actual.get(key, 0) - expected.get(key, 0)) for key in keys) < 2e-3
    unseen_sequence = make_tagged_sequences(label_count=label_count, seed=1)[0][0]
    for actual, expected in zip(
        model.predict_marginals_single(unseen_sequence),
        reference_model.predict_marginals_single(unseen_sequence),
        strict=True,
    ):
        assert actual == pytest.approx(expected, abs=1e-3)


def test_crf_inference_matches_enumeration():
    X, y = make_tagged_sequences(label_count=3)
    model = pickle.loads(
        pickle.dumps(CRF(c2=5).fit([[[token["w"]] for token in sequence] for sequence in X], y))
    )
    words = ["w2é", "unseen", "w7é", "w4é"]
    state_weights = model.state_features_
    transition_weights = model.transition_features_
    paths = list(itertools.product(model.classes_, repeat=4))
    scores = [
        sum(state_weights.get(key, 0) for key in zip(words, path, strict=True))
        + sum(map(transition_weights.get, itertools.pairwise(path)))
        for path in paths
    ]
    tokens = [[word] for word in words]
    assert model.predict_single(tokens) == list(paths[np.argmax(scores)])
    for position, marginals in enumerate(model.predict_marginals_single(tokens)):
        for label, probability in marginals.items():
            assert probability == pytest.approx(
                softmax(scores)[[path[position] == label for path in paths]].sum()
            )


def test_crf_fits_sequence_of_one_hundred_thousand_tokens():
    model = CRF(c2=0.1).fit([[["a"], ["b"]] * 50_000], [[0, 1] * 50_000])
    assert model.score([[["a"], ["?"], ["?"], ["b"]] * 1000], [[0, 1] * 2000]) == 1
    assert 0 < model.loss_ < 100


def test_crf_drops_attributes_below_min_freq_and_accepts_empty_sequences():
    X, y = make_tagged_sequences()
    model = CRF(min_freq=5).fit([*X, []], [*y, []])
    assert not any(name.startswith("rare") for name in model.attributes_)
    assert model.predict([[], [{}], []])[::2] == [[], []]
    assert model.predict([]) == model.predict_marginals([]) == []


def test_crf_weights_are_identical_across_thread_counts():
    single_threaded, multithreaded = (
        CRF(max_iterations=5, n_jobs=n_jobs).fit(*make_tagged_sequences(6000, 20))
        for n_jobs in (1, 5)
    )
    assert single_threaded.state_features_ == multithreaded.state_features_


@pytest.mark.parametrize(
    ("X", "y", "error", "message"),
    [
        ([[["a"], ["b"]]], [["x"]], ValueError, "sequence 0 has 2 tokens, but 1 labels"),
        ([[["a"], {"v": np.nan}]], [["x", "y"]], ValueError, "token 1 of sequence 0 has a value"),
        ([[["a"]], [[3]]], [["x"], ["y"]], TypeError, "token 0 of sequence 1"),
        ([{"w": "a"}], [["x"]], TypeError, "for one sequence"),
        ([], [], ValueError, "y must contain .* labels; got 0"),
    ],
)
def test_crf_fit_rejects_invalid_input(X, y, error, message):
    with pytest.raises(error, match=message):
        CRF().fit(X, y)


def test_crf_fit_rejects_feature_value_that_overflows_float():
    with pytest.raises(ValueError, match="'a' that is NaN or at least 1e100"):
        CRF().fit([[{"a": 10**400}, {"b": 1}]], [[0, 1]])

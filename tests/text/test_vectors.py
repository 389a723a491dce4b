from itertools import product
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from helpers import get_data_path
from nearfield.text import WordVectors, _search
from nearfield.text._evaluation import is_analogy_file


def make_random_vectors(word_count, vector_size=10, seed=0):
    matrix = np.random.default_rng(seed).standard_normal((word_count, vector_size))
    return WordVectors([f"w{index}" for index in range(word_count)], matrix)


VECTORS = WordVectors(
    ["man", "woman", "king", "queen", "King", "apple"],
    [[1, 0, 0], [1, 1, 0], [1, 0, 1], [1, 1, 1], [1, 0.5, 1], [-1, 0, 0]],
)


def test_lookup_returns_copies_and_rejects_unknown_words():
    assert (len(VECTORS), VECTORS.vector_size, list(VECTORS)) == (6, 3, VECTORS.words)
    assert VECTORS["woman"].tolist() == [1, 1, 0]
    assert VECTORS[["king", "man"]].tolist() == [[1, 0, 1], [1, 0, 0]]
    assert VECTORS[[]].shape == (0, 3)
    assert ("man" in VECTORS, "Man" in VECTORS, 3 in VECTORS) == (True, False, False)
    assert VECTORS.similarity("man", "woman") == pytest.approx(0.5**0.5)
    assert VECTORS.analogy("man", "king", "woman", 1)[0][0] == "queen"
    VECTORS["man"][:] = 9
    assert VECTORS["man"].tolist() == [1, 0, 0]
    with pytest.raises(KeyError, match="'prince' is not in"):
        VECTORS.most_similar("prince")


@given(st.integers(1, 300), st.integers(1, 40), st.integers(0, 9))
def test_most_similar_matches_brute_force(word_count, topn, seed):
    vectors = make_random_vectors(word_count, seed=seed)
    cosines = 1 - cdist(vectors.matrix, vectors.matrix, "cosine")
    np.fill_diagonal(cosines, -2)
    expected = -np.sort(-cosines)[:, : min(topn, word_count - 1)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_search, "SCORES_PER_BATCH", 5000)
        words, similarities, indices = vectors.most_similar_batch(vectors.words, topn)
    assert similarities == pytest.approx(expected, abs=1e-5)
    assert np.take_along_axis(cosines, indices, 1) == pytest.approx(expected, abs=1e-5)
    assert [word for word, _ in vectors.most_similar("w0", topn=topn)] == words[0].tolist()


def test_most_similar_accepts_vectors_and_restrict_vocab():
    vectors = make_random_vectors(50)
    assert vectors.most_similar(vectors["w7"], topn=1) == [("w7", pytest.approx(1))]
    assert vectors.most_similar_batch(vectors.matrix, 1).indices.ravel().tolist() == [*range(50)]
    assert {word for word, _ in vectors.most_similar("w9", restrict_vocab=3)} == {"w0", "w1", "w2"}
    assert vectors.most_similar_batch([]).words.shape == (0, 10)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_most_similar_is_invariant_to_scale_and_zero_vectors(scale):
    unscaled = make_random_vectors(30)
    scaled = WordVectors([*unscaled, "zero"], np.vstack([unscaled.matrix * scale, np.zeros(10)]))
    assert dict(scaled.most_similar("w0", topn=3)) == pytest.approx(
        dict(unscaled.most_similar("w0", topn=3))
    )
    assert scaled.similarity("zero", "w0") == 0


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: WordVectors(["a", "a"], [[1], [2]]), "'a' is repeated"),
        (lambda: WordVectors(["a"], [[1], [2]]), "1 items, but matrix has 2 rows"),
        (lambda: WordVectors(["a", "b"], [[1], [np.nan]]), "row 1"),
        (lambda: VECTORS.most_similar(), "at least one"),
        (lambda: VECTORS.most_similar([1, 2]), "size 3"),
        (lambda: VECTORS.most_similar([1, 2, np.nan]), "NaN"),
        (lambda: VECTORS.most_similar("man", topn=0), "topn"),
        (lambda: VECTORS.most_similar([("man", np.nan)]), "weight must be a finite"),
        (lambda: VECTORS.most_similar("king", [("man", 0.5)]), r"in negative .* use -0\.5"),
    ],
)
def test_invalid_arguments_raise_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_evaluations_ignore_case_and_count_skipped_items():
    Path("q.txt").write_text(": a\nMan King Woman Queen\nman king woman apple\n: b\nman x y z\n")
    assert VECTORS.evaluate_analogies("q.txt") == (0.5, 2, 1, {"a": 0.5})
    Path("p.tsv").write_text(
        "a\tb\tscore\nMAN\twoman\t5\nking\tqueen\t9\nman\tapple\t1\nx\tman\t2\n"
    )
    spearman, _, pairs, skipped = VECTORS.evaluate_similarity("p.tsv")
    assert (spearman, pairs, skipped) == (pytest.approx(1), 3, 1)
    with pytest.raises(ValueError, match=r"line 1 of q\.txt"):
        VECTORS.evaluate_similarity("q.txt")


def test_search_and_evaluations_match_gensim():
    models = pytest.importorskip("gensim.models")
    path = get_data_path("formats/euclidean_vectors.bin")
    vectors = WordVectors.load(path)
    reference = models.KeyedVectors.load_word2vec_format(path, binary=True)
    query = ["war", "israel"], ["said"]
    assert dict(vectors.most_similar(*query)) == pytest.approx(
        dict(reference.most_similar(*query)), abs=1e-5
    )
    for name in ("eval/wordsim353.tsv", "eval/simlex999.txt"):
        pearson, spearman, _ = reference.evaluate_word_pairs(get_data_path(name))
        assert vectors.evaluate_similarity(get_data_path(name))[:2] == pytest.approx(
            (spearman[0], pearson[0]), abs=1e-4
        )
    questions = get_data_path("eval/questions-words.txt")
    accuracy, sections = reference.evaluate_word_analogies(questions, restrict_vocab=2000)
    question_count = len(sections[-1]["correct"] + sections[-1]["incorrect"])
    assert vectors.evaluate_analogies(questions, 2000)[:2] == (
        pytest.approx(accuracy),
        question_count,
    )


def test_constructor_rejects_unordered_words():
    with pytest.raises(TypeError, match="got a set"):
        WordVectors({"cat", "dog"}, np.eye(2))


def test_most_similar_treats_none_as_no_terms():
    assert VECTORS.most_similar("queen", None, 1)[0][0] == "King"
    assert VECTORS.most_similar(None, "man", 1) == [("apple", 1)]
    with pytest.raises(TypeError, match="a list of them; got 5"):
        VECTORS.most_similar("man", 5)


def test_evaluate_similarity_accepts_commas_and_decomposed_accents(tmp_path):
    vectors = WordVectors(["caf\xe9", "tea", "car"], [[1, 0], [1, 0.1], [0, 1]])
    path = tmp_path / "pairs.csv"
    path.write_text("Word 1,Word 2,Human (mean)\ncafe\u0301,tea,9\ntea,car,1.5\n", "utf-8")
    assert not is_analogy_file(path)
    assert vectors.evaluate_similarity(path) == pytest.approx((1, 1, 2, 0))


@pytest.mark.parametrize(
    "terms",
    [
        {"positive": "w1"},
        {"positive": [("w1", 2.0), "w2", ("w3", -0.5)]},
        {"positive": [("w1", 1)], "negative": ["w2", ("w3", -0.25)]},
    ],
)
def test_weighted_terms_and_topn_none_match_gensim(terms):
    vectors, reference = (
        make_random_vectors(50),
        pytest.importorskip("gensim.models").KeyedVectors(10),
    )
    reference.add_vectors(vectors.words, vectors.matrix)
    expected = dict(reference.most_similar(**terms))
    assert dict(vectors.most_similar(**terms)) == pytest.approx(expected, abs=1e-6)
    for restrict_vocab in (None, 7):
        options = {**terms, "topn": None, "restrict_vocab": restrict_vocab}
        assert vectors.most_similar(**options) == pytest.approx(
            reference.most_similar(**options), abs=1e-6
        )


def test_two_element_vector_is_not_parsed_as_weighted_term():
    vectors = WordVectors(["x", "y"], np.eye(2))
    assert vectors.most_similar([(3, 4)], topn=None) == pytest.approx([0.6, 0.8])
    assert vectors.most_similar([((3, 4), -2)], topn=None) == pytest.approx([-0.6, -0.8])


PAIRS = "\nman\twoman\t5\nking\tqueen\t9\nman\tapple\t1\n"


@pytest.mark.parametrize("rating", ["n/a", "NaN", "?", "-1,5", "seven"])
def test_invalid_first_rating_is_not_treated_as_header(rating):
    Path("p.tsv").write_text(f"man\tking\t{rating}{PAIRS}")
    with pytest.raises(ValueError, match=r"line 1 .* start it with #"):
        VECTORS.evaluate_similarity("p.tsv")


@pytest.mark.parametrize("header", ["Word 1\tWord 2\tHuman (mean)", "w1,w2,y", "a b SimLex999"])
def test_evaluate_similarity_skips_header(header):
    Path("p.tsv").write_text(header + PAIRS)
    assert VECTORS.evaluate_similarity("p.tsv")[2:] == (3, 0)


def test_index_distinguishes_words_with_equal_affixes_or_hashes():
    short_words = [
        "".join(letters) for length in range(1, 11) for letters in product("ab", repeat=length)
    ]
    # This many words cause hash collisions.
    words = short_words + [f"same{index * 7919:x}ends" for index in range(200_000)]
    vectors = WordVectors(words, np.ones((len(words), 1)))
    assert list(map(vectors.index, words)) == list(range(len(words)))

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_extraction.text import CountVectorizer

from helpers import make_topic_texts
from nearfield.neighbors import knn_graph
from nearfield.text import TextEmbedder, WordVectors
from nearfield.text._tfidf import count_words

TEXTS, TOPICS = make_topic_texts(400)
TEXTS = [text.translate(str.maketrans("0123456789", "abcdefghij")) for text in TEXTS]


def test_count_words_matches_count_vectorizer():
    counts, words = count_words([*TEXTS, ""])
    vectorizer = CountVectorizer(vocabulary=words.get_words(np.arange(len(words), dtype=np.int32)))
    assert_array_equal(counts.toarray(), vectorizer.transform([*TEXTS, ""]).toarray())


@pytest.mark.parametrize("method", ["both", "words", "lsa"])
def test_neighbors_have_same_topic_and_transform_matches_fit_transform(method):
    model = TextEmbedder(16, method=method)
    vectors = model.fit_transform(iter(TEXTS))
    assert np.mean(TOPICS[knn_graph(vectors, 5).indices] == TOPICS[:, None]) > 0.97
    assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    restored = pickle.loads(pickle.dumps(model))
    assert_allclose(restored.transform([TEXTS[9].upper(), TEXTS[2]]), vectors[[9, 2]], atol=1e-5)
    assert_array_equal(*model.transform(["", "wholly unknown"]))


def test_pretrained_vectors_relate_texts_without_common_words():
    pretrained = WordVectors(["cat", "kitten", "tax", "levy"], [[1, 0], [1, 0.1], [0, 1], [0.1, 1]])
    model = TextEmbedder(vectors=pretrained, method="words").fit(["a cat", "the tax"])
    similarities = model.transform(["kitten", "levy"]) @ model.transform(["cat"])[0]
    assert similarities.round().tolist() == [1, -1]
    with pytest.raises(ValueError, match="none of the words in texts"):
        model.fit(["un chat", "un impôt"])


@pytest.mark.parametrize(
    "texts", [["one"], ["a", "b"], ["same words"] * 9, ["猫が好き", "犬が好き", ""]]
)
def test_fit_transform_is_finite_for_tiny_input(texts):
    assert np.isfinite(TextEmbedder().fit_transform(texts)).all()


def test_fit_rejects_non_strings_and_texts_without_words():
    with pytest.raises(TypeError, match="text 1 is nan"):
        TextEmbedder().fit(["a", np.nan])
    with pytest.raises(ValueError, match="no words"):
        TextEmbedder().fit(["", "?!"])

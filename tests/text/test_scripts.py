"""Chinese, Japanese, Thai, Lao, Khmer and Korean text, emoji, and terms with digits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from nearfield.text import (
    LatentDirichletAllocation,
    TextClassifier,
    TextEmbedder,
    Word2Vec,
    WordVectors,
    tokenize,
)
from nearfield.text._stop_words import get_stop_words, is_keyword_candidate
from nearfield.text._visible_words import tokenize_visible_words
from script_samples import LANGUAGES, generate_texts, get_topic_words

for_each_language = pytest.mark.parametrize("language", LANGUAGES)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("我喜欢5G手机。", "我 喜欢 5g 手机"),
        ("パスワードを変更", "パスワード を 変更"),
        ("อาหารอร่อยมากๆ฿50", "อาหาร อร่อย มาก ๆ ฿ 50"),
        ("ພາສາລາວ", "ພາສາ ລາວ"),
        ("ខ្ញុំចូលចិត្ត។", "ខ្ញុំ ចូលចិត្ត"),
        ("배송이 학교에서 서울로 책을 5G를", "배송 이 학교 에서 서울 로 책 을 5g 를"),
        ("고양이 고양이가 전문가 사과 마을 민주주의", "고양이 고양이 가 전문가 사과 마을 민주주의"),
        ("__label__体育新闻 足球\ud800比赛", "足球 比赛"),
        ("🇹🇭🇯🇵ok👍🏽👍", "🇹🇭 🇯🇵 ok 👍 👍"),
        ("👩🏽\u200d💻❤\ufe0f\u200d🔥😀\u200da😀\u200d", "👩\u200d💻 ❤\u200d🔥 😀 a 😀"),
        ("🏴\U000e0067\U000e007f\U0001fa77", "🏴\U000e0067\U000e007f \U0001fa77"),
    ],
)
def test_words_tokenizer_returns_whole_words(text, expected):
    assert tokenize(text) == expected.split()


def test_ngrams_tokenizer_returns_overlapping_ngrams():
    expected = ["手", "手机", "机", "5g", "배송", "송이", "책", "อาหาร", "อร่อย"]
    assert tokenize("手机5G 배송이 책 อาหารอร่อย", "ngrams") == expected


@seed(0)
@given(st.text("我们喜欢手机𠮷のですパスワードกขนมอารយខលພາສ배송이을에서ab1 "))
def test_segmentation_preserves_every_letter(text):
    assert "".join(tokenize(text)) == text.replace(" ", "")


@seed(0)
@given(st.text(st.characters(max_codepoint=0xDFF) | st.sampled_from("—€ế😀 ")))
def test_segmenters_do_not_change_tokens_of_other_scripts(text):
    assert tokenize(text) == tokenize(text, "ngrams") == tokenize(text, "words_v1")


@for_each_language
def test_embedder_places_texts_of_one_topic_together(language):
    texts, labels = generate_texts(language)
    model = TextEmbedder(16, n_jobs=1)
    vectors = model.fit_transform(texts[:180])
    new_vectors = pickle.loads(pickle.dumps(model)).transform(texts[180:])
    assert np.mean(labels[(new_vectors @ vectors.T).argmax(axis=1)] == labels[180:]) > 0.9


@for_each_language
def test_classifier_trains_on_file_and_keeps_tokenizer_when_saved(language, tmp_path):
    texts, labels = generate_texts(language)
    names = np.array(["第一类别", "หมวดที่สอง", "세번째로"])[labels]
    lines = [f"__label__{name} {text}\n" for name, text in zip(names, texts, strict=True)]
    (tmp_path / "train.txt").write_text("".join(lines[:180]), encoding="utf-8")
    options = {"random_state": 0, "n_jobs": 1}
    TextClassifier(**options).fit(tmp_path / "train.txt").save(tmp_path / "model.nf")
    loaded = TextClassifier.load(tmp_path / "model.nf")
    assert loaded.score(texts[180:], names[180:]) > 0.9
    expected = TextClassifier(**options).fit(texts[:180], names[:180]).predict_proba(texts)
    np.testing.assert_allclose(loaded.predict_proba(texts), expected, atol=1e-5)


@for_each_language
def test_word2vec_learns_whole_words_from_file(language, tmp_path):
    (tmp_path / "corpus.txt").write_text("\n".join(generate_texts(language)[0]), encoding="utf-8")
    Word2Vec(vector_size=8, epochs=1).fit(tmp_path / "corpus.txt").save(tmp_path / "model.nf")
    vectors = Word2Vec.load(tmp_path / "model.nf").vectors_
    assert vectors.tokenizer == "words"
    assert set().union(*get_topic_words(language)) <= set(vectors.words)


@for_each_language
def test_topic_words_are_whole_words(language):
    texts, labels = generate_texts(language)
    model = LatentDirichletAllocation(3, random_state=0).fit(texts)
    assert set(map(frozenset, model.top_words(4))) == set(get_topic_words(language))
    topics = model.transform(texts).argmax(axis=1)
    assert pd.crosstab(topics, labels).max().sum() == len(texts)


def test_pretrained_vectors_are_looked_up_by_whole_words():
    pretrained = WordVectors(["电子邮件", "ธนาคาร", "パスワード"], np.eye(3))
    texts = ["パスワードを変更", "ธนาคาร", "パスワードの設定"]
    vectors = TextEmbedder(vectors=pretrained, method="words").fit_transform(texts)
    np.testing.assert_allclose(vectors[0], vectors[2], atol=1e-6)
    assert vectors[0] @ vectors[1] < 0
    model = TextClassifier(pretrained=pretrained, word_ngrams=1, epochs=1).fit(texts, [0, 1, 0])
    assert model.embed(["パスワード"]) == pytest.approx(model.embed([["パスワード"]]))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("5g 2fa mp3 h1n1 1080p 🍕 🇹🇭 รถ 手机 책", True),
        ("2024 1st 10am 90s a8f3c9e1 © ─ € 的 した 에서 ครับ", False),
    ],
)
def test_keyword_candidates(words, expected):
    stop_words = get_stop_words()
    assert [
        word for word in words.split() if is_keyword_candidate(word, stop_words) != expected
    ] == []


def test_visible_words_are_in_text_order():
    corpus = tokenize_visible_words(["<b>5G</b>手机", "", "手机 ok"])
    words = corpus.tokens.get_words(np.arange(3, dtype=np.int32))
    tokens = [words[index] if index >= 0 else None for index in corpus.read_token_ids()]
    assert tokens == ["5g", "手机", None, None, "手机", "ok", None]

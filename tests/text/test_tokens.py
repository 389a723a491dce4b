import re
import unicodedata
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.text import Word2Vec, tokenize


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, WORLD!  It's 9:30.", "hello world it s 9 30"),
        ("snake_case e-mail a/b «Ça» „Öl“", "snake_case e mail a b ça öl"),
        ("ПРИВЕТ,мир ΟΔΟΣ Σ ΣΟΦΊΑ İstanbul Ⱥ", "привет мир οδος σ σοφία istanbul ⱥ"),  # noqa: RUF001
        ("Cafe\N{COMBINING ACUTE ACCENT} café", "café café"),
        ("हिन्दी भाषा। مَرْحَبًا، 한국어", "हिन्दी भाषा مَرْحَبًا 한국어"),
        ("東京のタワーは333m。", "東京 の タワー は 333m"),
        ("£5 good👍❤\N{VARIATION SELECTOR-16}", "£ 5 good 👍 ❤"),
        ("\N{BOM}co\N{SOFT HYPHEN}op a\N{NO-BREAK SPACE}b\N{ZERO WIDTH SPACE}c\r\n", "coop a b c"),
        ("__label__sci-fi space __labelled", "space __labelled"),
        ("a\ud800b\0c", "a b c"),
        ("", ""),
    ],
)
def test_tokenize_splits_and_lowercases_unicode_text(text, expected):
    assert tokenize(text) == expected.split()


@given(
    st.text(
        st.characters(
            max_codepoint=0x24F, exclude_categories=["Sc", "So", "Cf"], exclude_characters="İ"
        )
    )
)
def test_tokenize_matches_word_regex_on_latin_text(text):
    assert tokenize(text) == re.findall(r"\w+", text.lower())


@given(st.text(st.characters(codec="utf-8", exclude_characters="\N{BOM}")))
def test_whitespace_tokenizer_does_not_modify_tokens(text):
    assert tokenize(text, "whitespace") == re.findall(r"[^ \t-\r\0]+", text)


def test_tokenize_lowercases_every_unicode_letter():
    letters = [chr(code) for code in range(0x20000) if chr(code).isalpha()]
    letters = [letter for letter in letters if unicodedata.is_normalized("NFC", letter)]
    assert tokenize(" ".join(letters)) == [letter.lower()[0] for letter in letters]


def find_reference_phrases(texts, min_count, threshold):
    word_counts = Counter(word for text in texts for word in text)
    pair_counts = Counter(pair for text in texts for pair in pairwise(text))
    token_count = word_counts.total()
    return {
        (a, b)
        for (a, b), count in pair_counts.items()
        if count >= min_count
        and np.log(count * token_count / word_counts[a] / word_counts[b])
        / np.log(token_count / count)
        >= threshold
    }


@pytest.mark.parametrize("threshold", [0.05, 0.15])
def test_phrases_match_reference_npmi_threshold(threshold):
    rng = np.random.default_rng(0)
    texts = [[f"w{rank}" for rank in (300 ** rng.random(20)).astype(int)] for _ in range(2000)]
    model = Word2Vec(phrases=True, phrase_threshold=threshold, epochs=1, min_count=1).fit(texts)
    expected = find_reference_phrases(texts, 5, threshold)
    assert set(model.phrases_) == expected
    assert len(expected) > 10

    expected_counts = Counter()
    for text in texts:
        while text:
            length = 2 if tuple(text[:2]) in expected else 1
            expected_counts["_".join(text[:length])] += 1
            text = text[length:]
    assert dict(zip(model.vectors_.words, model.vectors_.counts, strict=True)) == expected_counts


def test_phrases_support_lookup_by_original_text_and_are_joined_in_partial_fit():
    texts = [f"w{i % 50} New York w{i % 47} w{i % 43}" for i in range(500)]
    model = Word2Vec(phrases=True, epochs=1).fit(texts)
    assert model.phrases_ == [("new", "york")]
    model.partial_fit(["New York again"])
    assert model.vectors_.counts[model.vectors_.index("New York")] == 501

"""Cluster names and typical rows, for one level and for a hierarchy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from nearfield.tables import describe_clusters
from nearfield.tables._column_selection import ColumnSelection
from nearfield.tables._describe import summarize_levels
from nearfield.text import _keywords
from nearfield.text._inflections import find_base_form

FILLERS = "the my is again still very and with"
TOPICS = ["refund invoice charged", "password login account", "parcel delivery courier"]


def generate_texts(row_count, topics, fillers=FILLERS, separator=" "):
    """Return texts of 4 topic words and 3 fillers in random order, and their topic indices."""
    rng, labels = np.random.default_rng(0), np.arange(row_count) % len(topics)
    rows = [
        [*rng.choice(topics[label].split(), 4), *rng.choice(fillers.split(), 3)] for label in labels
    ]
    return [separator.join(rng.permutation(words)) for words in rows], labels


def append_fillers(sentences, repeat_count=12):
    """Return `repeat_count` texts per sentence, which differ in their stop words."""
    rng = np.random.default_rng(0)
    return [
        f"{sentence}. {' '.join(rng.choice(FILLERS.split(), 6))}"
        for sentence in sentences
        for _ in range(repeat_count)
    ]


def get_level_names(columns, roles, levels):
    frame = pd.DataFrame(columns)
    values = {name: frame[name] for name in frame if roles[name] == "number"}
    summaries = summarize_levels(
        ColumnSelection(frame, roles, values), list(map(np.array, levels)), np.ones((len(frame), 1))
    )
    return [[summary.name for summary in level] for level in summaries]


def get_names(texts, labels):
    return get_level_names({"text": texts}, {"text": "text"}, [labels])[0]


def get_first_name(sentences):
    """Return the name of a cluster of `sentences`, next to an unrelated cluster."""
    texts = append_fillers([*sentences, "sunny weather"])
    return get_names(texts, (np.arange(len(texts)) >= 12 * len(sentences)).astype(int))[0]


@pytest.mark.parametrize(
    ("sentences", "expected"),
    [
        (["I can top up", "please top up", "it is topped up", "my top-ups"], "top up"),
        (["the exchange rate", "exchange rates", "an exchange rate"], "exchange rate"),
        (["the source of funds"], "source of funds"),
        (["a refund", "refunded", "refunds", "the refund"], "refund"),
        (["in C#"], "c#"),
        (["in C++"], "c++"),
        (["with ASP.NET"], "asp.net"),
        (["by e-mail"], "e-mail"),
        (["it is not working", "it doesn't work", "still not working"], "not working"),
        (["北京大学"], "北京大学"),
        (["a beneficiary", "the beneficiary", "my benificiary"], "beneficiary"),
        (["a parcel. Invoice"], "parcel, invoice"),
    ],
)
def test_name_is_the_usual_spelling_of_the_common_phrase(sentences, expected):
    assert get_first_name(sentences) == expected


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("rated", "rate"),
        ("topping", "top"),
        ("added", "add"),
        ("currencies", "currency"),
        ("boxes", "box"),
        ("paid", "pay"),
        ("news", "news"),
    ],
)
def test_find_base_form(word, expected):
    assert find_base_form(word, {"rat", "rate", "top", "add", "currency", "box", "new"}) == expected


def test_name_has_no_one_off_word():
    texts = ["the parcel zebra", "my parcel", "a parcel is", "an invoice", "the invoice"]
    assert get_names(texts, [0, 0, 0, 1, 1]) == ["parcel", "invoice"]


def test_chinese_cluster_names_contain_whole_words():
    topics = ["快递 包裹 物流 仓库", "咖啡 蛋糕 牛奶 甜品", "密码 账号 登录 验证"]
    texts, labels = generate_texts(240, topics, "今天 觉得 非常 还是 真的 已经", separator="")
    for name, topic in zip(get_names(texts, labels), topics, strict=True):
        assert set(name.split(", ")) <= set(topic.split())


@pytest.mark.parametrize("suffix", ["", " {}!"])
def test_duplicated_text_does_not_determine_cluster_name(suffix):
    texts, labels = generate_texts(300, TOPICS)
    texts[:210:3] = [f"Grandmother knitted a lighthouse{suffix.format(row)}" for row in range(70)]
    assert set(get_names(texts, labels)[0].split(", ")) == set(TOPICS[0].split())


@pytest.mark.parametrize("topics", [["😍 🥰 💖", "😡 🤬 👎", "🍕 🍔 🍟"], ["5G", "2FA", "TV"]])
def test_emoji_and_short_product_names_appear_in_cluster_names(topics):
    for name, topic in zip(get_names(*generate_texts(120, topics)), topics, strict=True):
        assert set(name.split(", ")) == set(topic.lower().split())


def test_sampling_keeps_the_name_of_a_small_cluster(monkeypatch):
    monkeypatch.setattr(_keywords, "MAX_SAMPLE_SIZE", 50)
    monkeypatch.setattr(_keywords, "MAX_SAMPLE_CHARACTERS", 500)
    texts = append_fillers(["parcel"], 2000) + append_fillers(["invoice"], 3)
    assert get_names(texts, [0] * 2000 + [1] * 3) == ["parcel", "invoice"]


def test_child_name_has_the_subject_and_the_difference_from_its_siblings():
    texts = append_fillers(["my card was stolen", "my card has expired", "the parcel", "weather"])
    levels = [np.repeat(labels, 12) for labels in ([0, 0, 0, 0], [0, 0, 1, 2], [0, 1, 2, 3])]
    whole, parents, children = get_level_names({"text": texts}, {"text": "text"}, levels)
    assert whole[0].startswith("card")
    assert parents[0].startswith("card")
    assert [set(name.split(", ")) for name in children[:2]] == [
        {"card", "stolen"},
        {"card", "expired"},
    ]
    assert children[2:] == parents[1:] == ["parcel", "weather"]


def test_equal_traits_are_extended_with_medians():
    weights = np.repeat([1.0, 2, 3, 70, 80, 1500], 5)
    levels = [np.zeros(30, int), np.arange(30) // 5]
    whole, names = get_level_names({"kg": weights}, {"kg": "number"}, levels)
    assert whole == ["all rows"]
    assert names[:2] == ["low kg, kg around 1", "low kg, kg around 2"]
    assert names[5] == "high kg"


def test_long_question_is_shortened_and_its_answer_is_not():
    question = "Which of these best describes the result of your most recent support request?"
    columns = {question: ["Solved", "Escalated"] * 10}
    names = get_level_names(columns, {question: "category"}, [np.arange(20) % 2])[0]
    assert names == [name for name in names if name.startswith("Which of these") and "…" in name]
    assert [name.rpartition(" = ")[2] for name in names] == ["Solved", "Escalated"]


def test_label_without_rows_has_an_empty_summary():
    frame = pd.DataFrame({"text": ["parcel", "invoice"]})
    summaries = describe_clusters(frame, [0, 2], np.eye(2), {"text": "text"})
    assert summaries == [(1, "parcel", [0]), (0, "", []), (1, "invoice", [1])]


@pytest.mark.parametrize(("convert", "offset"), [(np.asarray, 1e8), (csr_array, 0)])
def test_typical_rows_match_brute_force(convert, offset):
    rng = np.random.default_rng(0)
    vectors = np.tile(rng.normal(size=(100, 5)), (2, 1)) + offset  # each row occurs twice
    labels = np.tile(rng.integers(8, size=100), 2)
    levels, columns = [labels // 4, labels], ColumnSelection(pd.DataFrame(index=range(200)), {}, {})
    for level, summaries in zip(
        levels, summarize_levels(columns, levels, convert(vectors)), strict=True
    ):
        for label, summary in enumerate(summaries):
            rows = np.flatnonzero(level[:100] == label)
            distances = np.linalg.norm(vectors[rows] - vectors[rows].mean(axis=0), axis=1)
            assert summary.typical == rows[distances.argsort()[:3]].tolist()


WORDS = st.sampled_from(
    ["card", "cards", "top", "up", "the", "-", "'s", "北", "京", "😍", "7", ","]
)
TEXTS = st.lists(WORDS, max_size=5).map(" ".join) | st.text(max_size=8)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(TEXTS, st.integers(0, 2), st.integers(0, 11)), min_size=1, max_size=25))
def test_names_are_distinct_non_empty_and_inherited(rows):
    texts, numbers, leaves = zip(*rows, strict=True)
    levels = [np.unique(np.array(leaves) // size, return_inverse=True)[1] for size in (6, 2, 1)]
    columns = {"text": texts, "age": np.array(numbers, float)}
    names = get_level_names(columns, {"text": "text", "age": "number"}, levels)
    for level_names in names:
        assert all(level_names)
        assert len(set(level_names)) == len(level_names)
    for depth in (1, 2):
        for parent, child in set(zip(levels[depth - 1], levels[depth], strict=True)):
            if np.array_equal(levels[depth - 1] == parent, levels[depth] == child):
                assert names[depth][child] == names[depth - 1][parent]

"""Cluster traits are the largest effects, with descriptions that keep the answer."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearfield.tables import TableVectorizer
from nearfield.tables._abbreviation import abbreviate_names
from nearfield.tables._column_selection import ColumnSelection, select_columns
from nearfield.tables._traits import MAX_TRAIT_COUNT, rank_traits

QUESTION = (
    "Thinking about the most recent occasion on which you contacted our support team by any "
    "channel, which of these best describes the result?"
)


def compute_traits(columns, labels):
    return rank_traits(select_columns(pd.DataFrame(columns), excluded={}), labels)


def test_largest_standardized_effect_ranks_first():
    """A rare marker outranks a column in which the cluster has the lowest ranks."""
    rng, labels = np.random.default_rng(0), (np.arange(2000) < 40).astype(int)
    marker = np.where((labels == 1) & (np.arange(2000) % 4 > 0), rng.normal(9, 1, 2000), 0)
    common = np.where(labels == 1, 0, rng.lognormal(0, 1.2, 2000))
    traits = compute_traits({"common": common, "marker": marker}, labels)[1]
    assert [description for _, description in traits] == ["high marker", "low common"]
    expected = (marker[:40].mean() - marker[40:].mean()) / marker.std()
    assert traits[0][0] == pytest.approx(expected, rel=0.05)


def test_single_outlier_neither_creates_nor_hides_a_trait():
    rng, labels = np.random.default_rng(0), np.arange(1000) // 20
    signal, sparse = rng.normal(size=1000) + 4 * (labels == 0), np.zeros(1000)
    signal[30], sparse[[50, 70]] = 1e200, 9
    traits = compute_traits({"signal": signal, "sparse": sparse}, labels)
    assert traits[0][0][0] > 2.5
    assert max(effect for cluster in traits[1:4] for effect, _ in cluster) < 0.7


def test_traits_are_limited_and_sorted_and_absent_for_an_empty_cluster():
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 30))).add_prefix("gene")
    first, empty, _ = compute_traits(genes, np.arange(60) % 2 * 2)
    assert (len(first), empty) == (MAX_TRAIT_COUNT, [])
    assert first == sorted(first, reverse=True)


@pytest.mark.parametrize(
    "answers",
    [
        ["Solved", "Escalated"],
        ["Very satisfied", "Very dissatisfied"],
        ["It was solved, but only after I had contacted the support team a second time", "Open"],
    ],
)
def test_cluster_name_keeps_the_answer_to_a_long_question(answers):
    """The question is shortened to fit 70 characters, and the answer never is."""
    traits = compute_traits({QUESTION: answers * 40}, np.arange(80) % 2)
    for answer, [(effect, description)] in zip(answers, traits, strict=True):
        assert effect > 1.5
        assert description.startswith("Thinking about")
        assert description.endswith(f" = {answer}")
        assert len(description) <= max(70, len(answer) + 27)


def test_shortened_grid_questions_keep_their_items():
    items = ["speed", "courtesy", "price"]
    columns = {f"{QUESTION} [{item}]": ["Good", "Poor"] * 20 for item in items}
    traits = compute_traits(columns, np.arange(40) % 2)[0]
    for item, (_, description) in zip(items, traits, strict=True):
        assert description.endswith(f"[{item}] = Good")


def test_traits_of_unparsed_columns_name_options_and_never_a_skipped_answer():
    frame = pd.DataFrame(
        {
            "via": ["Chat;Email", "Phone", "Chat", "Email;Phone", "Chat;Store", "Phone;Store"] * 5,
            "size": pd.Categorical(["XL", "S"] * 15, ["S", "M", "XL"], ordered=True),
            "plan": ["N/A", "pro"] * 15,
        }
    )
    columns = ColumnSelection(frame, TableVectorizer().choose_roles(frame), {})
    traits = rank_traits(columns, np.arange(30) % 2)[0]
    assert [description for _, description in traits] == ["via includes Chat", "size = XL"]


@given(st.lists(st.text("ab \n", max_size=30), unique=True, max_size=8), st.integers(0, 40))
def test_abbreviations_are_short_and_distinct(suffixes, prefix_length):
    names = [QUESTION[:prefix_length] + suffix for suffix in suffixes]
    abbreviations = set(abbreviate_names(names, 24).values())
    assert len(abbreviations) == len(names)
    assert all(len(text) <= 24 + len(" #8") and "\n" not in text for text in abbreviations)

"""Roles and cluster names of texts without spaces, with emoji, or with terms such as 5G."""

import numpy as np
import pandas as pd
import pytest

from nearfield.tables import describe_clusters
from nearfield.tables._roles import infer_role
from script_samples import LANGUAGES, generate_texts, get_topic_words


def get_name_words(texts, labels):
    frame, features = pd.DataFrame({"text": texts}), np.eye(max(labels) + 1)[labels]
    summaries = describe_clusters(frame, labels, features, {"text": "text"})
    return [set(summary.name.lower().replace(",", " ").split()) for summary in summaries]


@pytest.mark.parametrize("language", LANGUAGES)
def test_column_without_spaces_is_text(language):
    assert infer_role("post", pd.Series(generate_texts(language)[0], dtype="string")) == "text"


@pytest.mark.parametrize("language", LANGUAGES)
def test_cluster_names_are_whole_words(language):
    names = get_name_words(*generate_texts(language))
    for name, topic in zip(names, get_topic_words(language), strict=True):
        assert len(name & topic) == len(name) == 3


@pytest.mark.parametrize("terms", [["😍", "🇹🇭", "👩\u200d💻"], ["5G", "2FA", "MP3"]])
def test_emoji_and_terms_with_digits_name_clusters(terms):
    labels = np.arange(12) % 3  # too few texts for a digit to be exempt from folding
    names = get_name_words([f"this is the {terms[label]} again" for label in labels], labels)
    assert names == [{term.lower()} for term in terms]

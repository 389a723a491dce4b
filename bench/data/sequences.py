"""Inputs that are lists of token sequences, for sequence and topic models."""

import numpy as np

from .corpora import split_words
from .datasets import sample_glosses
from .sources import TaggedSentence, read_conll

# Each token's features, and each token's chunk label.
ChunkedSentence = tuple[list[list[str]], list[str]]


def load_conll_chunks(split: str = "train") -> list[ChunkedSentence]:
    return [
        (_extract_features(sentence), [chunk for *_, chunk in sentence])
        for sentence in read_conll(split)
    ]


def load_conll_tags() -> list[np.ndarray]:
    """Return each training sentence's part-of-speech tags as integers."""
    sentences = read_conll("train")
    tags = sorted({tag for sentence in sentences for _, tag, _ in sentence})
    tag_indices = {tag: index for index, tag in enumerate(tags)}
    return [np.array([tag_indices[tag] for _, tag, _ in sentence]) for sentence in sentences]


def load_gloss_words() -> list[list[str]]:
    return [words for gloss in sample_glosses(107_659).X if (words := split_words(gloss))]


def _extract_features(sentence: TaggedSentence) -> list[list[str]]:
    """Return the shared task's standard features: word and tag n-grams in a window of 5 tokens."""
    words, tags = (["^", "^", *(token[field] for token in sentence), "$", "$"] for field in (0, 1))
    templates = [("w", words, 1, offset) for offset in range(5)]
    templates += [("w", words, 2, offset) for offset in (1, 2)]
    templates += [("t", tags, n, offset) for n in (1, 2, 3) for offset in range(6 - n)]
    return [
        [
            f"{prefix}{n}{offset}={'|'.join(values[index + offset : index + offset + n])}"
            for prefix, values, n, offset in templates
        ]
        for index in range(len(sentence))
    ]
